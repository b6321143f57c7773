package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// EventType says which fields of an Event are set.
type EventType string

// The events of a turn. Text is always fit to show to a person.
const (
	EventRules     EventType = "rules"     // Rules: all of them. Text: one line on what changed, or empty
	EventText      EventType = "text"      // Text: one whole reply of the model
	EventTool      EventType = "tool"      // a call has ended: Tool, Status, Diff, Output. Text: what it was called on
	EventHeld      EventType = "held"      // a write to Path waits until the model has seen its rules
	EventViolation EventType = "violation" // Violation. Text: the offence, then the rule, a line each
	EventWhy       EventType = "why"       // Text: recorded facts that answer "which rule?", on several lines
	EventNotice    EventType = "notice"    // Text: something that the user should know
	EventError     EventType = "error"     // Text: why, and the next step. Answer; and what EventDone has, if known
	EventDone      EventType = "done"      // Text: the answer. Session, Usage, Citations, Facts
	EventPrompt    EventType = "prompt"    // only in Conversation.Events. Text: what the user said

	// These show progress. They are neither logged nor written as JSON.
	EventStart     EventType = "start"     // a call begins: Call, Tool. Text: on what. EventTool or EventHeld ends it
	EventDelta     EventType = "delta"     // Text: the next piece of a reply; EventText follows with all of it
	EventReasoning EventType = "reasoning" // Text: the next piece of the model's reasoning
	EventOutput    EventType = "output"    // Call. Text: the next piece of a command's output; EventTool has all of it
	EventWorking   EventType = "working"   // Text: what is being waited for, such as "shell go test ./..."
	EventRetry     EventType = "retry"     // the deltas since the last reply are void. Text: why. Wait: for how long
)

// Event is one thing that happened in a turn. The terminal, --json and the log all read the same stream.
// Its strings may hold anything that a file or a model does, control sequences included.
type Event struct {
	Type      EventType        `json:"type"`
	Text      string           `json:"text,omitempty"`
	Rules     []rules.Entry    `json:"rules,omitzero"`
	Call      string           `json:"call,omitempty"` // the id of a tool's call, unique within one reply of the model
	Tool      string           `json:"tool,omitempty"`
	Status    string           `json:"status,omitempty"` // ok, error, refused or interrupted
	Path      string           `json:"path,omitempty"`
	Diff      string           `json:"diff,omitempty"`   // unified
	Output    string           `json:"output,omitempty"` // a command's output, or why a call failed
	Violation *check.Violation `json:"violation,omitempty"`
	Answer    string           `json:"answer,omitempty"`
	Session   string           `json:"session,omitempty"`
	Usage     *Usage           `json:"usage,omitempty"`
	Citations []rules.Citation `json:"citations,omitzero"`
	Facts     *Facts           `json:"facts,omitempty"`
	Changes   []git.Change     `json:"-"` // the files of Diff, less the private ones; secrets are not hidden in them
	Wait      time.Duration    `json:"-"`
}

// Progress reports whether the event only shows progress, and so is no part of the record.
func (e Event) Progress() bool {
	progress := []EventType{EventStart, EventOutput, EventDelta, EventReasoning, EventWorking, EventRetry}
	return slices.Contains(progress, e.Type)
}

// Usage counts tokens. Cached, Router and Rules are parts of the first two, not additions to them.
type Usage journal.Usage

// Facts is what the ledger and the checks say of a turn, whatever the model says.
type Facts struct {
	Files  []string `json:"files"` // that it changed
	Passed int      `json:"passed"`
	Failed int      `json:"failed"`
	NotRun int      `json:"not_run"` // of the checks that were due
}

func (f *Facts) String() string {
	line := "no files changed"
	if len(f.Files) == 1 {
		line = f.Files[0] + " changed"
	} else if len(f.Files) > 1 {
		line = fmt.Sprintf("%d files changed", len(f.Files))
	}
	if f.Passed+f.Failed+f.NotRun > 0 {
		line += fmt.Sprintf(" · checks: %d passed, %d failed, %d not run", f.Passed, f.Failed, f.NotRun)
	}
	return line
}

// reporter is the one way out for events.
type reporter struct {
	*session
	told    map[string]bool // notices that are given once
	holding bool            // events wait, so that a turn's rules come first
	held    []Event
}

func (r *reporter) emit(e Event) {
	if r.holding && (e.Type == EventNotice || e.Type == EventWhy) {
		r.held = append(r.held, e)
		return
	}
	e.Text, e.Output, e.Diff = r.options.redact(e.Text), r.options.redact(e.Output), r.options.redact(e.Diff)
	if !e.Progress() && e.Type != EventDone {
		r.log.Note(journal.Event{Type: string(e.Type), Text: e.Text, Tool: e.Tool, Status: e.Status, Path: e.Path})
	}
	if r.options.Listen != nil {
		r.options.Listen(e)
	}
}

func (r *reporter) working(text string) { r.emit(Event{Type: EventWorking, Text: text}) }

func (r *reporter) notice(format string, args ...any) {
	r.emit(Event{Type: EventNotice, Text: fmt.Sprintf(format, args...)})
}

// noticeOnce keeps a standing fault from filling the screen.
func (r *reporter) noticeOnce(text string) {
	if !r.told[text] {
		r.told[text] = true
		r.notice("%s", text)
	}
}

func (r *reporter) release() {
	r.holding = false
	for _, e := range r.held {
		r.emit(e)
	}
	r.held = nil
}

func (r *reporter) violations(found []check.Violation) {
	for _, v := range found[:min(len(found), guard.MaxListed)] {
		v.Message = r.options.redact(v.Message)
		r.emit(Event{Type: EventViolation, Violation: &v, Text: v.String(), Path: v.Path})
	}
}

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

// Diff returns changes as a unified diff. It leaves out the lines of binary files, and of those that look secret.
func Diff(changes ...git.Change) string { return diffHiding(rules.Secret, changes) }

func diffHiding(private func(path string) bool, changes []git.Change) string {
	var b strings.Builder
	for _, c := range changes {
		from, to := "a/"+cmp.Or(c.From, c.Path), "b/"+c.Path
		if c.Old == nil {
			from = "/dev/null"
		} else if c.New == nil {
			to = "/dev/null"
		}
		binary := bytes.IndexByte(c.Old, 0) >= 0 || bytes.IndexByte(c.New, 0) >= 0
		differs := !bytes.Equal(c.Old, c.New)
		switch {
		case differs && !binary && !private(c.Path) && !private(c.From):
			b.WriteString(strings.ReplaceAll(udiff.Unified(from, to, string(c.Old), string(c.New)), "\r\n", "\n"))
		case c.From != "":
			fmt.Fprintf(&b, "renamed %s to %s\n", c.From, c.Path)
		case differs, (c.Old == nil) != (c.New == nil), c.OldMode != c.NewMode:
			fmt.Fprintf(&b, "%s and %s differ (no lines are shown)\n", from, to)
		}
	}
	return b.String()
}
