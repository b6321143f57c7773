package tools

import (
	"context"

	"ruleagent/agent/internal/text"
	"ruleagent/llm"
)

// External makes a tool of another program's, such as an MCP server's.
func External(tool llm.Tool, readOnly bool, call func(ctx context.Context, arguments string) (string, error)) Tool {
	prepare := func(_ context.Context, _ *View, arguments string) (Action, error) {
		run := func(ctx context.Context) (Result, error) {
			output, err := call(ctx, arguments)
			return Result{Text: output}, err
		}
		return Action{About: text.Clip(arguments, 200), External: !readOnly, Run: run}, nil
	}
	return Tool{Tool: tool, Prepare: prepare}
}
