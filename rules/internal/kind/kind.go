// Package kind is the table of check kinds, by which packages rules and check read and judge without knowing any.
package kind

import (
	"slices"
	"strings"
)

// Kind is one row: how a check is written, what it is shown, and the function that judges it.
type Kind struct {
	Name         string
	Subject      Subject
	Patterns     Patterns
	BeforeCommit bool                            // "before commit" may follow the argument
	Parses       bool                            // it is shown all changes at once, with a Parser
	Compile      func(arg string) (Judge, error) // refuses a bad argument
}

// All is the table.
var All = []Kind{
	{Name: "forbid", Subject: Lines, Compile: forbid},
	{Name: "require", Subject: Lines, Compile: require},
	{Name: "protect", Subject: Paths, Patterns: InArgument, Compile: protect},
	{Name: "forbid-command", Subject: Commands, Patterns: NoFiles, Compile: forbidCommand},
	{Name: "run", Subject: Runs, BeforeCommit: true, Compile: run},
	{Name: "limit", Subject: Lines, Parses: true, Compile: limit},
	{Name: "name", Subject: Lines, Parses: true, Compile: name},
	{Name: "doc", Subject: Lines, Parses: true, Compile: doc},
	{Name: "forbid-code", Subject: Lines, Parses: true, Compile: forbidCode},
	{Name: "forbid-path", Subject: NewPaths, Patterns: InArgument, Compile: forbidPath},
	{Name: "together", Subject: Sets, Patterns: InBoth, Compile: together},
	{Name: "message", Subject: Messages, Compile: message},
}

// Named returns a row, or one with no name and no subject.
func Named(name string) Kind {
	if i := slices.IndexFunc(All, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return All[i]
	}
	return Kind{}
}

// SubjectOf returns what the kind judges when it has this argument.
func (k Kind) SubjectOf(arg string) Subject {
	if k.Name == "name" && strings.HasPrefix(strings.TrimSpace(arg), "file") {
		return NewPaths
	}
	return k.Subject
}

// Subject says which part of a Pass a kind reads, and so when it is asked. Package check exports and describes them.
type Subject int

// The subjects.
const (
	Lines Subject = iota + 1
	Paths
	Commands
	Runs
	NewPaths
	Sets
	Messages
)

// Patterns says where a check names the files that it covers.
type Patterns int

// The places for patterns.
const (
	AfterIn    Patterns = iota // after the word "in", or else in its rule's header
	InArgument                 // the argument is the patterns
	InBoth                     // as AfterIn, and the argument is other patterns
	NoFiles
)

// Judge is a kind's function, given its argument. It is called concurrently.
type Judge func(Pass) []Finding

// Pass is what a judge is shown.
type Pass struct {
	Covers  func(path string) bool
	Names   func(path string) bool // the argument's patterns, for InBoth
	Scoped  bool                   // the check has patterns
	Changes []Change               // many at once, covered or not, so that a kind may start one program for them all
	Command []string
	Message string
	Parser  *Parser
}

// Change is check.Change.
type Change struct {
	Path, From string
	Old, New   []byte
	RuleFile   bool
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
