package tools

import "context"

type whyInput struct {
	Topic string `json:"topic"`
}

func whyTool() Tool {
	return define("why", "Find which rule governs a topic, with its file and line. "+
		"With PATH:LINE as the topic: the turn that wrote that line, and its rules.", why)
}

func why(ctx context.Context, v *View, in whyInput) (Action, error) {
	shown, told, err := v.Why(ctx, in.Topic, v.Sent)
	return Action{About: in.Topic, Run: gives(Result{Text: told, Why: shown})}, err
}
