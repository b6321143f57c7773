package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent"
	"ruleagent/rules"
)

// Why answers from the record where that is asked for, and otherwise from the rules as they are now.
func (c *Command) Why(ctx context.Context, topic string) (r Result, _ error) {
	if topic == "" && c.At == "" && !c.Last {
		return r, errors.New("usage: agent why TOPIC, agent why --last, or agent why --at PATH:LINE")
	}
	w, situation := c.Workspace, c.Workspace.Base
	situation.Mode = c.Mode
	record, err := w.Why(ctx, c.At+topic, "", rules.Resolve(w.Loader.Load(situation.Dir), situation))
	switch {
	case c.At != "" && (c.Last || topic != "" || record == nil || record.Path == "" && err == nil):
		return r, errors.New("--at takes PATH:LINE of a file that exists, as in --at src/main.go:12, and nothing else")
	case record != nil:
		return Result{Text: record.String(), Value: struct {
			*agent.Provenance
			rules.Explanation
		}{record, rules.Explanation{Topic: topic, Findings: []rules.Finding{}}}}, err
	case c.Last:
		return c.whyLast(topic)
	}
	return c.Explain(ctx, topic)
}

// Explain finds the clauses that govern a topic, in the rules as they are now.
func (c *Command) Explain(ctx context.Context, topic string) (Result, error) {
	v, err := c.resolve(ctx)
	broken := slices.DeleteFunc(slices.Clone(v.Entries), func(e rules.Entry) bool { return e.Status != rules.Broken })
	if len(broken) > 0 {
		c.warn(fmt.Sprintf("Rules that cannot be read, and were not searched: %d. See `agent rules lint`.", len(broken)))
	}
	x := v.Why(topic)
	return Result{Value: x, Text: x.String()}, err
}

// whyLast tells what was sent and what the checks found. It never says that a rule was obeyed: nothing records that.
func (a *App) whyLast(topic string) (Result, error) {
	last, err := a.Workspace.Session("")
	if err != nil {
		return Result{}, err
	}
	if last.LastSent() == nil {
		return Result{}, errors.New("the last conversation sent no request; leave out --last")
	}
	x, outcomes := last.LastSent().Why(topic), []agent.Outcome{}
	text := fmt.Sprintf("As sent in the last turn of %q:\n%s", last.Title, x)
	if !last.Answered {
		text += "\nThat request got no reply, so these rules may never have reached the model."
	}
	for _, o := range last.Outcomes {
		holdsCheck := func(f rules.Finding) bool { return f.Path == o.Check.Path && f.Line == o.Check.Line }
		if slices.ContainsFunc(x.Findings, holdsCheck) {
			outcomes = append(outcomes, o)
			text += "\n" + o.String()
		}
	}
	return Result{Text: text, Value: struct {
		rules.Explanation
		Answered bool            `json:"answered"`
		Session  string          `json:"session"`
		Outcomes []agent.Outcome `json:"outcomes"`
	}{x, last.Answered, last.ID, outcomes}}, nil
}

func (p *Prompt) why(ctx context.Context, topic string) (string, error) {
	undiscovered := p.Agent.Discover(ctx)
	res, _ := p.Agent.Rules()
	record, err := p.app.Workspace.Why(ctx, topic, p.Agent.Conversation().ID, res)
	if record == nil {
		p.ui.Emit(agent.Event{Type: agent.EventWhy, Text: res.Why(topic).String()})
	} else if err == nil {
		p.ui.Emit(agent.Event{Type: agent.EventWhy, Text: record.String()})
	}
	return "", errors.Join(err, undiscovered)
}
