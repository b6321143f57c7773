package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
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
	p.event.Diff = Diff(c)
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
	c := p.Command
	options := shell.Options{Command: c.Line, Dir: g.w.Abs(g.w.Base.Dir), Env: g.w.Repo.Env, Timeout: c.Timeout}
	if !c.Outside {
		options.Sandbox = g.policyFor(c.Line)
	}
	res, err := shell.Run(ctx, options)
	p.result.Text = res.Output
	switch {
	case err != nil || res.Exit == 0 && !res.TimedOut:
		return err
	case res.Exit == 0 || options.Sandbox == nil || !sandbox.Blocked(res.Output):
		return errors.New("the command " + res.Ending())
	case !g.options.prompts(): // half of it may have run, so only a person or the model may decide to run it again
		return fmt.Errorf("the command %s, perhaps because the sandbox allows no network and no writing outside the "+
			"repository; if it needs those, call again with outside: true", res.Ending())
	}
	const title = "The sandbox seems to have blocked this. Run it again outside?"
	if err := g.approve(ctx, Question{Title: title, Command: c.Line, Always: p.command.Script.Prefix()}); err != nil {
		return fmt.Errorf("the command %s in the sandbox, and about running it outside %s", res.Ending(), err.Error())
	}
	c.Outside = true
	return g.runCommand(ctx, p)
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

// watch runs something that may change any file. It saves first, and afterwards records and judges what changed.
func (g *gate) watch(ctx context.Context, p *passage, run func() error) error {
	if err := errors.Join(g.rules.discover(ctx), g.changing()); err != nil {
		return err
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
		return fmt.Errorf("it was not run, since its changes could not be tracked: %w", err)
	}
	runErr := run()
	effect, err := watching.Done(ctx)
	if err == nil {
		err = g.account(ctx, p, before, effect)
	}
	if err != nil {
		g.guard.Note(guard.Outcome{Result: guard.NotRun, Detail: "what a command changed could not be checked: " + err.Error()})
	}
	return errors.Join(runErr, err)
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
	const maxFilesInDiff = 20
	p.event.Diff = Diff(effect.Changes[:min(len(effect.Changes), maxFilesInDiff)]...)
	p.Uses = append(p.Uses, workspace.UsesOf(rules.Touched, changed[:min(len(changed), workspace.MaxNamed)])...)
	var pinErr error
	if len(changed) > 0 {
		pinErr = g.pin(before, changed)
	}
	v, err := g.guard.After(context.WithoutCancel(ctx), p.command, effect.Changes, effect.Commits)
	p.warnings = append(p.warnings, v.Warnings...)
	p.broke = g.settle(ctx, v, "").Violations
	return errors.Join(pinErr, err)
}
