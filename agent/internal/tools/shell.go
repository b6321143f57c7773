package tools

import (
	"cmp"
	"context"
	"time"
)

const (
	defaultTimeout = 120 // seconds
	maxTimeout     = 3600
)

type shellInput struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitempty" jsonschema:"seconds"`
	Outside bool   `json:"outside,omitempty" jsonschema:"only after the sandbox blocked it"`
}

func shellTool() Tool { return define("shell", "Run a bash command, with no input.", runShell) }

func runShell(_ context.Context, _ *View, in shellInput) (Action, error) {
	seconds := min(cmp.Or(in.Timeout, defaultTimeout), maxTimeout)
	command := &Command{Line: in.Command, Timeout: time.Duration(seconds) * time.Second, Outside: in.Outside}
	return Action{About: in.Command, Command: command}, nil
}
