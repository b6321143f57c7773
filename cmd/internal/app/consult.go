package app

import (
	"context"
	"errors"
	"fmt"

	"ruleagent/agent"
	"ruleagent/llm"
)

// consult asks the model one question, outside any conversation, for an answer of the type T.
func consult[T any](ctx context.Context, a *App, instructions, text string) (answer T, err error) {
	model, _, note, err := a.Models(ctx)
	if err != nil {
		return answer, err
	}
	a.warn(note)
	messages := []llm.Message{{Role: "system", Content: instructions}, {Role: "user", Content: a.Redact(text)}}
	answer, _, err = llm.Ask[T](ctx, model, messages, nil)
	if errors.Is(err, llm.ErrNotJSON) {
		err = fmt.Errorf("%w; try again, or use a stronger model", err)
	}
	return answer, modelFault(err)
}

// modelFault marks an error as the model's, which has an exit status of its own.
func modelFault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", agent.ErrModel, err)
}
