package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/render"
)

func testCommand(e *env) *cobra.Command {
	const short = "Test that example messages and paths load the right rules"
	return e.command("test [FILE]", short, func(ctx context.Context, args []string) error {
		failed := 0
		cases, err := e.TestRules(ctx, strings.Join(args, ""), func(t *app.Case) {
			verdict := "ok    "
			if len(t.Failures) > 0 {
				verdict = "FAIL  "
				failed++
			}
			title := verdict + render.OneLine(t.Message+" "+strings.Join(t.Files, " "), 100)
			if !e.json {
				e.print(strings.Join(append([]string{title}, t.Failures...), "\n        "))
			}
		})
		if err != nil {
			return err
		}
		err = e.show(map[string]any{"cases": cases}, fmt.Sprintf("%d passed, %d failed", len(cases)-failed, failed))
		if failed > 0 {
			return errFound
		}
		return err
	})
}
