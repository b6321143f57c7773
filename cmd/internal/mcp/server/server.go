// Package server offers a repository's rules to another agent over MCP, read-only.
package server

import (
	"context"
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

var tools = []struct {
	name, about, properties string
	answer                  func(*app.Command, context.Context, string) (app.Result, error)
}{
	{"rules", "The rules to follow for these files, which need not exist yet. Call it before writing them.",
		`{"paths":{"type":"array","items":{"type":"string"}}}`, (*app.Command).Briefing},
	{"rule", "One rule's text, by its name or path.",
		`{"name":{"type":"string"}},"required":["name"]`, (*app.Command).Rule},
	{"why", "The rule line that governs a topic, and those it outranks.",
		`{"topic":{"type":"string"}},"required":["topic"]`, (*app.Command).Explain},
	{"check", "Apply the rules' checks to uncommitted changes, or to all since the ref base.",
		`{"base":{"type":"string"}}`, (*app.Command).CheckChanges},
}

// New serves the repository that the flags name. Each call opens it anew, so calls can overlap and none is stale.
func New(f app.Flags) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "ruleagent", Version: f.Version}, nil)
	for _, t := range tools {
		tool := &sdk.Tool{Name: t.name, Description: t.about, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
			InputSchema: json.RawMessage(`{"type":"object","additionalProperties":false,"properties":` + t.properties + `}`)}
		handle := func(ctx context.Context, _ *sdk.CallToolRequest, in arguments) (*sdk.CallToolResult, any, error) {
			var warnings string
			flags := app.Flags{Flags: f.Flags, Dir: f.Dir, Without: f.Without, Files: in.Paths}
			a, err := app.Open(ctx, flags, func(warning string) { warnings += warning + "\n" })
			if err != nil {
				return nil, nil, err
			}
			command := &app.Command{App: a, Mode: "agent", Range: agent.Range{Base: in.Base, NoRun: true}}
			r, err := t.answer(command, ctx, in.Name+in.Topic)
			text := term.Clean(a.Redact(warnings + strings.TrimSuffix(r.Text+r.Note, "\n") + "\n"))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		}
		sdk.AddTool(server, tool, handle)
	}
	return server
}
