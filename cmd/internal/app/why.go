package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent"
	"ruleagent/rules"
)

// Why finds the clauses that govern a topic, in the rules as they are now.
func (a *App) Why(ctx context.Context, mode, topic string) (rules.Explanation, error) {
	view, err := a.Rules(ctx, mode)
	if err != nil {
		return rules.Explanation{}, err
	}
	broken := slices.DeleteFunc(slices.Clone(view.Entries), func(e rules.Entry) bool { return e.Status != rules.Broken })
	if len(broken) > 0 {
		a.warn(fmt.Sprintf("Rules that cannot be read, and were not searched: %d. See `agent rules lint`.", len(broken)))
	}
	return view.Why(topic), nil
}

// LastWhy is what was sent and what the checks found. It never says that a rule was obeyed: nothing records that.
type LastWhy struct {
	rules.Explanation
	Answered bool            `json:"answered"`
	Session  string          `json:"session"`
	Outcomes []agent.Outcome `json:"outcomes"`
	Title    string          `json:"-"`
}

// WhyLast answers from the record of the last turn.
func (a *App) WhyLast(topic string) (*LastWhy, error) {
	c, err := a.Workspace.Session("")
	if err != nil {
		return nil, err
	}
	sent := c.LastSent()
	if sent == nil {
		return nil, errors.New("the last conversation sent no request; leave out --last")
	}
	last := &LastWhy{sent.Why(topic), c.Answered, c.ID, []agent.Outcome{}, c.Title}
	for _, o := range c.Outcomes {
		holdsCheck := func(f rules.Finding) bool { return f.Path == o.Check.Path && f.Line == o.Check.Line }
		if slices.ContainsFunc(last.Findings, holdsCheck) {
			last.Outcomes = append(last.Outcomes, o)
		}
	}
	return last, nil
}

func (p *Prompt) why(ctx context.Context, topic string) error {
	undiscovered := p.Agent.Discover(ctx)
	res, _ := p.Agent.Rules()
	record, err := p.app.Workspace.Why(ctx, topic, p.Agent.Conversation().ID, res)
	if record == nil {
		p.ui.Emit(agent.Event{Type: agent.EventWhy, Text: res.Why(topic).String()})
	} else if err == nil {
		p.ui.Emit(agent.Event{Type: agent.EventWhy, Text: record.String()})
	}
	return errors.Join(err, undiscovered)
}
