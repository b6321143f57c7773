package app

import (
	"errors"

	"ruleagent/agent"
)

// Command runs the commands that hold no conversation. Each is a method, given its arguments joined by spaces.
type Command struct {
	*App
	Confirm         Confirm
	Print, Progress func(string)            // for lines that cannot wait; those of Progress are in the result's Value too
	Editor          func(file string) error // nil if there is none
	Fold            bool                    // long lines will be wrapped

	// The flags of one command, or of a few.
	Args, Templates                []string
	Mode, At, Format               string
	Range                          agent.Range
	NewRule                        agent.RuleChange
	User, Plan                     bool // the scope is otherwise the project
	Deep, Last, List, Revoke       bool
	InstallHook, PreCommit, Strict bool
}

// Result is what a command has to say. Beside an error it means nothing.
type Result struct {
	Value      any    // for a script; if it is nil, that gets Text too
	Text, Note string // Note is no part of the answer
	Fault      error  // how the command ends, once this is shown
}

// object gives a result's JSON its keys.
type object = map[string]any

// ErrFound ends a command that has listed violations, lint errors or failed tests.
var ErrFound = Shown{errors.New("faults were found")}
