package guard

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// The results of an Outcome.
const (
	Passed = "passed"
	Failed = "failed"
	NotRun = "not run"
)

// Outcome is what became of a check in a turn. With no check, it tells of something that kept all from running.
type Outcome struct {
	Check  rules.Check `json:"check"`
	Result string      `json:"result"`
	Detail string      `json:"detail,omitempty"`
}

func (o Outcome) String() string {
	if o.Check.Kind == "" {
		return o.Detail
	}
	line := fmt.Sprintf("%s:%d: %s: %s: %s", o.Check.Path, o.Check.Line, o.Check, o.Result, o.Detail)
	return strings.TrimSuffix(line, ": ")
}

// Watched returns what is watched even if git ignores it: rule files, and below some folders what a check protects.
func (g *Guard) Watched(view workspace.View) (files, dirs []string, protected func(path string) bool) {
	for _, r := range view.Set.Rules {
		if !workspace.InHome(r.Path) && g.Workspace.Exists(r.Path) {
			files = append(files, r.Path)
		}
	}
	checks := about(check.Paths, g.checks(view))
	for _, c := range checks {
		for _, pattern := range c.In {
			if !strings.HasPrefix(pattern, "!") {
				literal := pattern[:strings.IndexAny(pattern+"*", "*?[{")]
				dirs = append(dirs, path.Dir(c.Dir+strings.TrimPrefix(literal, "/")+"x"))
			}
		}
	}
	return files, dirs, func(file string) bool {
		return slices.ContainsFunc(checks, func(c rules.Check) bool { return c.Covers(file) })
	}
}

// Changed notes that files have changed since the run checks last saw them.
func (g *Guard) Changed() { g.State.Turn.Checked = false }

// After judges the files that a command changed, since the turn began, and its commits. cmd is nil for no command line.
func (g *Guard) After(ctx context.Context, cmd *Command, changes []git.Change, commits []git.Commit) (Verdict, error) {
	if cmd != nil && cmd.hasGit("rebase", "cherry-pick", "pull", "am") && !cmd.hasGit("commit") {
		for _, commit := range commits {
			g.State.Turn.Replayed = append(g.State.Turn.Replayed, commit.ID)
		}
	}
	if len(changes) == 0 {
		return g.inspect(ctx, nil, commits), nil
	}
	g.Changed()
	work, err := g.Turn.Work(ctx, workspace.Paths(changes)...)
	return g.inspect(ctx, work, commits), err
}

// Finish judges all that the turn has done. Its Due are the run checks that have yet to see the files as they are:
// run them with Run, pass what they find to Checked, and ask again.
func (g *Guard) Finish(ctx context.Context) (Verdict, Changed, error) {
	work, workErr := g.Turn.Work(ctx)
	commits, commitsErr := g.Turn.Commits(ctx)
	turn := &g.State.Turn
	v := g.inspect(ctx, work, commits)
	paths := pathsIn(work, commits, turn.Inherited...)
	changed := Changed{paths, g.checks(g.rulesOf(paths)), len(commits)}
	v = g.add(v, slices.Concat(check.Whole(changed.checks, pathsIn(work, commits)), turn.Failing))
	v.Due = filter(check.Due(changed.checks, paths), func(c rules.Check) bool { return !c.BeforeCommit && !turn.Checked })
	return v, changed, errors.Join(workErr, commitsErr)
}

// Changed is what a turn has changed, with the checks that hold for it.
type Changed struct {
	Paths   []string
	checks  []rules.Check
	commits int
}

// Checked notes what the run checks that end a turn have found in the files as they are.
func (g *Guard) Checked(failing []check.Violation) {
	g.State.Turn.Failing, g.State.Turn.Checked = failing, true
}

// Closing is the account of a turn.
type Closing struct {
	Outcomes []Outcome // one for each check that holds
	Missed   []Outcome // those that were due and did not run
	Owed     []string  // what the next turn must judge again
}

