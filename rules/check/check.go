// Package check evaluates the checks that rules carry, against changed files and parsed commands.
// Checks stop slips, not an attacker: they match text and syntax, and know nothing of what a program does.
package check

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"ruleagent/rules"
	"ruleagent/rules/internal/kind"
)

// Subject is what a check judges, and so says when to ask it.
type Subject string

// The subjects.
const (
	Lines    Subject = "lines"     // the content of changed files: see Files
	Paths    Subject = "paths"     // only that a path changes: see Files
	Commands Subject = "commands"  // a command, before it runs: see Command
	Runs     Subject = "runs"      // the exit status of its own command, which the caller runs: see Due
	NewPaths Subject = "new paths" // only that a path is new: see Files. New may be empty, but not nil
	Sets     Subject = "sets"      // all the paths that a piece of work changed: see Whole
	Messages Subject = "messages"  // a commit's message: see Message
)

// SubjectOf returns what a check judges, or "" for a kind that does not exist.
func SubjectOf(c rules.Check) Subject { return Subject(kind.Named(string(c.Kind)).SubjectOf(c.Arg)) }

// Forms returns a line for each kind of check: how it is written, and what breaks it.
func Forms() string { return kind.Forms }

// Change is the file at Path before and after: Old and New, each nil if the file does not exist. From is its earlier
// path, if it was renamed. Checks of lines skip a RuleFile, and cannot run on one that is Unread. A finding counts
// only if it is new to all Known versions too, such as the other side of a merge.
type Change = kind.Change

// Unread is why a check of lines did not run on a change that is marked so.
const Unread = "it is unreadable, or larger than 16 MiB"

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

// Each is that of the zero Checker.
func Each(checks []rules.Check, n int, get func(int) Change) Result {
	return Checker{}.Each(checks, n, get)
}

// Files applies the checks of lines and paths. It starts ast-grep once if need be, and again to find a refused pattern.
func (k Checker) Files(checks []rules.Check, changes ...Change) Result {
	return sorted(k.files(checks, changes...))
}

// Each is Files for n changes that are read when they are needed. It uses every core, so get is called concurrently.
// They are judged in batches, which bounds the memory, so code that moves between two may count as new.
func (k Checker) Each(checks []rules.Check, n int, get func(int) Change) Result {
	const size = 1000
	batches := make([][]finding, n/size+1)
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for b := range batches {
		workers.Go(func() error {
			var changes []Change
			for i := b * size; i < min(n, (b+1)*size); i++ {
				changes = append(changes, get(i))
			}
			batches[b] = k.files(checks, changes...)
			return nil
		})
	}
	_ = workers.Wait() // none fails
	return sorted(slices.Concat(batches...))
}

func (k Checker) files(checks []rules.Check, changes ...Change) []finding {
	found := k.judge(checks, kind.Pass{Changes: changes}, Lines, Paths, NewPaths)
	for i, c := range changes {
		here := func(f finding) bool { return f.Change == i && !f.NotRun }
		for _, version := range c.Known {
			if !slices.ContainsFunc(found, here) || version == nil && c.From != "" { // that side lacks the rename
				continue
			}
			again := k.files(checks, Change{Path: c.Path, Old: version, New: c.New, RuleFile: c.RuleFile})
			found = slices.DeleteFunc(found, func(f finding) bool { return here(f) && !slices.ContainsFunc(again, f.is) })
		}
		for _, check := range checks {
			if c.Unread && c.New != nil && SubjectOf(check) == Lines && check.Covers(c.Path) {
				f := kind.Finding{Change: i, Path: c.Path, Line: 1, Message: Unread, NotRun: true}
				found = append(found, finding{f, check})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b finding) int { return a.Change - b.Change })
	return found
}

// Command applies the checks of commands to one simple command. The caller has parsed the shell's syntax,
// and removed wrappers such as env and the options that come before git's subcommand.
func Command(checks []rules.Check, args []string) []Violation {
	return violations(checks, kind.Pass{Command: args}, Commands)
}

// Whole applies the checks of sets to all the paths that a piece of work changed.
func Whole(checks []rules.Check, paths []string) []Violation {
	return violations(checks, kind.Pass{Paths: paths}, Sets)
}

// Message applies the checks of messages to that of one commit. The caller leaves merges out.
func Message(checks []rules.Check, message string) []Violation {
	return violations(checks, kind.Pass{Message: message}, Messages)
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
	words := strings.Fields(strings.ReplaceAll(example, ",", " "))
	pass := kind.Pass{Paths: words, Command: strings.Fields(example), Message: example}
	switch SubjectOf(c) {
	case Runs:
		return false, fmt.Errorf("agent:%s has no examples: only running its command can try it", c.Kind)
	case Lines:
		c.Dir, c.In = "", kind.ExampleFiles(c.In)
		for _, path := range c.In {
			pass.Changes = append(pass.Changes, Change{Path: path, New: []byte(example)})
		}
	default: // both new and deleted, as a check of paths minds one of those
		pass.Changes = []Change{{Path: example, New: []byte{}}, {Path: example, Old: []byte{}}}
	}
	found := sorted(k.judge([]rules.Check{c}, pass, SubjectOf(c)))
	if len(found.NotRun) == len(pass.Changes) {
		return false, errors.New(found.NotRun[0].Message)
	}
	return len(found.Violations) > 0, nil
}

type finding struct {
	kind.Finding
	check rules.Check
}

func (f finding) is(other finding) bool {
	return f.Path == other.Path && f.Line == other.Line && f.NotRun == other.NotRun && Same(f.check, other.check)
}

// judge shows a pass to the checks of some subjects. It leaves out any that rules.ParseCheck would refuse.
func (k Checker) judge(checks []rules.Check, pass kind.Pass, subjects ...Subject) []finding {
	pass.Parser = kind.NewParser()
	all := func() (found []finding) {
		for _, c := range checks {
			if !slices.Contains(subjects, SubjectOf(c)) {
				continue
			}
			judge, err := kind.Named(string(c.Kind)).Compile(c.Arg)
			if err != nil {
				continue
			}
			pass.Covers, pass.Scoped = c.Covers, len(c.In) > 0
			if SubjectOf(c) == Sets { // the argument is patterns, as that of protect is
				named, _ := rules.ParseCheck(rules.Check{Kind: rules.Protect, Arg: c.Arg}.String())
				pass.Names = rules.Check{Dir: c.Dir, In: named.In}.Covers
			}
			for _, f := range judge(pass) {
				found = append(found, finding{f, c})
			}
		}
		return found
	}
	found := all()
	if pass.Parser.Run(k.AstGrep) { // the first round has only told it what to answer
		return all()
	}
	return found
}

func violations(checks []rules.Check, pass kind.Pass, subject Subject) []Violation {
	return append([]Violation(nil), sorted(Checker{}.judge(checks, pass, subject)).Violations...) // nil for none
}

func sorted(found []finding) Result {
	r := Result{Violations: []Violation{}, Waivers: []Violation{}}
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
