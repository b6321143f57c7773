package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
	"ruleagent/llm"
	"ruleagent/rules"
)

const maxOverflows = 3

// ask sends the conversation, with the rules as they are now, and logs the reply.
func (t *turn) ask(ctx context.Context) (llm.Message, error) {
	err := t.prepare(ctx)
	for overflows := 0; err == nil; overflows++ {
		t.announce(t.rules.view())
		if t.gate.unsaved != nil {
			return llm.Message{}, t.gate.unsaved
		}
		req := llm.Request{Messages: messagesFor(t.session, t.sent)}
		req.Tools = pie.Map(t.gate.tools, func(tool tools.Tool) llm.Tool { return tool.Tool })
		t.out.working("waiting for " + t.options.Model.Name())
		reply, failure := t.options.Model.Complete(ctx, req, t.out.delta)
		overflow, overflowed := errors.AsType[*llm.OverflowError](failure)
		switch {
		case failure == nil:
			return t.receive(reply)
		case errors.Is(failure, llm.ErrEmpty) && t.mayConclude():
			t.withdrawTools()
		case !overflowed || overflows >= maxOverflows || !t.makeRoom(ctx, overflow):
			err = fmt.Errorf("%w: %w", ErrModel, failure)
		}
	}
	return llm.Message{}, err
}

func (t *turn) prepare(ctx context.Context) error {
	t.rules.window = cmp.Or(t.options.Model.Window(ctx), t.rules.window) // some servers tell only once they have answered
	full := t.rules.window > 0 && t.log.Tokens > t.rules.window*85/100
	if full || t.log.Tokens > cmp.Or(t.options.CompactAt, 160_000) {
		if err := compact(ctx, t.session, t.request); err != nil && !errors.Is(err, errNothingToCompact) {
			return err
		}
	}
	if t.stuck.repeats >= 3 && t.stuck.failures == 0 && t.mayConclude() { // it repeats calls that work
		t.withdrawTools()
	}
	return nil
}

func (t *turn) receive(reply llm.Reply) (llm.Message, error) {
	m := reply.Message
	m.Content = t.options.redact(m.Content)
	usage := journal.UsageOf(reply.Usage)
	usage.Rules = min(ruleTokens(t.sent), usage.Input)
	t.gate.record(journal.Record{Messages: []llm.Message{m}, Usage: usage})
	if strings.TrimSpace(m.Content) != "" {
		t.out.emit(Event{Type: EventText, Text: m.Content})
	}
	return m, t.gate.unsaved
}

// announce logs the rules of a request and tells the user, if they are not those of the one before.
func (t *turn) announce(view workspace.View) {
	record, changed := t.log.Sending(view.Resolution)
	if changed {
		t.gate.record(record)
	}
	if changed || t.sent == nil {
		t.out.emit(Event{Type: EventRules, Rules: view.Entries, Text: describeChange(t.log.Guard.Sent, view.Entries)})
		for _, cut := range view.Cuts() {
			t.out.noticeOnce(cut)
		}
	}
	for _, p := range view.Set.Problems {
		t.out.noticeOnce(p.String())
	}
	t.out.release()
	t.sent, t.gate.fresh = view.Resolution, map[string]bool{}
	t.log.Guard.Sending(t.sent)
}

// messagesFor places each rule in the message where it fired, so that earlier ones stay and providers' caches hit.
func messagesFor(s *session, res *rules.Resolution) []llm.Message {
	place := "Paths are relative to the repository root."
	if dir := s.w.Base.Dir; dir != "" {
		place = "You work in " + dir + ": tools take paths relative to it, while rules give them from the repository root."
	}
	system := fmt.Sprintf("%s\nThe system is %s. %s %s\n\n%s",
		s.options.Mode.Instructions, runtime.GOOS, describeSetting(s.log.First), place, rules.Preamble)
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

// describeChange says in one line which rules joined and why, and which changed or left.
func describeChange(had map[string][]rules.Clause, entries []rules.Entry) string {
	var reasons []string
	names := map[string][]string{}
	for _, e := range entries {
		switch {
		case slices.Equal(had[e.Path], e.Sent):
			continue
		case !e.InForce():
			e.Reason = "no longer in force"
		case len(had[e.Path]) > 0:
			e.Reason = "changed"
		}
		if names[e.Reason] == nil {
			reasons = append(reasons, e.Reason)
		}
		name := e.Name
		if strings.HasSuffix(e.Path, name+".md") && !strings.Contains(e.Path, "rules/") {
			name += ".md" // people know AGENTS.md by that
		}
		names[e.Reason] = append(names[e.Reason], name)
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s (%s)", text.Clip(strings.Join(names[reason], ", "), 200), reason)
	}
	return strings.TrimSuffix("rules: "+strings.Join(reasons, "; "), "rules: ")
}

// news returns what has happened since the last turn, for the model, and notes in r what it has then been told.
func (s *session) news(ctx context.Context, r *journal.Record) string {
	told := s.wake()
	if told != "" {
		s.out.notice("%s", told)
	}
	told += strings.TrimRight(s.endedJobs(ctx), "\n")
	today := time.Now().Format(time.DateOnly)
	now := journal.Setting{Date: today, Branch: s.w.Repo.Branch(), Root: s.w.Repo.Root, Dir: s.w.Base.Dir}
	if now != s.log.Latest {
		r.Setting = &now
	}
	if s.log.Latest.Date != "" && describeSetting(now) != describeSetting(s.log.Latest) {
		told += "\nThis has changed: " + describeSetting(now)
	}
	var stale []string
	for _, path := range slices.Sorted(maps.Keys(s.log.Seen)) {
		if seen, _, _ := strings.Cut(s.log.Seen[path], ":"); seen != outdated && r.Seen[path] == "" {
			if data, _, err := s.w.Read(path); err == nil && text.Digest(data) != seen {
				stale, r.Seen[path] = append(stale, s.w.Display(path)), outdated
			}
		}
	}
	if stale != nil {
		told += "\nThese files have changed since you saw them: " + text.Clip(strings.Join(stale, ", "), 1000)
	}
	if told == "" {
		return s.log.News
	}
	return s.log.News + "(" + strings.TrimSpace(told) + ")\n\n"
}

// outdated takes the place of a digest in what the model has seen, once it has been told that the file has changed.
const outdated = "outdated"

func describeSetting(s journal.Setting) string {
	return "The date is " + s.Date + ", and the branch is " + cmp.Or(s.Branch, "none") + "."
}
