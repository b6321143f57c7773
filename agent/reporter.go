package agent

import (
	"fmt"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/llm"
	"ruleagent/rules/check"
)

// reporter is the one way out for events.
type reporter struct {
	options *Options
	log     *journal.Log
	told    map[string]bool // notices that are given once
	holding bool            // notices wait, so that a turn's rules come first
	held    []string
}

func (r *reporter) emit(e Event) {
	e.Text = r.options.redact(e.Text)
	e.Output = r.options.redact(e.Output)
	e.Diff = r.options.redact(e.Diff)
	if !e.Progress() && e.Type != EventDone {
		r.log.Note(journal.Event{Type: string(e.Type), Text: e.Text, Tool: e.Tool, Status: e.Status, Path: e.Path})
	}
	if r.options.Listen != nil {
		r.options.Listen(e)
	}
}

func (r *reporter) working(text string) { r.emit(Event{Type: EventWorking, Text: text}) }

func (r *reporter) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if r.holding {
		r.held = append(r.held, text)
		return
	}
	r.emit(Event{Type: EventNotice, Text: text})
}

// noticeOnce keeps a standing fault from filling the screen.
func (r *reporter) noticeOnce(text string) {
	if !r.told[text] {
		r.told[text] = true
		r.notice("%s", text)
	}
}

func (r *reporter) hold() { r.holding = true }

func (r *reporter) release() {
	held := r.held
	r.holding, r.held = false, nil
	for _, text := range held {
		r.notice("%s", text)
	}
}

func (r *reporter) violations(found []check.Violation) {
	for _, v := range found[:min(len(found), guard.MaxListed)] {
		v.Message = r.options.redact(v.Message)
		r.emit(Event{Type: EventViolation, Violation: &v, Text: v.String(), Path: v.Path})
	}
	if more := len(found) - guard.MaxListed; more > 0 {
		r.notice("There are %d more violations; `agent check` lists them.", more)
	}
}

// delta passes on a piece of a reply.
func (r *reporter) delta(d llm.Delta) {
	for _, e := range []Event{
		{Type: EventRetry, Text: d.Retry, Wait: d.Wait},
		{Type: EventNotice, Text: d.Notice},
		{Type: EventReasoning, Text: d.Reasoning},
		{Type: EventDelta, Text: d.Text},
	} {
		if e.Text != "" {
			r.emit(e)
		}
	}
}
