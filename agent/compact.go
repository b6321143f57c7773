package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/llm"
	"ruleagent/rules"
)

var errNothingToCompact = errors.New("there is nothing to compact yet")

const compactInstructions = `Summarise this conversation between a user and a coding agent, so that the agent can go ` +
	`on without it. Keep the user's requests and decisions, the files read or changed, what was learned, and what is ` +
	`left to do. Leave out the project's rules: they are sent separately. Be brief.`

// makeRoom reacts to an overflow, and reports whether another try could do better.
func (t *turn) makeRoom(ctx context.Context, overflow *llm.OverflowError) bool {
	t.out.emit(Event{Type: EventRetry, Text: "the request did not fit"})
	t.out.notice("%v", overflow)
	t.rules.window = cmp.Or(overflow.Window, t.rules.window)
	if t.rules.view().Used < t.sent.Used { // the rules now fit the window that it told of
		return true
	}
	err := compact(ctx, t.session, t.request)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errNothingToCompact) {
		t.out.notice("%v", err)
	}
	return err == nil
}

// compact replaces earlier messages with a summary. request is what a running turn works on, or "" between turns.
func compact(ctx context.Context, s *session, request string) error {
	all, inTurn := s.log.Messages, request != ""
	cut := len(all) // all[cut:] stays: the calls that were just answered, or the message that just came
	if inTurn {
		cut = max(s.log.LastReply, s.log.TurnAt) - 1
	}
	if cut < 1 || cut == 1 && inTurn && s.log.TurnAt == 1 {
		return errNothingToCompact
	}
	s.out.working("compacting the conversation")
	summary, err := writeSummary(ctx, s.options.Model, transcript(all[:cut]), s.rules.window)
	if err != nil {
		return fmt.Errorf("%w while compacting: %w", ErrModel, err)
	}
	head := userMessage("Summary of the conversation so far:\n" + s.shown(summary.Message.Content))
	cut = max(cut, s.log.TurnAt)
	r := journal.Record{Reset: true, Usage: journal.UsageOf(summary.Usage)}
	r.Uses, r.Fallback = carryUses(s.log.Conversation, s.rules.view().Resolution, cut)
	if inTurn {
		head.Content += "\n\nThe request now being worked on:\n" + s.shown(request)
		r.Messages = append([]llm.Message{head}, all[cut:]...)
	} else {
		r.Messages, r.Fallback = []llm.Message{head, {Role: "assistant", Content: "Understood."}}, nil
	}
	err = s.save(r)
	if err == nil {
		s.out.notice("Compacted %d messages into a summary. The rules are kept word for word.", cut)
	}
	return err
}

// carryUses moves the uses past a cut. A rule that a model chose goes back to the router, but only once the turn
// that may need it is over. Of the files used before the cut, only each rule's first is kept, as its reason;
// keeping the others would make every compaction larger than the last.
func carryUses(c *journal.Conversation, res *rules.Resolution, cut int) (uses, fallback []rules.Use) {
	isFile := func(u rules.Use) bool { return u.Kind == rules.Touched || u.Kind == rules.Written }
	matters := map[int]bool{}
	for _, e := range res.Entries {
		first := slices.IndexFunc(c.Uses, func(u rules.Use) bool { return isFile(u) && e.Covers(u.Target) })
		matters[first] = true
	}
	for i, u := range slices.Concat(c.Uses, c.Fallback) {
		summarised := u.At <= cut
		u.At = max(1, u.At-cut+1)
		switch {
		case u.Kind == rules.Chosen && !slices.Contains(fallback, u):
			fallback = append(fallback, u)
		case u.Kind != rules.Chosen && (!isFile(u) || !summarised || matters[i]):
			uses = append(uses, u)
		}
	}
	return uses, fallback
}

func transcript(messages []llm.Message) string {
	var b strings.Builder
	for _, m := range messages {
		limit := 8000
		if m.Role == "tool" {
			limit = 1000
		}
		fmt.Fprintf(&b, "%s: %s\n", m.Role, text.Clip(m.Content, limit))
		for _, call := range m.Calls {
			fmt.Fprintf(&b, "called %s %s\n", call.Name, text.Clip(call.Args, 300))
		}
	}
	return b.String()
}

// writeSummary shows the model as much of a transcript as fits, half as much each time that it overflows.
func writeSummary(ctx context.Context, model llm.Model, transcript string, window int) (llm.Reply, error) {
	size := min(len(transcript), cmp.Or(window*2, 400_000))
	for tries := 0; ; tries++ {
		if len(transcript) > size {
			transcript = strings.ToValidUTF8(transcript[:size/4], "") + "\n[left out]\n" + text.Tail(transcript, size*3/4)
		}
		reply, err := model.Complete(ctx, llm.Request{Messages: aside(compactInstructions, transcript)}, nil)
		if err == nil && (len(reply.Message.Calls) > 0 || strings.TrimSpace(reply.Message.Content) == "") {
			err = errors.New("it wrote no summary, so the conversation stays as it was; try again, or use another model")
		}
		if !errors.As(err, new(*llm.OverflowError)) || tries == maxOverflows {
			return reply, err
		}
		size /= 2
	}
}

// aside returns the messages of a request that is no part of the conversation.
func aside(system, user string) []llm.Message {
	return []llm.Message{{Role: "system", Content: system}, userMessage(user)}
}

func userMessage(text string) llm.Message { return llm.Message{Role: "user", Content: text} }
