package agent

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/rules"
)

// Conversation is what a log says.
type Conversation struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"` // its first prompt
	Updated  time.Time `json:"updated"`
	Mode     string    `json:"mode"` // of the last turn
	Turns    int       `json:"turns"`
	Usage    Usage     `json:"usage"`
	Events   []Event   `json:"events,omitempty"` // what was shown, and each EventPrompt; read from a log only
	Outcomes []Outcome `json:"-"`                // of the last turn
	Plan     string    `json:"-"`                // the last answer in Plan mode
	Plans    []string  `json:"-"`                // all of them since Agent mode last ran
	Answered bool      `json:"-"`                // a reply shows that the rules of LastSent reached the model

	log journal.Conversation
}

// Outcome is what became of a check in a turn.
type Outcome guard.Outcome

func (o Outcome) String() string { return guard.Outcome(o).String() }

// Cost is how often a rule was sent.
type Cost struct {
	Requests int            `json:"requests"`
	Chars    int            `json:"chars"`
	Reasons  map[string]int `json:"reasons"` // requests by reason
}

func summarise(log *journal.Conversation) *Conversation {
	c := &Conversation{Events: pie.Map(log.Events, func(e journal.Event) Event {
		return Event{Type: EventType(e.Type), Text: e.Text, Tool: e.Tool, Status: e.Status, Path: e.Path}
	})}
	c.update(log)
	return c
}

// update brings all but the events in line with the log.
func (c *Conversation) update(log *journal.Conversation) {
	*c = Conversation{ID: log.ID, Title: log.Title, Updated: log.Updated, Mode: log.Mode, Turns: log.Turns,
		Usage: Usage(log.Usage), Events: c.Events, Plan: log.Plan, Plans: log.Plans, Answered: log.Answered, log: *log}
	c.Outcomes = pie.Map(log.Outcomes, func(o guard.Outcome) Outcome { return Outcome(o) })
}

// AddCosts adds what the conversation's answered requests held to costs, by each rule's path.
func (c *Conversation) AddCosts(costs map[string]*Cost) {
	for _, s := range pie.Filter(slices.Concat(c.log.Requests...), journal.SentRule.InForce) {
		costs[s.Path] = cmp.Or(costs[s.Path], &Cost{Reasons: map[string]int{}})
		costs[s.Path].Requests++
		costs[s.Path].Chars += s.SentChars
		costs[s.Path].Reasons[s.Reason]++
	}
}

// LastAnswer returns the model's last words, if it has had the last word.
func (c *Conversation) LastAnswer() string {
	if n := c.log.LastReply; n > 0 && n == len(c.log.Messages) {
		return c.log.Messages[n-1].Content
	}
	return ""
}

// LastSent returns the rules of the last request, with the text that they had then. It is nil if there was none.
func (c *Conversation) LastSent() *rules.Resolution {
	if entries := c.log.SentFor(""); entries != nil {
		return &rules.Resolution{Entries: entries}
	}
	return nil
}

func (w *Workspace) logs() string { return filepath.Join(w.inner().State(), "sessions") }

// Sessions returns the ids of the repository's conversations, the latest first.
func (w *Workspace) Sessions() []string { return journal.List(w.logs()) }

// Session reads a conversation by its id, or a unique start or end of that. An empty id is the latest.
func (w *Workspace) Session(id string) (*Conversation, error) {
	id, err := journal.Find(w.Sessions(), id)
	if err != nil {
		return nil, err
	}
	log, err := journal.Read(w.logs(), id)
	return summarise(log), err
}

// Resume continues a conversation in place of this one. The id is as for Workspace.Session.
func (a *Agent) Resume(id string) error {
	id, err := journal.Claim(a.w.logs(), id)
	if err != nil {
		return err
	}
	if id == a.s.log.ID { // any other stays open until its successor is
		a.Reset()
	}
	log, err := journal.Open(a.w.logs(), id)
	if err != nil {
		return err
	}
	a.use(log)
	a.s.out.holding = true
	if log.Torn {
		a.s.out.notice("The last line of the log was cut short and has been dropped; all before it is whole.")
	}
	if a.Model != nil && log.Model != "" && log.Model != a.Model.Name() {
		a.s.out.notice("This conversation was with %s, and goes on with %s; --model chooses.", log.Model, a.Model.Name())
	}
	if was := log.Latest.Root; was != "" && was != a.w.Repo.Root {
		a.s.out.notice("This conversation began in %s. Its undo records and that folder's trust stay behind.", was)
	}
	if was := log.Latest.Dir; log.Latest.Root != "" && was != a.dir && a.w.inner().Exists(was) {
		a.w.Base.Dir = was // or the paths in it would mean other files
		a.s.out.notice("This conversation works in ./%s, as before: paths are taken from there.", was)
	}
	return a.s.ledger.Recover(context.Background())
}
