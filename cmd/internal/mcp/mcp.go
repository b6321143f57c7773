// Package mcp offers the tools of MCP servers to the agent.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elliotchance/pie/v2"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"mvdan.cc/sh/v3/expand"
	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/llm"
)

// Server is one server's settings, and its connection once it has one.
type Server struct {
	config.MCPServer
	Name, Dir string
	Environ   []string // what its process inherits, and what ${VAR} may name

	session atomic.Pointer[sdk.ClientSession] // nil again once it breaks
	err     error                             // why it did not start
	tools   []*sdk.Tool
	stop    func()
}

const maxMessage = 8 << 20 // bytes

// Project reads the root's .mcp.json. The file is a stranger's, so it sets no timeout and marks no tool read-only.
func Project(root string, environ []string) (servers []*Server, err error) {
	text, err := config.ReadUntrusted(root, ".mcp.json")
	if text == "" {
		return nil, err
	}
	var file struct {
		MCPServers map[string]struct {
			config.MCPServer
			Disabled bool
		}
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, fmt.Errorf(".mcp.json is ignored until it is mended: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(file.MCPServers)) {
		if entry := file.MCPServers[name]; !entry.Disabled {
			entry.ReadOnly, entry.Timeout = nil, 0
			servers = append(servers, &Server{MCPServer: entry.MCPServer, Name: name, Dir: root, Environ: environ})
		}
	}
	return servers, nil
}

// TrustText is what the user is shown and trusts. Variables stay unexpanded, so that no secret is recorded.
func (s *Server) TrustText() string {
	if s.URL != "" { // then no command is run
		return fmt.Sprintf("MCP server %+q: url %+q, headers %+q", s.Name, s.URL, s.Headers)
	}
	return fmt.Sprintf("MCP server %+q: command %+q, args %+q, env %+q", s.Name, s.Command, s.Args, s.Env)
}

// Shadows reports whether the tools of s could take the names of the other's, and so their approvals.
func (s *Server) Shadows(other *Server) bool {
	return strings.HasPrefix(s.named(""), other.named("")) || strings.HasPrefix(other.named(""), s.named(""))
}

func (s *Server) named(tool string) string {
	name := regexp.MustCompile(`[^\w-]`).ReplaceAllString(fmt.Sprintf("%.30s__%s", s.Name, tool), "_")
	return fmt.Sprintf("%.64s", regexp.MustCompile(`^[\d-]`).ReplaceAllString(name, "_$0")) // a start Gemini refuses
}

// Tools starts again a server that broke, but not one that never started. An earlier server keeps a contested name.
func Tools(ctx context.Context, servers []*Server, version string, warn func(string)) (tools []agent.External) {
	var wg sync.WaitGroup
	for _, s := range servers {
		if s.session.Load() == nil && s.err == nil || errors.Is(s.err, context.Canceled) {
			wg.Go(func() { s.tools, s.err = s.connect(ctx, version) })
		}
	}
	wg.Wait()
	for _, s := range servers {
		if s.err != nil {
			warn(fmt.Sprintf("The MCP server %q is left out; check its settings, or try it by hand: %.500s",
				s.Name, s.explain(s.err)))
		}
		if strings.IndexAny(s.Name, "-0123456789") == 0 {
			warn(fmt.Sprintf("Some providers refuse a name such as %q, so its tools begin with %s.",
				s.Name, s.named("")))
		}
		for _, t := range s.tools {
			name := s.named(t.Name)
			for n := 2; slices.ContainsFunc(tools, func(x agent.External) bool { return x.Name == name }); n++ {
				name = fmt.Sprintf("%.59s_%d", s.named(t.Name), n)
			}
			tools = append(tools, agent.External{
				Tool:     offer(t, name, warn),
				ReadOnly: slices.Contains(s.ReadOnly, t.Name),
				Call:     func(ctx context.Context, args string) (string, error) { return s.call(ctx, t.Name, args) },
			})
		}
	}
	return tools
}

// offer describes a tool in a way that every provider takes. What they refuse at the top of a schema goes in words.
func offer(t *sdk.Tool, name string, warn func(string)) llm.Tool {
	schema := map[string]any{"type": "object", "properties": struct{}{}} // some insist on both
	given, _ := t.InputSchema.(map[string]any)
	maps.Copy(schema, given)
	about := fmt.Sprintf("%.2000s", t.Description)
	for _, word := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		if condition, _ := json.Marshal(schema[word]); schema[word] != nil {
			about += fmt.Sprintf("\nThe arguments must also fit this JSON Schema: {%q: %.4000s}", word, condition)
			delete(schema, word)
			warn(fmt.Sprintf("Providers refuse the %s in the schema of %s, so its description has it.", word, name))
		}
	}
	data, _ := json.Marshal(schema) // it came from JSON
	return llm.Tool{Name: name, Description: about, Schema: data}
}

