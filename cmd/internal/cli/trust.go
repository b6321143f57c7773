package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func trustCommand(e *env) *cobra.Command {
	var revoke bool
	const short = "Review the commands that this repository asks to run, and trust them"
	cmd := e.command("trust", short, func(ctx context.Context, _ []string) error {
		if revoke {
			err := e.Revoke()
			if err == nil {
				e.print("This repository now has no trusted commands and no approved prefixes.")
			}
			return err
		}
		texts, added, err := e.Trust(ctx, e.confirm)
		if err != nil {
			return err
		}
		if added {
			e.print("Trusted. A command whose text changes needs trust again.")
		} else {
			e.print(cmp.Or(strings.Join(texts, "\n"), "This repository asks to run nothing."))
			e.note("There is nothing new to trust.")
		}
		return nil
	})
	cmd.Flags().BoolVar(&revoke, "revoke", false, "forget all trust and approvals for this repository")
	return cmd
}
