// Package kind is the table of check kinds, by which packages rules and check read and judge without knowing any.
package kind

import (
	_ "embed" // for Forms
	"strings"
)

// Kind is one row: what a check is shown, and the function that judges it.
type Kind struct {
	Subject string                          // when it is asked (see check.Subject), and so how it is written
	Compile func(arg string) (Judge, error) // refuses a bad argument
}

var All = map[string]Kind{
	"forbid":         {"lines", forbid},
	"require":        {"lines", require},
	"protect":        {"paths", protect},
	"forbid-command": {"commands", forbidCommand},
	"run":            {"runs", func(string) (Judge, error) { return nil, nil }}, // the caller runs it, and has the verdict
	"limit":          {"lines", limit},
	"name":           {"lines", name},
	"doc":            {"lines", doc},
	"forbid-code":    {"lines", forbidCode},
	"forbid-path":    {"new paths", forbidPath},
	"together":       {"sets", together},
	"message":        {"messages", message},
}

// Forms says how each kind is written, and what breaks it.
//
//go:embed forms.txt
var Forms string

// SubjectOf returns what a kind judges when it has this argument.
func SubjectOf(name, arg string) string {
	if name == "name" && strings.HasPrefix(strings.TrimSpace(arg), "file") {
		return "new paths"
	}
	return All[name].Subject
}

// CoversArgument reports whether the argument is the patterns of the files that the check covers.
func (k Kind) CoversArgument() bool { return k.Subject == "paths" || k.Subject == "new paths" }

// Judge is a kind's function, given its argument.
type Judge func(Pass) []Finding

type Pass struct {
	Covers  func(path string) bool
	Names   func(path string) bool // the argument's patterns, for a check of sets
	Scoped  bool                   // the check has patterns
	Changes []Change               // many at once, covered or not, so that a kind may start one program for them all
	Paths   []string
	Command []string
	Message string
	Parser  *Parser
}

type Change struct {
	Path     string
	From     string   // the earlier path, if the file was renamed
	Old, New []byte   // nil if the file does not exist
	RuleFile bool     // forbid skips it, since a rule must be able to name what it forbids
	Unread   bool     // the content is a stand-in, so checks of lines are reported as not run
	Known    [][]byte // versions that are not the author's, as a merge brings: a finding must be new to each too
}

// Finding is an offence, a waiver of one, or the reason why a file was not judged.
type Finding struct {
	Change  int // its index in Pass.Changes
	Path    string
	Line    int
	Message string
	Waived  bool
	NotRun  bool
}
