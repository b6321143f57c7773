package guard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/shell"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// BeforeCommit judges the author's part in a commit of these changes against HEAD, and its message if known.
func (g *Guard) BeforeCommit(ctx context.Context, changes []git.Change, message string) (Verdict, error) {
	session, err := g.Session()
	if err != nil {
		return Verdict{}, err
	}
	var own []git.Change
	for _, c := range changes {
		if sinceStart, worked := session.SinceStart(c); worked {
			sinceStart.Known = slices.Concat(sinceStart.Known, c.Known, [][]byte{c.Old})
			own = append(own, sinceStart)
		}
	}
	paths := git.Paths(changes)
	view := g.rulesOf(paths)
	checks := concerning(g.checks(view), paths)
	v := g.verdict(g.judge(ctx, view, own))
	if message != "" && g.Workspace.Repo.Incoming() == "" {
		v = g.add(v, check.Message(checks, message)...)
	}
	v.Due = pie.Filter(checks, func(c rules.Check) bool { return c.BeforeCommit })
	return v, nil
}

// WithCommand adds to a verdict one simple command that is run for the author.
func (g *Guard) WithCommand(v Verdict, args ...string) Verdict {
	return g.add(v, check.Command(g.checks(g.Rules()), args)...)
}

// beforeGitCommit judges what a command would commit: the index, with what the command stages taken from the disk.
func (g *Guard) beforeGitCommit(ctx context.Context, commit shell.Commit) (Verdict, error) {
	onDisk, diskErr := g.Workspace.Repo.Worktree(ctx)
	staged, indexErr := g.Workspace.Repo.Staged(ctx)
	if err := cmp.Or(diskErr, indexErr); err != nil {
		return Verdict{}, err
	}
	var places []string
	for _, abs := range expand(g.Workspace, commit.Paths) {
		if rel, err := g.Workspace.Inside(abs); err == nil {
			places = append(places, strings.TrimPrefix(rel+"/", "./"))
		}
	}
	all := commit.All && (g.Workspace.Base.Dir == "" || len(places) == 0) // in a subfolder, "git add ." stays there
	stagedAnew := func(c git.Change) bool {
		return all || slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(c.Path+"/", place) })
	}
	staged = slices.DeleteFunc(staged, stagedAnew)
	v, err := g.BeforeCommit(ctx, slices.Concat(staged, pie.Filter(onDisk, stagedAnew)), commit.Message)
	if err != nil || v.Denies() || len(v.Due) == 0 {
		return v, err
	}
	// A run check sees the disk, so it says nothing of a commit that would hold something else.
	must := fmt.Sprintf("%s:%d must be checked just before a commit", v.Due[0].Path, v.Due[0].Line)
	if commit.Chained {
		return Verdict{Refusal: must + "; run git commit on its own, or after git add only"}, nil
	}
	for _, c := range staged {
		same := func(now git.Change) bool { return now.Path == c.Path && bytes.Equal(now.New, c.New) }
		covered := slices.ContainsFunc(v.Due, func(due rules.Check) bool { return due.Covers(c.Path) })
		if c.New != nil && covered && !slices.ContainsFunc(onDisk, same) {
			reason := fmt.Sprintf("%s, and %s is staged in another version than is on disk; stage it again", must, c.Path)
			return Verdict{Refusal: reason}, nil
		}
	}
	return v, nil
}
