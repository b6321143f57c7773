package app_test

import (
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

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

type files = map[string]string

// world is a repository, a home folder and a model that gives scripted replies. It is also a front end, app.UI.
type world struct {
	*testing.T
	root   string
	flags  app.Flags
	answer bool // to every question

	mu        sync.Mutex
	replies   []any // the text of a reply, or a whole delta
	requests  []string
	shown     []string
	warnings  []string
	questions []agent.Question
}

func newWorld(t *testing.T, committed files, replies ...any) *world {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	w := &world{T: t, root: root, flags: app.Flags{Dir: root}, replies: replies}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	for name, value := range (files{"HOME": t.TempDir(), "XDG_CONFIG_HOME": "", "XDG_STATE_HOME": "", "GIT_CONFIG_NOSYSTEM": "1",
		"AGENT_BASE_URL": server.URL + "/v1", "AGENT_MODEL": "scripted", "AGENT_API_KEY": "sk-not-a-real-key"}) {
		t.Setenv(name, value)
	}
	for path, text := range committed {
		w.put(path, text)
	}
	w.git("init", "-q")
	w.commit()
	return w
}

func (w *world) git(args ...string) {
	w.Helper()
	cmd := exec.Command("git", append([]string{"-C", w.root, "-c", "user.name=T", "-c", "user.email=t@example.com"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (w *world) commit() {
	w.git("add", "-A")
	w.git("commit", "-qm", "work", "--allow-empty")
}

func (w *world) put(path, text string) {
	w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.root, path)), 0o755))
	w.must(os.WriteFile(filepath.Join(w.root, path), []byte(text), 0o644))
}

func (w *world) get(path string) string {
	data, err := os.ReadFile(filepath.Join(w.root, path))
	if err != nil {
		return "<absent>"
	}
	return string(data)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// has wants each part in the value as printed, or not in it if the part begins with !.
func (w *world) has(value any, parts ...string) {
	w.Helper()
	text := fmt.Sprintf("%+v", value)
	for _, part := range parts {
		if wanted, absent := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == absent {
			w.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func (w *world) open() *app.App {
	w.Helper()
	a, err := app.Open(w.Context(), w.flags, func(text string) { w.warnings = append(w.warnings, text) })
	w.must(err)
	return a
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !strings.HasSuffix(r.URL.Path, "/chat/completions") || len(w.replies) == 0 {
		http.Error(out, "nothing is scripted", http.StatusBadRequest)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.requests = append(w.requests, string(body))
	delta := w.replies[0]
	w.replies = w.replies[1:]
	if text, ok := delta.(string); ok {
		delta = files{"content": text}
	}
	data, _ := json.Marshal(delta)
	out.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(out, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", data)
}

func call(tool, arguments string) any {
	function := files{"name": tool, "arguments": arguments}
	return map[string]any{"tool_calls": []any{map[string]any{"index": 0, "id": "c1", "type": "function", "function": function}}}
}

func (w *world) Print(text string)     { w.shown = append(w.shown, text) }
func (w *world) PrintDiff(diff string) { w.Print(diff) }

func (w *world) Emit(e agent.Event) {
	if !e.Progress() {
		w.Print(string(e.Type) + ": " + e.Text)
	}
}

func (w *world) Ask(_ context.Context, q agent.Question) agent.Answer {
	w.questions = append(w.questions, q)
	return agent.Answer{Yes: w.answer}
}

func (w *world) confirm(ctx context.Context, q agent.Question) error {
	if !w.Ask(ctx, q).Yes {
		return app.ErrDeclined
	}
	return nil
}
