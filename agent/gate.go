package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/git"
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

	following func(*passage) error // ends the watch on what the jobs change, if there is one
	held      map[string][]byte    // see tools.View
	call      string               // the id of the call that is passing
	fresh     map[string]bool      // files that the calls of this step have shown for the first time
	warned    map[string]bool
	touched   map[string]bool // the paths that it has changed
	facts     *Facts          // once the turn is concluded
	typed     string          // a message of the user's that waits for the next step
	explained bool            // the recorded facts that the prompt asks for are shown, so a tool need not show them again
	liable    bool            // it serves a turn of ours, in a mode that answers for what it changes
	unsaved   error           // see record
}

// record saves a record, unless an earlier one has failed. After that no call is run and no request is sent.
func (g *gate) record(r journal.Record) {
	if g.unsaved == nil {
		g.unsaved = g.save(r)
	}
}

var errTyped = errors.New("the user has sent a message, which follows. Make the call again if it still fits")

// yield returns errTyped if the user has typed a message that the model has yet to see.
func (g *gate) yield() error {
	if g.typed == "" && g.options.Inbox != nil && g.unsaved == nil { // or the message would be lost
		g.typed = g.options.Inbox()
	}
	if g.typed == "" {
		return nil
	}
	return errTyped
}

func newGate(s *session, about string, number int) *gate {
	work := s.ledger.Begin(ledger.About{Session: s.log.ID, Turn: number, Title: text.Title(s.options.redact(about))})
	s.log.Guard.Turn = guard.TurnState{}
	judge := &guard.Guard{Workspace: s.w, State: &s.log.Guard, Trust: s.options.Trust, Rules: s.rules.view, Turn: work}
	judge.Session = func() (*ledger.Turn, error) { return s.ledger.Session(s.log.ID) }
	return &gate{session: s, guard: judge, work: work, warned: map[string]bool{}, held: map[string][]byte{},
		touched: map[string]bool{}}
}

// open gathers the mode's tools, and takes up what earlier turns left broken or unchecked, to be judged or put back.
func (g *gate) open(ctx context.Context) (err error) {
	mode := g.options.Mode
	confined := g.options.Sandbox != nil && runtime.GOOS == "linux" // to be sure would take a process
	g.tools = pie.Filter(tools.Builtin(confined), func(t tools.Tool) bool { return mode.offers(t.Name) })
	if g.options.External != nil {
		for _, x := range g.options.External(ctx, g.out.noticeOnce) {
			if x.ReadOnly || mode.offers("external") {
				g.tools = append(g.tools, tools.External(x.Tool, x.ReadOnly, x.Call))
			}
		}
	}
	g.liable = mode.works()
	if g.liable && len(g.log.Guard.Owed)+g.log.Unsettled > 0 {
		g.guard.State.Turn.Inherited, err = g.work.Adopt(ctx, g.log.Guard.Owed, g.log.Unsettled)
	}
	return err
}

func (g *gate) view() *tools.View {
	return &tools.View{
		Workspace: g.w, Rules: g.rules.view, Sent: g.sent, Shown: g.shown, Why: g.explain,
		Seen:  func(path string) string { return g.log.Seen[path] },
		Fresh: func(path string) bool { return g.fresh[path] },
		Limit: g.rules.resultLimit(), Held: g.held, Job: g.jobs.report,
	}
}

// passage is one call on its way through the gate.
type passage struct {
	unasked bool // its change needs approval, and no person gave it, so it lifts no check
	call    llm.Call
	tools.Action
	command *guard.Command // what Action.Command visibly does

	result   tools.Result
	broke    []check.Violation // found after it ran
	warnings []check.Violation
	event    Event
}

// pass takes a call through the gate. Whatever becomes of it, the passage ends with a result and an event.
func (g *gate) pass(ctx context.Context, call llm.Call) *passage {
	p := &passage{call: call, event: Event{Type: EventTool, Call: call.ID, Tool: call.Name}}
	g.call = call.ID
	defer func() { g.call = "" }()
	err := g.prepare(ctx, p)
	p.event.Text = p.About
	g.out.emit(Event{Type: EventStart, Call: call.ID, Tool: call.Name, Text: p.About})
	if err == nil {
		err = cmp.Or(g.admit(ctx, p), g.yield()) // a question or a check takes time
	}
	if err == nil {
		err = g.perform(ctx, p)
	}
	g.withhold(ctx, p)
	g.describe(ctx, p, err)
	g.deliver(p)
	return p
}

func (g *gate) prepare(ctx context.Context, p *passage) (err error) {
	names := pie.Map(g.tools, func(t tools.Tool) string { return t.Name })
	i := slices.Index(names, p.call.Name)
	err = cmp.Or(g.yield(), ctx.Err(), g.unsaved)
	switch {
	case err != nil:
		return err
	case i < 0:
		return refuse("the tool %q is not available in %s mode; you have: %s",
			p.call.Name, g.options.Mode.Name, cmp.Or(strings.Join(names, ", "), "none"))
	case p.call.Broken:
		return fmt.Errorf("the arguments were cut short or are not valid JSON, so %s was not run; make a smaller call",
			p.call.Name)
	}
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
	if len(v.Unseen) > 0 {
		return g.hold(p, v.Unseen)
	}
	g.out.working(p.call.Name + " " + text.Title(p.About))
	p.warnings = v.Warnings
	if p.Blind != nil && !v.Denies() {
		start, worked := g.work.SinceStart(*p.Change)
		if !worked || !bytes.Equal(start.Old, p.Change.New) { // else it only puts the file back
			return tools.Refusal{Err: p.Blind}
		}
	}
	diff := ""
	if p.Change != nil && (len(v.Waivers) > 0 || v.Reason != "") {
		diff = Diff(*p.Change)
	}
	err = g.obey(ctx, g.settle(ctx, v, diff))
	switch {
	case p.Change != nil && errors.Is(err, errBroken):
		return fmt.Errorf("%w\nMake the call again, changed to keep the rule", err)
	case err != nil:
		return err
	case p.Change != nil && v.Reason != "":
		p.unasked = !g.options.prompts()
		return g.approve(ctx, Question{Title: "Change " + p.Change.Path + ", which " + v.Reason + "?", Diff: diff})
	case p.Command != nil:
		return g.approveCommand(ctx, p, v.Reason)
	case p.Secret != "":
		return g.approve(ctx, Question{Title: "Let the model read this file, which looks secret?", Command: p.Secret})
	case p.External && !slices.Contains(g.approvals(""), p.call.Name):
		return g.approve(ctx, Question{Title: "Call " + p.call.Name + "?", Command: p.call.Args, Always: p.call.Name})
	}
	return nil
}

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

