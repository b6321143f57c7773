package term

import (
	"cmp"
	"fmt"
	"strings"
	"time"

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
	margin    string // of plain text
	unfold    string // how to see what was left out of a call

	previous kind
	partial  []byte      // the reply so far, kept raw since a control sequence may span deltas
	shown    int         // how many of its rows are written
	parted   string      // the start of the reply, when another event has come in the middle of it
	thinking string      // the unfinished line of reasoning
	lastCall agent.Event // the latest that had output or a diff
	turn
}

// turn is what a transcript forgets between turns.
type turn struct {
	began, retry    time.Time
	working         string
	running         bool // it has shown progress, and has not ended
	replied, failed bool
	approved        string // a diff that a question has just shown
	output          string // the end of what the running command has written
	whole           bool   // calls are shown with nothing left out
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
		t.partial = append(t.partial, e.Text...)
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
		if !strings.HasPrefix(strings.TrimSpace(e.Text), strings.TrimSpace(t.parted+string(t.partial))) {
			t.void()
		}
		t.partial = []byte(strings.TrimPrefix(e.Text, t.parted))
		t.finish()
	case agent.EventDone:
		if !t.replied && len(t.partial) == 0 {
			t.partial = []byte(e.Text)
		}
		t.finish()
		t.running, t.replied = false, false
		t.put(other, summary(e)...)
	case agent.EventError:
		t.running, t.failed = false, true
		t.finish()
		t.put(other, summary(e)...)
		if e.Status == "interrupted" {
			t.put(other, marked(yellow.on("■"), Clean(e.Text)))
		} else {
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
		parted := t.parted + string(t.partial)
		t.finish()
		t.parted = parted
		t.put(k, rows...)
	}
}

func (t *transcript) think(text string) {
	lines, rest := cutLastLine(t.thinking + text)
	t.thinking = rest
	t.put(thought, thoughtRows(lines)...)
}

func (t *transcript) unwritten() []row {
	rows := parse(string(t.partial)).rows
	return last(rows, len(rows)-t.shown)
}

// finish writes the rest of the reply, whether it is whole or was interrupted.
func (t *transcript) finish() {
	t.think("\n")
	t.put(reply, t.unwritten()...)
	if t.previous == reply {
		t.previous, t.replied = other, true
	}
	t.partial, t.shown, t.parted = nil, 0, ""
}

// void drops the reply so far. What has reached the scrollback can only be marked.
func (t *transcript) void() {
	t.think("\n")
	if t.shown > 0 || t.parted != "" {
		t.put(step, marked(yellow.on("↑"), faint.on("The partial reply above is void.")))
	}
	t.partial, t.shown, t.parted = nil, 0, ""
}

// tail writes what can no longer change, and returns the lines that still can.
func (t *transcript) tail() []string {
	lines, _ := cutLastLine(string(t.partial)) // half a line could yet turn out to be anything
	if p := parse(lines); p.settled > t.shown {
		t.put(reply, p.rows[t.shown:p.settled]...)
		t.shown = p.settled
	}
	if t.output != "" {
		return t.lines(step, outputRows(last(outputLines(t.output), shortOutput), t.width))
	}
	if t.thinking != "" {
		return t.lines(thought, append(t.unwritten(), thoughtRows(t.thinking)...))
	}
	return t.lines(reply, t.unwritten())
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
