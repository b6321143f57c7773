package guard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Action is what an author is about to do: write a file, or run a command.
type Action struct {
	Uses    []rules.Use // the files that it names; those Written must have had their rules sent
	Change  *git.Change
	Rule    bool // that file holds a rule, wherever it lies
	Command *Command
}

// Before judges an action that has not been taken yet.
func (g *Guard) Before(ctx context.Context, act Action) (Verdict, error) {
	view := g.Rules(act.Uses...)
	held := g.hold(view, act.Uses)
	switch {
	case len(held) > 0:
		return Verdict{Decision: Hold, Unseen: held}, nil
	case act.Command != nil:
		return g.beforeCommand(ctx, view, act.Command)
	case act.Change != nil:
		return g.beforeWrite(ctx, view, *act.Change, act.Rule), nil
	}
	return Verdict{}, nil
}

// hold returns the rules that stop a write, as the author has not seen them. A rule holds the writes of one step in
// a turn, so that this can never loop.
func (g *Guard) hold(view workspace.View, uses []rules.Use) []rules.Entry {
	turn := &g.State.Turn
	if turn.Held == nil {
		turn.Held = map[string]int{}
	}
	unseen := g.unseen(view, filter(uses, func(u rules.Use) bool { return u.Kind == rules.Written }))
	for _, e := range unseen {
		if _, held := turn.Held[e.Path]; !held {
			turn.Held[e.Path] = turn.Step
		}
	}
	return filter(unseen, func(e rules.Entry) bool { return turn.Held[e.Path] == turn.Step })
}

func (g *Guard) beforeWrite(ctx context.Context, view workspace.View, c git.Change, isRule bool) Verdict {
	if slices.Contains(strings.Split(strings.ToLower(c.Path), "/"), ".git") {
		return Verdict{Decision: Deny, Reason: "files in .git are not written directly; use git commands"}
	}
	// The change must be at fault itself, and leave the file at fault since the turn began. So old violations
	// block nothing, a partial repair is welcome, and restoring the file is always allowed.
	sinceStart, worked := g.Turn.SinceStart(c)
	if worked {
		sinceStart.Known = slices.Concat(sinceStart.Known, [][]byte{c.Old})
	}
	v := g.verdict(judge(ctx, g.checks(view), view.Set.IsRuleFile, sinceStart))
	if isRule || view.Guarded(c.Path) {
		v.Reason = "holds rules or settings"
	} else if c.Old != nil && g.Workspace.Private(c.Path) {
		v.Reason = "looks secret"
	}
	return v.decided()
}

func (g *Guard) beforeCommand(ctx context.Context, view workspace.View, cmd *Command) (Verdict, error) {
	g.State.Turn.Commands++
	checks := g.checks(view)
	// A nested rule speaks of commands that run in its folder, or name something there.
	near := filter(checks, func(c rules.Check) bool {
		named := slices.ContainsFunc(cmd.Uses, func(u rules.Use) bool { return strings.HasPrefix(u.Target, c.Dir) })
		return named || strings.HasPrefix(g.Workspace.Base.Dir, c.Dir)
	})
	var found []check.Violation
	for _, simple := range cmd.Script.Commands {
		found = append(found, check.Command(near, simple.Args)...)
	}
	var changes []git.Change
	danger := cmp.Or(cmd.Script.Destructive(), cmd.secret)
	for _, path := range slices.Concat(cmd.Written, cmd.Moved, cmd.Removed) {
		c := git.Change{Path: path, New: []byte{0}} // some change, as yet unknown
		if g.Workspace.Exists(path) {
			c.Old = []byte{}
		}
		if _, worked := g.Turn.SinceStart(c); !worked { // else it may be putting the file back
			changes = append(changes, c)
		}
		if danger == "" && view.Guarded(path) {
			danger = fmt.Sprintf("it changes %s, which holds rules or settings", path)
		}
	}
	ofPaths := slices.Concat(about(check.Paths, checks), about(check.NewPaths, checks))
	v := g.add(Verdict{}, append(found, judge(ctx, ofPaths, view.Set.IsRuleFile, changes...).Violations...))
	if commit, ok := cmd.Script.Commit(); ok && v.Decision != Deny && len(checks) > 0 && g.Workspace.Repo.InGit {
		committing, err := g.beforeGitCommit(ctx, commit)
		if err != nil || committing.Decision == Deny {
			return committing, err
		}
		v.Waivers, v.Due = committing.Waivers, committing.Due
	}
	v.Reason = danger
	return v.decided(), nil
}

// BeforeCommit judges the author's part in a commit of these changes, which are against HEAD, and its message if
// that is known.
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
	paths := workspace.Paths(changes)
	checks := concerning(g.checks(g.rulesOf(paths)), paths)
	v := g.inspect(ctx, own, nil)
	if message != "" && g.Workspace.Repo.Incoming() == "" {
		v = g.add(v, check.Message(checks, message))
	}
	v.Due = filter(checks, func(c rules.Check) bool { return c.BeforeCommit })
	return v, nil
}

// WithCommand adds to a verdict one simple command that is run for the author.
func (g *Guard) WithCommand(v Verdict, args ...string) Verdict {
	return g.add(v, check.Command(g.checks(g.Rules()), args))
}

// beforeGitCommit judges what a command would commit: the index, with what the command stages taken from the disk.
func (g *Guard) beforeGitCommit(ctx context.Context, commit shell.Commit) (Verdict, error) {
	onDisk, diskErr := g.Workspace.Repo.Worktree(ctx)
	staged, indexErr := g.Workspace.Repo.Staged(ctx)
	if err := errors.Join(diskErr, indexErr); err != nil {
		return Verdict{}, err
	}
	stagedAnew := g.stages(commit)
	staged = slices.DeleteFunc(staged, stagedAnew)
	v, err := g.BeforeCommit(ctx, slices.Concat(staged, filter(onDisk, stagedAnew)), commit.Message)
	if err != nil || v.Decision == Deny || len(v.Due) == 0 {
		return v, err
	}
	// A run check sees the disk, so it says nothing of a commit that would hold something else.
	must := fmt.Sprintf("%s:%d must be checked just before a commit", v.Due[0].Path, v.Due[0].Line)
	if commit.Chained {
		return Verdict{Decision: Deny, Reason: must + "; run git commit on its own, or after git add only"}, nil
	}
	for _, c := range staged {
		same := func(now git.Change) bool { return now.Path == c.Path && bytes.Equal(now.New, c.New) }
		covered := slices.ContainsFunc(v.Due, func(due rules.Check) bool { return due.Covers(c.Path) })
		if c.New != nil && covered && !slices.ContainsFunc(onDisk, same) {
			reason := fmt.Sprintf("%s, and %s is staged in another version than is on disk; stage it again", must, c.Path)
			return Verdict{Decision: Deny, Reason: reason}, nil
		}
	}
	return v, nil
}

// stages returns a test for the files that a command stages before it commits.
func (g *Guard) stages(commit shell.Commit) func(git.Change) bool {
	var places []string
	for _, abs := range expand(g.Workspace, commit.Paths) {
		if rel, err := g.Workspace.Inside(abs); err == nil {
			places = append(places, rel)
		}
	}
	all := commit.All && (g.Workspace.Base.Dir == "" || len(places) == 0) // in a subfolder, "git add ." stays there
	return func(c git.Change) bool {
		return all || slices.ContainsFunc(places, func(place string) bool {
			return place == "." || strings.HasPrefix(c.Path+"/", place+"/")
		})
	}
}