func (s *Server) call(ctx context.Context, tool, args string) (string, error) {
	session := s.session.Load()
	if session == nil {
		return "", fmt.Errorf("the MCP server %q has stopped; the user's next message starts it again", s.Name)
	}
	result, err := within(ctx, cmp.Or(s.Timeout, 120), func(ctx context.Context) (*sdk.CallToolResult, error) {
		return session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(cmp.Or(args, "{}"))})
	})
	if err != nil {
		return "", fmt.Errorf("the MCP server %q failed: %s", s.Name, s.explain(err))
	}
	var parts []string
	for _, content := range result.Content {
		if c, ok := content.(*sdk.TextContent); ok {
			parts = append(parts, c.Text)
		} else { // links and resources read well as JSON, once their bytes are gone
			data, _ := content.MarshalJSON()
			encoded := regexp.MustCompile(`"(data|blob)":"[^"]*"`)
			parts = append(parts, encoded.ReplaceAllString(string(data), `"$1":"left out"`))
		}
	}
	structured, _ := json.Marshal(result.StructuredContent)
	text := cmp.Or(strings.Join(parts, "\n"), string(structured))
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}

// explain gives an error with the URL as it was written, since a variable in it may hold a token.
func (s *Server) explain(err error) string {
	return strings.ReplaceAll(err.Error(), s.expand(s.URL), s.URL)
}

func (s *Server) connect(ctx context.Context, version string) ([]*sdk.Tool, error) {
	s.Close()
	transport, err := s.transport()
	if err != nil {
		return nil, err
	}
	noCapabilities := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: version}, noCapabilities)
	return within(ctx, cmp.Or(s.Timeout, 20), func(ctx context.Context) (tools []*sdk.Tool, _ error) {
		session, err := client.Connect(ctx, transport, nil)
		if err != nil {
			return nil, err
		}
		s.session.Store(session)
		go func() {
			_ = session.Wait()
			s.session.CompareAndSwap(session, nil)
		}()
		for t, err := range session.Tools(ctx, nil) {
			if err != nil || len(tools) == 500 {
				return nil, cmp.Or(err, errors.New("it lists more than 500 tools"))
			}
			tools = append(tools, t)
		}
		slices.SortStableFunc(tools, func(a, b *sdk.Tool) int { return cmp.Compare(a.Name, b.Name) })
		return tools, nil
	})
}

// Close ends the connection. A process gets a second to follow, and is then killed.
func (s *Server) Close() {
	session := s.session.Swap(nil)
	if session != nil {
		_, _ = within(context.Background(), 1, func(context.Context) (any, error) { return nil, session.Close() })
	}
	if s.stop != nil {
		s.stop()
	}
}

// within returns on time even if f does not: the SDK's writes block for as long as a server does not read.
func within[T any](ctx context.Context, seconds int, f func(context.Context) (T, error)) (none T, _ error) {
	timeout := fmt.Errorf("timeout after %d s", seconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, timeout)
	defer cancel()
	var value T
	var err error
	done := make(chan struct{})
	go func() {
		value, err = f(ctx)
		close(done)
	}()
	select {
	case <-done:
		return value, cmp.Or(context.Cause(ctx), err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func (s *Server) transport() (sdk.Transport, error) {
	for _, use := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(s.TrustText(), -1) {
		if name := use[1]; !expand.ListEnviron(s.Environ...).Get(name).IsSet() {
			return nil, fmt.Errorf("it needs the variable %s, which is unset or holds a secret of your settings", name)
		}
	}
	if s.URL != "" {
		return &sdk.StreamableClientTransport{
			Endpoint: s.expand(s.URL), HTTPClient: &http.Client{Transport: s}, DisableStandaloneSSE: true}, nil
	}
	life, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, s.expand(s.Command), pie.Map(s.Args, s.expand)...)
	killRest := ownGroup(cmd)
	s.stop = sync.OnceFunc(func() {
		end()
		_ = cmd.Wait()
		killRest()
	})
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Dir, slices.Clone(s.Environ), time.Second
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+s.expand(value))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Cancel = in.Close
	return &sdk.IOTransport{Reader: out, Writer: in, MaxLineLength: maxMessage}, cmd.Start()
}

// expand replaces ${VAR} and ${VAR:-default}.
func (s *Server) expand(text string) string {
	return regexp.MustCompile(`\$\{\w+(:-[^}]*)?\}`).ReplaceAllStringFunc(text, func(use string) string {
		name, fallback, _ := strings.Cut(use[2:len(use)-1], ":-")
		return cmp.Or(expand.ListEnviron(s.Environ...).Get(name).Str, fallback)
	})
}

// RoundTrip adds the headers, and follows no redirect to another origin, which would get them and the arguments.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if by := r.Response; by != nil && (by.Request.URL.Host != r.URL.Host || by.Request.URL.Scheme != r.URL.Scheme) {
		return nil, errors.New("it redirects to another host")
	}
	r = r.Clone(r.Context())
	for name, value := range s.Headers {
		r.Header.Set(name, s.expand(value))
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}
