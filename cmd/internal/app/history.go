package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"ruleagent/agent"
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

// eachSession passes over a log that cannot be read, and says so.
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

// Undo takes back the last turn that changed files, and returns a report for the user and the model. It asks first:
// a file saved during a command may be the user's.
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
