package journal

import (
	"cmp"

	"ruleagent/llm"
)

// Usage counts tokens. Cached, Router and Rules are parts of the first two, not additions to them.
type Usage struct {
	Input     int  `json:"input"`
	Cached    int  `json:"cached"`
	Output    int  `json:"output"`
	Router    int  `json:"router"`
	Rules     int  `json:"rules"`     // always an estimate: servers do not count parts of a prompt
	Estimated bool `json:"estimated"` // the server gave no count for some request

	Cost           *float64 `json:"cost,omitempty"`            // in US dollars; nil when no price is known
	CostIncomplete bool     `json:"cost_incomplete,omitempty"` // some requests had no known price, and are not in Cost
}

func UsageOf(u llm.Usage) *Usage {
	return &Usage{Input: u.Input, Cached: u.Cached, Output: u.Output, Estimated: u.Estimated, Cost: u.Cost}
}

func (u Usage) lacksPrice() bool { return u.CostIncomplete || u.Cost == nil && u.Input > 0 }

func (u *Usage) add(more Usage) {
	incomplete := u.lacksPrice() || more.lacksPrice()
	if more.Cost != nil {
		u.Cost = new(*cmp.Or(u.Cost, new(0.0)) + *more.Cost)
	}
	u.CostIncomplete = incomplete && u.Cost != nil
	u.Input += more.Input
	u.Cached += more.Cached
	u.Output += more.Output
	u.Router += more.Router
	u.Rules += more.Rules
	u.Estimated = u.Estimated || more.Estimated
}
