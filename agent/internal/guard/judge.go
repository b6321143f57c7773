package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

const unread = "it is unreadable, or larger than 16 MiB"

// judge applies checks to changes in the repository. A finding counts only if it is new to every known version of
// its file: what a merge, a revert or the stash brought is not the author's doing.
func judge(ctx context.Context, checks []rules.Check, isRule func(string) bool, changes ...git.Change) check.Result {
	changes = filter(changes, func(c git.Change) bool { return !workspace.InHome(c.Path) })
	var files []check.Change
	for _, c := range changes {
		path, from := strings.TrimPrefix(c.Path, "./"), strings.TrimPrefix(c.From, "./")
		files = append(files, check.Change{Path: path, From: from, Old: c.Old, New: c.New, RuleFile: isRule(c.Path)})
	}
	checker := astgrep.Checker(ctx)
	result := checker.Files(checks, files...)
	for i, c := range files {
		for _, k := range checks {
			if changes[i].Omitted && c.New != nil && check.SubjectOf(k) == check.Lines && k.Covers(c.Path) {
				result.NotRun = append(result.NotRun, check.Violation{Path: c.Path, Line: 1, Message: unread, Rule: k})
			}
		}
		here := func(v check.Violation) bool { return v.Path == c.Path || v.Path == c.From }
		for _, version := range changes[i].Known {
			atFault := slices.ContainsFunc(result.Violations, here) || slices.ContainsFunc(result.Waivers, here)
			if !atFault || version == nil && c.From != "" { // that side does not have the rename
				continue
			}
			again := checker.Files(checks, check.Change{Path: c.Path, Old: version, New: c.New, RuleFile: c.RuleFile})
			excused := func(v check.Violation) bool { return here(v) && !has(again, v) }
			result.Violations = slices.DeleteFunc(result.Violations, excused)
			result.Waivers = slices.DeleteFunc(result.Waivers, excused)
		}
	}
	return result
}

func has(found check.Result, v check.Violation) bool {
	return slices.ContainsFunc(slices.Concat(found.Violations, found.Waivers), func(other check.Violation) bool {
		return other.Path == v.Path && other.Line == v.Line && check.Same(other.Rule, v.Rule)
	})
}

// inspect judges files as they are and commits as they were made, with the rules of their folders.
func (g *Guard) inspect(ctx context.Context, files []git.Change, commits []git.Commit) Verdict {
	paths := pathsIn(files, commits)
	if len(paths)+len(commits) == 0 {
		return Verdict{}
	}
	view := g.rulesOf(paths)
	checks := g.checks(view)
	found := judge(ctx, checks, view.Set.IsRuleFile, files...)
	for _, commit := range commits {
		committed := judge(ctx, checks, view.Set.IsRuleFile, commit.Changes...)
		found.Waivers = append(found.Waivers, committed.Waivers...)
		found.NotRun = append(found.NotRun, committed.NotRun...)
		if !slices.Contains(g.State.Turn.Replayed, commit.ID) {
			found.Violations = append(found.Violations, g.judgeMessage(ctx, checks, commit, paths)...)
		}
		for _, v := range committed.Violations {
			same := func(onDisk check.Violation) bool { return onDisk.Path == v.Path && onDisk.Message == v.Message }
			if !slices.ContainsFunc(found.Violations, same) {
				v.Message += fmt.Sprintf(" (in commit %.8s; amend that, or commit the repair)", commit.ID)
				found.Violations = append(found.Violations, v)
			}
		}
	}
	return g.verdict(found)
}

// judgeMessage checks a commit's message. Its files are among the paths, and git is asked which only if that matters.
func (g *Guard) judgeMessage(ctx context.Context, checks []rules.Check, c git.Commit, paths []string) []check.Violation {
	found := check.Message(concerning(checks, paths), c.Message)
	if c.Merge || len(found) == 0 {
		return nil
	}
	if own, err := g.Workspace.Repo.Between(ctx, c.ID+"^", c.ID); err == nil { // a first commit has no parent
		found = check.Message(concerning(checks, workspace.Paths(own)), c.Message)
	}
	for i := range found {
		found[i].Message += fmt.Sprintf(" (commit %.8s)", c.ID)
	}
	return found
}

// concerning returns the checks that speak of a commit: those of the whole repository, and those that cover a path.
func concerning(checks []rules.Check, paths []string) []rules.Check {
	return filter(checks, func(c rules.Check) bool {
		return c.In == nil && c.Dir == "" || slices.ContainsFunc(paths, c.Covers)
	})
}

func pathsIn(files []git.Change, commits []git.Commit, paths ...string) []string {
	paths = append(workspace.Paths(files), paths...)
	for _, commit := range commits {
		paths = append(paths, workspace.Paths(commit.Changes)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// WaiverKey names a waiver without holding the line, which may hold a secret.
func WaiverKey(v check.Violation) string { return text.Digest([]byte(plainKey(v))) }

// plainKey is how the first release stored a waiver.
func plainKey(v check.Violation) string { return v.Path + " " + v.Message + " " + v.Rule.Arg }

// verdict sorts what was found: a waiver that a person has answered needs no second question.
func (g *Guard) verdict(found check.Result) Verdict {
	v := Verdict{NotRun: found.NotRun}
	asked := map[string]bool{}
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
	return g.add(v, found.Violations)
}

func (g *Guard) add(v Verdict, found []check.Violation) Verdict {
	for _, finding := range found {
		if finding.Rule.Warn {
			v.Warnings = append(v.Warnings, finding)
		} else {
			v.Violations = append(v.Violations, finding)
			g.State.Turn.Tripped = check.Merge(g.State.Turn.Tripped, []rules.Check{finding.Rule})
		}
	}
	return v.decided()
}

// Settle closes a verdict's waivers. Those that have not been added to the state's approved ones become violations.
func (g *Guard) Settle(v Verdict) Verdict {
	if len(v.Waivers) == 0 {
		return v
	}
	for _, w := range v.Waivers {
		g.State.Turn.Declined = append(g.State.Turn.Declined, WaiverKey(w))
	}
	v.Violations = g.verdict(check.Result{Violations: v.Violations, Waivers: v.Waivers}).Violations
	v.Waivers = nil
	return v.decided()
}
