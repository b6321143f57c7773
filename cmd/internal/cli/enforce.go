package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func enforceCommand(e *env) *cobra.Command {
	const short = "Have the model propose checks for prose rules"
	cmd := e.command("enforce [NAME]", short, func(ctx context.Context, args []string) error {
		return e.Enforce(ctx, strings.Join(args, ""), e.confirm, e.print)
	})
	cmd.ValidArgsFunction = completeRule(e)
	return cmd
}
