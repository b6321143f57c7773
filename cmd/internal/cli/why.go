package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func addWhy(e *env, parent *cobra.Command) {
	var last bool
	const short = "Show the rule that governs a topic, with no model"
	cmd := e.add(parent, "why TOPIC...", short, func(ctx context.Context, topic string) error {
		if last {
			return whyLast(e, topic)
		}
		explanation, err := e.Why(ctx, e.mode, topic)
		if err != nil {
			return err
		}
		return e.show(explanation, explanation.String())
	})
	cmd.Flags().StringVar(&e.mode, "mode", "agent", "agent, plan or chat")
	cmd.Flags().BoolVar(&last, "last", false, "answer from the record of the last turn, not from the files as they are now")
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
