package cli

import (
	"context"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/templates"
)

func initCommand(e *env) *cobra.Command {
	var names []string
	var list bool
	const short = "Draft an AGENTS.md from what the repository has, or add templates"
	cmd := e.command("init", short, func(ctx context.Context, _ []string) error {
		if list {
			var rows [][]string
			for _, t := range templates.All() {
				rows = append(rows, []string{t.Name, t.Kind, t.Summary})
			}
			e.print(render.Table(rows))
			return nil
		}
		if len(names) == 0 {
			return draft(ctx, e)
		}
		for _, name := range names {
			path, err := e.AddTemplate(name)
			if err != nil {
				return err
			}
			e.print("Created " + path + ". Read it, and make it yours.")
		}
		return nil
	})
	cmd.Flags().StringArrayVar(&names, "template", nil, "add the template `NAME`")
	cmd.Flags().BoolVar(&list, "list", false, "list the templates")
	return cmd
}

func draft(ctx context.Context, e *env) error {
	created, err := e.Init(ctx)
	if created {
		e.print("Created AGENTS.md. Read it, and make it yours.")
	} else if err == nil {
		e.print("AGENTS.md exists already, and is left as it is.")
	}
	e.note("Add a template with `agent init --template NAME`; `agent init --list` describes them.")
	return err
}
