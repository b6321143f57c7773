package llm

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"
)

var hello = Request{Messages: []Message{user("hi")}}

func complete(t *testing.T, cfg Config) error {
	t.Helper()
	cfg.Model = "m"
	model, err := New(cfg)
	if err == nil {
		_, err = model.Complete(t.Context(), hello, nil)
	}
	return err
}

func wantError(t *testing.T, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("error %v, want one with %q", err, fragment)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestARefusedConnectionIsNotRetried(t *testing.T) {
	s := serve(t, nil, ok)
	s.Close()
	var shown screen
	_, err := s.open(t, Config{Provider: ollama}).Complete(t.Context(), hello, shown.on)
	wantError(t, err, "ollama serve")
	if shown.waits != nil {
		t.Errorf("waited %v", shown.waits)
	}
}

func TestAWaitCanBeInterrupted(t *testing.T) {
	c := serve(t, nil, status(429, "", "Retry-After", "100")).open(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := c.Complete(ctx, hello, func(Delta) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want a cancellation", err)
	}
}

func TestAHangingServerIsTimedOut(t *testing.T) {
	midReply := func(w http.ResponseWriter, r *http.Request) {
		cut(text("half"))(w, r)
		w.(http.Flusher).Flush()
		hang(w, r)
	}
	for name, answer := range map[string]http.HandlerFunc{"at once": hang, "mid-reply": midReply} {
		t.Run(name, func(t *testing.T) {
			_, err := serve(t, nil, answer).open(t, Config{Timeout: 20 * time.Millisecond}).Complete(t.Context(), hello, nil)
			wantError(t, err, "raise timeout")
		})
	}
}

// drip sends a line every few milliseconds, for some seconds or until the client leaves.
func drip(line string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < 3000 && r.Context().Err() == nil; i++ {
			fmt.Fprint(w, line)
			w.(http.Flusher).Flush()
			time.Sleep(2 * time.Millisecond)
		}
	}
}

func TestAStreamThatBringsNothingIsTimedOut(t *testing.T) {
	for _, tt := range []struct{ name, api, line string }{
		{"comments", "chat", ": keep-alive\n\n"},
		{"blank lines", "chat", "\n"},
		{"pings", "chat", "event: ping\n" + data(`{"type":"ping"}`)},
		{"empty deltas", "chat", data(delta(""))},
		{"empty text", "chat", data(delta(`"role":"assistant","content":"","reasoning_content":""`))},
		{"empty pieces of a call", "chat", data(call(`"index":0,"id":"a",`, "read", ""))},
		{"empty reasoning blocks", "chat", data(delta(`"reasoning_details":[{"type":"reasoning.text","text":""}]`))},
		{"usage alone", "chat", data(usage(`"prompt_tokens":5`))},
		{"status events", "responses", data(`{"type":"response.in_progress"}`)},
		{"empty output", "responses", data(`{"type":"response.output_text.delta","delta":""}`)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			c := serve(t, nil, drip(tt.line)).open(t, Config{API: tt.api, Timeout: 20 * time.Millisecond})
			_, err := c.Complete(t.Context(), hello, nil)
			wantError(t, err, "raise timeout")
			if keepAlive := tt.name == "comments" || tt.name == "pings"; !keepAlive {
				wantError(t, err, "no answer for 20ms")
			}
		})
	}
}

func TestOnlyAKeepAliveBuysTime(t *testing.T) {
	for line, want := range map[string]bool{": hello": true, "event: ping": true, "data: " + delta(""): false} {
		x := &exchange{client: &client{silence: time.Hour}, quiet: time.NewTimer(time.Hour)}
		x.quiet.Stop()
		x.progress = func(string) {}
		if err := x.readLine(line, x.addChunk); err != nil || x.quiet.Stop() != want {
			t.Errorf("%q: error %v, or the timer's restart is not %v", line, err, want)
		}
	}
}

func TestEveryPieceOfAReplyCountsAsProgress(t *testing.T) {
	for name, event := range map[string]string{
		"text":             text("a"),
		"reasoning":        delta(`"reasoning_content":"a"`),
		"reasoning blocks": delta(`"reasoning_details":[{"type":"reasoning.text","text":"a"}]`),
		"a call":           call(`"index":0,`, "", "a"),
		"a Responses call": `{"type":"response.function_call_arguments.delta","delta":"a"}`,
	} {
		var pieces string
		x := &exchange{assembler: assembler{on: func(Delta) {}, progress: func(piece string) { pieces += piece }}}
		x.addChunk(gjson.Parse(event))
		x.addEvent(gjson.Parse(event))
		if pieces == "" {
			t.Errorf("%s made no progress", name)
		}
	}
}

