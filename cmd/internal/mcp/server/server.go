// Package server offers a repository's rules to another agent over MCP, read-only.
package server

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/render"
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
	answer                  func(context.Context, *app.App, arguments) (string, error)
}{
	{"rules", "The rules to follow for these files, which need not exist yet. Call it before writing them.",
		`{"paths":{"type":"array","items":{"type":"string"}}}`, rules},
	{"rule", "One rule's text, by its name or path.", `{"name":{"type":"string"}},"required":["name"]`, rule},
	{"why", "The rule line that governs a topic, and those it outranks.",
		`{"topic":{"type":"string"}},"required":["topic"]`, why},
	{"check", "Apply the rules' checks to uncommitted changes, or to all since the ref base.",
		`{"base":{"type":"string"}}`, check},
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
			answer, err := t.answer(ctx, a, in)
			text := term.Clean(a.Redact(warnings + strings.TrimSuffix(answer, "\n") + "\n"))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		}
		sdk.AddTool(server, tool, handle)
	}
	return server
}

func rules(ctx context.Context, a *app.App, _ arguments) (string, error) {
	view, err := a.Rules(ctx, "agent")
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, e := range view.Entries {
		about := render.OneLine(e.Description, 400)
		fmt.Fprintf(&b, "%s (%s: %s) %s\n%s", e.Path, e.Status, e.Reason, about, render.Numbered(e.Sent))
	}
	return b.String() + render.Problems(view.Problems), nil
}

func rule(ctx context.Context, a *app.App, in arguments) (string, error) {
	entry, err := a.Rule(ctx, "agent", in.Name)
	if err != nil {
		return "", err
	}
	return render.Rule(entry), nil
}

func why(ctx context.Context, a *app.App, in arguments) (string, error) {
	explanation, err := a.Why(ctx, "agent", in.Topic)
	return explanation.String(), err
}

func check(ctx context.Context, a *app.App, in arguments) (string, error) {
	r, err := a.Check(ctx, agent.Range{Base: in.Base, NoRun: true})
	if err != nil {
		return "", err
	}
	return render.Report(r) + render.Summary(r), nil
}
