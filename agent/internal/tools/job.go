package tools

import (
	"context"
	"fmt"
)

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
