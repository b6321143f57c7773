package guard

import (
	"fmt"
	"path"
	"slices"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// judge applies checks to changes in the repository. A finding counts only if it is new to every known version of
// its file: what a merge, a revert or the stash brought is not the author's doing.
func judge(checks []rules.Check, isRule func(path string) bool, changes ...git.Change) check.Result {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool { return workspace.InHome(c.Path) })
	result := check.Each(checks, len(changes), func(i int) check.Change { return toCheck(changes[i], isRule) })
	for _, c := range changes {
		change := toCheck(c, isRule)
		here := func(v check.Violation) bool { return v.Path == change.Path || v.Path == change.From }
		for _, version := range c.Known {
			if !slices.ContainsFunc(result.Violations, here) && !slices.ContainsFunc(result.Waivers, here) {
				break
			}
			if version == nil && c.From != "" { // that side does not have the rename
				continue
			}
			again := check.Files(checks, check.Change{Path: change.Path, Old: version, New: c.New, RuleFile: change.RuleFile})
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
func (g *Guard) inspect(files []git.Change, commits []git.Commit) Verdict {
	paths := pathsIn(files, commits)
	if len(paths) == 0 {
		return Verdict{}
	}
	view := g.Rules(workspace.UsesOf(rules.Touched, paths)...)
	checks := g.checks(view)
	found := judge(checks, view.Set.IsRuleFile, files...)
	for _, commit := range commits {
		committed := judge(checks, view.Set.IsRuleFile, commit.Changes...)
		found.Waivers = append(found.Waivers, committed.Waivers...)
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
	v := Verdict{Violations: found.Violations}
	asked := map[string]bool{}
	for _, w := range found.Waivers {
		key := WaiverKey(w)
		switch {
		case slices.Contains(g.State.Waived, key), slices.Contains(g.State.Waived, plainKey(w)), asked[key]:
		case slices.Contains(g.State.Turn.Declined, key):
			w.Message = fmt.Sprintf("`%s` is forbidden, and agent:allow needs the user's approval at a prompt", w.Rule.Arg)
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
