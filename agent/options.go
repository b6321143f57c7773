package agent

import (
	"context"
	"slices"
	"strings"

	"ruleagent/git"
	"ruleagent/llm"
)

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
