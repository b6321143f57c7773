package term

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

// Printer is the UI for a single turn. The answer goes to Out, and all else to Err.
type Printer struct {
	console
	o       Options
	pending chan string // a read of In that is under way, which outlives a cancelled wait

	mu      sync.Mutex
	ticking bool      // the next frame is on its way
	paused  bool      // a question is open
	held    string    // when Out is no screen: the latest reply, until it is known to be the answer
	live    io.Writer // where the live lines ended, if there are any
	height  int       // how many line breaks they hold
}

// NewPrinter returns a Printer. It writes nothing until it is used, and never queries the terminal.
func NewPrinter(o Options) *Printer {
	p := &Printer{o: o}
	p.console = console{transcript: transcript{reasoning: o.Reasoning, write: p.print}, with: p.locked, read: p.prompt}
	for _, w := range []io.Writer{o.Err, o.Out} {
		if IsTerminal(w) {
			lipgloss.EnableLegacyWindowsANSI(w.(*os.File))
		}
	}
	return p
}

// locked runs f with the transcript fitted to the window as it is now, and keeps frames coming while a turn runs.
func (p *Printer) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.width, _ = size(p.stream(reply))
	f()
	if !p.running {
		p.erase()
	} else if !p.ticking {
		p.ticking = true
		time.AfterFunc(frame, func() { p.locked(p.draw) })
	}
}

func (p *Printer) stream(k kind) io.Writer {
	if k == reply && isScreen(p.o.Out) {
		return p.o.Out
	}
	return p.o.Err
}

func (p *Printer) print(k kind, lines []string) {
	p.erase()
	w, text := p.stream(k), strings.Join(lines, "\n")
	if !isScreen(w) {
		text = ansi.Strip(text)
	}
	fmt.Fprintln(w, text)
}

// draw replaces the live lines: the tail of the reply on Out, and under it the spinner on Err.
func (p *Printer) draw() {
	p.ticking = false
	if !p.running || p.paused {
		return
	}
	tail := p.tail()
	p.erase()
	if isScreen(p.o.Out) && len(tail) > 0 {
		_, height := size(p.o.Out)
		tail = last(tail, max(height-3, 1))
		p.live, p.height = p.o.Out, len(tail)
		fmt.Fprintln(p.live, strings.Join(tail, "\n"))
	}
	if isScreen(p.o.Err) {
		p.live = p.o.Err
		fmt.Fprint(p.live, p.spinner(""))
	}
}

// erase goes line by line: tmux copies the screen to the scrollback when all of it is erased at once.
func (p *Printer) erase() {
	if p.live != nil {
		fmt.Fprint(p.live, "\r"+ansi.EraseLineRight+strings.Repeat(ansi.CUU1+ansi.EraseLineRight, p.height))
	}
	p.live, p.height = nil, 0
}

// Emit shows an event. Narration and half-answers are kept out of a pipe.
func (p *Printer) Emit(e agent.Event) {
	p.with(func() {
		switch {
		case isScreen(p.o.Out):
		case e.Type == agent.EventDelta:
			e.Text = ""
		case e.Type == agent.EventText:
			if strings.TrimSpace(e.Text) != "" {
				p.narrate()
				p.held = e.Text
			}
			return
		case e.Type == agent.EventDone:
			p.held, e.Text = cmp.Or(p.held, e.Text), ""
			p.answer()
		case e.Type == agent.EventError && e.Answer != "":
			p.answer()
		case e.Type == agent.EventError || e.Type == agent.EventTool || e.Type == agent.EventHeld:
			p.narrate()
		}
		p.emit(e)
	})
}

func (p *Printer) narrate() {
	p.show(other, textRows("", Clean(p.held))...)
	p.held = ""
}

func (p *Printer) answer() {
	p.finish()
	p.erase()
	if text := Clean(p.held); text != "" {
		fmt.Fprintln(p.o.Out, strings.TrimSuffix(text, "\n"))
	}
	p.held = ""
}

// Close ends the turn: it removes the spinner and writes whatever is still held.
func (p *Printer) Close() {
	p.with(func() {
		p.answer()
		p.turn = turn{}
	})
}

// CanAsk reports whether there is a person to answer questions.
func (p *Printer) CanAsk() bool { return IsTerminal(p.o.In) && IsTerminal(p.o.Err) }

// prompt puts a question, and reads a line with whatever was pasted along with it.
func (p *Printer) prompt(ctx context.Context, q agent.Question) string {
	if !p.CanAsk() {
		return "there is no terminal on which to ask the user"
	}
	early, err := p.drain(ctx)
	if err != nil {
		return ""
	}
	if strings.TrimSpace(early) != "" {
		p.Print("Typed before the question, so neither an answer nor sent:\n" + early)
	}
	p.with(func() {
		p.paused = true
		p.show(other, append(questionRows(q), choiceRows(q)...)...)
		fmt.Fprint(p.o.Err, "  Answer, then Enter: ")
	})
	defer p.with(func() { p.paused = false })
	line, err := p.receive(ctx)
	if err != nil {
		fmt.Fprintln(p.o.Err)
		return ""
	}
	pasted, err := p.drain(ctx)
	if err != nil {
		return ""
	}
	return line + pasted
}

// receive returns what the terminal hands over: a line, unless it is in raw mode, and nothing for Ctrl-D.
func (p *Printer) receive(ctx context.Context) (string, error) {
	if p.pending == nil {
		p.pending = make(chan string, 1)
		go func(done chan<- string) {
			buf := make([]byte, 64<<10)
			n, _ := p.o.In.Read(buf)
			done <- string(buf[:n])
		}(p.pending)
	}
	select {
	case text := <-p.pending:
		p.pending = nil
		if text == "" {
			return "", io.EOF
		}
		return newlines(text), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// drain returns what has been typed, once the typing rests. Raw mode makes a terminal hand over an unfinished line too.
func (p *Printer) drain(ctx context.Context) (typed string, err error) {
	fd := int(p.o.In.(*os.File).Fd())
	state, err := xterm.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	if p.pending != nil { // a cancelled question left it
		quiet, cancel := context.WithTimeout(ctx, typingPause)
		defer cancel()
		typed, err = p.receive(quiet)
	}
	for rest := pasteGap; err == nil && hasInput(fd, rest); rest = typingPause {
		var text string
		text, err = p.receive(ctx)
		typed += text
	}
	return typed, errors.Join(xterm.Restore(fd, state), ctx.Err())
}

// interactPlainly is the prompt where the cursor cannot be moved: a line is a message, unless it ends in a backslash.
func interactPlainly(ctx context.Context, o Options, start func(app.UI) (Session, error)) error {
	p := NewPrinter(o)
	session, err := start(p)
	p.Close()
	if err != nil {
		return err
	}
	var message string
	for !errors.Is(err, io.EOF) {
		fmt.Fprint(o.Err, oneLine(session.Status().Mode)+"> ")
		line, readErr := p.receive(ctx)
		if readErr != nil {
			return ctx.Err()
		}
		if head, more := strings.CutSuffix(line, "\\\n"); more {
			message += head + "\n"
			continue
		}
		if strings.TrimSpace(message+line) != "" {
			turn, stop := signal.NotifyContext(ctx, os.Interrupt)
			err = session.Submit(turn, message+strings.TrimSuffix(line, "\n"))
			stop()
			p.Close()
		}
		message = ""
	}
	return nil
}
