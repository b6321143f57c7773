package term

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/rules"
)

// TestMain turns the test binary into a program with a scripted session when FAKE_UI is set.
func TestMain(m *testing.M) {
	o := Options{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, History: os.Getenv("FAKE_HISTORY"), Reasoning: true}
	o.Redact = strings.Clone
	switch script := os.Getenv("FAKE_UI"); script {
	case "":
		os.Exit(m.Run())
	case "interact":
		c := New(o)
		c.Print("Welcome")
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		fmt.Println("ended:", c.Interact(ctx, &fake{ui: c}))
	default:
		p := New(o)
		_ = (&fake{ui: p}).Submit(context.Background(), script)
		p.Close()
		fmt.Println("ended")
	}
}

type fake struct {
	ui   app.UI
	plan atomic.Bool
}

func (f *fake) NextMode() {
	f.plan.Store(!f.plan.Load())
	f.say(agent.EventRules, "plan rules changed")
}

func (f *fake) Status() app.Status {
	s := app.Status{Mode: "agent", Model: "test-model", Rules: 3, Tokens: 1200, Window: 10000}
	if f.plan.Load() {
		s.Mode = "plan"
	}
	return s
}

func (f *fake) Complete(word string) (found []app.Suggestion) {
	for _, s := range []app.Suggestion{
		{Text: "/rules", Hint: "list the rules"}, {Text: "/run", Hint: "run it"}, {Text: "@main.go"}} {
		if strings.HasPrefix(s.Text, word) {
			found = append(found, s)
		}
	}
	return found
}

func (f *fake) say(t agent.EventType, text string) { f.ui.Emit(agent.Event{Type: t, Text: text}) }

func (f *fake) stream(text string) {
	pace, _ := time.ParseDuration(os.Getenv("FAKE_PACE"))
	for i := 0; i < len(text); i += 7 {
		f.say(agent.EventDelta, text[i:min(i+7, len(text))])
		time.Sleep(pace)
	}
}

// gate waits until the test lets the script go on.
func (f *fake) gate(ctx context.Context) {
	f.say(agent.EventWorking, "gate")
	for ctx.Err() == nil && os.Remove(os.Getenv("FAKE_GATE")) != nil {
		time.Sleep(5 * time.Millisecond)
	}
}

const sampleDiff = "--- a/main.go\n+++ b/main.go\n@@ -1,3 +1,3 @@\n func main() {\n-\tprintln(1)\n+\tprintln(2)\n }\n"

const sample = "## What changed\n\nThe **parser** now keeps `--dry-run` and *empty* fields, as " +
	"[the spec](https://example.com/spec) asks. 规则检查 passes.\n\n1. Read the header\n" +
	"2. Split on commas, which is a long step that has to wrap somewhere\n   - nested\n\n" +
	"> Never log secrets.\n\n```go\nfunc main() {\n\n\tprintln(2)\n}\n```\n\n" +
	"| File | Lines |\n|---|--:|\n| internal/parser.go | 120 |\n| main.go | 7 |\n\nDone."

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func (f *fake) Submit(ctx context.Context, line string) error {
	switch line {
	case "/quit":
		return io.EOF
	case "panic":
		panic("scripted")
	case "wait":
		f.stream("Half a thought")
		f.gate(ctx)
		f.ui.Print(fmt.Sprint("waited: ", ctx.Err()))
	case "gate ask":
		f.gate(ctx)
		fallthrough
	case "ask":
		q := agent.Question{Title: "Run this?", Command: "go test \u202e./...\x1b[2K", Always: "go test"}
		f.ui.Print(fmt.Sprintf("answer %v", f.ui.Ask(ctx, q)))
	case "long":
		text := "```\n" + numbered("line %d\n", 100)
		f.stream(text)
		f.gate(ctx)
		f.say(agent.EventText, text+"```")
		for i := 100; i < 200; i++ {
			f.say(agent.EventNotice, fmt.Sprint("line ", i))
		}
	case "retry":
		f.stream("Doomed")
		f.ui.Emit(agent.Event{Type: agent.EventRetry, Text: "overloaded", Wait: time.Minute})
		<-ctx.Done()
	case "tour":
		f.tour()
	default:
		f.ui.Print(fmt.Sprintf("got %q", line))
	}
	return ctx.Err()
}

func (f *fake) tour() {
	f.say(agent.EventRules, "3 rules: style, tests, secrets")
	f.say(agent.EventReasoning, "The parser first.\nThen tests.")
	f.say(agent.EventText, "I will look at the parser.")
	for _, e := range []agent.Event{
		{Type: agent.EventTool, Tool: "read", Text: "main.go", Status: "ok", Output: "not shown"},
		{Type: agent.EventHeld, Path: "main.go"},
		{Type: agent.EventTool, Tool: "edit", Text: "main.go", Status: "ok", Diff: sampleDiff},
		{Type: agent.EventTool, Tool: "shell", Text: "go test ./...", Status: "error", Output: numbered("out %d\n", 9)},
		{Type: agent.EventViolation, Text: "main.go:2: println\nAGENTS.md:4: Use the logger."},
		{Type: agent.EventWhy, Text: "AGENTS.md:4 governs logging\n  always applies"},
		{Type: agent.EventNotice, Text: "No sandbox here."},
	} {
		f.ui.Emit(e)
	}
	f.stream(sample)
	f.say(agent.EventText, sample)
	f.ui.Emit(agent.Event{
		Type: agent.EventDone, Text: sample,
		Usage: &agent.Usage{Input: 12345, Cached: 9000, Output: 410, Rules: 800},
		Citations: []rules.Citation{
			{Path: "AGENTS.md", Line: 4, Verified: true, Text: "Use the logger."},
			{Path: "AGENTS.md", Line: 90, Reason: "no such line"},
		},
	})
}
