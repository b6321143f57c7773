package tools

import (
	"cmp"
	"context"
	"time"
)

type shellInput struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitempty" jsonschema:"seconds"`
	Outside bool   `json:"outside,omitempty" jsonschema:"only after the sandbox blocked it"`
}

func runShell(_ context.Context, _ *View, in shellInput) (Action, error) {
	timeout := min(cmp.Or(time.Duration(in.Timeout)*time.Second, 2*time.Minute), time.Hour)
	return Action{About: in.Command, Command: &Command{Line: in.Command, Timeout: timeout, Outside: in.Outside}}, nil
}
