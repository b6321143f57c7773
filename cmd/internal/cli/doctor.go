package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/app"
)

func doctorCommand(e *env) *cobra.Command {
	var nameOnly bool
	cmd := &cobra.Command{Use: "doctor", Short: "Check the set-up, and say how to fix what is wrong", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if nameOnly {
			return printModelName(cmd.Context(), e)
		}
		openErr := e.open(cmd.Context())
		var findings []app.Finding
		err := app.Doctor(cmd.Context(), e.App, openErr, func(f app.Finding) {
			findings = append(findings, f)
			if !e.json {
				detail := strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 18))
				e.print(fmt.Sprintf("%-4s  %-10s  %s", f.Status, f.Name, detail))
			}
		})
		return cmp.Or(e.show(map[string]any{"checks": findings}, ""), err)
	}
	cmd.Flags().BoolVar(&nameOnly, "model-name", false, "only print the model that would be used")
	return cmd
}

func printModelName(ctx context.Context, e *env) error {
	if err := e.open(ctx); err != nil {
		return err
	}
	model, _, _, err := e.Models(ctx)
	if err == nil {
		e.print(model.Name())
	}
	return err
}
