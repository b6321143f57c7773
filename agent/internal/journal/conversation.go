// Package journal keeps a conversation as a log. Only a record changes it, so a resumed one is the same as a live one.
package journal

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/text"
	"ruleagent/llm"
	"ruleagent/rules"
)

// Overhead is about how many tokens the instructions and the built-in tools take.
const Overhead = 2000

// Record is one line of the log.
type Record struct {
	Prompt   string                    `json:"prompt,omitempty"` // a turn begins
	Mode     string                    `json:"mode,omitempty"`
	Model    string                    `json:"model,omitempty"`
	Setting  *Setting                  `json:"setting,omitempty"` // of the turn, if it is not that of the one before
	News     string                    `json:"news,omitempty"`    // for the model, with the next prompt
	Steps    int                       `json:"steps,omitempty"`   // in the turn's undo record, once a call is answered
	Reset    bool                      `json:"reset,omitempty"`   // compaction: Messages, Uses and Seen replace the old
	Messages []llm.Message             `json:"messages,omitempty"`
	Uses     []rules.Use               `json:"uses,omitempty"`
	Fallback []rules.Use               `json:"fallback,omitempty"` // for this turn only: the router is asked again
	Seen     map[string]string         `json:"seen,omitempty"`     // path -> what the model knows it to hold
	Texts    map[string][]rules.Clause `json:"texts,omitempty"`    // each version of a rule, when it is first sent
	Sent     []SentRule                `json:"sent,omitempty"`     // the rules of this and later requests
	Usage    *Usage                    `json:"usage,omitempty"`    // a request was answered
	Event    *Event                    `json:"event,omitempty"`

	// What the guard needs beyond one turn: see guard.State.
	Pins     []rules.Check   `json:"pins,omitempty"`
	Waived   string          `json:"waived,omitempty"`
	Changing bool            `json:"changing,omitempty"` // files may change from here until the next Owed
	Owed     []string        `json:"owed,omitzero"`
	Outcomes []guard.Outcome `json:"outcomes,omitempty"`
}

func (r Record) isReply() bool {
	return len(r.Messages) == 1 && r.Messages[0].Role == "assistant" && r.Usage != nil
}

// Setting is when and where a turn is taken.
type Setting struct {
	Date   string `json:"date"`
	Branch string `json:"branch,omitempty"`
	Root   string `json:"root"`
	Dir    string `json:"dir,omitempty"`
}

// Event is what the user was shown, in brief.
type Event struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Status string `json:"status,omitempty"`
	Path   string `json:"path,omitempty"`
}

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

type Conversation struct {
	ID, Title     string
	Updated       time.Time
	Turns         int
	Usage         Usage
	Plan          string   // the last answer in Plan mode
	Plans         []string // all of them since Agent mode last ran
	News          string
	First, Latest Setting // zero in a conversation of the first release

	Messages       []llm.Message // without the system message and the rules, which each request adds anew
	Uses, Fallback []rules.Use   // Use.At counts messages from 1
	LastReply      int           // the model's last message, counted likewise, or 0
	Tokens         int           // about how much of the window is used
	Seen           map[string]string

	Mode, Model, Prompt string // these, and the next four, are of the last turn
	TurnAt              int    // the message that began it
	TurnUsage           Usage
	Outcomes            []guard.Outcome
	Answered            bool // a reply shows that the rules of SentFor reached the model

	Guard     guard.State
	Unsettled int // the first turn that changed files and was cut off before they were judged, or 0

	Events   []Event      // whole only when a log is read back: see Note
	Requests [][]SentRule // the rules of each answered request

	texts map[string][]rules.Clause
	sent  []SentRule
}

