package agent

import (
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

// hookRoom is the bytes of one answer. The smallest limit that a host states is 10,000, and our own words need some.
const hookRoom = 9500

// queue adds to the waiting text what the model has not been told of the rules, once the uses have happened.
func (h *hook) queue(uses []rules.Use) error {
	view := h.rules.view(uses...)
	for _, r := range view.Candidates() {
		if slices.Contains(uses, rules.Use{Kind: rules.Touched, Target: r.Path}) {
			uses = append(uses, rules.Use{Kind: rules.Chosen, Target: r.Path, Reason: "the model read it"})
			view = h.rules.view(uses...)
		}
	}
	h.Guard.Sending(view.Resolution) // the guard need hold nothing: all that is unseen is waiting
	offered, sent := view.Candidates(), &rules.Resolution{}
	for _, e := range view.Entries {
		switch {
		case e.BuiltIn():
			e.Status, e.Reason, e.Sent = rules.Disabled, "hooks send only your own rules", nil
		case h.event.Loads(e.Rule, view.Set):
			e.Reason += "; left to " + h.event.Host + ", which loads it itself"
		case slices.Contains(offered, e.Rule):
			about := rules.Escape(text.Clip(text.OneLine(e.Description), 400))
			h.tell(e.Path, fmt.Sprintf("Read the rule %s first if the task fits this: %s", h.w.Abs(e.Path), about))
		default:
			e.At = -1 // apart from what Prompt offers through a tool that the host lacks
			h.tell(e.Path, (&rules.Resolution{Entries: []rules.Entry{e}}).Prompt()[e.At])
		}
		if e.Status != rules.Waiting { // which those are depends on the folders that this process has read
			sent.Entries = append(sent.Entries, e)
		}
	}
	record, changed := h.log.Sending(sent)
	if !changed {
		return nil
	}
	record.Uses = h.log.Placed(uses) // every later event reads their folders, so only those are kept that matter
	return h.save(record)
}

func (h *hook) tell(path, message string) {
	key, digest := h.event.Reader+" "+path, text.Digest([]byte(message))
	if message == "" || h.Told[key] == digest {
		return
	}
	h.Told[key] = digest
	h.tell("", rules.Preamble)
	h.Waiting[h.event.Reader] += h.options.redact(message) + "\n" // before a cut can split a secret
}

// take returns as much of the waiting text as an answer has room for, since a host would cut or drop more.
func (h *hook) take() string {
	waiting := h.Waiting[h.event.Reader]
	piece, more := waiting, ""
	if len(piece) > hookRoom {
		piece, more = strings.ToValidUTF8(piece[:hookRoom], ""), "[The rules go on with your next call of a tool.]"
	}
	if end := strings.LastIndexByte(piece, '\n'); end > 0 {
		piece = piece[:end+1]
	}
	h.Waiting[h.event.Reader] = waiting[len(piece):]
	return piece + more
}
