// Package e2e tests the real binary, in real git repositories, against a scripted model on loopback.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "agent-e2e")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "agent")
	if out, err := exec.Command("go", "build", "-o", binary, "ruleagent/cmd/agent").CombinedOutput(); err != nil {
		panic(string(out))
	}
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

type args = map[string]any

// reply is one scripted answer of the model.
type reply struct {
	text   string
	calls  []toolCall
	before func() // runs when the request has arrived
	raw    http.HandlerFunc
}

type toolCall struct {
	name string
	args args
}

func say(text string) reply            { return reply{text: text} }
func call(name string, a args) reply   { return reply{calls: []toolCall{{name, a}}} }
func read(path string) reply           { return call("read", args{"path": path}) }
func write(path, content string) reply { return call("write", args{"path": path, "content": content}) }
func edit(path, from, to string) reply {
	return call("edit", args{"path": path, "old": from, "new": to})
}
func sh(command string) reply         { return call("shell", args{"command": command}) }
func (r reply) after(f func()) reply  { r.before = f; return r }
func (r reply) and(other reply) reply { r.calls = append(r.calls, other.calls...); return r }
func status(code int, body string) reply {
	return reply{raw: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}}
}

type message struct {
	Role, Content string
	CallID        string                `json:"tool_call_id"`
	Calls         []struct{ ID string } `json:"tool_calls"`
}

type request struct {
	Messages []message
	Tools    []struct{ Function struct{ Name string } }
	body     string
}

func (r request) text() string {
	var b strings.Builder
	for _, m := range r.Messages {
		b.WriteString(m.Content + "\n")
	}
	return b.String()
}

func (r request) last() string { return r.Messages[len(r.Messages)-1].Content }

func (r request) tools() string {
	var names []string
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return strings.Join(names, " ")
}

// world is a repository, a home folder and a model.
type world struct {
	testing.TB
	root, home, dir string
	env             []string
	stdin           string

	mu       sync.Mutex
	script   []reply
	route    reply
	requests []request // to the main model, in the last run
	routed   []request
}

// newWorld commits the files; those that begin with ~/ go to the home folder.
func newWorld(t testing.TB, files map[string]string) *world {
	base, _ := filepath.EvalSymlinks(t.TempDir())
	w := &world{TB: t, root: filepath.Join(base, "repo"), home: filepath.Join(base, "home"), route: say(`{"rules":[]}`)}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + w.home, "GIT_CONFIG_NOSYSTEM=1",
		"AGENT_BASE_URL=" + server.URL + "/v1", "AGENT_MODEL=scripted"}
	w.put("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	w.put("README", "readme\n")
	for path, content := range files {
		w.put(path, content)
	}
	w.shell("git init -q && git add -A && git commit -qm start")
	return w
}

func (w *world) abs(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(w.home, rest)
	}
	return filepath.Join(w.root, path)
}

func (w *world) put(path, content string) {
	w.must(os.MkdirAll(filepath.Dir(w.abs(path)), 0o755))
	w.must(os.WriteFile(w.abs(path), []byte(content), 0o644))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Error(err)
	}
}

const absent = "<absent>"

func (w *world) get(path string) string {
	data, err := os.ReadFile(w.abs(path))
	if err != nil {
		return absent
	}
	return string(data)
}

