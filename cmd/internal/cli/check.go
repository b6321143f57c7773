package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/report"
)

func addCheck(e *env, parent *cobra.Command) {
	var changes agent.Range
	var format string
	var install, preCommit bool
	const short = "Apply the rules' checks to changes, with no model"
	cmd := e.add(parent, "check", short, func(ctx context.Context, _ string) error {
		if install {
			path, err := e.Workspace.Repo.InstallHook("pre-commit", "agent check --staged")
			return e.conclude(path+" now runs `agent check --staged`, and anything that it ran before.", err)
		}
		if !slices.Contains([]string{"text", "json", "sarif", "github"}, format) {
			return fmt.Errorf("%q is not a format; use text, json, sarif or github", format)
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
		return showReport(e, r, format)
	})
	noFiles := cmd.Args
	cmd.Args = func(cmd *cobra.Command, files []string) error {
		if preCommit {
			return nil
		}
		return noFiles(cmd, files)
	}
	cmd.Flags().BoolVar(&changes.Staged, "staged", false, "check the index, not the working tree")
	cmd.Flags().StringVar(&changes.Base, "base", "", "check all since the merge base with `REF`")
	cmd.Flags().BoolVar(&changes.All, "all", false, "check every file")
	cmd.Flags().StringVar(&format, "format", "text", "text, json, sarif or github")
	cmd.Flags().BoolVar(&install, "install-hook", false, "make git run this check before each commit")
	cmd.Flags().BoolVar(&preCommit, "pre-commit", false, "run as a hook of pre-commit, which adds the names of files")
	cmd.MarkFlagsMutuallyExclusive("staged", "base", "all", "pre-commit")
}

// showReport returns the error that gives a report's exit status.
func showReport(e *env, r *agent.Report, format string) (err error) {
	e.json = e.json || format == "json" || format == "sarif"
	switch format {
	case "sarif":
		err = e.show(report.SARIF(r, version), "")
	case "github":
		err = e.show(r, report.GitHub(r))
	default:
		err = e.show(r, report.Text(r))
	}
	e.note(report.Summary(r))
	switch {
	case len(r.Violations) > 0:
		return errFound
	case len(r.NotRun) > 0:
		return app.Shown{Err: agent.ErrNotRun}
	}
	return err
}
