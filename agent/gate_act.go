package agent

import (
	"context"
	"errors"

	"ruleagent/agent/internal/journal"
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

func (g *gate) write(ctx context.Context, p *passage) (err error) {
	c := *p.Change
	if p.unasked {
		before := g.rules.view(p.Uses...)
		defer g.pin(before, []string{c.Path})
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
	if err == nil {
		p.result, err = p.Run(ctx)
	}
	return errors.Join(err, g.readyChecks(ctx, p)) // a call that failed has no checks
}

// changing logs that files are about to change, so that a turn that is killed still gets judged.
func (g *gate) changing() error {
	if g.liable && g.log.Unsettled == 0 {
		g.record(journal.Record{Changing: true})
	}
	return g.unsaved
}