func (w *world) holds(path, want string) {
	w.Helper()
	if got := w.get(path); got != want {
		w.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (w *world) shell(command string) string {
	w.Helper()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = w.root, w.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// will sets the model's next answers. When they run out, it says "done".
func (w *world) will(script ...reply) *world {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.script, w.requests, w.routed = script, nil, nil
	return w
}

func (w *world) request(i int) request {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if i < 0 {
		i += len(w.requests)
	}
	if i < 0 || i >= len(w.requests) {
		w.Fatalf("there is no request %d among %d", i, len(w.requests))
	}
	return w.requests[i]
}

// ServeHTTP is as strict as a real server about calls and their results.
func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	req := request{body: string(body)}
	_ = json.Unmarshal(body, &req) // a message with an image is a list, which only req.body shows
	if len(req.Messages) == 0 {
		http.NotFound(rw, r)
		return
	}
	var open []string
	for _, m := range append(req.Messages, message{}) {
		if m.Role == "tool" && len(open) > 0 && open[0] == m.CallID {
			open = open[1:]
		} else if m.Role == "tool" || len(open) > 0 {
			w.Errorf("calls and results do not pair up: %s", body)
		}
		for _, c := range m.Calls {
			open = append(open, c.ID)
		}
	}
	w.mu.Lock()
	next := say("done")
	if strings.Contains(req.Messages[0].Content, "router") && req.Tools == nil {
		next, w.routed = w.route, append(w.routed, req)
	} else if w.requests = append(w.requests, req); len(w.script) > 0 {
		next, w.script = w.script[0], w.script[1:]
	}
	n := len(req.Messages)
	w.mu.Unlock()
	if next.before != nil {
		next.before()
	}
	if next.raw != nil {
		next.raw(rw, r)
		return
	}
	rw.Header().Set("Content-Type", "text/event-stream")
	for _, piece := range strings.SplitAfter(next.text, " ") {
		chunk(rw, args{"content": piece}, nil)
	}
	for i, c := range next.calls {
		encoded, _ := json.Marshal(c.args)
		chunk(rw, args{"tool_calls": []args{{"index": i, "id": fmt.Sprintf("c%d-%d", n, i), "function": args{"name": c.name, "arguments": string(encoded)}}}}, nil)
	}
	chunk(rw, args{}, "stop")
	_, _ = io.WriteString(rw, "data: [DONE]\n\n")
}

func chunk(w http.ResponseWriter, delta args, finish any) {
	data, _ := json.Marshal(args{"choices": []args{{"delta": delta, "finish_reason": finish}}})
	fmt.Fprintf(w, "data: %s\n\n", data)
	w.(http.Flusher).Flush()
}

type result struct {
	out, err string
	code     int
}

func (w *world) command(arguments ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	w.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, arguments...)
	cmd.Dir, cmd.Env = w.abs(w.dir), w.env
	return cmd
}

func (w *world) try(arguments ...string) result {
	var out, errOut bytes.Buffer
	cmd := w.command(arguments...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(w.stdin), &out, &errOut
	_ = cmd.Run()
	return result{out.String(), errOut.String(), cmd.ProcessState.ExitCode()}
}

// run runs the binary and insists on its exit status.
func (w *world) run(code int, arguments ...string) result {
	w.Helper()
	r := w.try(arguments...)
	if r.code != code {
		w.Fatalf("agent %q: exit %d, want %d\n%s\n%s", arguments, r.code, code, r.out, r.err)
	}
	return r
}

func (w *world) has(text string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.Errorf("%q is missing from:\n%.3000s", want, text)
		}
	}
}

func (w *world) lacks(text string, unwanted ...string) {
	w.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			w.Errorf("%q should not be in:\n%.3000s", s, text)
		}
	}
}

func (w *world) once(text string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if n := strings.Count(text, want); n != 1 {
			w.Errorf("%q occurs %d times in:\n%.3000s", want, n, text)
		}
	}
}

type event struct {
	Type, Text, Session, Status string
	Rules                       []struct{ Path, Status, Reason string }
	Citations                   []struct {
		Path     string
		Line     int
		Verified bool
	}
	Usage struct{ Input, Output, Router, Rules int }
}

func (w *world) events(r result) (events []event) {
	w.Helper()
	for line := range strings.Lines(r.out) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Type == "" {
			w.Fatalf("not an event: %s", line)
		}
		events = append(events, e)
	}
	return events
}

func (w *world) eventually(what string, ok func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

type files = map[string]string

func globRule(globs, body string) string {
	return "---\ntrigger: file_glob\nglobs: " + globs + "\n---\n" + body + "\n"
}

func decisionRule(description, body string) string {
	return "---\ntrigger: model_decision\ndescription: " + description + "\n---\n" + body + "\n"
}

func manualRule(body string) string { return "---\ntrigger: manual\n---\n" + body + "\n" }
