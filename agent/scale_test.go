//go:build unix

package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"ruleagent/agent"
	"ruleagent/llm"
	"ruleagent/modes"
)

// scaleLimit is the most that ten times the input may multiply a cost by.
const scaleLimit = 12

// scaleModel makes one call a step, and summarises when it is offered no tools.
type scaleModel struct {
	window    int
	calls     []llm.Call
	summaries int
}

func (*scaleModel) Name() string                 { return "scripted" }
func (m *scaleModel) Window(context.Context) int { return m.window }

func (m *scaleModel) Complete(_ context.Context, req llm.Request, _ func(llm.Delta)) (llm.Reply, error) {
	reply := llm.Reply{Message: llm.Message{Role: "assistant"}, Usage: llm.Usage{Output: 20}}
	for _, message := range req.Messages {
		reply.Usage.Input += 20 + len(message.Content)/4
	}
	switch {
	case len(req.Tools) == 0:
		m.summaries++
		reply.Message.Content = "Files were read and edited."
	case len(m.calls) == 0:
		reply.Message.Content = "done"
	default:
		reply.Message.Calls = m.calls[:1:1]
		m.calls = m.calls[1:]
	}
	return reply, nil
}

func (m *scaleModel) add(tool string, arguments map[string]any) {
	encoded, _ := json.Marshal(arguments)
	m.calls = append(m.calls, llm.Call{ID: fmt.Sprint("c", len(m.calls)), Name: tool, Args: string(encoded)})
}

type scaleCost struct {
	logBytes  int64
	processor time.Duration
}

// scaleProcessorTime counts this process and those that it has waited for, such as git.
func scaleProcessorTime(t testing.TB) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		scaleMust(t, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func scaleMust(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scaleTurn measures one turn in a new repository. The turn must change each "before" in the files to "after".
func scaleTurn(t testing.TB, model *scaleModel, files map[string]string) scaleCost {
	root, home, state := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	scaleMust(t, exec.Command("git", "init", "-q", root).Run())
	rule := "- Log, never print. <!-- agent:forbid `print\\(` -->\n"
	scaleMust(t, os.WriteFile(filepath.Join(root, "AGENTS.md"), []byte(rule), 0o644))
	for name, content := range files {
		scaleMust(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		scaleMust(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	workspace, err := agent.OpenWorkspace(root, home, state)
	scaleMust(t, err)
	a := agent.New(workspace, agent.Options{Model: model, Mode: modes.Agent(), MaxSteps: len(model.calls) + 1})
	defer a.Reset()

	runtime.GC()
	start := scaleProcessorTime(t)
	_, err = a.Turn(t.Context(), agent.Prompt{Text: "go"})
	cost := scaleCost{processor: scaleProcessorTime(t) - start}
	scaleMust(t, err)

	for name, content := range files {
		got, err := os.ReadFile(filepath.Join(root, name))
		if err != nil || string(got) != strings.ReplaceAll(content, "before", "after") {
			t.Fatalf("%s was not edited: %v", name, err)
		}
	}
	logs, _ := filepath.Glob(filepath.Join(state, "projects", "*", "sessions", "*.jsonl"))
	if len(logs) != 1 {
		t.Fatalf("the logs are %v", logs)
	}
	info, err := os.Stat(logs[0])
	scaleMust(t, err)
	cost.logBytes = info.Size()
	return cost
}

// scaleConversation reads and then edits one file after another, in a window so small that it compacts all along.
func scaleConversation(t testing.TB, steps int) scaleCost {
	model, files := &scaleModel{window: 4096}, map[string]string{}
	for i := range steps / 2 {
		name := fmt.Sprintf("pkg%03d/file%04d.py", i/20, i)
		files[name] = fmt.Sprintf("name = 'before %04d'\n", i) + strings.Repeat("total = total + 1\n", 10)
		model.add("read", map[string]any{"path": name})
		model.add("edit", map[string]any{"path": name, "old": "before", "new": "after"})
	}
	cost := scaleTurn(t, model, files)
	if model.summaries < steps/100 {
		t.Fatalf("%d steps were compacted only %d times", steps, model.summaries)
	}
	return cost
}

// scaleEdit changes every one of a file's lines with one call.
func scaleEdit(t testing.TB, lines int) scaleCost {
	var content strings.Builder
	for i := range lines {
		fmt.Fprintf(&content, "value%06d = before\n", i)
	}
	model := &scaleModel{window: 128_000}
	model.add("edit", map[string]any{"path": "big.py", "old": "before", "new": "after", "all": true})
	return scaleTurn(t, model, map[string]string{"big.py": content.String()})
}

func TestTheLogGrowsNoFasterThanTheConversation(t *testing.T) {
	short, long := scaleConversation(t, 200), scaleConversation(t, 2000)
	if long.logBytes > scaleLimit*short.logBytes {
		t.Errorf("200 steps log %d bytes and 2,000 log %d, over %d times as many", short.logBytes, long.logBytes, scaleLimit)
	}
}

// scaleCompare reports what ten times the size costs, as ratios to hold against scaleLimit.
func scaleCompare(b *testing.B, size int, measure func(testing.TB, int) scaleCost) (small, large scaleCost) {
	measure(b, size) // so that neither side pays for what is done once in a process
	for b.Loop() {
		one, ten := measure(b, size), measure(b, 10*size)
		small = scaleCost{small.logBytes + one.logBytes, small.processor + one.processor}
		large = scaleCost{large.logBytes + ten.logBytes, large.processor + ten.processor}
	}
	b.ReportMetric(0, "ns/op") // it would count the set-up
	b.ReportMetric(small.processor.Seconds()*1000/float64(b.N), "small-cpu-ms")
	b.ReportMetric(large.processor.Seconds()*1000/float64(b.N), "large-cpu-ms")
	b.ReportMetric(float64(large.processor)/float64(small.processor), "cpu-ratio")
	return small, large
}

func BenchmarkConversationOf2000StepsAgainst200(b *testing.B) {
	small, large := scaleCompare(b, 200, scaleConversation)
	b.ReportMetric(float64(large.logBytes)/float64(small.logBytes), "log-ratio")
}

func BenchmarkEditOf100000LinesAgainst10000(b *testing.B) {
	scaleCompare(b, 10_000, scaleEdit)
}
