// Package mcp offers the tools of MCP servers to the agent.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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
	read    atomic.Int64 // bytes since the last call began
}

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
	name := fmt.Sprintf("%.30s__%s", s.Name, tool)
	return fmt.Sprintf("%.64s", regexp.MustCompile(`[^\w-]`).ReplaceAllString(name, "_"))
}

// Tools connects where need be: a server that broke is started again, and one that never started is not waited for
// twice. An earlier server keeps a contested name.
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
		for _, t := range s.tools {
			name := s.named(t.Name)
			for n := 2; slices.ContainsFunc(tools, func(x agent.External) bool { return x.Name == name }); n++ {
				name = fmt.Sprintf("%.59s_%d", s.named(t.Name), n)
			}
			schema := map[string]any{"type": "object", "properties": struct{}{}} // some providers insist on both
			given, _ := t.InputSchema.(map[string]any)
			maps.Copy(schema, given)
			data, _ := json.Marshal(schema) // it came from JSON
			tools = append(tools, agent.External{
				Tool:     llm.Tool{Name: name, Description: fmt.Sprintf("%.2000s", t.Description), Schema: data},
				ReadOnly: slices.Contains(s.ReadOnly, t.Name),
				Call:     func(ctx context.Context, args string) (string, error) { return s.call(ctx, t.Name, args) },
			})
		}
	}
	return tools
}

func (s *Server) call(ctx context.Context, tool, args string) (string, error) {
	session := s.session.Load()
	if session == nil {
		return "", fmt.Errorf("the MCP server %q has stopped; the user's next message starts it again", s.Name)
	}
	s.read.Store(0)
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
