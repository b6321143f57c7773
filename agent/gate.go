package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/llm"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// gate is the one place that acts for the model. Tools say what they want, the guard gives its verdict, and only the
// gate asks the user, changes files and records that in the ledger. It lasts for one turn.
type gate struct {
	*session
	guard *guard.Guard
	work  *ledger.Turn
	tools []tools.Tool

	call     string          // the id of the call that is passing
	fresh    map[string]bool // files that the calls of this step have shown for the first time
	warned   map[string]bool
	whyShown bool // the turn has shown the facts about a rule already
}

func newGate(s *session, about string, number int) *gate {
	title := text.Title(s.options.redact(about))
	work := s.ledger.Begin(ledger.About{Session: s.log.ID, Turn: number, Title: title})
	s.log.Guard.Turn = guard.TurnState{}
	return &gate{session: s, work: work, warned: map[string]bool{}, guard: &guard.Guard{
		Workspace: s.w,
		State:     &s.log.Guard,
		Trust:     s.options.Trust,
		Rules:     s.rules.view,
		Turn:      work,
		Session:   func() (guard.Work, error) { return s.ledger.Session(s.log.ID) },
	}}
}

// open gathers the mode's tools, and takes up the work that earlier turns left broken or unchecked, so that it is
// judged again and may be put back.
func (g *gate) open(ctx context.Context) error {
	mode := g.options.Mode
	g.tools = slices.DeleteFunc(tools.Builtin(), func(t tools.Tool) bool { return !slices.Contains(mode.Tools, t.Name) })
	if g.options.External != nil {
		for _, x := range g.options.External(ctx, g.out.noticeOnce) {
			if x.ReadOnly || slices.Contains(mode.Tools, "external") {
				g.tools = append(g.tools, tools.External(x.Tool, x.ReadOnly, x.Call))
			}
		}
	}
	if !mode.works() || len(g.log.Guard.Owed) == 0 && g.log.Unsettled == 0 {
		return nil
	}
	inherited, err := g.work.Adopt(ctx, g.log.Guard.Owed, g.log.Unsettled)
	g.guard.State.Turn.Inherited = inherited
	return err
}

func (g *gate) close() { g.work.Close() }

func (g *gate) offer() []llm.Tool {
	var offered []llm.Tool
	for _, t := range g.tools {
		offered = append(offered, t.Tool)
	}
	return offered
}

// step notes that the model is about to be sent these rules.
func (g *gate) step(sent *rules.Resolution) {
	g.guard.State.Sending(sent)
	g.guard.State.Turn.Step++
	g.fresh = map[string]bool{}
}

func (g *gate) view() *tools.View {
	return &tools.View{
		Files: g.w,
		Repo:  g.w.Repo,
		Rules: g.rules.view,
		Sent:  g.sent,
		Seen:  func(path string) string { return g.log.Seen[path] },
		Fresh: func(path string) bool { return g.fresh[path] },
		Shown: g.shown,
		Why:   g.explain,
		Limit: g.rules.resultLimit(),
	}
}

// passage is one call on its way through the gate.
type passage struct {
	call llm.Call
	tools.Action
	command *guard.Command // what Action.Command visibly does

	result   tools.Result
	diff     string            // what it changed
	broke    []check.Violation // found after it ran
	warnings []check.Violation
	event    Event
}

// pass takes a call through the gate. Whatever becomes of it, the passage ends with a result and an event.
func (g *gate) pass(ctx context.Context, call llm.Call) *passage {
	p := &passage{call: call}
	g.call = call.ID
	defer func() { g.call = "" }()
	err := g.prepare(ctx, p)
	g.out.emit(Event{Type: EventStart, Call: call.ID, Tool: call.Name, Text: p.About})
	if err == nil {
		err = g.admit(ctx, p)
	}
	if err == nil {
		err = g.perform(ctx, p)
	}
	g.withhold(ctx, p)
	g.describe(ctx, p, err)
	g.deliver(p)
	return p
}

// prepare has the tool say what it wants.
func (g *gate) prepare(ctx context.Context, p *passage) error {
	var names []string
	for _, t := range g.tools {
		names = append(names, t.Name)
	}
	i := slices.Index(names, p.call.Name)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case i < 0:
		return refuse("the tool %q is not available in %s mode; you have: %s",
			p.call.Name, g.options.Mode.Name, strings.Join(names, ", "))
	case p.call.Broken:
		return fmt.Errorf("the arguments were cut short or are not valid JSON, so %s was not run; make a smaller call",
			p.call.Name)
	}
	var err error
	p.Action, err = g.tools[i].Prepare(ctx, g.view(), p.call.Args)
	if err != nil || p.Command == nil {
		return err
	}
	p.command, err = guard.ReadCommand(g.w, p.Command.Line)
	if err != nil {
		return err
	}
	p.Uses = p.command.Uses
	if p.command.Script.ReadOnly() {
		return nil
	}
	return g.rules.discover(ctx)
}

// admit gets the guard's verdict, and then whatever approval is needed.
func (g *gate) admit(ctx context.Context, p *passage) error {
	v, err := g.guard.Before(ctx, guard.Action{Uses: p.Uses, Change: p.Change, Rule: p.Rule, Command: p.command})
	if err != nil {
		return err
	}
	if v.Decision == guard.Hold {
		return holdFor(p.Uses, v.Unseen)
	}
	g.out.working(p.call.Name + " " + text.Title(p.About))
	p.warnings = v.Warnings
	if p.Change != nil {
		return g.admitChange(ctx, p, v)
	}
	v = g.settle(ctx, v, "")
	if err := g.obey(ctx, v); err != nil {
		return err
	}
	switch {
	case p.Command != nil:
		return g.approveCommand(ctx, p, v.Reason)
	case p.Secret != "":
		return g.approve(ctx, Question{Title: "Let the model read this file, which looks secret?", Command: p.Secret})
	case p.External:
		return g.approveExternal(ctx, p.call)
	}
	return nil
}

// obey turns a denial into a refusal that the model can read, and runs the checks that are due first.
func (g *gate) obey(ctx context.Context, v guard.Verdict) error {
	if v.Decision == guard.Deny && len(v.Violations) == 0 {
		return refuse("%s", v.Reason)
	}
	violations := v.Violations
	var missed []guard.Outcome
	if len(violations) == 0 {
		var found []check.Violation
		found, missed = g.runChecks(ctx, v.Due)
		violations = slices.DeleteFunc(slices.Clone(found), warnsOnly)
		g.warn(found)
	}
	if len(violations) > 0 {
		g.out.violations(violations)
		return refuse("%w:\n%s", errBroken, guard.Describe(violations))
	}
	if len(missed) > 0 {
		return refuse("the commit must wait for a check: %s", missed[0])
	}
	return nil
}

// perform does what has been admitted.
func (g *gate) perform(ctx context.Context, p *passage) error {
	run := func() (err error) {
		p.result, err = p.Run(ctx)
		return err
	}
	switch {
	case p.Change != nil:
		return g.write(ctx, p)
	case p.Command != nil && p.command.Script.ReadOnly():
		return g.runCommand(ctx, p)
	case p.Command != nil:
		return g.watch(ctx, p, func() error { return g.runCommand(ctx, p) })
	case p.External:
		return g.watch(ctx, p, run)
	}
	return run()
}
