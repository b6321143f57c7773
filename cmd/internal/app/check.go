package app

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Check applies the rules' checks to a range of changes, whoever made them.
func (a *App) Check(ctx context.Context, r agent.Range) (*agent.Report, error) {
	r.Trust = a.Flags.Trust
	return a.Workspace.Check(ctx, r)
}

func (c *Command) CheckChanges(ctx context.Context, _ string) (Result, error) {
	if c.InstallHook {
		line := "ruleagent check --staged" // the program called agent may be Cursor's
		if _, err := exec.LookPath("ruleagent"); err != nil {
			line = "agent check --staged"
		}
		path, err := c.Workspace.Repo.InstallHook("pre-commit", line)
		return Result{Text: path + " now runs `" + line + "`, and anything that it ran before."}, err
	}
	run := c.Check
	if c.PreCommit {
		run = c.checkForPreCommit
	}
	r, err := run(ctx, c.Range)
	if err != nil {
		return Result{}, err
	}
	return c.report(r, r, render.Summary(r), nil), nil
}

func (c *Command) ReviewChanges(ctx context.Context, _ string) (Result, error) {
	r, err := c.Review(ctx, c.Range, nil, c.warn)
	if r == nil {
		return Result{}, err
	}
	return c.report(r, r.Merged(c.Strict), render.Summary(r.Report)+"\n"+r.Counts(), err), nil
}

// report puts what was found in the format that was asked for. value is its JSON.
func (c *Command) report(value any, r *agent.Report, summary string, failure error) Result {
	text := render.Report(r)
	switch c.Format {
	case "sarif":
		value = render.SARIF(r, c.Flags.Version)
	case "github":
		text = render.GitHub(r)
	}
	missed := slices.ContainsFunc(r.NotRun, func(p rules.Problem) bool { return p.Code != "unjudged" })
	return Result{value, text, summary, cmp.Or(failure,
		unless(len(r.Violations) == 0, "%w", ErrFound), unless(!missed, "%w", Shown{agent.ErrNotRun}))}
}

// checkForPreCommit checks what the pre-commit program was asked to. That tells a hook of --from-ref, but not of
// --all-files or --files, which show only in its naming a file that is not staged. Files are relative to the root.
func (c *Command) checkForPreCommit(ctx context.Context, _ agent.Range) (*agent.Report, error) {
	if from, to := os.Getenv("PRE_COMMIT_FROM_REF"), os.Getenv("PRE_COMMIT_TO_REF"); from != "" && to != "" {
		return c.Check(ctx, agent.Range{Base: from, Head: to})
	}
	staged, err := c.Check(ctx, agent.Range{Staged: true})
	if err != nil || os.Getenv("GIT_INDEX_FILE") != "" { // git sets it for its hooks, so this is a commit
		return staged, err
	}
	paths := git.Paths(staged.Changes)
	if !slices.ContainsFunc(c.Args, func(file string) bool { return !slices.Contains(paths, file) }) {
		return staged, nil
	}
	// Files are judged as if they were new. That cannot see a change to a protected file, so what is staged is added.
	whole, err := c.Check(ctx, agent.Range{All: true, Paths: c.Args})
	for _, v := range staged.Violations {
		same := func(o check.Violation) bool { return o.String() == v.String() }
		if err == nil && !slices.ContainsFunc(whole.Violations, same) {
			whole.Violations = append(whole.Violations, v)
		}
	}
	return whole, err
}
