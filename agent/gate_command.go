package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

// ProbeSandbox returns nil if commands can be sandboxed on this system, and otherwise why not.
func ProbeSandbox() error { return sandbox.Probe() }

// approveCommand asks about a command that is dangerous, or that has no sandbox and no standing approval.
func (g *gate) approveCommand(ctx context.Context, p *passage, danger string) error {
	line, visible := p.Command.Line, p.command
	if danger == "" {
		danger = g.ledger.AtRisk(ctx, slices.Concat(visible.Written, visible.Restored), visible.Removed)
	}
	confined := !p.Command.Outside && g.policyFor(line) != nil
	switch {
	case danger != "" && confined:
		return g.approve(ctx, Question{Title: "Run this, although " + danger + "?", Command: line})
	case danger != "":
		return g.approve(ctx, Question{Title: "Run this outside the sandbox, although " + danger + "?", Command: line})
	case !confined && !g.approved(line):
		return g.approve(ctx, Question{Title: "Run this command, with no sandbox?", Command: line, Always: visible.Script.Prefix()})
	}
	return nil
}

func (g *gate) runCommand(ctx context.Context, p *passage) error {
	options := shell.Options{Command: p.Command.Line, Dir: g.w.Abs(g.w.Base.Dir), Env: g.w.Repo.Env, Timeout: p.Command.Timeout}
	if !p.Command.Outside {
		options.Sandbox = g.policyFor(p.Command.Line)
	}
	res, err := shell.Run(ctx, options)
	p.result.Text = res.Output
	if err == nil && res.Exit != 0 && options.Sandbox != nil && sandbox.Blocked(res.Output) {
		if err := g.approveRerun(ctx, p, res); err != nil {
			return err
		}
		options.Sandbox = nil
		res, err = shell.Run(ctx, options)
		p.result.Text = res.Output
	}
	if err == nil && (res.Exit != 0 || res.TimedOut) {
		return errors.New("the command " + res.Ending())
	}
	return err
}

// approveRerun decides about a command that the sandbox seems to have blocked. Half of it may have run, so only a
// person or the model may decide to run it again.
func (g *gate) approveRerun(ctx context.Context, p *passage, res shell.Result) error {
	if !g.options.prompts() {
		return fmt.Errorf("the command %s, perhaps because the sandbox allows no network and no writing outside the "+
			"repository; if it needs those, call again with outside: true", res.Ending())
	}
	const title = "The sandbox seems to have blocked this. Run it again outside?"
	if err := g.approve(ctx, Question{Title: title, Command: p.Command.Line, Always: p.command.Script.Prefix()}); err != nil {
		return fmt.Errorf("the command %s in the sandbox, and about running it outside %s", res.Ending(), err.Error())
	}
	return nil
}

// approved reports whether the user has said "always" to this command.
func (g *gate) approved(line string) bool {
	choices, err := g.w.Choices()
	script, parseErr := shell.Parse(line)
	return cmp.Or(err, parseErr) == nil && script.Approved(choices.Approved)
}

// policyFor returns the sandbox for a command, or nil if there is none or the user has approved it outside.
func (g *gate) policyFor(line string) *sandbox.Policy {
	settings, root := g.options.Sandbox, g.w.Repo.Root
	if settings == nil || g.approved(line) {
		return nil
	}
	err := sandbox.Probe()
	home, _ := filepath.EvalSymlinks(g.w.Loader.Home)
	if home != "" && strings.HasPrefix(home+"/", strings.TrimSuffix(root, "/")+"/") {
		err = errors.New("the root holds your whole home folder")
	}
	if err != nil {
		g.out.noticeOnce("Commands run with no sandbox here, so each needs approval: " + err.Error())
		return nil
	}
	return &sandbox.Policy{Root: root, Writable: settings.Writable, Hidden: settings.Hidden, ReadOnly: settings.ReadOnly}
}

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
		scope.Files = slices.Concat(scope.Files, cmd.Written, cmd.Moved, cmd.Removed)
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
	v, err := g.guard.After(context.WithoutCancel(ctx), p.command, effect.Changes, effect.Commits)
	p.warnings = append(p.warnings, v.Warnings...)
	p.broke = g.settle(ctx, v, "").Violations
	return err
}
