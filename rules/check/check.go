// Package check evaluates the checks that rules carry, against changed files and parsed commands.
// Checks stop slips, not an attacker: they match text, and know nothing of what a program does.
package check

import (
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
)

// SubjectOf returns what a check judges, or 0 for a kind that does not exist.
func SubjectOf(c rules.Check) Subject { return Subject(kind.Named(string(c.Kind)).Subject) }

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
}

// Same reports whether two checks test the same thing, wherever they are written.
func Same(a, b rules.Check) bool {
	return a.Kind == b.Kind && a.Arg == b.Arg && a.BeforeCommit == b.BeforeCommit &&
		a.Dir == b.Dir && slices.Equal(a.In, b.In)
}

// Merge joins lists of checks, keeping the first of those that are the same.
func Merge(lists ...[]rules.Check) []rules.Check {
	var merged []rules.Check
	for _, c := range slices.Concat(lists...) {
		if !slices.ContainsFunc(merged, func(m rules.Check) bool { return Same(m, c) }) {
			merged = append(merged, c)
		}
	}
	return merged
}

// Files applies the checks of lines and paths to changes.
func Files(checks []rules.Check, changes ...Change) Result {
	return Each(checks, len(changes), func(i int) Change { return changes[i] })
}

const maxBatch = 16 // changes that one core holds in memory at a time

// Each is Files for n changes that are read when they are needed. It uses every core, so get is called concurrently.
func Each(checks []rules.Check, n int, get func(int) Change) Result {
	judge := compile(checks, Lines, Paths)
	found := make([][]finding, n)
	workers := min(n, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			size := min(maxBatch, n/workers)
			for start := w * size; start < n; start += workers * size {
				var batch []kind.Change
				for i := start; i < min(start+size, n); i++ {
					batch = append(batch, kind.Change(get(i)))
				}
				for _, f := range judge(kind.Pass{Changes: batch}) {
					found[start+f.Change] = append(found[start+f.Change], f)
				}
			}
		})
	}
	wg.Wait()
	return Result{Violations: []Violation{}, Waivers: []Violation{}}.with(slices.Concat(found...))
}

// Command applies the checks of commands to one simple command. The caller has parsed the shell's syntax,
// and removed wrappers such as env and the options that come before git's subcommand.
func Command(checks []rules.Check, args []string) []Violation {
	judge := compile(checks, Commands)
	return Result{}.with(judge(kind.Pass{Command: args})).Violations
}

// Due returns the run checks that cover one of the changed paths.
func Due(checks []rules.Check, paths []string) []rules.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c rules.Check) bool {
		return SubjectOf(c) != Runs || !slices.ContainsFunc(paths, c.Covers)
	})
}

// Example reports whether an example breaks a check. As fits the check's subject, it is the text of a new file that
// the check covers, the path of a file that changes, or the words of a command. A run check is an error.
func Example(c rules.Check, example string) (trips bool, err error) {
	if _, err := rules.ParseCheck(rules.Check{Kind: c.Kind, Arg: c.Arg}.String()); err != nil {
		return false, err
	}
	var found []Violation
	switch SubjectOf(c) {
	case Lines:
		c.Dir, c.In = "", nil
		found = Files([]rules.Check{c}, Change{Path: "example", New: []byte(example)}).Violations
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
		if slices.Contains(subjects, SubjectOf(c)) {
			judges[i], _ = kind.Named(string(c.Kind)).Compile(c.Arg)
		}
	}
	return func(pass kind.Pass) (found []finding) {
		for i, judge := range judges {
			if judge == nil {
				continue
			}
			pass.Covers = checks[i].Covers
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
		if f.Waived {
			r.Waivers = append(r.Waivers, v)
		} else {
			r.Violations = append(r.Violations, v)
		}
	}
	return r
}
