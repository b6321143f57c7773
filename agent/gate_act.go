package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
)

func (g *gate) perform(ctx context.Context, p *passage) error {
	run := func() (err error) {
		if p.Command != nil {
			return g.runCommand(ctx, p)
		}
		p.result, err = p.Run(ctx)
		return err
	}
	if p.Change == nil && p.Command == nil && !p.External && p.call.Name != "job" {
		return run()
	}
	err := g.follow(ctx, p)
	switch {
	case err != nil:
		return err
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
