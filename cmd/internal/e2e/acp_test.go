package e2e

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	mcp "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	acpUnconfined = "[sandbox]\nenabled = false\n"
	acpConfig     = "~/.config/ruleagent/config.toml"
	acpPixel      = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

func fileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func TestACPShowsATurnWithItsCallsRulesAndFacts(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- No loose ends. <!-- agent:forbid `TODO` in `*.go` -->\n",
		".qoder/rules/sql.md": globRule("'*.sql'", "- Name every index."), "a.go": "package a\n"})
	thinking := reply{raw: func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Type", "text/event-stream")
		chunk(rw, args{"reasoning_content": "Let me see."}, nil)
		chunk(rw, args{"content": "As AGENTS.md:1 "}, nil)
		chunk(rw, args{"content": "and AGENTS.md:40 say."}, "stop")
	}}
	w.will(read("a.go"), edit("a.go", "package a", "package a // TODO"), edit("a.go", "package a", "package b"),
		write("x.sql", "one\n"), write("x.sql", "two\n"), thinking)
	e := w.editor()
	w.has(e.prompt(e.session(w.root), "work"), "end_turn")
	w.has(e.calls(), "read: read a.go: completed\nedit: edit a.go: failed\nedit: edit a.go: completed\n",
		"x.sql waits until the model has read .qoder/rules/sql.md: failed\nedit: write x.sql: completed\n")
	diffs := e.pick("tool_call_update", `content.#(type=="diff").[path,oldText,newText]`)
	if got, want := strings.Join(diffs, ""), `["`+w.abs("a.go")+`","package a\n","package b\n"]["`+w.abs("x.sql")+`","two\n"]`; got != want {
		t.Errorf("diffs: %s", got)
	}
	w.has(strings.Join(e.pick("agent_thought_chunk", "content.text"), ""), "Let me see.")
	w.has(strings.Join(e.pick("agent_message_chunk", "content.text"), "|"), "|As AGENTS.md:1 |and AGENTS.md:40 say.|")
	w.once(e.said(), "As AGENTS.md:1", "AGENTS.md:1 is verified: No loose ends.", "AGENTS.md:40 is not verified", "2 files changed")
	w.has(e.said(), "a.go:1", "sql")
	w.holds("a.go", "package b\n")
}

func TestACPApprovalsDecideWhatRuns(t *testing.T) {
	w := newWorld(t, files{acpConfig: acpUnconfined})
	e := w.editor()
	id := e.session(w.root)
	for _, outcome := range []args{{"outcome": "selected", "optionId": "no"}, {"outcome": "cancelled"}, {"outcome": "selected", "optionId": "?"}} {
		e.choose = func() any { return outcome }
		w.will(sh("touch one"))
		e.prompt(id, "go")
		w.has(e.calls(), "execute: shell touch one: failed")
		w.holds("one", absent)
	}
	for i, row := range []struct {
		option string
		asked  bool
	}{{"yes", true}, {"always", true}, {"no", false}} {
		e.chooses(row.option)
		file := "file" + strconv.Itoa(i)
		w.will(sh("touch " + file))
		e.prompt(id, "go")
		w.holds(file, "")
		var asked gjson.Result
		for _, params := range e.seen {
			if params.Get("options").Exists() {
				asked = params
				w.has(asked.Raw, "touch "+file, "allow_once", "allow_always", "reject_once", e.pick("tool_call", "toolCallId")[0])
			}
		}
		if asked.Exists() != row.asked {
			t.Errorf("%+v: %v", row, asked)
		}
	}
}

// sleeper has the model start a command that does not end, and returns a test of whether it still runs.
func (e *editor) sleeper(session string) (prompt string, runs func() bool) {
	e.will(sh("echo $$ > new; mv new pid; exec sleep 300"))
	prompt = e.send(session, "go")
	e.awaitText("sleep 300")
	if !slices.Contains(e.cmd.Args, "--yes") {
		e.awaitText("allow_once")
	}
	e.eventually("the command to start", func() bool { return e.get("pid") != absent })
	pid, _ := strconv.Atoi(strings.TrimSpace(e.get("pid")))
	process, _ := os.FindProcess(pid)
	return prompt, func() bool { return process.Signal(syscall.Signal(0)) == nil }
}

