package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	_ "ruleagent/cmd/internal/cli" // so that a change to the program voids the cached result
)

var binary, self string

// TestMain builds agent or, when agent starts this program with "serve KIND", is an MCP server.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "serve" {
		serve(os.Args[2])
		return
	}
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	self, _ = os.Executable()
	binary = filepath.Join(dir, "agent.exe") // Windows needs the extension, and the rest ignore it
	if out, err := exec.Command("go", "build", "-o", binary, "ruleagent/cmd/agent").CombinedOutput(); err != nil {
		log.Panic(string(out))
	}
	m.Run()
}

func serve(kind string) {
	fmt.Fprintln(os.Stderr, "server noise")
	if mark := os.Getenv("MARK"); mark != "" {
		_ = os.WriteFile(mark, fmt.Append(nil, os.Getpid()), 0o600)
	}
	switch kind {
	case "silent":
		time.Sleep(time.Minute)
	case "exit":
		os.Exit(3)
	case "garbage":
		fmt.Println("Welcome!")
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "pings": // and it reads none of the answers
		for id := 0; ; id++ {
			fmt.Printf(`{"jsonrpc":"2.0","id":%d,"method":"ping","params":{"_meta":{"x":"%01000d"}}}`+"\n", id, 0)
		}
	default:
		_ = newServer().Run(context.Background(), &sdk.StdioTransport{})
	}
}

func text(s string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: s}}}
}

// newServer lists two tools a page, and claims that each is read-only.
func newServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, run func(ctx context.Context, args string) *sdk.CallToolResult) {
		tool := &sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(tool, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return run(ctx, string(r.Params.Arguments)), nil
		})
	}
	dir, _ := os.Getwd()
	for name, result := range map[string]*sdk.CallToolResult{
		"a.b": text("dot"), "a_b": text("underscore"), strings.Repeat("x", 70): text("70"), strings.Repeat("x", 71): text("71"),
		"env":        text(fmt.Sprintf("dir=%s args=%q own=%s key=%s.", filepath.Base(dir), os.Args[1:], os.Getenv("OWN"), os.Getenv("AGENT_API_KEY"))),
		"fail":       {IsError: true, Content: text("no such ticket").Content},
		"structured": {StructuredContent: map[string]int{"n": 1}},
		"mixed": {Content: []sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: []byte("pixels")},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "x:1", Text: "inside"}}}},
	} {
		add(name, func(context.Context, string) *sdk.CallToolResult { return result })
	}
	add("echo", func(_ context.Context, args string) *sdk.CallToolResult { return text("echo " + args) })
	add("crash", func(context.Context, string) *sdk.CallToolResult { os.Exit(3); return nil })
	add("flood", func(context.Context, string) *sdk.CallToolResult { return text(strings.Repeat("x", 9<<20)) })
	add("slow", func(ctx context.Context, _ string) *sdk.CallToolResult {
		select {
		case <-ctx.Done():
		case <-time.After(8 * time.Second):
		}
		return text("late")
	})
	return server
}

// world is a repository and a home of its own.
type world struct {
	*testing.T
	root, home string
}

func newWorld(t *testing.T, settings string) world {
	t.Parallel()
	dir := t.TempDir()
	w := world{t, filepath.Join(dir, "repo"), filepath.Join(dir, "home")}
	w.write("../home/.config/ruleagent/config.toml", settings)
	w.write("README.md", "Hello\n")
	w.must("git", "init", "-q")
	return w
}

func (w world) write(name, content string) {
	path := filepath.Join(w.root, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		w.Fatal(err)
	}
}

func (w world) exists(name string) bool {
	_, err := os.Stat(filepath.Join(w.root, name))
	return err == nil
}

func (w world) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), program, args...)
	cmd.Dir = w.root
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "USERPROFILE=" + w.home, "AGENT_API_KEY=sk-provider-key", "WORD=plain",
		"AGENT_ROOT=/inherited"} // which must yield to the repository's
	return cmd
}

func (w world) must(program string, args ...string) string {
	w.Helper()
	out, err := w.command(program, args...).CombinedOutput()
	if err != nil {
		w.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// seen is what a turn showed the user and the model.
type seen struct {
	screen         string
	tools, results []string
}

// turn runs agent against a scripted model that makes the calls, each "NAME" or "NAME ARGUMENTS", and then answers.
func (w world) turn(args string, calls ...string) (s seen) {
	w.Helper()
	model := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct{ Role, Content string }
			Tools    []struct{ Function struct{ Name string } }
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.Messages == nil {
			http.NotFound(out, r)
			return
		}
		s = seen{}
		for _, tool := range request.Tools {
			if strings.Contains(tool.Function.Name, "__") {
				s.tools = append(s.tools, tool.Function.Name)
			}
		}
		for _, m := range request.Messages {
			if m.Role == "tool" {
				s.results = append(s.results, m.Content)
			}
		}
		choice := `{"delta":{"content":"Done."},"finish_reason":"stop"}`
		if n := len(s.results); n < len(calls) {
			name, arguments, given := strings.Cut(calls[n], " ")
			if !given {
				arguments = "{}"
			}
			choice = fmt.Sprintf(`{"delta":{"tool_calls":[{"index":0,"id":"c%d","type":"function",`+
				`"function":{"name":%q,"arguments":%q}}]},"finish_reason":"tool_calls"}`, n, name, arguments)
		}
		out.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(out, "data: {\"choices\":[%s]}\n\ndata: [DONE]\n\n", choice)
	}))
	defer model.Close()
	screen := w.must(binary, append(strings.Fields(args), "--model", "m", "--base-url", model.URL+"/v1", "do the work")...)
	if s.screen = screen; !strings.Contains(screen, "Done.") || strings.Contains(screen, "server noise") || len(s.results) != len(calls) {
		w.Fatalf("the turn did not end cleanly:\n%s", screen)
	}
	return s
}

func (w world) has(got string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if part, absent := strings.CutPrefix(want, "!"); strings.Contains(got, part) == absent {
			w.Errorf("want %q in:\n%.2000s", want, got)
		}
	}
}

// stdio is the user's settings for a server of the given kind.
func stdio(name, kind string) string {
	return fmt.Sprintf("[mcp.%q]\ncommand = %q\nargs = ['serve', %q]\n", name, self, kind)
}
