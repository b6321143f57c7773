package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/audit"
)

func checkCommand(e *env) *cobra.Command {
	var changes audit.Options
	var format string
	var install bool
	const short = "Apply the rules' checks to changes, with no model"
	cmd := e.command("check", short, func(ctx context.Context, _ []string) error {
		if install {
			return installHook(e)
		}
		if !slices.Contains([]string{"text", "json", "sarif", "github"}, format) {
			return fmt.Errorf("%q is not a format; use text, json, sarif or github", format)
		}
		r, err := e.Check(ctx, changes)
		if err != nil {
			return err
		}
		return showReport(e, r, format)
	})
	cmd.Flags().BoolVar(&changes.Staged, "staged", false, "check the index, not the working tree")
	cmd.Flags().StringVar(&changes.Base, "base", "", "check all since the merge base with `REF`")
	cmd.Flags().BoolVar(&changes.All, "all", false, "check every file")
	cmd.Flags().StringVar(&format, "format", "text", "text, json, sarif or github")
	cmd.Flags().BoolVar(&install, "install-hook", false, "make git run this check before each commit")
	cmd.MarkFlagsMutuallyExclusive("staged", "base", "all")
	return cmd
}

func installHook(e *env) error {
	path, err := e.Workspace.Repo.InstallHook("pre-commit", "agent check --staged")
	if err == nil {
		e.print(path + " now runs `agent check --staged`, and anything that it ran before.")
	}
	return err
}

// showReport returns the error that gives a report's exit status.
func showReport(e *env, r *audit.Report, format string) (err error) {
	e.json = e.json || format == "json" || format == "sarif"
	switch format {
	case "sarif":
		err = e.show(r.SARIF(version), "")
	case "github":
		err = e.show(r, r.GitHub())
	default:
		err = e.show(r, r.Text())
	}
	e.note(r.Summary())
	switch {
	case len(r.Violations) > 0:
		return errFound
	case len(r.NotRun) > 0:
		return app.Shown{Err: agent.ErrNotRun}
	}
	return err
}
