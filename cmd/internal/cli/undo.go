package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func undoCommand(e *env) *cobra.Command {
	return e.command("undo", "Take back the files that the last turn changed", func(ctx context.Context, _ []string) error {
		report, err := e.Undo(ctx, e.confirm)
		if err != nil {
			return err
		}
		return e.show(map[string]string{"text": report}, report)
	})
}
