package agent

import (
	"cmp"
	"context"
	"slices"

	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/workspace"
	"ruleagent/llm"
	"ruleagent/rules"
)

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
	news    string            // for the next prompt
}

func newSession(o *Options, w *workspace.Workspace, log *journal.Log) *session {
	return &session{
		options: o,
		w:       w,
		log:     log,
		ledger:  ledgerOf(w),
		rules:   &resolver{options: o, w: w, log: log.Conversation},
		out:     &reporter{options: o, log: log, told: map[string]bool{}},
		summary: summarise(log.Conversation),
	}
}

// save is the one way in which the conversation changes.
func (s *session) save(r journal.Record) error {
	err := s.log.Append(r)
	s.summary.update()
	return err
}

// say saves a message that is not the model's, together with what it triggers.
func (s *session) say(m llm.Message, r journal.Record) error {
	m.Content = s.shown(m.Content)
	r.Messages = []llm.Message{m}
	r.Uses = s.log.Placed(r.Uses)
	r.Fallback = s.log.Placed(r.Fallback)
	return s.save(r)
}

// shown returns a text as the model may see it: with no secret, and unable to pass for a rule.
func (s *session) shown(text string) string { return rules.Escape(s.options.redact(text)) }

// resolver gives a conversation its rules.
type resolver struct {
	options *Options
	w       *workspace.Workspace
	log     *journal.Conversation

	folders []string // those known to hold rules, beyond those that were used
	scanned bool     // folders covers the whole repository
	window  int      // the model's, in tokens; 0 when unknown
	shrunk  int      // a budget for rules that a server has shown to be needed
}

// discover looks through the whole repository for rules, once. Commands need that, since they can reach any folder.
func (r *resolver) discover(ctx context.Context) error {
	if r.scanned {
		return nil
	}
	set, _, err := r.w.LoadAll(ctx)
	for _, rule := range set.Rules {
		r.folders = append(r.folders, rule.Dir)
	}
	r.scanned = err == nil
	return err
}

// view reads the rule files anew and resolves them, as if the pending uses were part of the next message.
func (r *resolver) view(pending ...rules.Use) workspace.View {
	return r.resolve(slices.Concat(r.log.Uses, r.log.Fallback, r.log.Placed(pending)))
}

// opening is view for a turn that is about to begin, and so drops what held for the last one only.
func (r *resolver) opening(pending ...rules.Use) workspace.View {
	return r.resolve(slices.Concat(r.log.Uses, r.log.Placed(pending)))
}

func (r *resolver) resolve(uses []rules.Use) workspace.View {
	slices.SortStableFunc(uses, func(a, b rules.Use) int { return a.At - b.At })
	lastReply := len(r.log.Messages)
	for lastReply > 0 && r.log.Messages[lastReply-1].Role != "assistant" {
		lastReply--
	}
	for i, u := range uses {
		uses[i].Current = u.At > lastReply || u.At == r.log.TurnAt
	}
	s := r.w.Base
	s.Mode, s.Uses = r.options.Mode.Name, uses
	s.Budget = cmp.Or(s.Budget, rules.DefaultBudget)
	if r.shrunk > 0 {
		s.Budget = min(s.Budget, r.shrunk)
	}
	view := r.w.Resolve(s, r.folders...)

	// Rules may take half of what the window has left after the instructions and tools.
	room := max(r.window-journal.Overhead, 200) / 2
	if r.window == 0 || view.Used <= room {
		return view
	}
	tokens := ruleTokens(view.Resolution)
	if tokens <= room {
		return view
	}
	s.Budget = max(1, view.Used*room/tokens)
	return r.w.Resolve(s, r.folders...)
}

func ruleTokens(res *rules.Resolution) int {
	tokens := 0
	for _, text := range res.Prompt() {
		tokens += llm.Tokens(text)
	}
	return tokens
}

// resultLimit is the most bytes that one result may take: about a quarter of a small window.
func (r *resolver) resultLimit() int {
	const most = 40_000
	if r.window == 0 {
		return most
	}
	return min(max(r.window, 2000), most)
}
