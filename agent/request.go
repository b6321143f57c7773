package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/workspace"
	"ruleagent/llm"
	"ruleagent/rules"
)

const maxOverflows = 3

// ask sends the conversation, with the rules as they are now, and logs the reply.
func (t *turn) ask(ctx context.Context) (llm.Message, error) {
	if err := t.prepare(ctx); err != nil {
		return llm.Message{}, err
	}
	for overflows := 0; ; overflows++ {
		view := t.rules.view()
		if err := t.announce(view); err != nil {
			return llm.Message{}, err
		}
		req := llm.Request{Messages: messagesFor(t.session, view.Resolution)}
		if !t.toolless {
			req.Tools = t.gate.offer()
		}
		t.out.working("waiting for " + t.options.Model.Name())
		reply, err := t.options.Model.Complete(ctx, req, t.out.delta)
		if err == nil {
			return t.receive(reply, view.Resolution)
		}
		if overflow, ok := errors.AsType[*llm.OverflowError](err); ok && overflows < maxOverflows {
			t.out.emit(Event{Type: EventRetry, Text: "the request did not fit"})
			if t.makeRoom(ctx, overflow, view.Resolution) {
				continue
			}
		}
		if !errors.Is(err, llm.ErrEmpty) || !t.mayConclude() {
			return llm.Message{}, fmt.Errorf("%w: %w", ErrModel, err)
		}
		if err := t.withdrawTools(); err != nil {
			return llm.Message{}, err
		}
	}
}

// prepare does what must come before the next request.
func (t *turn) prepare(ctx context.Context) error {
	t.rules.window = cmp.Or(t.options.Model.Window(ctx), t.rules.window) // some servers tell only once they have answered
	if t.rules.window > 0 && t.log.Tokens > t.rules.window*85/100 {
		if err := t.compact(ctx); err != nil && !errors.Is(err, errNothingToCompact) {
			return err
		}
	}
	if t.stuck.circling() && t.mayConclude() {
		return t.withdrawTools()
	}
	return nil
}

func (t *turn) receive(reply llm.Reply, sent *rules.Resolution) (llm.Message, error) {
	m := reply.Message
	m.Content = t.options.redact(m.Content)
	usage := journal.UsageOf(reply.Usage)
	usage.Rules = min(ruleTokens(sent), usage.Input)
	t.usage.Add(usage)
	err := t.save(journal.Record{Messages: []llm.Message{m}, Usage: &usage})
	if strings.TrimSpace(m.Content) != "" {
		t.out.emit(Event{Type: EventText, Text: m.Content})
	}
	return m, err
}

// announce logs the rules of a request and tells the user, if they are not those of the one before.
func (t *turn) announce(view workspace.View) error {
	first := t.sent == nil
	record, changed := t.log.Sending(view.Resolution)
	var before *rules.Resolution
	if changed && !first {
		before = t.log.LastSent()
	}
	t.sent = view.Resolution
	t.gate.step(view.Resolution)
	if changed {
		if err := t.save(record); err != nil {
			return err
		}
	}
	if changed || first {
		t.out.emit(Event{Type: EventRules, Rules: view.Entries, Text: describeChange(before, view.Resolution)})
		for _, cut := range view.Cuts() {
			t.out.noticeOnce(cut)
		}
	}
	for _, p := range view.Set.Problems {
		t.out.noticeOnce(p.String())
	}
	t.out.release()
	if t.why != "" {
		t.out.emit(Event{Type: EventWhy, Text: t.why})
		t.why = ""
		t.gate.whyShown = true
	}
	return nil
}

// messagesFor places each rule in the message where it fired, so that earlier messages stay as they were and
// providers' caches hit.
func messagesFor(s *session, res *rules.Resolution) []llm.Message {
	place := "Paths are relative to the repository root."
	if dir := s.w.Base.Dir; dir != "" {
		place = "You work in " + dir + ": tools take paths relative to it, while rules give them from the repository root."
	}
	system := fmt.Sprintf("%s\nThe system is %s. %s\n\n%s", s.options.Mode.Instructions, runtime.GOOS, place, rules.Preamble)
	messages := append([]llm.Message{{Role: "system", Content: system}}, s.log.Messages...)
	for at, text := range res.Prompt() {
		m := &messages[min(at, len(messages)-1)]
		if m.Role == "user" {
			m.Content = s.options.redact(text) + "\n\n" + m.Content
		} else {
			m.Content += "\n\n" + s.options.redact(text)
		}
	}
	return messages
}
