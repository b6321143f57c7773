package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// realHost is how to run another coding agent against a scripted model. @URL and @ROOT are filled in.
type realHost struct {
	name               string
	command, env       []string
	home               files
	window             int    // enough tokens to make it compact
	own                string // a rule file that it loads itself
	write, edit, shell func(a ...string) toolCall
}

func realHosts() []realHost {
	tool := func(name string, keys ...string) func(...string) toolCall {
		return func(values ...string) toolCall {
			c := toolCall{name, args{}}
			for i, key := range keys {
				c.args[key] = append(values, "because")[i]
			}
			return c
		}
	}
	patch := func(format string) func(...string) toolCall {
		return func(a ...string) toolCall {
			body := strings.NewReplacer("$0", a[0], "$1", strings.TrimSpace(a[1]), "$2", a[len(a)-1]).Replace(format)
			return toolCall{"apply_patch", args{"input": "*** Begin Patch\n" + body + "\n*** End Patch\n"}}
		}
	}
	quiet := func(auth string) string {
		return `{"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false},
			"telemetry": {"enabled": false}, "security": {"auth": {"selectedType": "` + auth + `"}}}`
	}
	return []realHost{{
		name: "claude", window: 990_000, own: "CLAUDE.md",
		command: []string{"node", "@MODULES/@anthropic-ai/claude-code/cli-wrapper.cjs", "-p", "go",
			"--permission-mode", "acceptEdits", "--allowedTools", "Bash"},
		env:   []string{"ANTHROPIC_BASE_URL=@URL", "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		write: tool("Write", "file_path", "content"), edit: tool("Edit", "file_path", "old_string", "new_string"),
		shell: tool("Bash", "command"),
	}, {
		name: "codex", window: 990_000, own: "AGENTS.md",
		command: []string{"@MODULES/.bin/codex", "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "go"},
		home: files{"~/.codex/config.toml": `model = "gpt-5.5"
			model_provider = "mock"
			check_for_update_on_startup = false
			analytics.enabled = false
			features.plugins = false
			model_providers.mock = { name = "mock", base_url = "@URL/v1", wire_api = "responses" }
			projects."@ROOT".trust_level = "trusted"`},
		write: patch("*** Add File: $0\n+$1"), edit: patch("*** Update File: $0\n@@\n-$1\n+$2"),
		shell: tool("exec_command", "cmd"),
	}, {
		name: "qwen", window: 190_000, own: "AGENTS.md",
		command: []string{"@MODULES/.bin/qwen", "--yolo", "go"},
		env:     []string{"OPENAI_BASE_URL=@URL/v1", "OPENAI_API_KEY=none", "OPENAI_MODEL=scripted"},
		home:    files{"~/.qwen/settings.json": quiet("openai")},
		write:   tool("write_file", "file_path", "content"), edit: tool("edit", "file_path", "old_string", "new_string"),
		shell: tool("run_shell_command", "command"),
	}, {
		name: "gemini", window: 900_000, own: "GEMINI.md",
		command: []string{"@MODULES/.bin/gemini", "--yolo", "-m", "gemini-2.5-pro", "-p", "go"},
		env:     []string{"GOOGLE_GEMINI_BASE_URL=@URL", "GEMINI_API_KEY=none", "GEMINI_CLI_TRUST_WORKSPACE=true"},
		home:    files{"~/.gemini/settings.json": quiet("gemini-api-key")},
		write:   tool("write_file", "file_path", "content"),
		edit:    tool("replace", "file_path", "old_string", "new_string", "instruction"),
		shell:   tool("run_shell_command", "command"),
	}}
}

// anyModel gives the next step of a script to each request that offers the tool, in the protocol that its path names.
type anyModel struct {
	tool     string
	window   int
	script   []toolCall // one with no name ends the turn
	arrived  func(body string)
	mu       sync.Mutex
	answered int
	fillsAt  int  // the reply to this many steps before the end says that the window is full
	full     bool // so the host is about to ask for a summary
}

func (m *anyModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	var next toolCall
	text, tokens := "done", 1
	switch {
	case strings.Contains(r.URL.Path, "count"):
	case m.full, strings.HasSuffix(r.URL.Path, ":generateContent"): // Gemini CLI asks twice
		tokens = m.window * 9 / 10 // Qwen Code takes this for what the summary frees
		text, m.full = "<state_snapshot>SUMMARY-TEXT "+strings.Repeat("of the work so far ", 20)+"</state_snapshot>", false
	case strings.Contains(gjson.GetBytes(body, "tools").Raw, `"`+m.tool+`"`):
		m.arrived(string(body))
		if len(m.script) == m.fillsAt {
			tokens, m.full = m.window, true
		}
		if len(m.script) > 0 {
			next, m.script = m.script[0], m.script[1:]
		}
	}
	m.answered++
	id, calls := fmt.Sprint("call", m.answered), next.name != ""
	input, _ := json.Marshal(next.args)
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event args) {
		if kind != "" {
			event["type"] = kind
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	switch filepath.Base(r.URL.Path) {
	case "completions":
		delta, finish := args{"role": "assistant", "content": text}, "stop"
		if calls {
			function := args{"name": next.name, "arguments": string(input)}
			delta, finish = args{"tool_calls": []args{{"index": 0, "id": id, "type": "function", "function": function}}}, "tool_calls"
		}
		chunk(w, delta, nil)
		chunk(w, args{}, finish)
		send("", args{"choices": []args{}, "usage": args{"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}})
		fmt.Fprint(w, "data: [DONE]\n\n")
	case "responses":
		item := args{"type": "message", "role": "assistant", "content": []args{{"type": "output_text", "text": text}}}
		if next.name == "apply_patch" {
			item = args{"type": "custom_tool_call", "call_id": id, "name": next.name, "input": next.args["input"]}
		} else if calls {
			item = args{"type": "function_call", "call_id": id, "name": next.name, "arguments": string(input)}
		}
		send("response.output_item.done", args{"item": item})
		send("response.completed", args{"response": args{"id": id,
			"usage": args{"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}}})
	case "messages":
		block, delta, finish := args{"type": "text", "text": ""}, args{"type": "text_delta", "text": text}, "end_turn"
		if calls {
			block, finish = args{"type": "tool_use", "id": id, "name": next.name, "input": args{}}, "tool_use"
			delta = args{"type": "input_json_delta", "partial_json": string(input)}
		}
		usage := args{"input_tokens": tokens, "output_tokens": 1}
		send("message_start", args{"message": args{"id": id, "role": "assistant", "model": "m", "content": []args{}, "usage": usage}})
		send("content_block_start", args{"index": 0, "content_block": block})
		send("content_block_delta", args{"index": 0, "delta": delta})
		send("content_block_stop", args{"index": 0})
		send("message_delta", args{"delta": args{"stop_reason": finish}, "usage": usage})
		send("message_stop", args{})
	case "gemini-2.5-pro:streamGenerateContent":
		part := args{"text": text}
		if calls {
			part = args{"functionCall": args{"name": next.name, "args": next.args}}
		}
		send("", args{"candidates": []args{{"content": args{"role": "model", "parts": []args{part}}, "finishReason": "STOP"}},
			"usageMetadata": args{"promptTokenCount": tokens}})
	case "gemini-2.5-pro:generateContent":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"candidates": [{"content": {"role": "model", "parts": [{"text": %q}]}, "finishReason": "STOP"}]}`, text)
	default:
		http.NotFound(w, r)
	}
}

// TestHookInterop runs the real hosts. `make test-interop` installs them, and gives it a namespace with only loopback.
func TestHookInterop(t *testing.T) {
	installed := os.Getenv("HOOK_INTEROP_DIR")
	if installed == "" {
		t.Skip("run make test-interop")
	}
	interfaces, _ := net.Interfaces()
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Fatal("the hosts could reach a network; run make test-interop")
	}
	for _, h := range realHosts() {
		t.Run(h.name, func(t *testing.T) { h.prove(t, filepath.Join(installed, "node_modules")) })
	}
}

func (h realHost) prove(t *testing.T, modules string) {
	tree := hookRules()
	tree[h.own] = "- OWN-TEXT\n"
	tree[".windsurf/rules/long.md"] = globRule("src/**", strings.Repeat("- A long rule goes on and on, line by line.\n", 300)+"- LAST-TEXT")
	w := newWorld(t, tree)
	w.put("src/users.txt", "TODO of the user's\n")
	w.run(0, "hook", "install", h.name)
	w.shell("mkdir ~/bin && ln -s " + binary + " ~/bin/ruleagent")

	file := w.abs("src/new.txt")
	var requests, contents []string
	model := &anyModel{tool: h.shell("").name, window: h.window, fillsAt: 5, script: []toolCall{
		h.write(file, "fine\n"), h.shell("ls"), h.write(file, "fine\n"), // the second call brings the rest of the rules
		h.edit(file, "fine", "TODO"),
		h.shell("git push --force"),
		h.shell("sed s/two/TODO/ src/old.txt | tee src/made.txt"), {},
		h.shell("rm src/made.txt"), h.shell("ls ."), h.shell("ls src"), h.shell("ls locked"), {},
	}}
	model.arrived = func(body string) { requests, contents = append(requests, body), append(contents, w.get("src/new.txt")) }
	server := httptest.NewServer(model)
	defer server.Close()

	filler := strings.NewReplacer("@URL", server.URL, "@ROOT", w.root, "@MODULES", modules)
	filled := func(words []string) []string { return strings.Split(filler.Replace(strings.Join(words, "\n")), "\n") }
	for path, content := range h.home {
		w.put(path, filler.Replace(content))
	}
	node, err := exec.LookPath("node")
	w.must(err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	command := filled(h.command)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.WaitDelay = w.root, time.Second
	cmd.Env = filled(append(h.env, "HOME="+w.home, "TMPDIR="+t.TempDir(), "PATH="+w.abs("~/bin")+":"+filepath.Dir(node)+":/usr/bin:/bin"))
	out, err := cmd.CombinedOutput()
	server.Close()
	if err != nil || len(requests) != 12 {
		t.Fatalf("%v after %d requests:\n%s", err, len(requests), out[max(0, len(out)-1500):])
	}
	w.once(requests[0], "ALWAYS-TEXT", "OWN-TEXT", "For migrations")
	w.lacks(requests[0], "SCOPED-TEXT")
	w.once(requests[2], "SCOPED-TEXT", "LAST-TEXT")
	if n := strings.Count(requests[2], "A long rule goes on and on, line by line."); n != 300 {
		t.Errorf("%d lines of the long rule arrived", n)
	}
	if want := append(slices.Repeat([]string{absent}, 3), slices.Repeat([]string{"fine\n"}, 9)...); !slices.Equal(contents, want) {
		t.Errorf("at each request the file held %q", contents)
	}
	w.has(requests[4], "src/new.txt:1", "src.md:5")
	w.has(requests[5], ".windsurfrules:2")
	w.has(requests[7], "The work is not done", "src/made.txt:2")
	w.lacks(requests[7], "users.txt:1")
	w.once(requests[7], "ALWAYS-TEXT", "LAST-TEXT")
	_, sinceSummary, _ := strings.Cut(requests[11], "SUMMARY-TEXT")
	w.once(sinceSummary, "ALWAYS-TEXT", "LAST-TEXT")
	w.holds("src/made.txt", absent)
	w.has(w.run(0, "why", "--last").out, "turn 1 ", "Prompt: go\n", "src.md (src/new.txt matches src/**)", "`src/**`: passed")
}
