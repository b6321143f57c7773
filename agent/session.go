package agent

import (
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
