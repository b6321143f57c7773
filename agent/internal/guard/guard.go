// Package guard holds changes and commands against the rules. It answers with verdicts, which are values, and keeps
// all that it must remember in a State that can be stored. It asks nobody and knows no model: whoever drives it puts
// its questions and acts on its verdicts.
package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Guard judges the work of one author in one workspace.
type Guard struct {
	Workspace *workspace.Workspace
	State     *State
	Trust     bool // run commands that the user has not trusted

	// Rules reads and resolves the rules, as if the pending uses had happened.
	Rules func(pending ...rules.Use) workspace.View
	// Turn is what the author has done in this turn, and Session what in all of them.
	Turn    *ledger.Turn
	Session func() (*ledger.Turn, error)
}

// State is all that a guard remembers.
type State struct {
	Sent   map[string][]rules.Clause `json:"sent,omitempty"`   // rule's path -> the text that the author has
	Pins   []rules.Check             `json:"pins,omitempty"`   // checks that hold though the author removed them
	Waived []string                  `json:"waived,omitempty"` // what a person approved: see WaiverKey
	Owed   []string                  `json:"owed,omitempty"`   // what earlier turns left broken or unchecked
	Turn   TurnState                 `json:"turn"`
}

// TurnState is the part of a State that starts anew with each turn.
type TurnState struct {
	Held      []string          `json:"held,omitempty"`      // rules for which a write has waited
	Tried     []string          `json:"tried,omitempty"`     // those that then did not all fit in a request
	Declined  []string          `json:"declined,omitempty"`  // waivers
	Tripped   []rules.Check     `json:"tripped,omitempty"`   // checks that caught something
	Commands  int               `json:"commands,omitempty"`  // how many were judged
	Ran       []Outcome         `json:"ran,omitempty"`       // the latest of each run check
	Failing   []check.Violation `json:"failing,omitempty"`   // of the run checks that end a turn
	Checked   bool              `json:"checked,omitempty"`   // those have seen the files as they are
	Replayed  []string          `json:"replayed,omitempty"`  // commits that kept an earlier message, as in a rebase
	Inherited []string          `json:"inherited,omitempty"` // the owed paths that are still the author's
}

// Verdict is the guard's answer. With nothing in it, the work may go on.
type Verdict struct {
	Unseen     []string          // the paths of rules that the author must see first
	Violations []check.Violation // these deny the work
	Refusal    string            // so does this, for a reason that is no violation
	Reason     string            // a person must agree first, in spite of this
	Waivers    []check.Violation // each counts as a violation until a person approves it: see Settle
	Warnings   []check.Violation // of checks that only warn
	NotRun     []check.Violation // what a check could not judge, and why; it refuses nothing
	Due        []rules.Check     // run checks that have yet to pass: see RunChecks

	Paths   []string // what the turn has changed; Finish sets these three for Close
	checks  []rules.Check
	commits int
}

// Denies reports whether the work may not be done, whoever agrees.
func (v Verdict) Denies() bool { return len(v.Violations) > 0 || v.Refusal != "" }

// MaxListed is how many violations are spelled out at once.
const MaxListed = 20

// Describe lists violations, each with its rule's own line.
func Describe(violations []check.Violation) string {
	return strings.Join(pie.Map(pie.Top(violations, MaxListed), check.Violation.String), "\n")
}

// Sending notes that the author now has these rules and no others.
func (s *State) Sending(res *rules.Resolution) {
	s.Sent = map[string][]rules.Clause{}
	for _, e := range res.Entries {
		s.Sent[e.Path] = e.Sent
	}
	if res.Cuts() != nil { // to wait for one of them again would cut another, and so on for ever
		s.Turn.Tried = s.Turn.Held
	}
}

