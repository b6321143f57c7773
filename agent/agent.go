// Package agent runs a conversation: it asks the model, passes each tool call through one gate, and logs it all.
// A request is a pure function of the log, the rules now on disk, and the mode.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
