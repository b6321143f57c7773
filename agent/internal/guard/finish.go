package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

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

// Changed notes that files have changed since the run checks last saw them.
func (g *Guard) Changed() { g.State.Turn.Checked = false }

// Finish judges all that the turn has done. Given a runner, it first runs the checks that have yet to see the files as
// they are. Without one they are left as Due.
func (g *Guard) Finish(ctx context.Context, run Runner) (Verdict, error) {
	work, workErr := g.Turn.Work(ctx)
	commits, commitsErr := g.Turn.Commits(ctx)
	turn := &g.State.Turn
	paths := pathsIn(work, commits, turn.Inherited...)
	view := g.rulesOf(paths)
	checks := g.checks(view)
	due := pie.Filter(check.Due(checks, paths), func(c rules.Check) bool { return !c.BeforeCommit && !turn.Checked })
	if run != nil && !turn.Checked && len(due)+len(turn.Failing) > 0 {
		ran := g.RunChecks(ctx, due, run)
		if ctx.Err() != nil {
			return Verdict{}, ctx.Err()
		}
		turn.Failing, turn.Checked = slices.Concat(ran.Violations, ran.Warnings), true
		return g.Finish(ctx, nil) // a formatter may have changed files
	}
	v := g.verdict(g.judge(ctx, view, work, commits...))
	v = g.add(v, slices.Concat(check.Whole(checks, pathsIn(work, commits)), turn.Failing)...)
	v.Due, v.Paths, v.checks, v.commits = due, paths, checks, len(commits)
	return v, errors.Join(workErr, commitsErr)
}

// Close draws up the account of a turn from the settled verdict of Finish: an outcome for each check that holds, those
// of them that were due and did not run, and the paths that the next turn must judge again.
func (g *Guard) Close(last Verdict) (outcomes, missed []Outcome, owed []string) {
	for _, c := range last.Due {
		g.Note(Outcome{c, NotRun, "the turn ended first; the next one in Agent mode runs it"})
	}
	for _, v := range last.NotRun {
		g.Note(Outcome{v.Rule, NotRun, v.Path + ": " + v.Message})
	}
	outcomes, owed = slices.Clone(g.State.Turn.Ran), []string{}
	missed = pie.Filter(outcomes, func(o Outcome) bool {
		return o.Result == NotRun && !o.Check.BeforeCommit && !o.Check.Warn // the first kind has stopped its commit
	})
	for _, c := range last.checks {
		if !slices.ContainsFunc(outcomes, func(o Outcome) bool { return check.Same(c, o.Check) }) {
			outcomes = append(outcomes, g.outcome(c, last))
		}
	}
	mayYetRun := func(o Outcome) bool { return check.SubjectOf(o.Check) != check.Lines } // no turn teaches it a language
	if len(last.Violations) > 0 || slices.ContainsFunc(missed, mayYetRun) {
		owed = append(owed, last.Paths...)
	}
	return outcomes, missed, owed
}

// outcome judges a check that ran no command.
func (g *Guard) outcome(c rules.Check, last Verdict) Outcome {
	same := func(other rules.Check) bool { return check.Same(c, other) }
	breaks := func(v check.Violation) bool { return same(v.Rule) }
	applied := check.SubjectOf(c) != check.Runs && slices.ContainsFunc(last.Paths, c.Covers)
	switch check.SubjectOf(c) {
	case check.Commands:
		applied = g.State.Turn.Commands > 0
	case check.Messages:
		applied = last.commits > 0
	}
	switch {
	case slices.ContainsFunc(last.Violations, breaks), slices.ContainsFunc(last.Warnings, breaks):
		return Outcome{c, Failed, ""}
	case applied, slices.ContainsFunc(g.State.Turn.Tripped, same):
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

const untrusted = "it is not trusted; review it with `agent trust`"

// Trusts reports whether a run check's command may be run.
func (g *Guard) Trusts(c rules.Check) bool {
	return g.Trust || g.Workspace.Trusts(workspace.TrustText(c))
}

// Runner runs one check's command, by way of Run.
type Runner func(context.Context, rules.Check) (*check.Violation, error)

// RunChecks runs those that are trusted, and notes what became of each. The Refusal is for a commit that awaits them.
func (g *Guard) RunChecks(ctx context.Context, checks []rules.Check, run Runner) (v Verdict) {
	standing := func(c rules.Check) bool { return g.Workspace.Exists(c.Dir) } // else it went with its folder
	for _, c := range pie.Filter(checks, standing) {
		var failure *check.Violation
		outcome, err := Outcome{Check: c, Result: Passed}, errors.New(untrusted)
		if g.Trusts(c) {
			failure, err = run(ctx, c)
		}
		if err != nil {
			outcome = Outcome{c, NotRun, err.Error()}
			v.NotRun = append(v.NotRun, check.Violation{Path: c.Path, Line: c.Line, Message: err.Error(), Rule: c})
		} else if failure != nil {
			outcome.Result = Failed
			v = g.add(v, *failure)
		}
		if err != nil && !c.Warn {
			v.Refusal = cmp.Or(v.Refusal, "the commit must wait for a check: "+outcome.String())
		}
		g.Note(outcome)
	}
	return v
}

// Run runs a run check's command, confined if there is a policy, and returns a violation if it fails.
func Run(ctx context.Context, w *workspace.Workspace, c rules.Check, policy *sandbox.Policy) (*check.Violation, error) {
	o := shell.Options{Command: c.Arg, Dir: w.Abs(c.Dir), Env: w.Repo.Env, Timeout: 15 * time.Minute, Sandbox: policy}
	res, err := shell.Run(ctx, o)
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
