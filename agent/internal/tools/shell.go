package tools

import (
	"context"
	"fmt"
)

type Command struct {
	Line       string `json:"command"`
	Timeout    int    `json:"timeout,omitempty" jsonschema:"seconds: 120 unless given, 3600 at most"`
	Background bool   `json:"background,omitempty" jsonschema:"keep it running as a job, such as a server; add no &"`
	Network    bool   `json:"network,omitempty" jsonschema:"ask the user for the network; files stay confined"`
	Outside    bool   `json:"outside,omitempty" jsonschema:"ask to leave the sandbox, once it has blocked a write"`
	Reason     string `json:"reason,omitempty" jsonschema:"for the user, with network or outside"`
}

func runShell(_ context.Context, _ *View, in Command) (Action, error) {
	in.Timeout = min(in.Timeout, 3600)
	return Action{About: in.Line, Command: &in}, nil
}

type jobInput struct {
	ID     int    `json:"id"`
	Action string `json:"action" enum:"output stop"`
}

func job(_ context.Context, v *View, in jobInput) (Action, error) {
	run := func(ctx context.Context) (Result, error) {
		report, err := v.Job(ctx, in.ID, in.Action == "stop")
		return Result{Text: report}, err
	}
	return Action{About: fmt.Sprint(in.Action, " ", in.ID), Run: run}, nil
}
