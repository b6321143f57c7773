// Package agent runs a conversation: it asks the model, passes each tool call through one gate, and logs it all.
// A request is a pure function of the log, the rules now on disk, and the mode.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/rules"
)

// The ways in which a turn can fail, besides its context's error and faults of use or set-up. Test with errors.Is.
var (
	ErrViolation = errors.New("a check is still broken")
	ErrNotRun    = errors.New("a check could not run")
	ErrModel     = errors.New("the model failed")
	ErrLimit     = errors.New("the turn was stopped")
)

// Agent holds one conversation at a time. It is not safe for concurrent use.
type Agent struct {
	Options
	w    *Workspace
	s    *session
	jobs *jobs
	dir  string // where the user started; a resumed conversation may work elsewhere
}

// New returns an agent with an empty conversation.
func New(w *Workspace, o Options) *Agent {
	a := &Agent{Options: o, w: w, jobs: &jobs{}, dir: w.Base.Dir}
	a.Reset()
	return a
}

// Prompt is what the user says to start a turn.
type Prompt struct {
	Text  string
	Input string   // piped in: it follows Text, and an @ in it means nothing
	Files []string // attached, as @path in the text is
	Rules []string // loaded, as @name in the text is

	Images []llm.Image // besides those that Text and Files name
}

// Reset ends the conversation and its jobs, so that the next turn starts a new one. Call it when done, too.
func (a *Agent) Reset() { a.use(journal.New(a.w.logs())) }

func (a *Agent) use(log *journal.Log) {
	if a.s != nil {
		for _, one := range a.jobs.all {
			one.stop()
		}
		a.s.wake()
		a.s.log.Close()
	}
	a.w.Base.Dir = a.dir
	a.s = &session{options: &a.Options, w: a.w.inner(), log: log, ledger: a.w.ledger(), jobs: a.jobs,
		summary: summarise(log.Conversation)}
	a.s.rules, a.s.out = &resolver{session: a.s}, &reporter{session: a.s, told: map[string]bool{}}
}

// Tell lets the model know, with the next prompt, of something that happened between turns.
func (a *Agent) Tell(text string) { a.s.log.Tell("(" + a.redact(text) + ")\n\n") }

// SetModel changes the model, and forgets what was learned of the old one's window.
func (a *Agent) SetModel(m llm.Model) {
	a.Model = m
	a.s.rules.window = 0
}

// Conversation returns the conversation so far.
func (a *Agent) Conversation() *Conversation { return a.s.summary }

// Context returns about how many tokens the conversation takes, and the model's window, or 0 if that is unknown.
func (a *Agent) Context() (tokens, window int) { return a.s.log.Tokens, a.s.rules.window }

// Rules returns the rules as the next request would hold them, and the set that they come from.
func (a *Agent) Rules() (*rules.Resolution, *rules.Set) {
	view := a.s.rules.view()
	return view.Resolution, view.Set
}

// Discover looks through the whole repository for rules, once in a conversation.
func (a *Agent) Discover(ctx context.Context) error { return a.s.rules.discover(ctx) }

// Drop takes a rule out of the conversation until it is triggered again.
func (a *Agent) Drop(name string) error {
	view := a.s.rules.view()
	r, err := view.Set.Find(name)
	if !slices.ContainsFunc(view.Entries, func(e rules.Entry) bool { return e.Rule == r && e.InForce() }) {
		return cmp.Or(err, fmt.Errorf("no rule in force is named %q; /rules lists them", name))
	}
	return a.s.save(journal.Record{Uses: a.s.log.Placed([]rules.Use{{Kind: rules.Removed, Target: r.Path}})})
}

// Changes returns each file that the agent has changed in this conversation, as it was before and is now.
func (a *Agent) Changes() ([]git.Change, error) {
	work, err := a.s.ledger.Session(a.s.log.ID)
	if err != nil {
		return nil, err
	}
	return work.Work(context.Background())
}

// Compact replaces the conversation so far with a summary. Rules are not part of what is summarised, so they come
// through word for word; those that a model chose go back to the router.
func (a *Agent) Compact(ctx context.Context) error { return compact(ctx, a.s, "") }