func refuse(format string, args ...any) error { return tools.Refusal{Err: fmt.Errorf(format, args...)} }

// hold refuses a write whose rules the model has not seen.
func (g *gate) hold(p *passage, unseen []string) error {
	file := p.Uses[slices.IndexFunc(p.Uses, func(u rules.Use) bool { return u.Kind == rules.Written })].Target
	list := strings.Join(unseen, ", ")
	p.event.Type, p.event.Path, p.event.Text = EventHeld, file, file+" waits until the model has read "+list
	next := "make the call again, changed if they ask for it"
	if p.call.Name == "write" {
		g.held[p.Change.Path] = p.Change.New
		next += "; if they do not, give held: true in place of the content"
	}
	return fmt.Errorf("held: nothing was written, because %s has rules that you had not seen (%s). Read them, then %s",
		file, list, next)
}

func (g *gate) describe(ctx context.Context, p *passage, err error) {
	e, output := &p.event, p.result.Text
	e.Diff = Diff(e.Changes...)
	e.Changes = slices.DeleteFunc(slices.Clone(e.Changes), func(c git.Change) bool { return g.w.Private(c.Path) })
	if p.Command != nil || p.call.Name == "job" {
		e.Output = output
	}
	switch {
	case err == nil:
		e.Status = "ok"
	case e.Type == EventHeld:
		output = err.Error()
	case errors.Is(err, errTyped):
		e.Status, output = "interrupted", "Not run: "+err.Error()+"."
		e.Text = strings.TrimSpace(e.Text + " waits for your message")
	case ctx.Err() != nil:
		e.Status, output = "interrupted", strings.TrimSpace(output+"\nThe user interrupted this call.")
	case errors.Is(err, errBroken): // the user has been shown the violations
		e.Status, output = "refused", "Refused: "+err.Error()
	case errors.As(err, new(tools.Refusal)):
		e.Status, e.Output, output = "refused", err.Error(), "Refused: "+err.Error()
	default:
		output = strings.TrimSpace(output + "\nError: " + err.Error())
		e.Status, e.Output = "error", output
	}
	p.result.Text = output
	if limit := g.rules.resultLimit(); len(output) > limit {
		whole := g.options.redact(output) // before a cut can split a secret
		p.result.Text = fmt.Sprintf("%s\n[%d bytes left out]\n%s",
			text.Clip(whole, limit/2), len(output)-limit, text.Tail(whole, limit/2))
	}
}

// deliver notes what a result shows the model, and passes on what it has for the user.
func (g *gate) deliver(p *passage) {
	for path, seen := range p.result.Seen {
		if p.Change == nil && seen != g.log.Seen[path] {
			g.fresh[path] = true
		}
	}
	p.Uses = append(p.Uses, p.result.Uses...)
	if p.event.Status == "ok" {
		p.result.Text += g.warn(p.warnings)
	}
	if p.result.Why != "" && !g.explained {
		g.out.emit(Event{Type: EventWhy, Text: p.result.Why})
	}
}

// withhold cuts a result's lines short where they quote a rule that --no-rules or --without leaves out. A sentence is
// known anywhere. Code and short lines, which other files have too, are known only by their file's name.
func (g *gate) withhold(ctx context.Context, p *passage) {
	const mark = "[the user left this rule out]"
	if !g.w.Base.NoRules && len(g.w.Base.Without) == 0 {
		return
	}
	_ = g.rules.discover(ctx) // failing that, the rules of the folders in use are known
	view, used := g.rules.view(), slices.Concat(p.Uses, p.result.Uses)
	var quotes []string
	for _, e := range view.Entries {
		if !strings.Contains(e.Reason, "left out by --") || !view.Set.IsRuleFile(e.Path) {
			continue
		}
		shown := g.w.Display(e.Path) + ":" // as grep begins a line
		quotes = append(quotes, "\n"+shown, shown+mark, "\n./"+shown, shown+mark)
		named := slices.ContainsFunc(used, func(u rules.Use) bool { return u.Target == e.Path })
		for _, c := range append(slices.Clip(e.Clauses), rules.Clause{Text: e.Description}) {
			for line := range strings.Lines(c.Text + "\n" + c.Prose()) {
				line = strings.Trim(line, " \t\n-*+>#")
				if named && len(line) > 3 || c.Kind != rules.Code && len(line) > 15 {
					quotes = append(quotes, line[:min(len(line), 80)], mark)
				}
			}
		}
	}
	marker, lines := strings.NewReplacer(quotes...), strings.Split(p.result.Text, "\n")
	for i, line := range lines {
		if before, _, found := strings.Cut(marker.Replace("\n"+line), mark); found {
			lines[i], p.result.Seen = strings.TrimPrefix(before, "\n")+mark, nil
		}
	}
	p.result.Text = strings.Join(lines, "\n")
}
