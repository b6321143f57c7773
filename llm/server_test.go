package llm

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// server answers model requests from a script, repeating its last answer, and other paths from routes.
type server struct {
	*httptest.Server
	mu     sync.Mutex
	bodies []string // of the model requests
	paths  []string // of every request
}

func serve(t testing.TB, routes map[string]http.HandlerFunc, script ...http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.paths = append(s.paths, r.URL.Path)
		answer := routes[r.URL.Path]
		if r.URL.Path == "/v1/chat/completions" || r.URL.Path == "/v1/responses" || r.URL.Path == "/v1/messages" {
			body, _ := io.ReadAll(r.Body)
			answer = script[min(len(s.bodies), len(script)-1)]
			s.bodies = append(s.bodies, string(body))
		}
		s.mu.Unlock()
		if answer == nil {
			answer = http.NotFound
		}
		answer(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) seen() (bodies, paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies, s.paths
}

func (s *server) open(t testing.TB, cfg Config) *client {
	t.Helper()
	cfg.BaseURL = s.URL + "/v1"
	if cfg.Model == "" {
		cfg.Model = "m"
	}
	c, err := newClient(cfg)
	if err != nil {
		t.Fatal(err)
	}
	c.backoff = time.Millisecond
	return c
}

// status answers with a code, a body, and headers given as name, value.
func status(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func refuse(code int, message string) http.HandlerFunc {
	return status(code, `{"error":{"message":`+quote(message)+`}}`)
}

func data(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// cut streams events and no [DONE].
func cut(events ...string) http.HandlerFunc { return status(200, data(events...)) }
func sse(events ...string) http.HandlerFunc { return cut(append(events, "[DONE]")...) }

func quote(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}

func delta(members string) string { return `{"choices":[{"delta":{` + members + `}}]}` }
func text(s string) string        { return delta(`"content":` + quote(s)) }
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}
func relayed(reason, providers string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `","native_finish_reason":"` + providers + `"}]}`
}
func usage(members string) string { return `{"choices":[],"usage":{` + members + `}}` }

// call is a piece of a tool call. members are written before its function.
func call(members, name, args string) string {
	return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%s}}]`, members, name, quote(args)))
}

var (
	stop     = finish("stop")
	ok       = sse(text("ok"), stop)
	callRead = call(`"index":0,"id":"a",`, "read", `{"path":"x"}`)
	readTool = Tool{"read", "Read a file.",
		json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}},"required":["path"]}`)}
)

func user(s string) Message       { return Message{Role: "user", Content: s} }
func result(id, s string) Message { return Message{Role: "tool", CallID: id, Content: s} }
func asked(id string) Message {
	return Message{Role: "assistant", Calls: []Call{{ID: id, Name: "read", Args: "{}"}}}
}

// screen is what a terminal would hold after the deltas.
type screen struct {
	text, reasoning, notices string
	waits                    []time.Duration
}

func (s *screen) on(d Delta) {
	s.text, s.reasoning, s.notices = s.text+d.Text, s.reasoning+d.Reasoning, s.notices+d.Notice
	if d.Retry != "" {
		s.text, s.reasoning, s.waits = "", "", append(s.waits, d.Wait)
	}
}
