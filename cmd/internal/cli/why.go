package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func whyCommand(e *env) *cobra.Command {
	var mode string
	var last bool
	const short = "Show the rule that governs a topic, with no model"
	cmd := e.command("why TOPIC...", short, func(ctx context.Context, args []string) error {
		topic := strings.Join(args, " ")
		if last {
			return whyLast(e, topic)
		}
		explanation, err := e.Why(ctx, mode, topic)
		if err != nil {
			return err
		}
		return e.show(explanation, explanation.String())
	})
	cmd.Flags().StringVar(&mode, "mode", "agent", "agent, plan or chat")
	cmd.Flags().BoolVar(&last, "last", false, "answer from the record of the last turn, not from the files as they are now")
	return cmd
}

func whyLast(e *env, topic string) error {
	last, err := e.WhyLast(topic)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("As sent in the last turn of %q:\n%s", last.Title, last.Explanation)
	if !last.Answered {
		text += "\nThat request got no reply, so these rules may never have reached the model."
	}
	for _, outcome := range last.Outcomes {
		text += "\n" + outcome.String()
	}
	return e.show(last, text)
}