// Unseen returns the paths of the rules for these files that the author does not have, or has in another version.
func (g *Guard) Unseen(view workspace.View, uses []rules.Use) (paths []string) {
	for _, e := range view.Entries {
		byPath := e.Trigger == rules.FileGlob || e.Trigger == rules.AlwaysOn
		covers := slices.ContainsFunc(uses, func(u rules.Use) bool { return e.Covers(u.Target) })
		seen := slices.Equal(g.State.Sent[e.Path], e.Sent) || slices.Contains(g.State.Turn.Tried, e.Path)
		if e.InForce() && byPath && covers && !seen {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

func (g *Guard) rulesOf(paths []string) workspace.View {
	return g.Rules(workspace.UsesOf(rules.Touched, paths)...)
}

// Action is what an author is about to do: write a file, or run a command.
type Action struct {
	Uses    []rules.Use // the files that it names; those Written must have had their rules sent
	Change  *git.Change
	Rule    bool // that file holds a rule, wherever it lies
	Command *Command
}

// Before judges an action that has not been taken yet.
func (g *Guard) Before(ctx context.Context, act Action) (Verdict, error) {
	if act.Change == nil && act.Command == nil { // reading needs no verdict
		return Verdict{}, nil
	}
	view := g.Rules(act.Uses...)
	unseen := g.Unseen(view, pie.Filter(act.Uses, func(u rules.Use) bool { return u.Kind == rules.Written }))
	switch {
	case len(unseen) > 0:
		g.State.Turn.Held = append(g.State.Turn.Held, unseen...)
		return Verdict{Unseen: unseen}, nil
	case act.Command != nil:
		return g.beforeCommand(ctx, view, act.Command)
	}
	return g.beforeWrite(ctx, view, *act.Change, act.Rule), nil
}

func (g *Guard) beforeWrite(ctx context.Context, view workspace.View, c git.Change, isRule bool) Verdict {
	if slices.Contains(strings.Split(strings.ToLower(c.Path), "/"), ".git") {
		return Verdict{Refusal: "files in .git are not written directly; use git commands"}
	}
	// The change must be at fault itself, and leave the file at fault since the turn began. So old violations
	// block nothing, a partial repair is welcome, and restoring the file is always allowed.
	sinceStart, worked := g.Turn.SinceStart(c)
	if worked {
		sinceStart.Known = slices.Concat(sinceStart.Known, [][]byte{c.Old})
	}
	v := g.verdict(g.judge(ctx, view, []git.Change{sinceStart}))
	if isRule || view.Guarded(c.Path) {
		v.Reason = "holds rules or settings"
	} else if c.Old != nil && g.Workspace.Private(c.Path) {
		v.Reason = "looks secret"
	}
	return v
}

// checks returns those of the rules, and those that the author has removed from them.
func (g *Guard) checks(view workspace.View) []rules.Check {
	return check.Merge(view.Checks(), g.State.Pins)
}

func about(subject check.Subject, checks []rules.Check) []rules.Check {
	return pie.Filter(checks, func(c rules.Check) bool { return check.SubjectOf(c) == subject })
}

// Lost returns the checks of an earlier view that no longer hold, to be pinned unless a person approved their removal.
func (g *Guard) Lost(before workspace.View, paths []string) []rules.Check {
	now := g.checks(g.rulesOf(paths))
	return check.Merge(now, g.checks(before))[len(now):]
}

// judge applies the checks to files as they are, and to commits as they were made.
func (g *Guard) judge(ctx context.Context, view workspace.View, all []git.Change, commits ...git.Commit) check.Result {
	checks := g.checks(view)
	files := pie.Filter(all, func(c git.Change) bool { return !workspace.InHome(c.Path) })
	found := astgrep.Checker(ctx).Each(checks, len(files), func(i int) check.Change {
		c := files[i]
		return check.Change{Path: strings.TrimPrefix(c.Path, "./"), From: strings.TrimPrefix(c.From, "./"),
			Old: c.Old, New: c.New, Known: c.Known, Unread: c.Omitted, RuleFile: view.Set.IsRuleFile(c.Path)}
	})
	for _, commit := range commits {
		committed := g.judge(ctx, view, commit.Changes)
		found.Waivers = append(found.Waivers, committed.Waivers...)
		found.NotRun = append(found.NotRun, committed.NotRun...)
		found.Violations = append(found.Violations, g.judgeMessage(ctx, checks, commit)...)
		for _, v := range committed.Violations {
			same := func(onDisk check.Violation) bool { return onDisk.Path == v.Path && onDisk.Message == v.Message }
			if !slices.ContainsFunc(found.Violations, same) {
				v.Message += fmt.Sprintf(" (in commit %.8s; amend that, or commit the repair)", commit.ID)
				found.Violations = append(found.Violations, v)
			}
		}
	}
	return found
}

// judgeMessage checks a commit's message. Git is asked for the commit's files only if a check would object.
func (g *Guard) judgeMessage(ctx context.Context, checks []rules.Check, c git.Commit) []check.Violation {
	if c.Merge || slices.Contains(g.State.Turn.Replayed, c.ID) || len(check.Message(checks, c.Message)) == 0 {
		return nil
	}
	own, _ := g.Workspace.Repo.Between(ctx, c.ID+"^", c.ID) // a first commit has no parent, and its Changes serve
	found := check.Message(concerning(checks, pathsIn(own, []git.Commit{c})), c.Message)
	for i := range found {
		found[i].Message += fmt.Sprintf(" (commit %.8s)", c.ID)
	}
	return found
}

// concerning returns the checks that speak of a commit: those of the whole repository, and those that cover a path.
func concerning(checks []rules.Check, paths []string) []rules.Check {
	return pie.Filter(checks, func(c rules.Check) bool {
		return c.In == nil && c.Dir == "" || slices.ContainsFunc(paths, c.Covers)
	})
}

func pathsIn(files []git.Change, commits []git.Commit, paths ...string) []string {
	paths = append(git.Paths(files), paths...)
	for _, commit := range commits {
		paths = append(paths, git.Paths(commit.Changes)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// WaiverKey names a waiver without holding the line, which may hold a secret.
func WaiverKey(v check.Violation) string { return text.Digest([]byte(plainKey(v))) }

// plainKey is how the first release stored a waiver.
func plainKey(v check.Violation) string { return v.Path + " " + v.Message + " " + v.Rule.Arg }

// verdict sorts what was found: a waiver that a person has answered needs no second question.
func (g *Guard) verdict(found check.Result) Verdict {
	v, asked := Verdict{NotRun: found.NotRun}, map[string]bool{}
	for _, w := range found.Waivers {
		key := WaiverKey(w)
		switch {
		case w.Rule.Warn, asked[key], slices.Contains(g.State.Waived, key), slices.Contains(g.State.Waived, plainKey(w)):
		case slices.Contains(g.State.Turn.Declined, key):
			w.Message = fmt.Sprintf("this breaks %s, and agent:allow needs the user's approval at a prompt", w.Rule)
			found.Violations = append(found.Violations, w)
		default:
			v.Waivers = append(v.Waivers, w)
		}
		asked[key] = true
	}
	return g.add(v, found.Violations...)
}

// add is the one place that tells a violation from a warning.
func (g *Guard) add(v Verdict, found ...check.Violation) Verdict {
	for _, finding := range found {
		if finding.Rule.Warn {
			v.Warnings = append(v.Warnings, finding)
		} else {
			v.Violations = append(v.Violations, finding)
			g.State.Turn.Tripped = check.Merge(g.State.Turn.Tripped, []rules.Check{finding.Rule})
		}
	}
	return v
}

// Settle closes a verdict's waivers. Those that have not been added to the state's approved ones become violations.
func (g *Guard) Settle(v Verdict) Verdict {
	g.State.Turn.Declined = append(g.State.Turn.Declined, pie.Map(v.Waivers, WaiverKey)...)
	refused := g.verdict(check.Result{Waivers: v.Waivers}).Violations
	v.Violations, v.Waivers = slices.Concat(v.Violations, refused), nil
	return v
}
