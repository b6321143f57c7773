package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func addEnforce(e *env, parent *cobra.Command) {
	const short = "Have the model propose checks for prose rules"
	e.add(parent, "enforce [NAME]", short, func(ctx context.Context, name string) error {
		return e.Enforce(ctx, name, e.confirm, e.print)
	})
}
