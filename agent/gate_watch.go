package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

const maxFilesInDiff = 20

// watch runs something that may change any file. It saves first, and afterwards records and judges what changed.
func (g *gate) watch(ctx context.Context, p *passage, run func() error) error {
	if err := errors.Join(g.rules.discover(ctx), g.changing()); err != nil {
		return err
	}
	before := g.rules.view(p.Uses...)
	watching, err := g.work.Watch(ctx, scopeOf(g.guard, before, p.command))
	if err != nil {
		return fmt.Errorf("it was not run, since its changes could not be tracked: %w", err)
	}
	runErr := run()
	effect, err := watching.Done(context.WithoutCancel(ctx)) // an interrupted command has changed files too
	if err == nil {
		err = g.account(ctx, p, before, effect)
	}
	if err != nil {
		g.guard.Note(guard.Outcome{Result: guard.NotRun, Detail: "what a command changed could not be checked: " + err.Error()})
	}
	return errors.Join(runErr, err)
}

// scopeOf says what the ledger must watch beyond what git sees. cmd may be nil.
func scopeOf(g *guard.Guard, view workspace.View, cmd *guard.Command) ledger.Scope {
	var scope ledger.Scope
	scope.Files, scope.Dirs, scope.Covers = g.Watched(view)
	if cmd != nil {
		scope.Files = slices.Concat(scope.Files, cmd.Written, cmd.Moved)
		scope.Git, scope.OnlyGit = cmd.Script.Restores()
	}
	return scope
}

// account tells of what a command did, and has the guard judge it.
func (g *gate) account(ctx context.Context, p *passage, before workspace.View, effect ledger.Effect) error {
	changed := slices.Concat(workspace.Paths(effect.Changes), effect.Discarded)
	changed = slices.Compact(slices.Sorted(slices.Values(changed)))
	for _, path := range changed {
		if before.Guarded(path) {
			g.out.notice("The command changed %s, which holds rules or settings. `agent undo` takes that back.", path)
		}
	}
	if len(effect.Discarded) > 0 {
		g.out.notice("The command took uncommitted changes out of %s. `agent undo` has a copy.",
			text.Clip(strings.Join(effect.Discarded, ", "), 500))
	}
	p.diff = Diff(effect.Changes[:min(len(effect.Changes), maxFilesInDiff)]...)
	p.Uses = append(p.Uses, workspace.UsesOf(rules.Touched, changed[:min(len(changed), workspace.MaxNamed)])...)
	if len(changed) > 0 {
		if err := g.pin(before, changed); err != nil {
			return err
		}
	}
	v, err := g.guard.After(context.WithoutCancel(ctx), effect.Changes, effect.Commits)
	p.broke = g.settle(ctx, v, "").Violations
	return err
}
