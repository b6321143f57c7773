// Package kind is the table of check kinds, by which packages rules and check read and judge without knowing any.
package kind

import (
	"slices"
	"strings"
)

// Kind is one row: how a check is written, what it is shown, and the function that judges it.
type Kind struct {
	Name         string
	Subject      string // which part of a Pass it reads, and so when it is asked: see check.Subject
	Patterns     Patterns
	BeforeCommit bool                            // "before commit" may follow the argument
	Compile      func(arg string) (Judge, error) // refuses a bad argument
}

// All is the table.
var All = []Kind{
	{Name: "forbid", Subject: "lines", Compile: forbid},
	{Name: "require", Subject: "lines", Compile: require},
	{Name: "protect", Subject: "paths", Patterns: InArgument, Compile: protect},
	{Name: "forbid-command", Subject: "commands", Patterns: NoFiles, Compile: forbidCommand},
	{Name: "run", Subject: "runs", BeforeCommit: true, Compile: run},
	{Name: "limit", Subject: "lines", Compile: limit},
	{Name: "name", Subject: "lines", Compile: name},
	{Name: "doc", Subject: "lines", Compile: doc},
	{Name: "forbid-code", Subject: "lines", Compile: forbidCode},
	{Name: "forbid-path", Subject: "new paths", Patterns: InArgument, Compile: forbidPath},
	{Name: "together", Subject: "sets", Patterns: InBoth, Compile: together},
	{Name: "message", Subject: "messages", Compile: message},
}

// Named returns a row, or one with no name and no subject.
func Named(name string) Kind {
	if i := slices.IndexFunc(All, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return All[i]
	}
	return Kind{}
}

// SubjectOf returns what the kind judges when it has this argument.
func (k Kind) SubjectOf(arg string) string {
	if k.Name == "name" && strings.HasPrefix(strings.TrimSpace(arg), "file") {
		return "new paths"
	}
	return k.Subject
}

// Patterns says where a check names the files that it covers.
type Patterns int

// The places for patterns.
const (
	AfterIn    Patterns = iota // after the word "in", or else in its rule's header
	InArgument                 // the argument is the patterns
	InBoth                     // as AfterIn, and the argument is other patterns
	NoFiles
)

// Judge is a kind's function, given its argument.
type Judge func(Pass) []Finding

// Pass is what a judge is shown.
type Pass struct {
	Covers  func(path string) bool
	Names   func(path string) bool // the argument's patterns, for InBoth
	Scoped  bool                   // the check has patterns
	Changes []Change               // many at once, covered or not, so that a kind may start one program for them all
	Paths   []string
	Command []string
	Message string
	Parser  *Parser
}

// Change is one file before and after.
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

// run has no judge: its command's exit status is the verdict, and nothing here starts a command.
func run(string) (Judge, error) { return nil, nil }
