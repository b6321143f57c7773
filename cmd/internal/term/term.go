// Package term shows the event stream to a person, and reads what they type.
package term

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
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

// Session is the conversation behind the prompt. Status and Complete are called at any time, and must not use the UI.
type Session interface {
	// Submit handles a message or a command, and blocks until done. io.EOF means quit. Other errors are ignored:
	// they have been emitted already.
	Submit(ctx context.Context, line string) error
	Status() app.Status
	Complete(word string) []app.Suggestion // the word before the cursor, which starts with / or @
	NextMode()                             // called only while idle
}

// prompt is what a conversation adds to a Console. A single turn is always busy, and has no session.
type prompt struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	session Session

	cancel func()   // stops the work under way; nil when idle
	queue  []string // what was sent while busy

	draft    *input
	typed    time.Time // when the last key came
	warned   bool      // the last key was an idle Ctrl-C
	history  []string  // what was sent, and last the unsent draft
	recalled int       // how many entries back the draft comes from
	menu     menu
}

// Interact runs a conversation, beginning with any lines that are given, until the user quits or ctx ends.
// In must be a terminal. Ctrl-C is then a key, and no signal.
func (c *Console) Interact(ctx context.Context, session Session, lines ...string) error {
	c.with(func() {
		c.endTurn()
		c.prompt = prompt{session: session, queue: lines, history: append(loadHistory(c.o.History), "")}
		c.ctx, c.end = context.WithCancelCause(ctx)
		c.unfold = " · ctrl+o shows all"
		c.listen()
		c.startNext()
	})
	<-c.ctx.Done()
	grace, stop := context.WithTimeout(context.Background(), 3*time.Second)
	defer stop()
	c.settles(grace, func() bool { return c.cancel == nil }) // lets a turn stop its commands and close its log
	c.with(c.release)
	if err := context.Cause(c.ctx); !errors.Is(err, io.EOF) {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// startNext submits what is queued, a line at a time, beside the prompt.
func (c *Console) startNext() {
	if c.cancel != nil || c.ctx.Err() != nil || len(c.queue) == 0 {
		return
	}
	line := c.take()
	ctx, cancel := context.WithCancel(c.ctx)
	c.cancel, c.turn = cancel, turn{began: time.Now(), running: true, whole: strings.HasPrefix(line, "!")}
	go func() {
		defer c.rescue()
		defer cancel()
		err := c.session.Submit(ctx, line)
		c.with(func() {
			if errors.Is(err, io.EOF) {
				c.end(err)
			} else if ctx.Err() != nil && c.ctx.Err() == nil && !c.failed {
				c.show(other, marked(faint.on("■"), faint.on("Stopped.")))
			}
			c.cancel = nil
			c.endTurn()
			c.startNext()
		})
	}()
}

// take moves a line from the queue to the transcript.
func (c *Console) take() string {
	line := c.queue[0]
	c.queue = c.queue[1:]
	c.event(agent.Event{Type: agent.EventPrompt, Text: line})
	return line
}

// Inbox hands the turn a message that was sent during it. A command waits for its end, and so does all that follows.
func (c *Console) Inbox() (message string) {
	c.with(func() {
		if len(c.queue) > 0 && !app.IsCommand(c.queue[0]) {
			message = c.take()
		}
	})
	return message
}

func (c *Console) Clear() {
	c.with(func() {
		c.control(ansi.CursorHomePosition + ansi.EraseEntireScreen)
		c.previous, c.lastCall = nothing, agent.Event{}
	})
}

// interrupt stops the work under way. What is queued goes back to the draft, since it may no longer make sense.
func (c *Console) interrupt() {
	c.cancel()
	c.draft.set(strings.TrimSuffix(strings.Join(append(c.queue, c.draft.text()), "\n"), "\n"))
	c.queue, c.working = nil, "Stopping"
}
