// Package server offers a repository's rules to another agent over MCP, read-only.
package server

import (
	"context"
	_ "embed"
	"encoding/json"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/term"
)

// arguments are those of every tool. The schema of each allows only its own.
type arguments struct {
	Paths []string `json:"paths"`
	Name  string   `json:"name"`
	Topic string   `json:"topic"`
	Base  string   `json:"base"`
}

//go:embed tools.json
var toolsFile []byte

var answers = map[string]func(*app.Command, context.Context, string) (app.Result, error){
	"rules": (*app.Command).Briefing, "rule": (*app.Command).Rule,
	"why": (*app.Command).Explain, "check": (*app.Command).CheckChanges,
}

// New serves the repository that the flags name. Each call opens it anew, so calls can overlap and none is stale.
func New(f app.Flags) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "ruleagent", Version: f.Version}, nil)
	var tools []*sdk.Tool
	_ = json.Unmarshal(toolsFile, &tools) // the tests read it
	for _, tool := range tools {
		handle := func(ctx context.Context, _ *sdk.CallToolRequest, in arguments) (*sdk.CallToolResult, any, error) {
			var warnings string
			flags := app.Flags{Flags: f.Flags, Dir: f.Dir, Without: f.Without, Files: in.Paths}
			a, err := app.Open(ctx, flags, func(warning string) { warnings += warning + "\n" })
			if err != nil {
				return nil, nil, err
			}
			command := &app.Command{App: a, Mode: "agent", Range: agent.Range{Base: in.Base, NoRun: true}}
			r, err := answers[tool.Name](command, ctx, in.Name+in.Topic)
			text := term.Clean(a.Redact(warnings + strings.TrimSuffix(r.Text+r.Note, "\n") + "\n"))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		}
		sdk.AddTool(server, tool, handle)
	}
	return server
}
