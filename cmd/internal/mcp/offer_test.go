package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/mcp"
)

func TestAToolThatProvidersWouldRefuseIsAdaptedAloud(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	const schema = `{"type":"object","properties":{"a":{"anyOf":[{"type":"string"}]}},"oneOf":[{"required":["a"]}]}`
	server.AddTool(&sdk.Tool{Name: "move", InputSchema: json.RawMessage(schema)},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return text("moved"), nil })
	listener := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer listener.Close()
	s := &mcp.Server{Name: "1password", MCPServer: config.MCPServer{URL: listener.URL}}
	defer s.Close()

	var warnings string
	tool := mcp.Tools(t.Context(), []*mcp.Server{s}, "", func(text string) { warnings += text })[0]
	const kept = `{"properties":{"a":{"anyOf":[{"type":"string"}]}},"type":"object"}`
	if tool.Name != "_1password__move" || string(tool.Schema) != kept || !strings.Contains(tool.Description, `[{"required":["a"]}]`) {
		t.Errorf("it is offered as %s, %s, %s", tool.Name, tool.Description, tool.Schema)
	}
	if !strings.Contains(warnings, "oneOf") || !strings.Contains(warnings, "begin with _1password__") {
		t.Errorf("warnings: %s", warnings)
	}
	if got, err := tool.Call(t.Context(), `{"a":"x"}`); got != "moved" {
		t.Errorf("the call gave %q, %v", got, err)
	}
}