// Preview returns the rules that a prompt would bring, after some earlier messages of the user's, in a new
// conversation. It asks the router, if there is a Model, and nothing else; a router that fails is an error.
func (a *Agent) Preview(ctx context.Context, earlier []string, p Prompt) (*rules.Resolution, error) {
	a.Reset()
	defer a.Reset()
	a.s.log.Messages = pie.Map(earlier, userMessage)
	opening, err := readPrompt(ctx, a.s, p)
	view := a.s.rules.view(opening.uses...)
	if err != nil || a.Model == nil {
		return view.Resolution, err
	}
	routed := route(ctx, a.s, view.Candidates(), p.Text)
	if routed.Fallback != nil {
		return nil, fmt.Errorf("%w: every rule would be %s", ErrModel, routed.Fallback[0].Reason)
	}
	return a.s.rules.view(slices.Concat(opening.uses, routed.Uses)...).Resolution, nil
}

// session holds the parts that last as long as one conversation.
type session struct {
	options *Options
	w       *workspace.Workspace
	log     *journal.Log
	ledger  *ledger.Ledger
	rules   *resolver
	out     *reporter

	summary *Conversation     // the log, as callers see it
	sent    *rules.Resolution // the rules of this process's last request
	jobs    *jobs
	idle    func() (news string) // ends the watch that lasts from one turn to the next, if there is one
}

// save is the one way in which the conversation changes.
func (s *session) save(r journal.Record) error {
	err := s.log.Append(r)
	s.summary.update(s.log.Conversation)
	return err
}

// shown returns a text as the model may see it: with no secret, and unable to pass for a rule.
func (s *session) shown(text string) string { return rules.Escape(s.options.redact(text)) }

// Options are an agent's settings. They may be changed between turns.
type Options struct {
	Model, Router llm.Model // Router may be nil
	Mode          Mode
	MaxSteps      int
	CompactAt     int // the tokens at which even a large or unknown window is compacted; 0 means 160,000
	Listen        func(Event)
	Ask           Asker // nil when nobody can answer
	Yes           bool  // approve what needs approval; it lifts no check, and is not trust
	Trust         bool  // run the repository's run checks without recorded trust
	Secrets       []string
	Sandbox       *Sandbox // nil turns it off
	// Review, if set, is given a turn's changes once its checks hold. What it returns goes to the model, once.
	Review func(ctx context.Context, changes []git.Change) (findings string, err error)
	// Inbox, if set, returns the next message that the user has typed during a turn, or "". It joins at the next step.
	Inbox func() string
	// External is asked for its tools at each turn, and may tell the user of faults through warn.
	External func(ctx context.Context, warn func(string)) []External
}

func (o *Options) redact(text string) string {
	for _, secret := range o.Secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}

// prompts reports whether approvals come from a person.
func (o *Options) prompts() bool { return o.Ask != nil && !o.Yes }

// Sandbox adjusts the sandbox of shell commands with absolute paths.
type Sandbox struct{ Writable, Hidden, ReadOnly []string }

// Mode is what the model is told and may do.
type Mode struct {
	Name         string // agent, plan or chat: it selects rules too
	Instructions string
	Tools        []string // built-in tools by name; "external" offers every external tool, not just the read-only ones
	// Revise, if set, is said once when an answer names files whose rules the model had not seen.
	Revise string
	// Conclude, if set, is said once to a model that gets nowhere with tools, which it then loses for the turn.
	Conclude string
}

// works reports whether the mode can change code, and so answers for what earlier turns left broken.
func (m Mode) works() bool { return m.offers("shell") || m.offers("edit") || m.offers("write") }

func (m Mode) offers(tool string) bool { return slices.Contains(m.Tools, tool) }

// External is a tool from elsewhere, such as an MCP server. It passes the same gate as ours.
type External struct {
	llm.Tool
	ReadOnly bool // the user says that it changes nothing, so it needs no approval and every mode offers it
	Call     func(ctx context.Context, arguments string) (string, error)
}
