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
func SubjectOf(c rules.Check) Subject { return Subject(kind.SubjectOf(string(c.Kind), c.Arg)) }

// Forms returns a line for each kind of check: how it is written, and what breaks it.
func Forms() string { return kind.Forms }

// Change is the file at Path before and after: Old and New, each nil if the file does not exist. From is its earlier
// path, if it was renamed. Checks of lines skip a RuleFile, and cannot run on one that is Unread. A finding counts
// only if it is new to all Known versions too, such as the other side of a merge.
type Change kind.Change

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

// Checker judges changes with the help of the ast-grep program, since this package starts no process itself.
// Files and Each use the zero Checker, with which checks that need syntax are not run.
type Checker struct {
	AstGrep func(dir string, args ...string) (stdout []byte, err error) // runs the program in a folder
}

// Files applies the checks of lines and paths to changes.
func Files(checks []rules.Check, changes ...Change) Result {
	return Each(checks, len(changes), func(i int) Change { return changes[i] })
}

// Each is Files for n changes that are read when they are needed. It uses every core, so get is called concurrently.
func Each(checks []rules.Check, n int, get func(int) Change) Result {
	return Checker{}.Each(checks, n, get)
}

// Each is as the function of that name. It starts ast-grep once for a batch of changes, if a check needs that.
func (k Checker) Each(checks []rules.Check, n int, get func(int) Change) Result {
	const size = 2000 // this bounds the memory; code that moves from one batch to another counts as new
	batches := make([][]finding, n/size+1)
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for b := range batches {
		workers.Go(func() error {
			var changes []kind.Change
			for i := b * size; i < min(n, (b+1)*size); i++ {
				changes = append(changes, kind.Change(get(i)))
			}
			batches[b] = k.judgeFiles(checks, changes...)
			return nil
		})
	}
	_ = workers.Wait() // none fails
	return Result{Violations: []Violation{}, Waivers: []Violation{}}.with(slices.Concat(batches...))
}

func (k Checker) judgeFiles(checks []rules.Check, changes ...kind.Change) []finding {
	pass := kind.Pass{Changes: changes, Parser: kind.NewParser()}
	found := judge(checks, pass, Lines, Paths, NewPaths)
	if pass.Parser.Run(k.AstGrep) { // the first round has only told it what to answer
		found = judge(checks, pass, Lines, Paths, NewPaths)
	}
	for i, c := range changes {
		here := func(f finding) bool { return f.Change == i && !f.NotRun }
		for _, version := range c.Known {
			if slices.ContainsFunc(found, here) && (version != nil || c.From == "") { // else that side lacks the rename
				again := k.judgeFiles(checks, kind.Change{Path: c.Path, Old: version, New: c.New, RuleFile: c.RuleFile})
				excused := func(f finding) bool { return here(f) && !slices.ContainsFunc(again, f.is) }
				found = slices.DeleteFunc(found, excused)
			}
		}
		for _, check := range checks {
			if c.Unread && c.New != nil && SubjectOf(check) == Lines && check.Covers(c.Path) {
				unread := kind.Finding{Change: i, Path: c.Path, Line: 1, Message: Unread, NotRun: true}
				found = append(found, finding{unread, check})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b finding) int { return a.Change - b.Change })
	return found
}

// Command applies the checks of commands to one simple command. The caller has parsed the shell's syntax,
// and removed wrappers such as env and the options that come before git's subcommand.
func Command(checks []rules.Check, args []string) []Violation {
	return Result{}.with(judge(checks, kind.Pass{Command: args}, Commands)).Violations
}

// Whole applies the checks of sets to all the paths that a piece of work changed.
func Whole(checks []rules.Check, paths []string) []Violation {
	return Result{}.with(judge(checks, kind.Pass{Paths: paths}, Sets)).Violations
}

// Message applies the checks of messages to that of one commit. The caller leaves merges out.
func Message(checks []rules.Check, message string) []Violation {
	return Result{}.with(judge(checks, kind.Pass{Message: message}, Messages)).Violations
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
	if SubjectOf(c) == Runs {
		return false, fmt.Errorf("agent:%s has no examples: only running its command can try it", c.Kind)
	}
	pass := kind.Pass{
		Changes: []kind.Change{{Path: example, New: []byte{}}, {Path: example, Old: []byte{}}}, // added, and deleted
		Paths:   strings.Fields(strings.ReplaceAll(example, ",", " ")),
		Command: strings.Fields(example),
		Message: example,
	}
	if SubjectOf(c) != Lines {
		return len(judge([]rules.Check{c}, pass, SubjectOf(c))) > 0, nil
	}
	c.Dir, c.In = "", kind.ExampleFiles(c.In)
	found := k.Each([]rules.Check{c}, len(c.In), func(i int) Change {
		return Change{Path: c.In[i], New: []byte(example)}
	})
	if len(found.NotRun) == len(c.In) {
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
func judge(checks []rules.Check, pass kind.Pass, subjects ...Subject) (found []finding) {
	for _, c := range checks {
		if !slices.Contains(subjects, SubjectOf(c)) {
			continue
		}
		pass.Covers, pass.Scoped = c.Covers, len(c.In) > 0
		if SubjectOf(c) == Sets {
			pass.Names, _ = rules.Glob(c.Dir, c.Arg)
		}
		if apply, err := kind.All[string(c.Kind)].Compile(c.Arg); err == nil {
			for _, f := range apply(pass) {
				found = append(found, finding{f, c})
			}
		}
	}
	return found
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
