package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/render"
)

func configCommand(e *env) *cobra.Command {
	return e.command("config", "Show every setting, and where it came from", func(context.Context, []string) error {
		file, state, settings := config.Path(), config.StateDir(), e.Config.Settings()
		var rows [][]string
		for _, s := range settings {
			rows = append(rows, []string{s.Key, s.Value, s.Source})
		}
		text := fmt.Sprintf("%s\nSettings file: %s\nLogs, undo and trust: %s", render.Table(rows), file, state)
		return e.show(map[string]any{"file": file, "state": state, "settings": settings}, text)
	})
}
