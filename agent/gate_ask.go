package agent

import (
	"context"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/workspace"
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