func TestEveryRowOfFailuresCanBeUsed(t *testing.T) {
	var table failureTable
	meta, err := toml.Decode(failuresFile, &table)
	if err != nil || len(meta.Undecoded()) > 0 || table.Errors[len(table.Errors)-1].Match != "" {
		t.Fatalf("error %v, unknown keys %v, or no last row for anything else", err, meta.Undecoded())
	}
	for _, row := range table.Errors {
		if _, err := regexp.Compile(row.Match); err != nil || row.Next == "" && !row.Overflow && !row.Answer {
			t.Errorf("%q: error %v, next step %q", row.Match, err, row.Next)
		}
	}
	known := slices.Collect(maps.Keys(table.Quirks))
	for _, quirk := range presets("rewrites.#.quirk").Array() {
		known = append(known, quirk.Str)
	}
	for _, row := range table.Repairs {
		if _, err := regexp.Compile(row.Match + row.Needs); err != nil || !slices.Contains(known, row.Quirk) {
			t.Errorf("%q: error %v, quirk %q", row.Match, err, row.Quirk)
		}
	}
}

func TestTheCodeAndTheTablesNameTheSameQuirks(t *testing.T) {
	inCode := map[string]bool{}
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, use := range regexp.MustCompile(`\b(?:(?:q|quirks|learned)\[|Quirk == )"(\w+)"`).FindAllSubmatch(source, -1) {
			inCode[string(use[1])] = true
		}
	}
	known := slices.Sorted(maps.Keys(inCode))
	if explained := slices.Sorted(maps.Keys(failures().Quirks)); !slices.Equal(known, explained) {
		t.Errorf("the code uses %q, and failures.toml explains %q", known, explained)
	}
	for _, quirk := range presets("rewrites.#.quirk").Array() {
		known = append(known, quirk.Str)
	}
	for name := range presets("presumed").Map() {
		if !slices.Contains(known, name) {
			t.Errorf("%q is presumed, and does nothing", name)
		}
	}
}

func TestEveryKeyOfThePresetsIsRead(t *testing.T) {
	var table struct {
		Providers []Provider
		Presumed  map[string][]string
		Larger    map[string]string
		Routers   []struct{ For, Model, Effort string }
		Rewrites  []struct {
			Quirk, If, Is, Beta string
			Set                 object
		}
	}
	decoder := json.NewDecoder(strings.NewReader(providersFile))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&table); err != nil || !slices.Equal(table.Providers, Providers()) {
		t.Errorf("error %v, providers %v", err, Providers())
	}
}

func TestAPlainServerAddressedWithTLSIsNamed(t *testing.T) {
	address := strings.Replace(serve(t, nil, ok).URL, "http:", "https:", 1)
	wantError(t, complete(t, Config{BaseURL: address}), "begin the base URL with http://")
}

func TestASlowLocalServerThatStillAnswersIsWaitedFor(t *testing.T) {
	probed := make(chan bool, 100)
	alive := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}"); probed <- true }
	slow := func(w http.ResponseWriter, r *http.Request) { <-probed; <-probed; ok(w, r) }
	s := serve(t, map[string]http.HandlerFunc{"/v1/models": alive}, slow)
	c := s.open(t, Config{})
	c.silence = 100 * time.Millisecond
	_, err := c.Complete(t.Context(), hello, nil)
	if bodies, _ := s.seen(); err != nil || len(bodies) != 1 {
		t.Errorf("error %v after %d requests, want one that succeeds", err, len(bodies))
	}
}

func TestNothingFollowsARedirectToAnotherServer(t *testing.T) {
	other := serve(t, nil, ok)
	s := serve(t, nil, status(307, "", "Location", other.URL+"/v1/chat/completions"))
	wantError(t, complete(t, Config{BaseURL: s.URL + "/v1", APIKey: "sk-secret"}), "redirect to "+other.URL)
	if _, paths := other.seen(); paths != nil {
		t.Errorf("the other server was sent %v", paths)
	}
}

func TestARedirectWithinTheServerKeepsTheRequest(t *testing.T) {
	s := serve(t, map[string]http.HandlerFunc{"/chat/completions": status(308, "", "Location", "/v1/chat/completions")}, ok)
	err := complete(t, Config{BaseURL: s.URL})
	if bodies, _ := s.seen(); err != nil || !strings.Contains(bodies[0], `"content":"hi"`) {
		t.Errorf("error %v, requests %v", err, bodies)
	}
}

func TestKeyHeadersAndQueryTravelThroughTheProxy(t *testing.T) {
	target := serve(t, nil, refuse(400, "not through the proxy"))
	proxy := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		refuse(400, fmt.Sprint(r.Header.Get("Authorization") == "Bearer sk-secret", r.Header.Get("X-Team") == "team-token",
			r.URL.RawQuery == "sig=abc", " ", r.Header["Authorization"], r.Header["X-Team"], r.URL.RawQuery))(w, r)
	})
	err := complete(t, Config{BaseURL: target.URL + "/v1/?sig=abc", APIKey: "sk-secret\n", Proxy: proxy.URL,
		Headers: map[string]string{"X-Team": "team-token"}})
	wantError(t, err, "true true true [Bearer [hidden]] [[hidden]][hidden]")
}

