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
	"ruleagent/rules/check"
)

// admitChange acts on the guard's verdict about a write.
func (g *gate) admitChange(ctx context.Context, p *passage, v guard.Verdict) error {
	c := *p.Change
	start, worked := g.work.SinceStart(c)
	putsBack := worked && bytes.Equal(start.Old, c.New)
	if p.Blind != nil && !putsBack && v.Decision != guard.Deny {
		return tools.Refusal{Err: p.Blind}
	}
	diff := ""
	if v.Decision == guard.Ask {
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
	return g.approve(ctx, Question{Title: "Change " + c.Path + ", which " + v.Reason + "?", Diff: diff})
}

// write makes a change that has been admitted.
func (g *gate) write(ctx context.Context, p *passage) error {
	c := *p.Change
	before := g.rules.view(p.Uses...)
	if err := g.changing(); err != nil {
		return err
	}
	if err := g.work.Write(c); err != nil {
		return err
	}
	p.diff = Diff(c)
	g.guard.Changed()
	if c.Old == nil && p.Rule {
		if err := g.w.Created(c.Path); err != nil {
			return err
		}
	}
	if (p.Rule || before.Guarded(c.Path)) && !g.options.prompts() {
		if err := g.pin(before, []string{c.Path}); err != nil {
			return err
		}
	}
	var err error
	p.result, err = p.Run(ctx)
	if err != nil {
		return err
	}
	return g.readyChecks(ctx, p)
}

// changing logs that files are about to change, so that a turn that is killed still gets judged.
func (g *gate) changing() error {
	if g.log.Unsettled > 0 || !g.options.Mode.works() {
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

// readyChecks says what keeps the checks of a rule that was just written from working, and asks to trust its commands.
func (g *gate) readyChecks(ctx context.Context, p *passage) error {
	for _, c := range p.result.Checks {
		if caveat, _ := g.w.Vet(ctx, c); caveat != "" {
			p.result.Text += " " + caveat
			g.out.notice("%s", caveat)
		}
		if check.SubjectOf(c) != check.Runs || !errors.Is(g.guard.MayRun(c), guard.ErrUntrusted) {
			continue
		}
		command := workspace.TrustText(c)
		if !g.ask(ctx, Question{Title: "Trust this check's command, so that it can run?", Command: command}).Yes {
			p.result.Text += " Its command will not run until the user runs `agent trust`."
			continue
		}
		if err := g.w.Choose(func(c *workspace.Choices) { c.Trusted = append(c.Trusted, command) }); err != nil {
			return err
		}
	}
	return nil
}