func TestACPCancelStopsWhateverTheTurnWaitsFor(t *testing.T) {
	w := newWorld(t, files{acpConfig: acpUnconfined})
	e := w.editor()
	id := e.session(w.root)
	cancel := func(prompt string) {
		t.Helper()
		e.post(args{"method": "session/cancel", "params": args{"sessionId": id}})
		w.has(e.await(prompt).Raw, `"stopReason":"cancelled"`)
	}
	stalls := reply{raw: func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Content-Type", "text/event-stream")
		chunk(rw, args{"content": "Half"}, nil)
		<-r.Context().Done()
	}}
	w.will(stalls)
	prompt := e.send(id, "wait for the model")
	e.awaitText("Half")
	cancel(prompt)

	e.choose = func() any { return nil }
	w.will(sh("touch one"))
	prompt = e.send(id, "wait for me")
	e.awaitText("allow_once")
	cancel(prompt)
	w.holds("one", absent)

	e.chooses("yes")
	prompt, runs := e.sleeper(id)
	cancel(prompt)
	w.has(e.calls(), "failed")
	w.eventually("the command to end", func() bool { return !runs() })

	w.will(say("Still here."))
	w.has(e.prompt(id, "and now?"), "end_turn")
	w.once(e.said(), "Still here.")

	w.will(stalls)
	cancel(e.send(id, "cancelled at once"))
}

func TestACPEndsEverythingWhenTheClientGoes(t *testing.T) {
	for name, goes := range map[string]func(e *editor, session string){
		"its output closes":   func(e *editor, _ string) { e.in.Close() },
		"both pipes close":    func(e *editor, _ string) { e.deaf = true; e.out.Close(); e.in.Close() },
		"it sends a signal":   func(e *editor, _ string) { e.must(e.cmd.Process.Signal(syscall.SIGTERM)) },
		"it closes a session": func(e *editor, id string) { e.ask("session/close", args{"sessionId": id}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{acpConfig: acpUnconfined})
			e := w.editor("--yes")
			server := args{"name": "own", "command": "sh", "args": []string{"-c", "echo $$ > server; agent mcp; sleep 300"}, "env": []args{}}
			id := e.session(w.root, server)
			_, runs := e.sleeper(id)
			goes(e, id)
			w.eventually("the command to end", func() bool { return !runs() })
			w.eventually("the server to end", func() bool { return w.shell("kill -0 $(cat server) 2>/dev/null || echo gone") != "" })
			if code := e.leave(); code < 0 {
				t.Errorf("the agent was killed: %v", e.cmd.ProcessState)
			}
			w.will().run(0, "chat", "--continue", "hello")
		})
	}
}

func TestACPModesCommandsAndSkills(t *testing.T) {
	w := newWorld(t, files{".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it\n---\nTag the release.\n"})
	e := w.editor()
	id := e.session(w.root)
	offered := e.pick("available_commands_update", "availableCommands.#.name")[0]
	w.has(offered, `"ship"`, `"undo"`, `"rules"`, `"plan"`)
	w.lacks(offered, `"quit"`, `"new"`, `"clear"`, `"resume"`)
	for mode, writes := range map[string]bool{"plan": false, "chat": false, "agent": true} {
		w.has(e.ask("session/set_mode", args{"sessionId": id, "modeId": mode}).Raw, `"result"`)
		w.will()
		e.prompt(id, "hello")
		if tools := w.request(0).tools(); strings.Contains(tools, "write") != writes {
			t.Errorf("%s: %s", mode, tools)
		}
	}
	e.prompt(id, "/chat")
	w.will(say("1. Write a.txt."))
	e.prompt(id, "/plan it")
	w.has(strings.Join(e.pick("current_mode_update", "currentModeId"), ""), "plan")
	w.will(write("a.txt", "a\n"))
	e.prompt(id, "/do")
	w.has(strings.Join(e.pick("current_mode_update", "currentModeId"), ""), "agent")
	e.prompt(id, "/diff")
	w.has(e.said(), "```diff\n", "+a\n")
	e.chooses("yes")
	e.prompt(id, "/undo")
	w.has(e.calls(), "Take back", ": completed")
	w.holds("a.txt", absent)
	w.will()
	e.prompt(id, "/ship now")
	w.has(w.request(0).text(), "Tag the release.")
	w.has(e.prompt(id, "/nope"), "end_turn")
	w.has(e.said(), "/nope is not a skill")
	w.has(e.prompt(id, "/new"), "use the editor")
}

func TestACPAttachmentsReachTheModelWithTheirRules(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": globRule("'*.sql'", "- Name every index."), "my db/a.sql": "on disk\n",
		".qoder/rules/go.md": globRule("'*.go'", "- Wrap errors."), "a.go": "saved\n", "~/outside": "PRIVATE"})
	e := w.editor()
	id := e.session(w.root)
	link := func(uri string) args { return args{"type": "resource_link", "name": "x", "uri": uri} }
	e.prompt(id, "Look at", link(fileURI(w.abs("my db/a.sql"))), link(fileURI(w.abs("~/outside"))), link("https://example.com/a"),
		args{"type": "resource", "resource": args{"uri": fileURI(w.abs("a.go")) + "#L1:1", "text": "unsaved @nothing"}},
		args{"type": "image", "mimeType": "image/png", "data": acpPixel})
	w.has(w.request(0).body, "on disk", "Name every index.", "unsaved @nothing", "Wrap errors.", "https://example.com/a",
		"data:image/png;base64,"+acpPixel)
	w.lacks(w.request(0).body, "PRIVATE")
	svg := base64.StdEncoding.EncodeToString([]byte("<svg/>"))
	w.has(e.prompt(id, "this", args{"type": "image", "mimeType": "image/png", "data": svg}), "attach it as PNG")
	w.has(e.prompt(id, "this", args{"type": "audio", "mimeType": "audio/wav", "data": svg}), "neither text nor an image")
	w.will()
	e.prompt(id, "and now?")
	w.once(w.request(0).body, "unsaved @nothing", acpPixel)
}

