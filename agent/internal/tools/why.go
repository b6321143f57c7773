package tools

import "context"

type whyInput struct {
	Topic string `json:"topic"`
}

func whyTool() Tool {
	return define("why", "Find which rule governs a topic, with its file and line.", why)
}

// why shows the user everything, and the model no text of a rule that it was not sent.
func why(_ context.Context, v *View, in whyInput) (Action, error) {
	x := v.Sent.Why(in.Topic)
	return Action{About: in.Topic, Run: gives(Result{Text: x.Withheld().String(), Why: x.String()})}, nil
}
