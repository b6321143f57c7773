// Package check evaluates the checks that rules carry, against changed files and parsed commands.
// Checks stop slips, not an attacker: they match text and syntax, and know nothing of what a program does.
package check

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"ruleagent/rules"
	"ruleagent/rules/internal/kind"
)

// Subject is what a check judges, and so says when to ask it.
type Subject int

// The subjects.
const (
	Lines    = Subject(kind.Lines)    // the content of changed files: see Files
	Paths    = Subject(kind.Paths)    // only that a path changes: see Files
	Commands = Subject(kind.Commands) // a command, before it runs: see Command
	Runs     = Subject(kind.Runs)     // the exit status of its own command, which the caller runs: see Due
	NewPaths = Subject(kind.NewPaths) // only that a path is new: see Files. New may be empty, but not nil
	Sets     = Subject(kind.Sets)     // all the paths that a piece of work changed: see Whole
	Messages = Subject(kind.Messages) // a commit's message: see Message
)

// SubjectOf returns what a check judges, or 0 for a kind that does not exist.
func SubjectOf(c rules.Check) Subject { return Subject(kind.Named(string(c.Kind)).SubjectOf(c.Arg)) }

// Forms returns a line for each kind of check: how it is written, and what breaks it.
func Forms() string { return kind.Forms }

// Change is one file before and after. A nil content means that the file does not exist.
type Change struct {
	Path     string
	From     string // the earlier path, if the file was renamed
	Old, New []byte
	RuleFile bool // forbid skips it, since a rule must be able to name what it forbids
}

// Violation is a broken check, or a waiver of one.
type Violation struct {
	Path    string      `json:"path"` // empty for a command
	Line    int         `json:"line"`
	Message string      `json:"message"`
	Rule    rules.Check `json:"rule"`
}

// String gives the offence, and on a second line the rule.
func (v Violation) String() string {
	place := ""
	if v.Path != "" {
		place = fmt.Sprintf("%s:%d: ", v.Path, v.Line)
	}
	return fmt.Sprintf("%s%s\n  %s:%d: %s", place, v.Message, v.Rule.Path, v.Rule.Line, v.Rule.Text)
}

// Result is what Files found.
type Result struct {
	Violations []Violation
	Waivers    []Violation // forbidden lines that carry agent:allow; the message is the reason given
	NotRun     []Violation // files that a check could not judge; the message says why
}

// Same reports whether two checks test the same thing, wherever they are written.
func Same(a, b rules.Check) bool {
	return a.Kind == b.Kind && a.Arg == b.Arg && a.BeforeCommit == b.BeforeCommit &&
		a.Warn == b.Warn && a.Dir == b.Dir && slices.Equal(a.In, b.In)
}

// Merge joins lists of checks, keeping the first of those that are the same.
func Merge(lists ...[]rules.Check) (merged []rules.Check) {
	for _, c := range slices.Concat(lists...) {
		if !slices.ContainsFunc(merged, func(m rules.Check) bool { return Same(m, c) }) {
			merged = append(merged, c)
		}
	}
	return merged
}

// ErrNoAstGrep says that the program is missing, and how to get it.
var ErrNoAstGrep = kind.ErrNoProgram

// Checker judges changes with the help of the ast-grep program. Without it, checks that need syntax are not run.
type Checker struct {
	AstGrep func(dir string, args ...string) (stdout []byte, err error) // runs the program in a folder
}

// Files is that of the zero Checker.
func Files(checks []rules.Check, changes ...Change) Result {
	return Checker{}.Files(checks, changes...)
}

// Files applies the checks of lines and paths. It starts ast-grep once if need be, and again to find a refused pattern.
func (k Checker) Files(checks []rules.Check, changes ...Change) Result {
	return k.each(checks, len(changes), func(i int) Change { return changes[i] })
}

// Each is Files for n changes that are read when they are needed. It uses every core, so get is called concurrently.
func Each(checks []rules.Check, n int, get func(int) Change) Result {
	return Checker{}.each(checks, n, get)
}

func (k Checker) each(checks []rules.Check, n int, get func(int) Change) Result {
	parses := func(c rules.Check) bool { return kind.Named(string(c.Kind)).Parses }
	parsing := slices.DeleteFunc(slices.Clone(checks), func(c rules.Check) bool { return !parses(c) })
	judge := compile(slices.DeleteFunc(slices.Clone(checks), parses), Lines, Paths, NewPaths)
	all := kind.Pass{Changes: make([]kind.Change, n), Parser: kind.NewParser()}
	found, workers := make([][]finding, n), min(n, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := w; i < n; i += workers {
				change := kind.Change(get(i))
				found[i] = judge(kind.Pass{Changes: []kind.Change{change}})
				if len(parsing) > 0 {
					all.Changes[i] = change
				}
			}
		})
	}
	wg.Wait()
	judge = compile(parsing, Lines, NewPaths)
	judge(all) // tells the parser what will be asked of it
	all.Parser.Run(k.AstGrep)
	for _, f := range judge(all) {
		found[f.Change] = append(found[f.Change], f)
	}
	return Result{Violations: []Violation{}, Waivers: []Violation{}}.with(slices.Concat(found...))
}

