package app

import (
	"context"

	"ruleagent/agent"
)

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