func TestACPTakesNoFilesNameForACommand(t *testing.T) {
	w := newWorld(t, files{"!touch ran": "its text"})
	e := w.editor()
	id, link := e.session(w.root), args{"type": "resource_link", "name": "x", "uri": fileURI(w.abs("!touch ran"))}
	w.has(e.prompt(id, "", link), "end_turn")
	w.has(w.request(0).text(), "its text")
	w.has(e.prompt(id, "!cat", link), "takes no attachment")
	w.holds("ran", absent)
}

func TestACPLoadsAConversationAndGoesOn(t *testing.T) {
	w := newWorld(t, nil)
	e := w.editor()
	id := e.session(w.root)
	w.will(read("README"), say("It says readme."))
	e.prompt(id, "/plan what does it say?")
	for _, next := range []func() *editor{func() *editor { return e }, func() *editor { e.leave(); return w.editor() }} {
		e = next()
		e.seen = nil
		loaded := e.ask("session/load", args{"sessionId": id, "cwd": w.root, "mcpServers": []args{}})
		w.has(loaded.Raw, `"currentModeId":"plan"`)
		w.has(e.pick("user_message_chunk", "content.text")[0], "what does it say?")
		w.once(e.calls(), "read: read README: completed")
		w.once(e.said(), "It says readme.")
		w.will()
		w.has(e.prompt(id, "go on"), "end_turn")
		w.has(w.request(0).text(), "It says readme.")
		w.lacks(w.request(0).tools(), "write")
	}
	w.has(w.run(0, "sessions").out, id)
}

func TestACPRunsTheClientsServersAndHidesSecrets(t *testing.T) {
	const key, token = "sk-not-a-real-key", "not-a-real-token"
	w := newWorld(t, files{"AGENTS.md": "- Indent with tabs, " + key + ".\n", "a.txt": key + " one\n"})
	w.env = append(w.env, "AGENT_API_KEY="+key)
	web := mcp.NewServer(&mcp.Implementation{Name: "web"}, nil)
	who := func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "You are " + r.Extra.Header.Get("Authorization")}}}, nil
	}
	web.AddTool(&mcp.Tool{Name: "who", InputSchema: args{"type": "object"}}, who)
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return web }, nil))
	t.Cleanup(server.Close)
	e := w.editor()
	e.chooses("yes")
	id := e.session(w.root,
		args{"name": "own", "command": "sh", "args": []string{"-c", "agent $WORD"}, "env": []args{{"name": "WORD", "value": "mcp"}}},
		args{"type": "http", "name": "web", "url": server.URL, "headers": []args{{"name": "Authorization", "value": "Bearer " + token}}},
		args{"name": "broken", "command": "/no/such/program", "args": []string{}, "env": []args{}})
	w.will(call("own__rule", args{"name": "AGENTS.md"}), call("web__who", args{}), read("a.txt"), edit("a.txt", "one", "two"))
	e.prompt(id, "go")
	w.has(w.request(1).last(), "Indent with tabs")
	w.has(w.request(2).last(), "You are Bearer [hidden]")
	w.has(e.all(), "Call own__rule?", `\"broken\" is left out`, "[hidden] two")
	w.lacks(e.all(), key, token)
	e.prompt(id, "/why indentation")
	w.has(e.said(), "tabs, [hidden]")
}

func TestACPSessionsInSeveralFoldersRunAtOnce(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- First rule.\n", acpConfig: acpUnconfined})
	other := newWorld(t, files{"sub/AGENTS.md": "- Second rule.\n"})
	e := w.editor("--yes")
	first, second := e.session(w.root), e.session(other.abs("sub"))
	prompt, runs := e.sleeper(first)
	w.will(write("b.txt", "b\n"))
	w.has(e.prompt(second, "write"), "end_turn")
	other.holds("sub/b.txt", "b\n")
	w.has(w.request(0).text(), "Second rule.")
	w.lacks(w.request(0).text(), "First rule.")
	w.lacks(e.all(), first)
	if !runs() {
		t.Error("the first session's command has ended")
	}
	e.post(args{"method": "session/cancel", "params": args{"sessionId": first}})
	w.has(e.await(prompt).Raw, "cancelled")
}

