package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
	if held := g.hold(view, act.Uses); held.Decision == Hold {
		return held, nil
	}
	if act.Command != nil {
		return g.beforeCommand(ctx, view, act.Command)
	}
	if act.Change != nil {
		return g.beforeWrite(ctx, view, *act.Change, act.Rule), nil
	}
	return Verdict{}, nil
}

// hold stops a write whose rules the author has not seen. A rule holds the writes of one step in a turn, so that
// this can never loop.
func (g *Guard) hold(view workspace.View, uses []rules.Use) Verdict {
	turn := &g.State.Turn
	if turn.Held == nil {
		turn.Held = map[string]int{}
	}
	writes := slices.DeleteFunc(slices.Clone(uses), func(u rules.Use) bool { return u.Kind != rules.Written })
	var v Verdict
	for _, e := range g.unseen(view, writes) {
		if step, held := turn.Held[e.Path]; held && step != turn.Step {
			continue
		}
		turn.Held[e.Path] = turn.Step
		v.Decision = Hold
		v.Unseen = append(v.Unseen, e)
	}
	return v
}

func (g *Guard) beforeWrite(ctx context.Context, view workspace.View, c git.Change, isRule bool) Verdict {
	if slices.ContainsFunc(strings.Split(c.Path, "/"), func(name string) bool { return strings.EqualFold(name, ".git") }) {
		return Verdict{Decision: Deny, Reason: "files in .git are not written directly; use git commands"}
	}
	// The change must be at fault itself, and leave the file at fault since the turn began. So old violations
	// block nothing, a partial repair is welcome, and restoring the file is always allowed.
	checks := g.checks(view)
	sinceStart, worked := g.Turn.SinceStart(c)
	found := judge(ctx, checks, view.Set.IsRuleFile, sinceStart)
	if worked && len(found.Violations) > 0 {
		found.Violations = judge(ctx, checks, view.Set.IsRuleFile, c).Violations
	}
	v := g.verdict(found)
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
	near := slices.DeleteFunc(slices.Clone(checks), func(c rules.Check) bool {
		named := slices.ContainsFunc(cmd.Uses, func(u rules.Use) bool { return strings.HasPrefix(u.Target, c.Dir) })
		return !named && !strings.HasPrefix(g.Workspace.Base.Dir, c.Dir)
	})
	var found check.Result
	for _, simple := range cmd.Script.Commands {
		found.Violations = append(found.Violations, check.Command(near, simple.Args)...)
	}
	var existing, created []git.Change
	for _, path := range slices.Concat(cmd.Written, cmd.Moved, cmd.Removed) {
		c := git.Change{Path: path, New: []byte{0}}    // some change, as yet unknown
		if _, worked := g.Turn.SinceStart(c); worked { // it may be putting the file back
			continue
		}
		if g.Workspace.Exists(path) {
			c.Old = []byte{}
			existing = append(existing, c)
		} else {
			created = append(created, c)
		}
	}
	found.Violations = slices.Concat(found.Violations,
		judge(ctx, about(check.Paths, checks), view.Set.IsRuleFile, existing...).Violations,
		judge(ctx, about(check.NewPaths, checks), view.Set.IsRuleFile, created...).Violations)
	v := g.verdict(found)
	if commit, ok := cmd.Script.Commit(); ok && v.Decision != Deny && len(checks) > 0 && g.Workspace.Repo.InGit {
		committing, err := g.beforeGitCommit(ctx, commit)
		if err != nil || committing.Decision == Deny {
			return committing, err
		}
		v.Waivers, v.Due = committing.Waivers, committing.Due
	}
	v.Reason = cmp.Or(cmd.Script.Destructive(), cmd.danger(view))
	return v.decided(), nil
}

// danger says what a command touches that needs a person's approval, or returns "".
func (cmd *Command) danger(view workspace.View) string {
	if cmd.secret != "" {
		return fmt.Sprintf("it names %s, which looks secret", cmd.secret)
	}
	for _, path := range slices.Concat(cmd.Written, cmd.Moved, cmd.Removed) {
		if view.Guarded(path) {
			return fmt.Sprintf("it changes %s, which holds rules or settings", path)
		}
	}
	return ""
}