// Command applies the checks of commands to one simple command. The caller has parsed the shell's syntax,
// and removed wrappers such as env and the options that come before git's subcommand.
func Command(checks []rules.Check, args []string) []Violation {
	return Result{}.with(compile(checks, Commands)(kind.Pass{Command: args})).Violations
}

// Whole applies the checks of sets to all the paths that a piece of work changed.
func Whole(checks []rules.Check, paths []string) []Violation {
	var pass kind.Pass
	for _, path := range paths {
		pass.Changes = append(pass.Changes, kind.Change{Path: path})
	}
	return Result{}.with(compile(checks, Sets)(pass)).Violations
}

// Message applies the checks of messages to that of one commit. The caller leaves merges out.
func Message(checks []rules.Check, message string) []Violation {
	return Result{}.with(compile(checks, Messages)(kind.Pass{Message: message})).Violations
}

// Due returns the run checks that cover one of the changed paths.
func Due(checks []rules.Check, paths []string) []rules.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c rules.Check) bool {
		return SubjectOf(c) != Runs || !slices.ContainsFunc(paths, c.Covers)
	})
}

// Example reports whether an example breaks a check. As fits the check's subject, it is the text of a new file that
// the check covers, the path of a file that changes or is new, changed paths apart by commas or spaces, the words of
// a command, or a commit's message. A run check is an error, and so is one that could not be run.
func (k Checker) Example(c rules.Check, example string) (trips bool, err error) {
	if _, err := rules.ParseCheck(rules.Check{Kind: c.Kind, Arg: c.Arg}.String()); err != nil {
		return false, err
	}
	var found []Violation
	switch SubjectOf(c) {
	case Lines:
		c.Dir, c.In = "", kind.ExampleFiles(c.In)
		var changes []Change
		for _, path := range c.In {
			changes = append(changes, Change{Path: path, New: []byte(example)})
		}
		result := k.Files([]rules.Check{c}, changes...)
		if len(result.NotRun) == len(changes) {
			return false, errors.New(result.NotRun[0].Message)
		}
		found = result.Violations
	case NewPaths:
		found = Files([]rules.Check{c}, Change{Path: example, New: []byte{}}).Violations
	case Sets:
		found = Whole([]rules.Check{c}, strings.Fields(strings.ReplaceAll(example, ",", " ")))
	case Messages:
		found = Message([]rules.Check{c}, example)
	case Paths:
		found = Files([]rules.Check{c}, Change{Path: example, Old: []byte("old"), New: []byte("new")}).Violations
	case Commands:
		found = Command([]rules.Check{c}, strings.Fields(example))
	default:
		return false, fmt.Errorf("agent:%s has no examples: only running its command can try it", c.Kind)
	}
	return len(found) > 0, nil
}

type finding struct {
	kind.Finding
	check rules.Check
}

// compile returns one judge for all the checks of some subjects. It leaves out any that rules.ParseCheck would refuse.
func compile(checks []rules.Check, subjects ...Subject) func(kind.Pass) []finding {
	judges := make([]kind.Judge, len(checks))
	for i, c := range checks {
		if !slices.Contains(subjects, SubjectOf(c)) {
			continue
		}
		if judge, err := kind.Named(string(c.Kind)).Compile(c.Arg); err == nil {
			judges[i] = judge
		}
	}
	return func(pass kind.Pass) (found []finding) {
		for i, judge := range judges {
			if judge == nil {
				continue
			}
			pass.Covers, pass.Scoped = checks[i].Covers, len(checks[i].In) > 0
			pass.Names = func(path string) bool {
				named, err := rules.ParseCheck(rules.Check{Kind: rules.Protect, Arg: checks[i].Arg}.String())
				named.Dir = checks[i].Dir
				return err == nil && named.Covers(path)
			}
			for _, f := range judge(pass) {
				found = append(found, finding{f, checks[i]})
			}
		}
		return found
	}
}

func (r Result) with(found []finding) Result {
	for _, f := range found {
		v := Violation{f.Path, f.Line, f.Message, f.check}
		switch {
		case f.NotRun:
			r.NotRun = append(r.NotRun, v)
		case f.Waived:
			r.Waivers = append(r.Waivers, v)
		default:
			r.Violations = append(r.Violations, v)
		}
	}
	return r
}
