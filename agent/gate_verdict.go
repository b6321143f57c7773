package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Question asks the user to approve something.
type Question struct {
	Title   string // such as "Run this command outside the sandbox?"
	Reason  string // what a yes allows, and why that is wanted, or empty
	Command string // the exact command or other text to approve, or empty
	Diff    string // the exact change, or empty
	Always  string // a command prefix that may be approved for the project from now on, or empty
	Call    string // the id of the call that it is about, or empty
}

// Answer is the user's decision.
type Answer struct {
	Yes    bool
	Always bool   // also approve Question.Always
	Reason string // with a refusal: passed to the model
}

// Asker puts a question to the user. A cancelled context counts as a refusal.
type Asker func(context.Context, Question) Answer

// ask puts a question to a person. With nobody to ask, the answer is no, even with Yes.
func (g *gate) ask(ctx context.Context, q Question) Answer {
	if g.options.Ask == nil || ctx.Err() != nil {
		return Answer{}
	}
	q.Call = g.call
	q.Command, q.Diff, q.Reason = g.options.redact(q.Command), g.options.redact(q.Diff), g.options.redact(q.Reason)
	return g.options.Ask(ctx, q)
}

// approve returns nil for a yes, and otherwise a refusal that the model can read.
func (g *gate) approve(ctx context.Context, q Question) error {
	if g.options.Yes {
		return nil
	}
	if g.options.Ask == nil {
		return refuse("this needs the user's approval (%s), and there is no terminal to ask at; "+
			"the user can run it in a terminal, or with --yes", strings.TrimSuffix(q.Title, "?"))
	}
	answer := g.ask(ctx, q)
	if !answer.Yes {
		return refuse("%s", strings.TrimSuffix("the user said no: "+answer.Reason, ": "))
	}
	if answer.Always && q.Always != "" {
		return g.w.Choose(func(c *workspace.Choices) { c.Approved = append(c.Approved, q.Always) })
	}
	return nil
}

// settle asks a person about each waiver. Yes does not answer for them: it would let the model override any check.
func (g *gate) settle(ctx context.Context, v guard.Verdict, diff string) guard.Verdict {
	for _, w := range v.Waivers {
		line := strings.Replace(w.String(), "waived: ", "agent:allow ", 1)
		if g.ask(ctx, Question{Title: "Waive this check?", Command: line, Diff: diff}).Yes {
			g.record(journal.Record{Waived: guard.WaiverKey(w)})
			g.out.notice("%s", w)
		}
	}
	return g.guard.Settle(v)
}

// approvals returns what the user has said "always" to, in those approvals that begin with kind.
func (g *gate) approvals(kind string) (found []string) {
	choices, err := g.w.Choices()
	for _, approval := range choices.Approved {
		if rest, ok := strings.CutPrefix(approval, kind); ok && err == nil { // a damaged file approves nothing
			found = append(found, rest)
		}
	}
	return found
}

var errBroken = errors.New("it breaks a check of the project's rules, and nothing was done")

// obey turns a denial into a refusal that the model can read, and runs the checks that are due first.
func (g *gate) obey(ctx context.Context, v guard.Verdict) error {
	if !v.Denies() {
		v = g.guard.RunChecks(ctx, v.Due, g.runCheck)
		g.warn(v.Warnings)
	}
	if len(v.Violations) > 0 {
		g.out.violations(v.Violations)
		return refuse("%w:\n%s", errBroken, guard.Describe(v.Violations))
	}
	if v.Refusal != "" {
		return refuse("%s", v.Refusal)
	}
	return nil
}

// warn shows the user each warning once in a turn, and returns the new ones as the model is told of them.
func (g *gate) warn(found []check.Violation) (told string) {
	for _, v := range found {
		if key := v.Path + v.Message; !g.warned[key] && len(g.warned) < guard.MaxListed {
			g.warned[key] = true
			g.out.notice("Warning: %s", v)
			told += "\nWarning, which refuses nothing: " + v.String()
		}
	}
	return told
}

// runCheck runs a check's command as it would the model's, since a formatter changes files.
func (g *gate) runCheck(ctx context.Context, c rules.Check) (failure *check.Violation, err error) {
	g.out.working("check " + c.Arg)
	err = g.watch(ctx, &passage{}, func() (err error) {
		failure, err = guard.Run(ctx, g.w, c, g.policyFor(tools.Command{Line: c.Arg}))
		return err
	})
	if err == nil && failure == nil {
		g.out.emit(Event{Type: EventTool, Tool: "check", Text: c.Arg, Status: "ok"})
	}
	return failure, err
}

// finish runs the checks that are due when the model is done, and returns all that stands against the work.
func (g *gate) finish(ctx context.Context) []check.Violation {
	v, _ := g.guard.Finish(ctx, g.runCheck) // conclude reports a failure
	return g.settle(ctx, v, "").Violations
}

// conclude records what became of each check, however the turn ended, and fails it if one is broken or did not run.
func (g *gate) conclude(ctx context.Context) error {
	v, err := g.guard.Finish(context.WithoutCancel(ctx), nil)
	if err != nil { // the turn stays unsettled, so the next one judges it
		return fmt.Errorf("%w: what the turn changed could not be read: %w", ErrNotRun, err)
	}
	v = g.settle(ctx, v, "")
	outcomes, missed, owed := g.guard.Close(v)
	g.warn(v.Warnings)
	for _, o := range missed {
		err = errors.Join(err, fmt.Errorf("%w: %s", ErrNotRun, o))
	}
	if len(v.Violations) > 0 {
		g.out.violations(v.Violations)
		advice := "take the turn back with `agent undo`"
		if len(g.guard.State.Turn.Inherited) > 0 { // undo might take back the wrong turn
			advice = "start a new conversation to leave what earlier turns did"
		}
		err = errors.Join(err, fmt.Errorf("%w (%d in all); mend that, or %s", ErrViolation, len(v.Violations), advice))
	}
	g.sumUp(v.Paths, outcomes)
	record := journal.Record{Outcomes: outcomes}
	if g.options.Mode.works() && len(owed)+len(g.log.Guard.Owed)+g.log.Unsettled > 0 {
		record.Owed = owed
	}
	if len(record.Outcomes) > 0 || record.Owed != nil {
		err = errors.Join(err, g.save(record))
	}
	return err
}

// sumUp draws the turn's facts from the paths that hold work of the agent's, which may be that of earlier turns.
func (g *gate) sumUp(paths []string, outcomes []guard.Outcome) {
	files := slices.DeleteFunc(append([]string{}, paths...), func(path string) bool { return !g.touched[path] })
	count := func(all []guard.Outcome, result string) int {
		return len(pie.Filter(all, func(o guard.Outcome) bool { return o.Result == result }))
	}
	if g.options.Mode.works() || len(files) > 0 {
		g.facts = &Facts{Files: files, Passed: count(outcomes, guard.Passed), Failed: count(outcomes, guard.Failed),
			NotRun: count(g.guard.State.Turn.Ran, guard.NotRun)}
	}
}

// readyChecks says what keeps the checks of a rule that was just written from working, and asks to trust its commands.
func (g *gate) readyChecks(ctx context.Context, p *passage) error {
	for _, c := range p.result.Checks {
		if caveat, _ := g.w.Vet(ctx, c); caveat != "" {
			p.result.Text += " " + caveat
			g.out.notice("%s", caveat)
		}
		if check.SubjectOf(c) != check.Runs || g.guard.Trusts(c) {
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
