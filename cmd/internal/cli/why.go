package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/rules"
)

func addWhy(e *env, parent *cobra.Command) {
	var last bool
	var at string
	const short = "Show the rule that governs a topic, or the rules of a line or a turn, with no model"
	cmd := e.add(parent, "why [TOPIC]...", short, func(ctx context.Context, topic string) error {
		if topic == "" && at == "" && !last {
			return errors.New("usage: agent why TOPIC, agent why --last, or agent why --at PATH:LINE")
		}
		w, situation := e.Workspace, e.Workspace.Base
		situation.Mode = e.mode
		record, err := w.Why(ctx, at+topic, "", rules.Resolve(w.Loader.Load(situation.Dir), situation))
		switch {
		case at != "" && (last || topic != "" || record == nil || record.Path == "" && err == nil):
			return errors.New("--at takes PATH:LINE of a file that exists, as in --at src/main.go:12, and nothing else")
		case err != nil:
			return err
		case record != nil:
			return e.show(struct {
				*agent.Provenance
				rules.Explanation
			}{record, rules.Explanation{Topic: topic, Findings: []rules.Finding{}}}, record.String())
		case last:
			return whyLast(e, topic)
		}
		explanation, err := e.Why(ctx, e.mode, topic)
		if err != nil {
			return err
		}
		return e.show(explanation, explanation.String())
	})
	cmd.Flags().StringVar(&e.mode, "mode", "agent", "agent, plan or chat")
	cmd.Flags().StringVar(&at, "at", "", "show the turn that wrote `PATH:LINE`, and its rules")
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
