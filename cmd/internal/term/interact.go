package term

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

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
