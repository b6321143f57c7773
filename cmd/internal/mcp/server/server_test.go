package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/mcp/server"
)

func TestOverlappingCallsEachGetTheirOwnWarningsAndNoSecret(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("AGENT_API_KEY", "sk-not-a-real-key")
	if err := os.WriteFile(filepath.Join(dir, "AGENTS.md"), []byte("- Indent sk-not-a-real-key.\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	near, far := sdk.NewInMemoryTransports()
	if _, err := server.New(app.Flags{Dir: dir}).Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	var wg sync.WaitGroup
	for tool, arguments := range map[string]map[string]any{"rules": {}, "rule": {"name": "AGENTS.md"}, "why": {"topic": "indent"}} {
		wg.Go(func() {
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
			if err != nil {
				t.Error(err)
				return
			}
			text := result.Content[0].(*sdk.TextContent).Text
			if strings.Count(text, "not a git repository") != 1 || !strings.Contains(text, "Indent [hidden].") {
				t.Errorf("%s: %q", tool, text)
			}
		})
	}
	wg.Wait()
}
