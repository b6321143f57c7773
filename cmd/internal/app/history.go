package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/rules"
)

// Sessions returns the repository's conversations without their events, the latest first.
func (a *App) Sessions() []*agent.Conversation {
	list := []*agent.Conversation{}
	a.eachSession(func(c *agent.Conversation) {
		c.Events = nil
		list = append(list, c)
	})
	return list
}

func (a *App) eachSession(visit func(*agent.Conversation)) {
	for _, id := range a.Workspace.Sessions() {
		c, err := a.Workspace.Session(id)
		if err != nil {
			a.warn(err.Error())
			continue
		}
		visit(c)
	}
}

// Stats is what the logs say of each rule, by its path.
type Stats struct {
	NeverSent []string               `json:"never_sent"`
	Costs     map[string]*agent.Cost `json:"rules"`
	Sessions  int                    `json:"sessions"`
}

// Stats reads every conversation of the repository.
func (a *App) Stats(ctx context.Context) (*Stats, error) {
	set, _, err := a.Workspace.LoadAll(ctx)
	if err != nil {
		return nil, err
	}
	stats := &Stats{NeverSent: []string{}, Costs: map[string]*agent.Cost{}}
	a.eachSession(func(c *agent.Conversation) {
		stats.Sessions++
		c.AddCosts(stats.Costs)
	})
	for _, r := range set.Rules {
		if stats.Costs[r.Path] == nil {
			stats.NeverSent = append(stats.NeverSent, r.Path)
		}
	}
	return stats, nil
}

// Undo takes back the last turn that changed files, and reports. It asks first: a file saved in it may be the user's.
func (a *App) Undo(ctx context.Context, confirm Confirm) (report string, err error) {
	u, err := a.Workspace.Undo()
	if err != nil {
		return "", err
	}
	if u == nil {
		return "There is nothing to undo.", nil
	}
	q := agent.Question{Title: fmt.Sprintf("Take back %q?", u.Title), Command: strings.Join(u.Conflicts, "\n"),
		Diff: a.Redact(agent.Diff(u.Changes...))}
	if err := confirm(ctx, q); err != nil {
		return "", err
	}
	if err := u.Apply(); err != nil {
		return "", err
	}
	var lines []string
	if _, err := os.Stat(u.Kept); err == nil { // no folder is made if nothing had to be kept
		lines = append(lines, "Undo keeps copies of what it removes or replaces in "+u.Kept)
	}
	lines = append(lines, u.Conflicts...)
	for _, change := range u.Changes {
		verb := "Restored "
		if change.New == nil {
			verb = "Removed "
		}
		lines = append(lines, verb+change.Path)
	}
	return cmp.Or(strings.Join(lines, "\n"), "No file needed restoring."), nil
}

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
