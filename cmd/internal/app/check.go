package app

import (
	"cmp"
	"context"
	"os"
	"slices"

	"ruleagent/agent"
	"ruleagent/rules/check"
)

// Check applies the rules' checks to a range of changes, whoever made them.
func (a *App) Check(ctx context.Context, r agent.Range) (*agent.Report, error) {
	r.Trust = a.Flags.Trust
	return agent.NewGuard(a.Workspace).Check(ctx, r)
}

// CheckForPreCommit checks what the pre-commit program was asked to. That tells a hook of --from-ref, but not of
// --all-files or --files, which show only in its naming a file that is not staged. Files are relative to the root.
func (a *App) CheckForPreCommit(ctx context.Context, files []string) (*agent.Report, error) {
	if from, to := os.Getenv("PRE_COMMIT_FROM_REF"), os.Getenv("PRE_COMMIT_TO_REF"); from != "" && to != "" {
		return a.Check(ctx, agent.Range{Base: from, Head: to})
	}
	if os.Getenv("GIT_INDEX_FILE") != "" { // git sets it for its hooks, so this is a commit
		return a.Check(ctx, agent.Range{Staged: true})
	}
	changes, err := a.Workspace.Repo.Staged(ctx)
	if err != nil {
		return nil, err
	}
	isStaged := map[string]bool{}
	for _, change := range changes {
		isStaged[change.Path] = true
	}
	if !slices.ContainsFunc(files, func(file string) bool { return !isStaged[file] }) {
		return a.Check(ctx, agent.Range{Staged: true})
	}
	// Files are judged as if they were new. That cannot see a change to a protected file, so what is staged is added.
	whole, err := a.Check(ctx, agent.Range{All: true, Paths: files})
	staged, stagedErr := a.Check(ctx, agent.Range{Staged: true, NoRun: true})
	if err := cmp.Or(err, stagedErr); err != nil {
		return nil, err
	}
	for _, v := range staged.Violations {
		same := func(o check.Violation) bool {
			return o.Path == v.Path && o.Line == v.Line && check.Same(o.Rule, v.Rule)
		}
		if !slices.ContainsFunc(whole.Violations, same) {
			whole.Violations = append(whole.Violations, v)
		}
	}
	return whole, nil
}
