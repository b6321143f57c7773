package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
)

func addCheck(e *env, parent *cobra.Command) {
	var changes agent.Range
	var format string
	var install, preCommit, strict bool
	const short = "Apply the rules' checks to changes, with no model"
	cmd := e.add(parent, "check", short, func(ctx context.Context, _ string) error {
		if install {
			path, err := e.Workspace.Repo.InstallHook("pre-commit", "agent check --staged")
			return e.conclude(path+" now runs `agent check --staged`, and anything that it ran before.", err)
		}
		var r *agent.Report
		var err error
		if preCommit {
			r, err = e.CheckForPreCommit(ctx, e.args)
		} else {
			r, err = e.Check(ctx, changes)
		}
		if err != nil {
			return err
		}
		return showReport(e, format, r, r, render.Summary(r))
	})
	noFiles := cmd.Args
	cmd.Args = func(cmd *cobra.Command, files []string) error {
		if preCommit {
			return nil
		}
		return noFiles(cmd, files)
	}
	const about = "Apply the checks to changes, and have a model judge them by the other rules"
	review := e.add(parent, "review", about, func(ctx context.Context, _ string) error {
		r, failure := e.Review(ctx, changes, nil, e.note)
		if r == nil {
			return failure
		}
		return cmp.Or(failure, showReport(e, format, r, r.Merged(strict), render.Summary(r.Report)+"\n"+r.Counts()))
	})
	for _, cmd := range []*cobra.Command{cmd, review} {
		cmd.Flags().BoolVar(&changes.Staged, "staged", false, "check the index, not the working tree")
		cmd.Flags().StringVar(&changes.Base, "base", "", "check all since the merge base with `REF`")
		cmd.Flags().StringVar(&format, "format", "text", "text, json, sarif or github")
		cmd.PreRunE = func(*cobra.Command, []string) error {
			if !slices.Contains([]string{"text", "json", "sarif", "github"}, format) {
				return fmt.Errorf("%q is not a format; use text, json, sarif or github", format)
			}
			return nil
		}
	}
	cmd.Flags().BoolVar(&changes.All, "all", false, "check every file")
	cmd.Flags().BoolVar(&install, "install-hook", false, "make git run this check before each commit")
	cmd.Flags().BoolVar(&preCommit, "pre-commit", false, "run as a hook of pre-commit, which adds the names of files")
	cmd.MarkFlagsMutuallyExclusive("staged", "base", "all", "pre-commit")
	review.Flags().BoolVar(&strict, "strict", false, "fail for the model's findings too")
	review.MarkFlagsMutuallyExclusive("staged", "base")
}

// showReport returns the error that gives a report's exit status. value is its JSON.
func showReport(e *env, format string, value any, r *agent.Report, summary string) error {
	e.json = e.json || format == "json" || format == "sarif"
	text := render.Report(r)
	switch format {
	case "sarif":
		value = render.SARIF(r, version)
	case "github":
		text = render.GitHub(r)
	}
	err := e.show(value, text)
	e.note(summary)
	switch {
	case len(r.Violations) > 0:
		return errFound
	case slices.ContainsFunc(r.NotRun, func(p rules.Problem) bool { return p.Code != "unjudged" }):
		return app.Shown{Err: agent.ErrNotRun}
	}
	return err
}
