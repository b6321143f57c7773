package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/term"
	"ruleagent/rules"
)

func rulesCommand(e *env) *cobra.Command {
	var mode string
	cmd := e.command("rules", "List the rules: which apply, and why", func(ctx context.Context, _ []string) error {
		view, err := e.Rules(ctx, mode)
		if err != nil {
			return err
		}
		return showView(e, view, render.Rules(view.Resolution, view.Problems, term.IsTerminal(e.stdout)))
	})
	cmd.PersistentFlags().StringVar(&mode, "mode", "agent", "agent, plan or chat")
	cmd.AddCommand(showCommand(e, &mode), lintCommand(e, &mode), statsCommand(e), enforceCommand(e), testCommand(e),
		newCommand(e), editCommand(e), removeCommand(e),
		switchCommand(e, "disable NAME", "Turn a rule off for you, in this repository", true),
		switchCommand(e, "enable NAME", "Turn a rule back on", false))
	return cmd
}

func showView(e *env, view *app.View, text string) error {
	return e.show(map[string]any{"root": e.Workspace.Repo.Root, "mode": view.Mode, "rules": view.Entries,
		"budget": map[string]int{"limit": view.Limit, "used": view.Used}, "problems": view.Problems}, text)
}

func showCommand(e *env, mode *string) *cobra.Command {
	cmd := e.command("show NAME", "Show a rule with its line numbers", func(ctx context.Context, args []string) error {
		entry, err := e.Rule(ctx, *mode, args[0])
		if err != nil {
			return err
		}
		return e.show(struct {
			rules.Entry
			Clauses []rules.Clause `json:"clauses"`
		}{entry, append([]rules.Clause{}, entry.Clauses...)}, render.Rule(entry))
	})
	cmd.ValidArgsFunction = completeRule(e)
	return cmd
}

func completeRule(e *env) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if e.open(cmd.Context()) == nil {
			for _, r := range e.Workspace.Loader.Load(e.Workspace.Base.Dir).Rules {
				about := render.OneLine(cmp.Or(r.Description, r.Path), 60)
				names = append(names, term.Clean(render.OneLine(r.Name, 200)+"\t"+about))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
