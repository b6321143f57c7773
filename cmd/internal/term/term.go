// Package term shows the event stream to a person, and reads what they type.
package term

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	xterm "golang.org/x/term"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

// Session is the conversation behind the prompt.
type Session interface {
	// Submit handles a message or a /command, and blocks until done. io.EOF means quit. Other errors are ignored:
	// they have been emitted already.
	Submit(ctx context.Context, line string) error
	// Status is called at any time. It must be quick, and must not use the UI.
	Status() app.Status
	// Complete is given the word before the cursor, which starts with / or @. It may be slow, and may be called
	// during Submit.
	Complete(word string) []app.Suggestion
	// NextMode is called only while idle.
	NextMode()
}

// Options are the streams and settings of a UI.
type Options struct {
	In        io.Reader
	Out, Err  io.Writer
	History   string              // the file that keeps what was typed; empty keeps nothing
	Reasoning bool                // show the model's reasoning, dimmed
	Redact    func(string) string // applied before history is saved
}

// console is the UI of every kind of prompt. They differ only in where lines go, and in how an answer is typed.
type console struct {
	transcript
	with   func(func())                                 // runs a function that may touch the transcript
	read   func(context.Context, agent.Question) string // shows a question; returns what was typed, or nothing
	asking sync.Mutex                                   // one question at a time
}

func (c *console) Emit(e agent.Event) { c.with(func() { c.emit(e) }) }

func (c *console) Print(text string) {
	c.with(func() { c.show(other, textRows(c.margin, Clean(text))...) })
}

func (c *console) PrintDiff(diff string) { c.with(func() { c.show(other, diffRows(Clean(diff))...) }) }

func (c *console) Ask(ctx context.Context, q agent.Question) agent.Answer {
	c.asking.Lock()
	defer c.asking.Unlock()
	c.with(func() { c.approved = q.Diff })
	return decide(q, c.read(ctx, q))
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && xterm.IsTerminal(int(f.Fd()))
}

// isScreen reports whether w is a terminal whose cursor can be moved.
func isScreen(w io.Writer) bool { return IsTerminal(w) && os.Getenv("TERM") != "dumb" }

// unlimited is the width of a pipe or a file.
const unlimited = 1 << 20

// size leaves the last column free: terminals disagree on what writing there does.
func size(w io.Writer) (width, height int) {
	if !IsTerminal(w) {
		return unlimited, unlimited
	}
	width, height, err := xterm.GetSize(int(w.(*os.File).Fd()))
	if err != nil || width == 0 || height == 0 {
		return 79, 24
	}
	return width - 1, height
}

const frame = 80 * time.Millisecond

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

	previous kind
	draft    []byte // the reply so far, kept raw since a control sequence may span deltas
	shown    int    // how many of its rows are written
	parted   string // the start of the reply, when another event has come in the middle of it
	thinking string // the unfinished line of reasoning
	turn
}

// turn is what a transcript forgets between turns.
type turn struct {
	began, retry    time.Time
	working         string
	running         bool // it has shown progress, and has not ended
	replied, failed bool
	approved        string // a diff that a question has just shown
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
	t.working, t.retry = "", time.Time{}
	if !t.running && (e.Progress() || e.Type == agent.EventRules) {
		t.running, t.began = true, cmp.Or(t.began, time.Now())
	}
	switch e.Type {
	case agent.EventDelta:
		t.think("\n")
		t.draft = append(t.draft, e.Text...)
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
		if !strings.HasPrefix(strings.TrimSpace(e.Text), strings.TrimSpace(t.parted+string(t.draft))) {
			t.void()
		}
		t.draft = []byte(strings.TrimPrefix(e.Text, t.parted))
		t.finish()
	case agent.EventDone:
		if !t.replied && len(t.draft) == 0 {
			t.draft = []byte(e.Text)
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
	default:
		if e.Diff == t.approved {
			e.Diff = ""
		}
		t.show(step, describe(e, t.width)...)
	}
}

// show writes rows after all that came before. A reply that is under way is parted, and goes on below them.
func (t *transcript) show(k kind, rows ...row) {
	if len(rows) > 0 {
		parted := t.parted + string(t.draft)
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
	rows := render(string(t.draft), t.width).rows
	return last(rows, len(rows)-t.shown)
}

// finish writes the rest of the reply, whether it is whole or was interrupted.
func (t *transcript) finish() {
	t.think("\n")
	t.put(reply, t.unwritten()...)
	if t.previous == reply {
		t.previous, t.replied = other, true
	}
	t.draft, t.shown, t.parted = nil, 0, ""
}

// void drops the reply so far. What has reached the scrollback can only be marked.
func (t *transcript) void() {
	t.think("\n")
	if t.shown > 0 || t.parted != "" {
		t.put(step, marked(yellow.on("↑"), faint.on("The partial reply above is void.")))
	}
	t.draft, t.shown, t.parted = nil, 0, ""
}

// tail writes what can no longer change, and returns the lines that still can.
func (t *transcript) tail() []string {
	lines, _ := cutLastLine(string(t.draft)) // half a line could yet turn out to be anything
	if p := render(lines, t.width); p.settled > t.shown {
		t.put(reply, p.rows[t.shown:p.settled]...)
		t.shown = p.settled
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
