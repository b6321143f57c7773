package term

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"ruleagent/agent"
)

func TestCleanAndReveal(t *testing.T) {
	for _, c := range []struct{ claim, in, clean, revealed string }{
		{"text, tabs and lines stay", "a\t规\n\ufffd", "a\t规\n\ufffd", "a\t规\n\ufffd"},
		{"colours go", "\x1b[31mred", "red", "<U+001B>[31mred"},
		{"clipboard writes go", "a\x1b]52;c;eA==\ab", "ab", "a<U+001B>]52;c;eA==<U+0007>b"},
		{"an open sequence hides only its line", "a\x1b]0;x\nb", "a\nb", "a<U+001B>]0;x\nb"},
		{"8-bit sequences go", "a\u009b2Jb", "ab", "a<U+009B>2Jb"},
		{"overwriting goes", "a\r\bb", "ab", "a<U+000D><U+0008>b"},
		{"overrides go", "a\u202eb\u2066", "ab", "a<U+202E>b<U+2066>"},
		{"blanks are spelled out in approvals", "a\u200b\u00a0", "a\u200b\u00a0", "a<U+200B><U+00A0>"},
		{"bad bytes are not passed on", "a\x9b", "a\ufffd", "a<0x9B>"},
	} {
		if clean, revealed := Clean(c.in), reveal(c.in); clean != c.clean || revealed != c.revealed {
			t.Errorf("%s: got %q and %q", c.claim, clean, revealed)
		}
	}
}

func record(width int) (*transcript, *[]string) {
	var out []string
	return &transcript{width: width, write: func(_ kind, lines []string) { out = append(out, lines...) }}, &out
}

func shown(width int, events ...agent.Event) string {
	tr, out := record(width)
	for _, e := range events {
		tr.emit(e)
		tr.tail()
	}
	return ansi.Strip(strings.Join(*out, "\n"))
}

func event(t agent.EventType, text string) agent.Event { return agent.Event{Type: t, Text: text} }

func TestStreamingShowsWhatAWholeReplyWouldAndFitsTheWidth(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n\n", "- ", "1. ", "> ", "```", "    ", "# ", "**", "`", "word ", "规则检查", "a-b-c --d ", "---", "===",
		"| a | b |\n", "|---|---|\n", "<div>", "<!--", "-->", "\t", "[x](y)", "\x1b]0;title\a", "\x1b[2J", "&#27;[2J",
		strings.Repeat("long", 9),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1500 {
		text, width := sample, 12+random.IntN(50)
		if i > 10 {
			text = ""
			for range 25 {
				text += pieces[random.IntN(len(pieces))]
			}
		}
		tr, streamed := record(width)
		for rest := text; rest != ""; {
			n := min(1+random.IntN(9), len(rest))
			tr.emit(event(agent.EventDelta, rest[:n]))
			tr.tail()
			rest = rest[n:]
		}
		tr.emit(event(agent.EventText, text))
		tr.emit(event(agent.EventDone, text))
		at, whole := record(width)
		if at.emit(event(agent.EventText, text)); !slices.Equal(*streamed, *whole) {
			t.Fatalf("%q\nstreamed %q\nwhole    %q", text, *streamed, *whole)
		}
		for _, line := range *streamed {
			if ansi.StringWidth(line) > width || strings.Contains(line, "\x1b[2J") || strings.Contains(line, "title") {
				t.Fatalf("%q at %d columns gave %q", text, width, line)
			}
		}
	}
}