func TestAPrivateAuthorityNeedsItsFile(t *testing.T) {
	s := httptest.NewUnstartedServer(ok)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	wantError(t, complete(t, Config{BaseURL: s.URL}), "ca_file")
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := complete(t, Config{BaseURL: s.URL, CAFile: path}); err != nil {
		t.Error(err)
	}
}

func TestWindow(t *testing.T) {
	var loaded atomic.Bool
	routes := map[string]http.HandlerFunc{
		"/props":        status(200, `{"default_generation_settings":{"n_ctx":8192}}`),
		"/api/generate": func(w http.ResponseWriter, _ *http.Request) { loaded.Store(true); fmt.Fprint(w, "{}") },
		"/api/ps": func(w http.ResponseWriter, _ *http.Request) {
			if loaded.Load() {
				fmt.Fprint(w, `{"models":[{"name":"m:latest","context_length":4096}]}`)
			} else {
				fmt.Fprint(w, `{"models":[]}`)
			}
		},
	}
	for _, tc := range []struct {
		name   string
		cfg    Config
		window int
		paths  []string
	}{
		{"an unknown server is not asked", Config{}, 0, nil},
		{"nor is a hosted one", Config{Provider: "groq"}, 0, nil},
		{"a configured size wins", Config{Provider: ollama, ContextWindow: 77}, 77, nil},
		{"llama.cpp is asked each time", Config{Provider: llamaCpp}, 8192, has("/props", "/props")},
		{"Ollama loads the model first", Config{Provider: ollama}, 4096, has("/api/ps", "/api/generate", "/api/ps", "/api/ps")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := serve(t, routes)
			c := s.open(t, tc.cfg)
			c.Window(t.Context())
			window := c.Window(t.Context())
			if _, paths := s.seen(); window != tc.window || !slices.Equal(paths, tc.paths) {
				t.Errorf("window %d from %v, want %d from %v", window, paths, tc.window, tc.paths)
			}
		})
	}
	t.Run("llama.cpp is recognised by its reply", func(t *testing.T) {
		c := serve(t, routes, status(200, data(text("ok"), stop), "Server", "llama.cpp")).open(t, Config{})
		if _, err := c.Complete(t.Context(), hello, nil); err != nil || c.Window(t.Context()) != 8192 {
			t.Errorf("error %v, window %d", err, c.Window(t.Context()))
		}
	})
}

func TestTokensIsFairToEveryScript(t *testing.T) {
	for text, want := range map[string]int{"": 0, "four": 1, "правило": 4, "使用四个空格": 6} {
		if got := Tokens(text); got != want {
			t.Errorf("Tokens(%q) = %d, want %d", text, got, want)
		}
	}
}

// longHistory has 400 messages and about 250 kB.
func longHistory() Request {
	req := Request{Tools: []Tool{readTool}}
	for i := range 200 {
		id := fmt.Sprint("call_", i)
		req.Messages = append(req.Messages, asked(id), result(id, strings.Repeat("\tif err := run(\"x\"); err != nil {\n", 30)))
	}
	return req
}

func TestALongerHistoryOnlyAppendsToTheRequest(t *testing.T) {
	s := serve(t, nil, ok)
	c, req := s.open(t, Config{Provider: "mistral"}), longHistory()
	for _, n := range []int{398, 400} {
		if _, err := c.Complete(t.Context(), Request{Messages: req.Messages[:n]}, nil); err != nil {
			t.Fatal(err)
		}
	}
	bodies, _ := s.seen()
	if prefix, _, found := strings.Cut(bodies[0], `],"stream"`); !found || !strings.HasPrefix(bodies[1], prefix) {
		t.Error("the second request does not begin with the first one's messages")
	}
}

// BenchmarkRequest covers encoding 400 messages, the round trip on loopback, and decoding the reply.
func BenchmarkRequest(b *testing.B) {
	b.Run("chat", func(b *testing.B) { benchmark(b, Config{}, sse(text("ok"), stop, usage(`"prompt_tokens":9`))) })
	b.Run("messages", func(b *testing.B) { benchmark(b, native, claudeOK) })
}

func benchmark(b *testing.B, cfg Config, answer http.HandlerFunc) {
	s := &server{Server: httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		answer(w, r)
	}))}
	defer s.Close()
	c, req := s.open(b, cfg), longHistory()
	for b.Loop() {
		if _, err := c.Complete(b.Context(), req, nil); err != nil {
			b.Fatal(err)
		}
	}
}
