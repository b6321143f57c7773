package term

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"ruleagent/agent"
)

// kind groups what is written. A blank line parts one group from the next.
type kind int

const (
	nothing kind = iota
	step
	reply
	thought
	other
)

// transcript turns events into finished lines, which go to write, and a live tail, which the owner redraws.
type transcript struct {
	write     func(k kind, lines []string)
	width     int
	reasoning bool
	unfold    string // how to see what was left out of a call

	previous kind
	page     page
	written  string      // the start of the reply under way, which has reached the scrollback
	partial  string      // the rest of it so far, kept raw since a control sequence may span deltas
	thinking string      // the unfinished line of reasoning
	lastCall agent.Event // the latest that had output or a diff
	turn
}

// turn is what a transcript forgets between turns.
type turn struct {
	began, retry time.Time
	working      string
	running      bool // it has shown progress, and has not ended
	failed       bool
	approved     string // a diff that a question has just shown
	output       string // the end of what the running command has written
	whole        bool   // the user ran the command, to see all its output
}

// lines fits rows to the width, after a blank line if they begin a group.
func (t *transcript) lines(k kind, rows []row) []string {
	if len(rows) > 0 && t.previous != nothing && (k != t.previous || k == other) && t.width != unlimited {
		rows = append([]row{{}}, rows...)
	}
	return wrap(rows, t.width)
}

func (t *transcript) put(k kind, rows ...row) {
	if len(rows) > 0 {
		t.write(k, t.lines(k, rows))
		t.previous = k
	}
}

func (t *transcript) emit(e agent.Event) {
	if e.Type == agent.EventOutput {
		t.output = string(last([]byte(t.output+e.Text), 4<<10))
		return
	}
	t.working, t.retry = "", time.Time{}
	if !t.running && (e.Progress() || e.Type == agent.EventRules) {
		t.running, t.began = true, cmp.Or(t.began, time.Now())
	}
	switch e.Type {
	case agent.EventDelta:
		t.think("\n")
		t.partial += e.Text
	case agent.EventReasoning:
		t.working = "Thinking"
		if t.reasoning {
			t.think(e.Text)
		}
	case agent.EventWorking:
		t.working = oneLine(e.Text)
	case agent.EventRetry:
		t.void()
		t.retry = time.Now().Add(e.Wait)
		t.put(step, marked(yellow.on("↻"), faint.on("Retrying: "+Clean(e.Text))))
	case agent.EventText:
		written := strings.TrimLeftFunc(t.written, unicode.IsSpace)
		rest, continues := strings.CutPrefix(strings.TrimSpace(e.Text), written)
		if !continues {
			t.void()
		}
		t.partial = rest
		t.endReply()
	case agent.EventDone, agent.EventError:
		t.running, t.failed = false, e.Type == agent.EventError
		t.endReply()
		t.put(other, summary(e)...)
		if e.Status == "interrupted" {
			t.put(other, marked(yellow.on("■"), Clean(e.Text)))
		} else if t.failed {
			t.put(other, marked(red.on("■"), red.on("Error: "+Clean(e.Text))))
		}
	case agent.EventPrompt:
		t.show(other, messageRows(e.Text)...)
	case agent.EventTool:
		t.output = ""
		if e.Output+e.Diff != "" {
			t.lastCall = e
		}
		if e.Diff == t.approved {
			e.Diff = ""
		}
		t.show(step, t.callRows(e, t.whole)...)
	default:
		t.show(step, describe(e)...)
	}
}

// show writes rows after all that came before. A reply that is under way is parted, and goes on below them.
func (t *transcript) show(k kind, rows ...row) {
	if len(rows) > 0 {
		t.flush()
		t.put(k, rows...)
	}
}

func (t *transcript) think(text string) {
	lines, rest := cutLastLine(t.thinking + text)
	t.thinking = rest
	t.put(thought, textRows("  ", (faint+italic).on(strings.TrimSpace(Clean(lines))))...)
}

// unwritten leaves out white space at the end, which shows only if more follows.
func (t *transcript) unwritten() string { return strings.TrimRightFunc(t.partial, unicode.IsSpace) }

// commit writes the start of what is unwritten.
func (t *transcript) commit(start string) {
	t.put(reply, t.page.rows(start)...)
	t.written, t.partial = t.written+start, t.partial[len(start):]
}

// flush writes all that has come of the reasoning and the reply.
func (t *transcript) flush() {
	t.think("\n")
	t.commit(t.unwritten())
	t.page.indent = ""
}

// endReply writes the rest of the reply, whether it is whole or was interrupted.
func (t *transcript) endReply() {
	t.flush()
	if t.previous == reply {
		t.previous = other
	}
	t.page, t.written, t.partial = page{}, "", ""
}

// void drops the reply so far. What has reached the scrollback can only be marked.
func (t *transcript) void() {
	if t.written != "" {
		t.put(step, marked(yellow.on("↑"), faint.on("The partial reply above is void.")))
	}
	t.partial = ""
	t.endReply()
}

// tail writes what can no longer change, and returns the lines that still can.
func (t *transcript) tail() []string {
	lines, rest := cutLastLine(t.unwritten())
	t.commit(lines)
	if t.output != "" {
		return t.lines(step, outputRows(last(outputLines(t.output), shortOutput), t.width))
	}
	trial := t.page // half a line could yet turn out to be anything
	return t.lines(reply, trial.rows(rest))
}

func cutLastLine(s string) (lines, rest string) {
	i := strings.LastIndexByte(s, '\n') + 1
	return s[:i], s[i:]
}

func (t *transcript) spinner(hint string) string {
	elapsed, label := time.Since(t.began), cmp.Or(t.working, "Working")
	if wait := time.Until(t.retry); wait > 0 {
		label = fmt.Sprint("Retrying in ", (wait + time.Second - 1).Truncate(time.Second))
	}
	clock := " · " + elapsed.Truncate(time.Second).String()
	dots := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	dot := string(dots[int(elapsed/frame)%len(dots)])
	return cut(cyan.on(dot)+" "+cut(label, t.width-len(clock)-2)+faint.on(clock+hint), t.width)
}
