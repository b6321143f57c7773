package tools

import "context"

type whyInput struct {
	Topic string `json:"topic"`
}

func why(ctx context.Context, v *View, in whyInput) (Action, error) {
	shown, told, err := v.Why(ctx, in.Topic, v.Sent)
	return Action{About: in.Topic, Run: Result{Text: told, Why: shown}.known}, err
}
