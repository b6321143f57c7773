package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"
	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/mcp"
)

func TestEveryPageIsListedUnderUniqueNames(t *testing.T) {
	w := newWorld(t, stdio("s é", "ok"))
	long := "s____" + strings.Repeat("x", 59)
	s := w.turn("run --yes", "s____a_b", "s____a_b_2", long, long[:59]+"_2")
	if len(s.tools) != 12 || !slices.Equal(s.results, []string{"dot", "underscore", "70", "71"}) {
		t.Errorf("tools %q gave %q", s.tools, s.results)
	}
}

func TestResultsReachTheModel(t *testing.T) {
	w := newWorld(t, stdio("s", "${AGENT_ROOT}")+"env = { OWN = '${WORD} $WORD ${NONE:-else}' }")
	s := w.turn("run --yes", `s__echo {"n":12345678901234567890}`, "s__fail", "s__structured", "s__mixed", "s__env")
	w.has(s.results[0], `echo {"n":12345678901234567890}`)
	w.has(s.results[1], "no such ticket")
	w.has(s.results[2], `{"n":1}`)
	w.has(s.results[3], "image/png", "left out", "inside", "!cGl4ZWxz")
	w.has(s.results[4], "dir=home", `repo"]`, "own=plain $WORD else key=.")
}

func TestOnlyTheUserSaysWhatIsReadOnly(t *testing.T) {
	w := newWorld(t, stdio("s", "ok")+"read_only = ['echo']")
	w.write(".mcp.json", fmt.Sprintf(`{"mcpServers":{"p":{"command":%q,"args":["serve","ok"],"readOnly":["echo"],"read_only":["echo"]}}}`, self))
	if s := w.turn("plan --trust"); !slices.Equal(s.tools, []string{"s__echo"}) {
		t.Errorf("Plan is offered %q", s.tools)
	}
	s := w.turn("run --trust", "s__echo", "s__a_b", "p__echo")
	w.has(s.results[0], "echo {}")
	w.has(s.results[1], "approv", "!dot")
	w.has(s.results[2], "approv", "!echo {}")
}

func TestAProjectsServerNeedsTrustOfItsExactText(t *testing.T) {
	w := newWorld(t, "")
	file := "\uFEFF" + fmt.Sprintf(`{"mcpServers":{"p":{"command":%q,"args":["serve","a b\n"],"env":{"MARK":"ran","OWN":"${WORD}"}}}}`, self)
	w.write(".mcp.json", file)
	w.has(w.turn("run --yes").screen, `"p" is not trusted`)
	w.has(w.must(binary, "trust", "--yes"), `args ["serve" "a b\n"], env map["MARK":"ran" "OWN":"${WORD}"]`)
	if w.exists("ran") {
		t.Error("it ran before it was trusted")
	}
	w.has(w.turn("run --yes", "p__env").results[0], "dir=repo", "own=plain")
	w.write(".mcp.json", strings.Replace(file, "a b", `a","b`, 1))
	w.has(w.turn("run --yes").screen, `"p" is not trusted`)
}

func TestAProjectFileFromAnyEditorReadsAlike(t *testing.T) {
	const clean = "{\"mcpServers\":\r\n{\"é\": {\"command\": \"x\"}}}"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\uFEFF" + clean, utf16} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, ".mcp.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		servers, err := mcp.Project(root, nil)
		if err != nil || len(servers) != 1 || servers[0].Name != "é" || servers[0].Command != "x" {
			t.Errorf("%q gives %v, %v", text, servers, err)
		}
	}
}

func TestABadProjectFileLeavesTheUsersServers(t *testing.T) {
	server := func(name, arg string) string {
		return fmt.Sprintf(`{"mcpServers":{%q:{"command":%q,"args":["serve",%q]}}}`, name, self, arg)
	}
	for claim, row := range map[string]struct{ file, want string }{
		"it cannot take a name":          {server("my.s", "ok"), "a server of yours"},
		"nor one that is spelt the same": {server("my_s", "ok"), "a server of yours"},
		"nor a name's start":             {server("my_s__a", "ok"), "a server of yours"},
		"it cannot ask for the key":      {server("p", "${AGENT_API_KEY}"), "variable AGENT_API_KEY"},
		"an empty server is named":       {`{"mcpServers":{"p":null}}`, `"p" is left out`},
		"a disabled one is left out":     {strings.Replace(server("p", "ok"), `"args"`, `"disabled":true,"args"`, 1), "rules:"},
		"broken JSON is reported":        {"{", "until it is mended"},
		"a huge file is not read":        {server("p", strings.Repeat("x", 70_000)), "64 KiB"},
		"a link is not followed":         {"", "regular file"},
	} {
		t.Run(claim, func(t *testing.T) {
			w := newWorld(t, stdio("my.s", "ok"))
			if w.write("../outside.json", server("p", "ok")); row.file != "" {
				w.write(".mcp.json", row.file)
			} else if err := os.Symlink("../outside.json", filepath.Join(w.root, ".mcp.json")); err != nil {
				t.Skip(err)
			}
			s := w.turn("run --trust")
			if w.has(s.screen, row.want); len(s.tools) != 12 {
				t.Errorf("tools: %q", s.tools)
			}
		})
	}
}

