package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
)

func (g *gate) perform(ctx context.Context, p *passage) error {
	run := func() (err error) {
		if p.Command != nil {
			return g.runCommand(ctx, p)
		}
		p.result, err = p.Run(ctx)
		return err
	}
	switch {
	case p.Change != nil:
		return g.write(ctx, p)
	case p.Command != nil && p.Command.Background:
		return g.startJob(ctx, p)
	case p.External, p.Command != nil && !p.command.Script.ReadOnly():
		return g.watch(ctx, p, run)
	}
	return run()
}

func (g *gate) admitChange(ctx context.Context, p *passage, v guard.Verdict) error {
	c := *p.Change
	start, worked := g.work.SinceStart(c)
	putsBack := worked && bytes.Equal(start.Old, c.New)
	if p.Blind != nil && !putsBack && !v.Denies() {
		return tools.Refusal{Err: p.Blind}
	}
	diff := ""
	if len(v.Waivers) > 0 || v.Reason != "" {
		diff = Diff(c)
	}
	v = g.settle(ctx, v, diff)
	err := g.obey(ctx, v)
	if errors.Is(err, errBroken) {
		return fmt.Errorf("%w\nMake the call again, changed to keep the rule", err)
	}
	if err != nil || v.Reason == "" {
		return err
	}
	p.unasked = !g.options.prompts()
	return g.approve(ctx, Question{Title: "Change " + c.Path + ", which " + v.Reason + "?", Diff: diff})
}

func (g *gate) write(ctx context.Context, p *passage) (err error) {
	c := *p.Change
	var before workspace.View
	if p.unasked {
		before = g.rules.view(p.Uses...)
	}
	if err := g.changing(); err != nil {
		return err
	}
	if err := g.work.Write(c); err != nil {
		return err
	}
	p.event.Changes, g.touched[c.Path] = []git.Change{c}, true
	g.guard.Changed()
	if c.Old == nil && p.Rule {
		err = g.w.Created(c.Path)
	}
	if p.unasked {
		err = errors.Join(err, g.pin(before, []string{c.Path}))
	}
	if err == nil {
		p.result, err = p.Run(ctx)
	}
	return errors.Join(err, g.readyChecks(ctx, p)) // a call that failed has no checks
}

// changing logs that files are about to change, so that a turn that is killed still gets judged.
func (g *gate) changing() error {
	if g.log.Unsettled > 0 || !g.options.Mode.works() || g.tools == nil { // with no tools, it serves /commit and no turn
		return nil
	}
	return g.save(journal.Record{Changing: true})
}

// pin keeps in force the checks that an action of the agent's has made disappear.
func (g *gate) pin(before workspace.View, changed []string) error {
	lost := g.guard.Lost(before, changed)
	if len(lost) == 0 {
		return nil
	}
	for _, c := range lost {
		g.out.notice("The agent removed or changed the check at %s:%d (%s). It stays in force for this conversation.",
			c.Path, c.Line, c)
	}
	return g.save(journal.Record{Pins: lost})
}

// watch runs something that may change any file.
func (g *gate) watch(ctx context.Context, p *passage, run func() error) error {
	done, err := g.beginWatch(ctx, p)
	if err != nil {
		return err
	}
	return errors.Join(run(), done(p))
}

// beginWatch saves what a call could destroy. done records and judges what has changed since, as a part of some call.
func (g *gate) beginWatch(ctx context.Context, p *passage) (done func(*passage) error, err error) {
	if err := errors.Join(g.rules.discover(ctx), g.changing()); err != nil {
		return nil, err
	}
	before := g.rules.view(p.Uses...)
	var scope ledger.Scope // what must be watched beyond what git sees
	scope.Files, scope.Dirs, scope.Covers = g.guard.Watched(before)
	if cmd := p.command; cmd != nil {
		scope.Files = slices.Concat(scope.Files, cmd.Written, cmd.Moved, cmd.Removed)
		scope.Git, scope.OnlyGit = cmd.Script.Restores()
	}
	watching, err := g.work.Watch(ctx, scope)
	if err != nil {
		return nil, fmt.Errorf("it was not run, since its changes could not be tracked: %w", err)
	}
	return func(p *passage) error {
		effect, err := watching.Done(ctx)
		if err == nil {
			err = g.account(ctx, p, before, effect)
		}
		if err != nil {
			g.guard.Note(guard.Outcome{Result: guard.NotRun, Detail: "what a command changed could not be checked: " + err.Error()})
		}
		return err
	}, nil
}

// account tells of what a command did, and has the guard judge it.
func (g *gate) account(ctx context.Context, p *passage, before workspace.View, effect ledger.Effect) error {
	changed := slices.Concat(workspace.Paths(effect.Changes), effect.Discarded)
	changed = slices.Compact(slices.Sorted(slices.Values(changed)))
	for _, path := range changed {
		g.touched[path] = true
		if before.Guarded(path) {
			g.out.notice("The command changed %s, which holds rules or settings. `agent undo` takes that back.", path)
		}
	}
	if len(effect.Discarded) > 0 {
		g.out.notice("The command took uncommitted changes out of %s. `agent undo` has a copy.",
			text.Clip(strings.Join(effect.Discarded, ", "), 500))
	}
	const maxFilesInDiff = 20
	p.event.Changes = effect.Changes[:min(len(effect.Changes), maxFilesInDiff)]
	p.Uses = append(p.Uses, workspace.UsesOf(rules.Touched, changed[:min(len(changed), workspace.MaxNamed)])...)
	var pinErr error
	if len(changed) > 0 {
		pinErr = g.pin(before, changed)
	}
	v, err := g.guard.After(context.WithoutCancel(ctx), p.command, effect.Changes, effect.Commits)
	p.warnings = append(p.warnings, v.Warnings...)
	p.broke = append(p.broke, g.settle(ctx, v, "").Violations...)
	return errors.Join(pinErr, err)
}
