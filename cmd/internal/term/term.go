// Package term shows the event stream to a person, and reads what they type.
package term

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"ruleagent/agent"
)

const frame = 80 * time.Millisecond

type Options struct {
	In        io.Reader
	Out, Err  io.Writer
	History   string              // the file that keeps what was typed; empty keeps nothing
	Reasoning bool                // show the model's reasoning, dimmed
	Redact    func(string) string // applied before history is saved
}

// Console is the UI of a single turn and, through Interact, of a conversation. Answers go to Out, and all else to Err.
type Console struct {
	o      Options
	asking sync.Mutex // one question at a time

	mu sync.Mutex // guards the rest; see with
	transcript
	prompt
	display  display
	keyboard *keyboard // nil while keys are left to the terminal
	response *input    // nil until the question is shown, so that no earlier key can answer it
	entered  bool      // the last key ended a line of the response
	held     string    // when Out is no screen: the latest reply, until it is known to be the answer
	changing []string  // the transcript's tail at the last frame: it is too slow to render for each delta
	ticking  bool      // the next frame is on its way
}

// New returns a Console. It writes nothing until it is used, and never queries the terminal.
func New(o Options) *Console {
	c := &Console{o: o, display: display{w: o.Err}}
	c.transcript = transcript{reasoning: o.Reasoning, write: c.print}
	c.cancel, c.end = raiseInterrupt, func(error) { raiseInterrupt() }
	if isScreen(o.Out) {
		c.display.w = o.Out
	}
	if IsTerminal(c.display.w) {
		lipgloss.EnableLegacyWindowsANSI(c.display.w.(*os.File))
	}
	return c
}

// with is the one way in, from any goroutine: it runs f, and brings the screen up to date.
func (c *Console) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.rescue()
	c.width, _ = size(c.display.w)
	f()
	c.draw()
}

func (c *Console) print(k kind, lines []string) {
	w, text := c.o.Err, strings.Join(lines, "\n")
	if k == reply {
		w = c.display.w
	}
	if !isScreen(w) {
		text = ansi.Strip(text)
	}
	c.display.print(w, text+"\n")
	c.changing = nil
}

func (c *Console) Emit(e agent.Event) { c.with(func() { c.event(e) }) }

// event keeps narration and half-answers out of a pipe.
func (c *Console) event(e agent.Event) {
	switch {
	case isScreen(c.o.Out):
	case e.Type == agent.EventDelta:
		e.Text = ""
	case e.Type == agent.EventDone || e.Answer != "":
		c.answer()
	case e.Type == agent.EventText:
		c.narrate()
		c.held, e.Text = e.Text, ""
	case e.Type == agent.EventError, e.Type == agent.EventTool, e.Type == agent.EventHeld, e.Type == agent.EventPrompt:
		c.narrate()
	}
	c.emit(e)
}

func (c *Console) Print(text string) {
	c.with(func() { c.show(other, textRows("  ", Clean(text))...) })
}

func (c *Console) PrintDiff(diff string) { c.with(func() { c.show(other, diffRows(Clean(diff))...) }) }

// Close ends the turn: it removes the spinner and writes whatever is still held.
func (c *Console) Close() { c.with(c.endTurn) }

func (c *Console) endTurn() {
	c.answer()
	c.turn = turn{}
}

func (c *Console) narrate() {
	c.show(other, textRows("", Clean(c.held))...)
	c.held = ""
}

func (c *Console) answer() {
	c.endReply()
	if text := Clean(c.held); text != "" {
		c.display.print(c.o.Out, strings.TrimSuffix(text, "\n")+"\n")
	}
	c.held = ""
}