func TestTranscript(t *testing.T) {
	long := "--- a\n+++ b\n@@ -0,0 +1,99 @@\n" + numbered("+new %d\n", 99)
	one := func(e agent.Event) []agent.Event { return []agent.Event{e} }
	text := func(s string) []agent.Event { return one(event(agent.EventText, s)) }
	for _, c := range []struct {
		claim       string
		events      []agent.Event
		want, never string
	}{
		{"links show where they lead", text("[a](http://b)"), "a (http://b)", "["},
		{"types in angle brackets survive", text(`Vec<T> a\_b &amp;`), "Vec<T> a_b &", `\`},
		{"link definitions survive", text("[a]\n\n[a]: http://b"), "http://b", "\x1b"},
		{"a table keeps its rows", text("a|b\n-|-:\nxx|`10`"), "a|b\n  -|-:\n  xx|", "─"},
		{"code is shown as written", text("````md\n```\n*a*\n````\n*b*\n\n    *c*"), "• ```\n  *a*\n  b\n  \n      *c*", "md"},
		{"an item hangs from its mark", text("12. " + strings.Repeat("word ", 12)), "word\n      word", "\n  word"},
		{"a long diff is cut", one(agent.Event{Type: agent.EventTool, Diff: long}), "… 60 more lines", "new 98"},
		{"a read hides its output", one(agent.Event{Type: agent.EventTool, Tool: "read", Output: "x"}), "✓ read", "x"},
		{"usage marks estimates and skips zeros",
			one(agent.Event{Type: agent.EventDone, Usage: &agent.Usage{Input: 1500, Output: 2, Estimated: true}}),
			"~1.5k in · ~2 out", "cached"},
		{"a retry drops the tail and voids the rest", []agent.Event{
			event(agent.EventDelta, "one\n\ntwo\nthree"), event(agent.EventRetry, "busy"), event(agent.EventText, "new"),
		}, "two\n\n↑ The partial reply above is void.\n↻ Retrying: busy\n\n• new", "three"},
		{"a notice keeps its place in a reply", []agent.Event{
			event(agent.EventDelta, "one"), event(agent.EventNotice, "n"), event(agent.EventText, "one two"),
		}, "• one\n\n! n\n\n• two", "void"},
		{"reasoning is hidden unless asked for",
			[]agent.Event{event(agent.EventReasoning, "hmm\n"), event(agent.EventText, "a")}, "• a", "hmm"},
	} {
		if got := shown(60, c.events...); !strings.Contains(got, c.want) || strings.Contains(got, c.never) {
			t.Errorf("%s: got\n%s", c.claim, got)
		}
	}
	if rows := questionRows(agent.Question{Diff: long}); len(rows) != 1+102+2 { // title, diff, choices
		t.Errorf("an approval shows %d rows of a diff, not all of it", len(rows))
	}
}

func TestProgressLeavesNoLine(t *testing.T) {
	for _, kind := range []agent.EventType{agent.EventStart, agent.EventWorking, agent.EventReasoning} {
		var out bytes.Buffer
		p := New(Options{Out: &out, Err: &out})
		p.Emit(agent.Event{Type: kind, Tool: "read", Text: "main.go"})
		p.Close()
		if out.Len() > 0 {
			t.Errorf("%s printed %q", kind, &out)
		}
	}
}

func TestAPipeGetsOnlyTheAnswer(t *testing.T) {
	tool, done := agent.Event{Type: agent.EventTool, Tool: "read", Text: "a"}, event(agent.EventDone, "**b**")
	a, b := event(agent.EventText, "first"), event(agent.EventText, "**b**\x1b[2J")
	for _, c := range []struct {
		claim  string
		events []agent.Event
		err    string
	}{
		{"it is raw, clean and written once", []agent.Event{b, done}, ""},
		{"narration before a tool goes to Err", []agent.Event{a, tool, b, done}, "first\n✓ read a\n"},
		{"a superseded reply goes to Err", []agent.Event{a, b, done}, "first\n"},
		{"Close writes what is held", []agent.Event{b, event(agent.EventNotice, "n")}, "! n\n"},
		{"a retried half is dropped",
			[]agent.Event{event(agent.EventDelta, "x\n\ny\n"), event(agent.EventRetry, "busy"), b}, "↻ Retrying: busy\n"},
	} {
		var out, err bytes.Buffer
		p := New(Options{Out: &out, Err: &err})
		for _, e := range c.events {
			p.Emit(e)
		}
		if p.Close(); out.String() != "**b**\n" || err.String() != c.err {
			t.Errorf("%s: Out %q, Err %q", c.claim, &out, &err)
		}
	}
}

func TestAPipeNeverApproves(t *testing.T) {
	var out bytes.Buffer
	p := New(Options{In: strings.NewReader("y\n"), Out: &out, Err: &out})
	if a := p.Ask(context.Background(), agent.Question{}); a.Yes || !strings.Contains(a.Reason, "no terminal") {
		t.Errorf("got %+v", a)
	}
}

func TestInputGivesBackWhatWasPutIn(t *testing.T) {
	for _, text := range []string{"a\tb\n", "a" + tab, "👩‍👩‍👧 é", numbered("%d\n", 20000)} {
		in := newInput()
		if in.insert(text); in.text() != text {
			t.Errorf("%.20q came back as %.20q", text, in.text())
		}
	}
}

func TestHistoryIsPrivateBoundedAndRedacted(t *testing.T) {
	o := Options{History: filepath.Join(t.TempDir(), "state", "history"), Redact: strings.NewReplacer("key", "*").Replace}
	for i := range historyEntries + 2 {
		if err := saveHistory(o, fmt.Sprint("key\n", i)); err != nil {
			t.Fatal(err)
		}
	}
	if got := loadHistory(o.History); len(got) != historyEntries || got[0] != "*\n2" {
		t.Errorf("got %d entries", len(got))
	}
	if data, _ := os.ReadFile(o.History); len(split(string(data))) != historyEntries {
		t.Error("the file was not trimmed")
	}
	if info, _ := os.Stat(o.History); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
	_ = os.WriteFile(o.History, []byte("\"a\"\n\"damaged\n"), 0o600)
	if err := saveHistory(o, "b"); err != nil || !slices.Equal(loadHistory(o.History), []string{"a", "b"}) {
		t.Errorf("a damaged line left %q, %v", loadHistory(o.History), err)
	}
}

func BenchmarkFrameOfALongReply(b *testing.B) {
	tr, _ := record(80)
	tr.emit(event(agent.EventDelta, strings.Repeat(sample+"\n\n", 100)))
	tr.tail()
	for b.Loop() {
		tr.tail()
	}
}