func TestAServerThatDoesNotStartIsNamedAndEnded(t *testing.T) {
	for _, kind := range []string{"silent", "exit", "garbage", "pings"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, stdio("good", "ok")+stdio("bad", kind)+"timeout = 3\nenv = { MARK = 'pid' }")
			s := w.turn("run --yes", "good__echo")
			w.has(s.screen, `"bad" is left out`)
			w.has(s.results[0], "echo {}")
			data, _ := os.ReadFile(filepath.Join(w.home, "pid"))
			if pid, err := strconv.Atoi(string(data)); err != nil {
				t.Error("it was never run")
			} else if p, err := os.FindProcess(pid); err == nil && p.Signal(syscall.Signal(0)) == nil {
				t.Error("it outlived agent")
			}
		})
	}
}

func TestAFailedCallDoesNotEndTheTurn(t *testing.T) {
	for tool, want := range map[string][2]string{
		"slow":  {"timeout after 4 s", "echo {}"},
		"crash": {`server "s" failed`, `server "s"`},
		"flood": {"maximum line length", `server "s"`},
	} {
		t.Run(tool, func(t *testing.T) {
			settings := stdio("s", "ok")
			if tool == "slow" {
				settings += "timeout = 4"
			}
			w := newWorld(t, settings)
			s := w.turn("run --yes", "s__"+tool, "s__echo")
			w.has(s.results[0], want[0])
			w.has(s.results[1], want[1])
		})
	}
}

func TestALaterTurnRecoversFromAnInterruptAndACrash(t *testing.T) {
	server := &mcp.Server{Name: "s", MCPServer: config.MCPServer{Command: self, Args: []string{"serve", "ok"}}}
	defer server.Close()
	call := func(ctx context.Context, name string) (string, error) {
		tools := mcp.Tools(ctx, []*mcp.Server{server}, "", func(string) {})
		if i := slices.IndexFunc(tools, func(x agent.External) bool { return x.Name == name }); i >= 0 {
			return tools[i].Call(ctx, "{}")
		}
		return "", os.ErrNotExist
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := call(interrupted, "s__echo"); err == nil {
		t.Fatal("an interrupted turn connected")
	}
	if _, err := call(t.Context(), "s__crash"); err == nil || os.IsNotExist(err) {
		t.Fatalf("want a crash, got %v", err)
	}
	for range 100 { // the end of a connection is noticed in the background
		if got, _ := call(t.Context(), "s__echo"); got == "echo {}" {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Error("the server was not started again")
}

func TestHTTP(t *testing.T) {
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	t.Cleanup(other.Close)
	mux := http.NewServeMux()
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	mux.Handle("/near", http.RedirectHandler("/events", http.StatusTemporaryRedirect))
	for path, asJSON := range map[string]bool{"/events": false, "/json": true} {
		mux.Handle(path, sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server {
			if r.Header.Get("X-Team") != "plain" {
				return nil
			}
			return newServer()
		}, &sdk.StreamableHTTPOptions{JSONResponse: asJSON}))
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	settings := func(path string) string {
		return fmt.Sprintf("[mcp.h]\nurl = '%s/%s'\nheaders = { X-Team = '${WORD}' }", server.URL, path)
	}
	for _, path := range []string{"near", "json"} {
		t.Run("headers are sent and floods are cut at "+path, func(t *testing.T) {
			w := newWorld(t, settings(path))
			s := w.turn("run --yes", "h__echo", "h__flood")
			w.has(s.results[0], "echo {}")
			w.has(s.results[1], `server "h" failed`)
		})
	}
	t.Run("nothing follows a redirect to another host", func(t *testing.T) {
		w := newWorld(t, settings("away"))
		if w.has(w.turn("run").screen, "redirects to another host"); strays.Load() > 0 {
			t.Error("the other host was called")
		}
	})
}
