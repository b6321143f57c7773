// Package term shows the event stream to a person, and reads what they type.
package term

import (
	"context"
	"io"
	"os"
	"sync"

	xterm "golang.org/x/term"

	"ruleagent/agent"
)

// UI is where a session sends what it has to say. Its methods may be called from any goroutine.
type UI interface {
	Emit(agent.Event)
	// Ask shows the exact command or diff. Keys typed before the question appeared never answer it.
	Ask(context.Context, agent.Question) agent.Answer
	// Print shows plain text, wrapped and cleaned.
	Print(text string)
	// PrintDiff shows the whole of a unified diff.
	PrintDiff(diff string)
}

// Status is what the status line shows.
type Status struct {
	Mode, Model           string
	Rules, Tokens, Window int // Window is 0 when unknown
}

// Suggestion is one entry of the completion menu. Text replaces the whole word, its / or @ included.
type Suggestion struct{ Text, Hint string }

// Session is the conversation behind the prompt.
type Session interface {
	// Submit handles a message or a /command, and blocks until done. io.EOF means quit. Other errors are ignored:
	// they have been emitted already.
	Submit(ctx context.Context, line string) error
	// Status is called at any time. It must be quick, and must not use the UI.
	Status() Status
	// Complete is given the word before the cursor, which starts with / or @. It may be slow, and may be called
	// during Submit.
	Complete(word string) []Suggestion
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