func (c *Conversation) apply(r Record) {
	if r.Reset {
		c.Messages, c.Uses, c.Fallback = nil, nil, nil
		c.TurnAt, c.LastReply, c.Tokens = 1, 0, Overhead
		clear(c.Seen)
	}
	if r.Prompt != "" {
		c.Turns++
		c.Mode, c.Model, c.Prompt, c.TurnAt = r.Mode, r.Model, r.Prompt, len(c.Messages)+1
		c.Fallback, c.Outcomes, c.Answered, c.TurnUsage = nil, nil, false, Usage{}
		c.Title, c.News = cmp.Or(c.Title, text.Title(r.Prompt)), ""
		c.Events = append(c.Events, Event{Type: "prompt", Text: r.Prompt})
	}
	if r.Event != nil {
		c.Events = append(c.Events, *r.Event)
	}
	if r.Setting != nil {
		c.First, c.Latest = cmp.Or(c.First, *r.Setting), *r.Setting
	}
	c.News += r.News

	for _, m := range r.Messages {
		c.Messages = append(c.Messages, m)
		c.Tokens += llm.Tokens(m.Content)
		if m.Role == "assistant" {
			c.LastReply = len(c.Messages)
		}
	}
	maps.Copy(c.Seen, r.Seen)
	if r.Usage != nil {
		c.Usage.add(*r.Usage)
		c.TurnUsage.add(*r.Usage)
	}
	if r.isReply() {
		c.Tokens, c.Answered = r.Usage.Input+r.Usage.Output, true
		c.Requests = append(c.Requests, c.sent)
	}
	if r.isReply() && c.Mode == "plan" && len(r.Messages[0].Calls) == 0 {
		c.Plan, c.Plans = r.Messages[0].Content, append(c.Plans, r.Messages[0].Content)
	} else if r.Mode == "agent" {
		c.Plans = nil
	}

	c.Uses = append(c.Uses, r.Uses...)
	c.Fallback = append(c.Fallback, r.Fallback...)
	c.Guard.Pins = append(c.Guard.Pins, r.Pins...)
	if r.Outcomes != nil { // each record has all of the turn's
		c.Outcomes = r.Outcomes
	}
	maps.Copy(c.texts, r.Texts)
	if r.Sent != nil {
		c.sent, c.Answered = r.Sent, false
	}
	if r.Waived != "" {
		c.Guard.Waived = append(c.Guard.Waived, r.Waived)
	}
	if r.Changing {
		c.Unsettled = cmp.Or(c.Unsettled, c.Turns)
	}
	if r.Owed != nil {
		c.Guard.Owed, c.Unsettled = r.Owed, 0
	}
}

// Placed returns uses whose rules go in the next message.
func (c *Conversation) Placed(uses []rules.Use) (placed []rules.Use) {
	for _, u := range uses {
		u.At = len(c.Messages) + 1
		placed = append(placed, u)
	}
	return placed
}

// SentRule is a rule as one request held it.
type SentRule struct {
	rules.Entry
	Folder    string   `json:"folder,omitempty"`
	Patterns  []string `json:"patterns,omitempty"` // that scope it, as its format means them
	Text      string   `json:"text,omitempty"`     // a key of Record.Texts
	SentChars int      `json:"sent_chars,omitempty"`
}

// SentFor returns the rules of the last request that cover a file, or stood in for a copy that does. "" is any file.
func (c *Conversation) SentFor(path string) (entries []rules.Entry) {
	for _, s := range c.sent {
		covers := func(other SentRule) bool {
			same := other.Path == s.Path || other.Status == rules.Duplicate && strings.HasSuffix(other.Reason, " "+s.Path)
			return same && rules.Check{Dir: other.Folder, In: other.Patterns}.Covers(path)
		}
		if path == "" || slices.ContainsFunc(c.sent, covers) {
			rule := *s.Rule
			rule.Clauses, rule.Dir = c.texts[s.Text], s.Folder
			entries = append(entries, rules.Entry{Rule: &rule, Status: s.Status, Reason: s.Reason, Sent: rule.Clauses})
		}
	}
	return entries
}

// Sending describes a request's rules for the log. It reports false if the last request's were the same.
func (c *Conversation) Sending(res *rules.Resolution) (Record, bool) {
	same := func(s SentRule, e rules.Entry) bool {
		return s.Path == e.Path && s.Status == e.Status && s.Reason == e.Reason &&
			slices.Equal(s.Globs, e.Globs) && slices.Equal(c.texts[s.Text], e.Sent)
	}
	if c.sent != nil && slices.EqualFunc(c.sent, res.Entries, same) {
		return Record{}, false
	}
	r := Record{Texts: map[string][]rules.Clause{}}
	for _, e := range res.Entries {
		s := SentRule{Entry: e, Folder: e.Dir, Patterns: e.Patterns}
		if len(e.Sent) > 0 {
			encoded, _ := json.Marshal(e.Sent) // plain strings and numbers
			s.Text = text.Digest(encoded)
		}
		if s.Text != "" && c.texts[s.Text] == nil {
			r.Texts[s.Text] = e.Sent
		}
		for _, clause := range e.Sent {
			s.SentChars += utf8.RuneCountInString(clause.Text)
		}
		r.Sent = append(r.Sent, s)
	}
	return r, true
}
