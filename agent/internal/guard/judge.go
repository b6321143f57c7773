package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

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