// Close draws up the account of a turn from its last, settled verdict.
func (g *Guard) Close(last Verdict, changed Changed) Closing {
	for _, c := range last.Due {
		g.Note(Outcome{c, NotRun, "the turn ended first; the next one in Agent mode runs it"})
	}
	for _, v := range last.NotRun {
		g.Note(Outcome{v.Rule, NotRun, v.Path + ": " + v.Message})
	}
	closing := Closing{Outcomes: slices.Clone(g.State.Turn.Ran), Owed: []string{}}
	closing.Missed = filter(closing.Outcomes, func(o Outcome) bool {
		return o.Result == NotRun && !o.Check.BeforeCommit && !o.Check.Warn // the first kind has stopped its commit
	})
	for _, c := range changed.checks {
		if !slices.ContainsFunc(closing.Outcomes, func(o Outcome) bool { return check.Same(c, o.Check) }) {
			closing.Outcomes = append(closing.Outcomes, g.outcome(c, slices.Concat(last.Violations, last.Warnings), changed))
		}
	}
	mayYetRun := func(o Outcome) bool { return check.SubjectOf(o.Check) != check.Lines } // no turn teaches it a language
	if len(last.Violations) > 0 || slices.ContainsFunc(closing.Missed, mayYetRun) {
		closing.Owed = append(closing.Owed, changed.Paths...)
	}
	return closing
}

// outcome judges a check that ran no command.
func (g *Guard) outcome(c rules.Check, standing []check.Violation, changed Changed) Outcome {
	same := func(other rules.Check) bool { return check.Same(c, other) }
	applied := slices.ContainsFunc(changed.Paths, c.Covers)
	switch check.SubjectOf(c) {
	case check.Commands:
		applied = g.State.Turn.Commands > 0
	case check.Messages:
		applied = changed.commits > 0
	case check.Runs:
		applied = false
	}
	switch {
	case slices.ContainsFunc(standing, func(v check.Violation) bool { return same(v.Rule) }):
		return Outcome{c, Failed, ""}
	case slices.ContainsFunc(g.State.Turn.Tripped, same):
		return Outcome{c, Passed, "it caught something earlier in the turn"}
	case applied:
		return Outcome{c, Passed, ""}
	}
	return Outcome{c, NotRun, "nothing called for it"}
}

// Note keeps the latest outcome of a check.
func (g *Guard) Note(o Outcome) {
	turn := &g.State.Turn
	turn.Ran = slices.DeleteFunc(turn.Ran, func(old Outcome) bool { return check.Same(old.Check, o.Check) })
	turn.Ran = append(turn.Ran, o)
}

// Why a run check may not run.
var (
	ErrUntrusted = errors.New("it is not trusted; review it with `agent trust`")
	ErrGone      = errors.New("it went with its folder")
)

// MayRun returns nil if a run check can be run and the user has trusted it.
func (g *Guard) MayRun(c rules.Check) error {
	if !g.Workspace.Exists(c.Dir) {
		return ErrGone
	}
	if !g.Trust && !g.Workspace.Trusts(workspace.TrustText(c)) {
		return ErrUntrusted
	}
	return nil
}

// Run runs a run check's command, confined if there is a policy, and returns a violation if it fails.
func Run(ctx context.Context, w *workspace.Workspace, c rules.Check, policy *sandbox.Policy) (*check.Violation, error) {
	options := shell.Options{Command: c.Arg, Dir: w.Abs(c.Dir), Env: w.Repo.Env, Timeout: 15 * time.Minute, Sandbox: policy}
	res, err := shell.Run(ctx, options)
	if err != nil || res.Exit == 0 && !res.TimedOut {
		return nil, err
	}
	output := strings.TrimSpace(res.Output)
	if res.Exit == 127 {
		return nil, fmt.Errorf("a program is missing: %s", text.Title(output))
	}
	const maxOutput = 4000
	if len(output) > maxOutput {
		output = "…" + text.Tail(output, maxOutput)
	}
	message := strings.TrimSuffix(fmt.Sprintf("`%s` %s:\n%s", c.Arg, res.Ending(), output), ":\n")
	return &check.Violation{Path: c.Path, Line: c.Line, Message: message, Rule: c}, nil
}