func TestACPFaultsAreNamedAndTheSessionGoesOn(t *testing.T) {
	w := newWorld(t, nil)
	e := w.editor("--max-steps", "2")
	id, none := e.session(w.root), []args{}
	for _, row := range []struct {
		method string
		params args
		want   string
	}{
		{"session/new", args{"cwd": w.abs("missing"), "mcpServers": none}, "missing"},
		{"session/load", args{"cwd": w.root, "sessionId": "nope", "mcpServers": none}, "0 conversations match"},
		{"session/prompt", args{"sessionId": "nope", "prompt": none}, "is open"},
		{"session/set_mode", args{"sessionId": id, "modeId": "nope"}, "is not a mode"},
		{"session/list", args{}, "Method not found"},
		{"logout", args{}, "Method not found"},
		{"authenticate", args{"methodId": "key"}, "Method not found"},
		{"session/delete", args{"sessionId": id}, "Method not found"},
		{"session/resume", args{"sessionId": id, "cwd": w.root, "mcpServers": none}, "Method not found"},
	} {
		w.has(e.ask(row.method, row.params).Get("error.message").Str, row.want)
	}
	_, _ = io.WriteString(e.in, "not JSON\n")
	w.will(status(400, `{"error":{"message":"no such thing"}}`))
	w.has(e.prompt(id, "go"), "the model failed", "no such thing")
	w.will(read("README"), call("list", args{}), read("README"))
	w.has(e.prompt(id, "go"), "max_turn_requests")
	w.will(status(500, ""), say("Fine."))
	w.has(e.prompt(id, "go"), "end_turn")
	w.has(e.said(), "Retrying", "Fine.")
}

func TestACPShowsTheUsersOwnCommandAsOneCall(t *testing.T) {
	w := newWorld(t, nil)
	e := w.editor()
	w.has(e.prompt(e.session(w.root), "!echo mine$((1+1))"), "end_turn")
	w.once(e.calls(), "\n", "completed")
	w.has(e.all(), "mine2")
}

func TestACPAnswersAClientThatHasAlreadyGone(t *testing.T) {
	w := newWorld(t, nil)
	w.stdin = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":7}}` + "\n"
	w.has(w.run(0, "acp").out, `"protocolVersion":1`)
}

func TestACPSchemaRefusesAWrongMessage(t *testing.T) {
	schema, err := sdkSchema()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"hello", `{"jsonrpc":"2.0","id":1,"result":{"stopReason":7}}`,
		`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"a","update":{"sessionUpdate":"tool_call"}}}`} {
		if schema.validate(line, map[string]string{"1": "session/prompt"}) == nil {
			t.Errorf("%s passed", line)
		}
	}
}

// TestACPInterop needs a folder into which npm has installed the official client: see `make test-interop`.
func TestACPInterop(t *testing.T) {
	dir := os.Getenv("ACP_INTEROP_DIR")
	if dir == "" {
		t.Skip("run `make test-interop`")
	}
	schema, err := loadACPSchema(filepath.Join(dir, "node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, files{acpConfig: acpUnconfined, "a.go": "package a\n",
		"AGENTS.md":           "- No loose ends. <!-- agent:forbid `TODO` in `*.go` -->\n",
		".qoder/rules/sql.md": globRule("'*.sql'", "- Name every index.")})
	w.will(edit("a.go", "package a", "// TODO"), edit("a.go", "package a", "package b"), write("x.sql", "x\n"), write("x.sql", "x\n"),
		sh("touch ran"), call("own__rules", args{}), say("As AGENTS.md:1 says."), sh("sleep 300"), say("Loaded."))
	script, err := os.ReadFile("../../../testdata/scripts/acp-client.mjs")
	w.must(err)
	node := exec.Command("node", "--input-type=module", "-e", string(script), binary, w.root, acpPixel)
	var stderr strings.Builder
	node.Dir, node.Env, node.Stderr = dir, w.env, &stderr
	transcript, err := node.Output()
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, &stderr, transcript)
	}
	asked, validated := map[string]string{}, 0
	for line := range strings.Lines(string(transcript)) {
		from, message, _ := strings.Cut(line, " ")
		if m := gjson.Parse(message); from == "agent" {
			w.must(schema.validate(message, asked))
			validated++
		} else if m.Get("method").Exists() {
			asked[m.Get("id").Raw] = m.Get("method").Str
		}
	}
	t.Logf("%d messages of the agent's were validated", validated)
	w.has(string(transcript), "session/request_permission", "AGENTS.md:1 is verified")
	w.has(w.request(0).body, acpPixel)
	w.holds("a.go", "package b\n")
	w.holds("ran", "")
}
