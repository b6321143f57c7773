package guard

import (
	"context"
	"fmt"
	"path"
	"slices"

	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// judge applies checks to changes in the repository. A finding counts only if it is new to every known version of
// its file: what a merge, a revert or the stash brought is not the author's doing.
func judge(ctx context.Context, checks []rules.Check, isRule func(string) bool, changes ...git.Change) check.Result {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool { return workspace.InHome(c.Path) })
	var files []check.Change
	for _, c := range changes {
		files = append(files, toCheck(c, isRule))
	}
	checker := astgrep.Checker(ctx)
	result := checker.Files(checks, files...)
	for i, c := range changes {
		change := files[i]
		here := func(v check.Violation) bool { return v.Path == change.Path || v.Path == change.From }
		for _, version := range c.Known {
			if !slices.ContainsFunc(result.Violations, here) && !slices.ContainsFunc(result.Waivers, here) {
				break
			}
			if version == nil && c.From != "" { // that side does not have the rename
				continue
			}
			again := checker.Files(checks, check.Change{Path: change.Path, Old: version, New: c.New, RuleFile: change.RuleFile})
			excused := func(v check.Violation) bool { return here(v) && !has(again.Violations, v) && !has(again.Waivers, v) }
			result.Violations = slices.DeleteFunc(result.Violations, excused)
			result.Waivers = slices.DeleteFunc(result.Waivers, excused)
		}
	}
	return result
}

func toCheck(c git.Change, isRule func(string) bool) check.Change {
	change := check.Change{Path: path.Clean(c.Path), Old: c.Old, New: c.New, RuleFile: isRule(c.Path)}
	if c.From != "" {
		change.From = path.Clean(c.From)
	}
	return change
}

func has(found []check.Violation, v check.Violation) bool {
	return slices.ContainsFunc(found, func(other check.Violation) bool {
		return other.Path == v.Path && other.Line == v.Line && check.Same(other.Rule, v.Rule)
	})
}

// inspect judges files as they are and commits as they were made, with the rules of their folders.
func (g *Guard) inspect(ctx context.Context, files []git.Change, commits []git.Commit) Verdict {
	paths := pathsIn(files, commits)
	if len(paths)+len(commits) == 0 {
		return Verdict{}
	}
	view := g.Rules(workspace.UsesOf(rules.Touched, paths)...)
	checks := g.checks(view)
	found := judge(ctx, checks, view.Set.IsRuleFile, files...)
	for _, commit := range commits {
		committed := judge(ctx, checks, view.Set.IsRuleFile, commit.Changes...)
		found.Waivers = append(found.Waivers, committed.Waivers...)
		if !slices.Contains(g.State.Turn.Replayed, commit.ID) {
			found.Violations = append(found.Violations, judgeMessage(checks, commit, paths)...)
		}
		for _, v := range committed.Violations {
			onDisk := slices.ContainsFunc(found.Violations, func(other check.Violation) bool {
				return other.Path == v.Path && other.Message == v.Message
			})
			if !onDisk {
				v.Message += fmt.Sprintf(" (in commit %.8s; amend that, or commit the repair)", commit.ID)
				found.Violations = append(found.Violations, v)
			}
		}
	}
	return g.verdict(found)
}

// judgeMessage holds the message of a commit of some paths against the checks that concern it.
func judgeMessage(checks []rules.Check, commit git.Commit, paths []string) []check.Violation {
	if commit.Merge {
		return nil
	}
	found := check.Message(concerning(checks, paths), commit.Message)
	for i := range found {
		if commit.ID != "" {
			found[i].Message += fmt.Sprintf(" (commit %.8s)", commit.ID)
		}
	}
	return found
}

// concerning returns the checks that speak of a commit: those of the whole repository, and those that cover a path.
func concerning(checks []rules.Check, paths []string) []rules.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c rules.Check) bool {
		return (c.In != nil || c.Dir != "") && !slices.ContainsFunc(paths, c.Covers)
	})
}

// splitWarnings separates the violations of checks that only warn.
func splitWarnings(found []check.Violation) (violations, warnings []check.Violation) {
	for _, v := range found {
		if v.Rule.Warn {
			warnings = append(warnings, v)
		} else {
			violations = append(violations, v)
		}
	}
	return violations, warnings
}

func pathsIn(files []git.Change, commits []git.Commit) []string {
	paths := workspace.Paths(files)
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
	v.Violations, v.Warnings = splitWarnings(found.Violations)
	asked := map[string]bool{}
	for _, w := range found.Waivers {
		key := WaiverKey(w)
		switch {
		case w.Rule.Warn, asked[key], slices.Contains(g.State.Waived, key), slices.Contains(g.State.Waived, plainKey(w)):
		case slices.Contains(g.State.Turn.Declined, key):
			w.Message = fmt.Sprintf("this breaks %s, and agent:allow needs the user's approval at a prompt", w.Rule)
			v.Violations = append(v.Violations, w)
		default:
			v.Waivers = append(v.Waivers, w)
		}
		asked[key] = true
	}
	for _, violation := range v.Violations {
		g.State.Turn.Tripped = check.Merge(g.State.Turn.Tripped, []rules.Check{violation.Rule})
	}
	return v.decided()
}

// add puts more violations into a verdict.
func (g *Guard) add(v Verdict, found []check.Violation) Verdict {
	more := g.verdict(check.Result{Violations: found})
	v.Violations = append(v.Violations, more.Violations...)
	v.Warnings = append(v.Warnings, more.Warnings...)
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
