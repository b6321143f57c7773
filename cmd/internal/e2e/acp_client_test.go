package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
)

// acpSchema checks the agent's messages against the protocol's schema.
type acpSchema struct {
	compiler *jsonschema.Compiler
	types    map[string]string // by method, and "Response" or nothing
}

func loadACPSchema(path string) (*acpSchema, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &acpSchema{jsonschema.NewCompiler(), map[string]string{}}
	for name, def := range gjson.GetBytes(data, "$defs").Map() {
		if strings.HasSuffix(name, "Response") {
			s.types[def.Get("x-method").Str+"Response"] = name
		} else {
			s.types[def.Get("x-method").Str] = name
		}
	}
	doc, _ := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	return s, s.compiler.AddResource("acp.json", doc)
}

// sdkSchema is the copy that the Go library was generated from.
var sdkSchema = sync.OnceValues(func() (*acpSchema, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/coder/acp-go-sdk").Output()
	if err != nil {
		return nil, err
	}
	return loadACPSchema(filepath.Join(strings.TrimSpace(string(dir)), "schema", "schema.json"))
})

// validate is given the methods of the client's requests, by id, since an answer does not name its own.
func (s *acpSchema) validate(line string, asked map[string]string) error {
	m := gjson.Parse(line)
	name, body := s.types[m.Get("method").Str], m.Get("params")
	switch {
	case !gjson.Valid(line) || m.Get("jsonrpc").Str != "2.0":
		return fmt.Errorf("not JSON-RPC: %s", line)
	case m.Get("error").Exists():
		name, body = "Error", m.Get("error")
	case m.Get("result").Exists():
		name, body = s.types[asked[m.Get("id").Raw]+"Response"], m.Get("result")
	}
	schema, err := s.compiler.Compile("acp.json#/$defs/" + name)
	if err != nil {
		return err
	}
	value, _ := jsonschema.UnmarshalJSON(strings.NewReader(body.Raw))
	if err := schema.Validate(value); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

// editor is an ACP client of `agent acp`. It validates every line that it reads.
type editor struct {
	*world
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     io.Closer
	deaf    bool // out is closed, so the agent may fail to write
	lines   chan string
	asked   map[string]string
	answers map[string]gjson.Result
	seen    []gjson.Result // the parameters of all else, since the last prompt began
	choose  func() any     // the outcome of a request for permission; if it returns nil, there is no answer
}

func (w *world) editor(flags ...string) *editor {
	e := &editor{world: w, cmd: w.command(append([]string{"acp"}, flags...)...), lines: make(chan string, 10_000),
		asked: map[string]string{}, answers: map[string]gjson.Result{}}
	e.cmd.Dir = w.home
	e.in, _ = e.cmd.StdinPipe()
	out, _ := e.cmd.StdoutPipe()
	e.out = out
	e.chooses("no")
	w.must(e.cmd.Start())
	go func() {
		defer close(e.lines)
		for reader := bufio.NewReader(out); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			e.lines <- line
		}
	}()
	w.Cleanup(func() {
		if code := e.leave(); code != 0 && code != 130 && !e.deaf { // 66 is the race detector's
			w.Errorf("the agent ended with %d", code)
		}
	})
	w.has(e.ask("initialize", args{"protocolVersion": 1}).Raw, `"protocolVersion":1`, `"loadSession":true`)
	return e
}

func (e *editor) chooses(option string) {
	e.choose = func() any { return args{"outcome": "selected", "optionId": option} }
}

// leave closes the connection, and returns the agent's exit status.
func (e *editor) leave() int {
	e.in.Close()
	_ = e.cmd.Wait()
	return e.cmd.ProcessState.ExitCode()
}

func (e *editor) post(message args) {
	message["jsonrpc"] = "2.0"
	e.must(json.NewEncoder(e.in).Encode(message))
}

func (e *editor) begin(method string, params args) (id string) {
	id = fmt.Sprint(len(e.asked) + 1)
	e.asked[id] = method
	e.post(args{"id": json.Number(id), "method": method, "params": params})
	return id
}

// until reads messages, and answers those that ask for permission, until done.
func (e *editor) until(done func() bool) {
	e.Helper()
	schema, err := sdkSchema()
	if err != nil {
		e.Fatal(err)
	}
	for !done() {
		select {
		case <-time.After(time.Minute):
			e.Fatalf("the agent is silent after: %v", e.seen)
		case line, open := <-e.lines:
			if !open {
				e.Fatalf("the agent has gone after: %v", e.seen)
			}
			e.must(schema.validate(line, e.asked))
			m := gjson.Parse(line)
			if !m.Get("method").Exists() {
				e.answers[m.Get("id").Raw] = m
				continue
			}
			e.seen = append(e.seen, m.Get("params"))
			if m.Get("method").Str != "session/request_permission" {
				continue
			}
			if outcome := e.choose(); outcome != nil {
				e.post(args{"id": json.RawMessage(m.Get("id").Raw), "result": args{"outcome": outcome}})
			}
		}
	}
}

func (e *editor) await(id string) gjson.Result {
	e.Helper()
	e.until(func() bool { return e.answers[id].Exists() })
	return e.answers[id]
}

func (e *editor) awaitText(text string) {
	e.Helper()
	e.until(func() bool { return strings.Contains(e.all(), text) })
}

func (e *editor) ask(method string, params args) gjson.Result {
	e.Helper()
	return e.await(e.begin(method, params))
}

// session opens one in a folder, and waits for its commands.
func (e *editor) session(dir string, servers ...args) string {
	e.Helper()
	e.seen = nil
	answer := e.ask("session/new", args{"cwd": dir, "mcpServers": append([]args{}, servers...)})
	if len(e.seen) > 0 || answer.Get("error").Exists() {
		e.Fatalf("got %v, after %v", answer, e.seen)
	}
	e.awaitText("available_commands_update")
	return answer.Get("result.sessionId").Str
}

func (e *editor) send(session, text string, more ...args) (id string) {
	e.seen = nil
	return e.begin("session/prompt", args{"sessionId": session, "prompt": append([]args{{"type": "text", "text": text}}, more...)})
}

// prompt returns the stop reason, or the error's message.
func (e *editor) prompt(session, text string, more ...args) string {
	e.Helper()
	answer := e.await(e.send(session, text, more...))
	return answer.Get("result.stopReason").Str + answer.Get("error.message").Str
}

func (e *editor) all() string { return fmt.Sprint(e.seen) }

// pick returns a field of each update of a kind.
func (e *editor) pick(kind, field string) (values []string) {
	for _, params := range e.seen {
		if value := params.Get("update." + field); params.Get("update.sessionUpdate").Str == kind && value.Exists() {
			values = append(values, value.String())
		}
	}
	return values
}

func (e *editor) said() string {
	return strings.Join(e.pick("agent_message_chunk", "content.text"), "")
}

// calls sums up each tool call as its kind, its last title and its last status.
func (e *editor) calls() string {
	var order []string
	calls := map[string]map[string]gjson.Result{}
	for _, params := range e.seen {
		id := params.Get("update.toolCallId").Str
		if params.Get("update.sessionUpdate").Str == "tool_call" {
			order, calls[id] = append(order, id), map[string]gjson.Result{}
		}
		if id != "" && calls[id] == nil {
			e.Errorf("a call was never announced: %v", params)
		} else if id != "" {
			for key, value := range params.Get("update").Map() {
				calls[id][key] = value
			}
		}
	}
	var b strings.Builder
	for _, id := range order {
		fmt.Fprintf(&b, "%s: %s: %s\n", calls[id]["kind"], calls[id]["title"], calls[id]["status"])
	}
	return b.String()
}
