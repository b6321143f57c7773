package journal

import "ruleagent/llm"

// Usage counts tokens. Cached, Router and Rules are parts of the first two, not additions to them.
type Usage struct {
	Input     int  `json:"input"`
	Cached    int  `json:"cached"`
	Output    int  `json:"output"`
	Router    int  `json:"router"`
	Rules     int  `json:"rules"`     // always an estimate: servers do not count parts of a prompt
	Estimated bool `json:"estimated"` // the server gave no count for some request
}

// UsageOf takes over a server's count.
func UsageOf(u llm.Usage) *Usage {
	return &Usage{Input: u.Input, Cached: u.Cached, Output: u.Output, Estimated: u.Estimated}
}

func (u *Usage) add(more Usage) {
	u.Input += more.Input
	u.Cached += more.Cached
	u.Output += more.Output
	u.Router += more.Router
	u.Rules += more.Rules
	u.Estimated = u.Estimated || more.Estimated
}
