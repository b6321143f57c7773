package term

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"ruleagent/agent"
)

// Printer is the UI for a single turn. The answer goes to Out, and all else to Err.
type Printer struct {
	o      Options
	keys   keyboard
	asking sync.Mutex // one question at a time

	mu     sync.Mutex
	t      transcript
	stream bool        // Out is a screen
	held   string      // without one: the latest reply, until it is known to be the answer
	timer  *time.Timer // the next frame, while a turn runs
	paused bool        // a question is open
	live   io.Writer   // where the live lines ended, if there are any
	height int         // how many line breaks they hold
}

// NewPrinter returns a Printer. It writes nothing until it is used, and never queries the terminal.
func NewPrinter(o Options) *Printer {
	p := &Printer{o: o, keys: keyboard{in: o.In}, stream: isScreen(o.Out)}
	p.t = transcript{reasoning: o.Reasoning, write: p.write}
	for _, w := range []io.Writer{o.Out, o.Err} {
		if IsTerminal(w) {
			lipgloss.EnableLegacyWindowsANSI(w.(*os.File))
		}
	}
	return p
}

// CanAsk reports whether there is a person to answer questions.
func (p *Printer) CanAsk() bool { return IsTerminal(p.o.In) && IsTerminal(p.o.Err) }

// with runs f under the lock, with the transcript fitted to the window as it is now.
func (p *Printer) with(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.t.width, _ = size(p.o.Err); p.stream {
		p.t.width, _ = size(p.o.Out)
	}
	f()
}

func (p *Printer) write(k kind, lines []string) {
	p.erase()
	w, text := p.o.Err, strings.Join(lines, "\n")+"\n"
	if k == reply && p.stream {
		w = p.o.Out
	}
	if !isScreen(w) {
		text = ansi.Strip(text)
	}
	_, _ = io.WriteString(w, text)
}

// Emit shows an event.
func (p *Printer) Emit(e agent.Event) {
	p.with(func() {
		if p.stream || p.hold(&e) {
			p.t.emit(e)
		}
		if e.Type == agent.EventDone || e.Type == agent.EventError {
			p.stop()
		} else if p.timer == nil && (e.Progress() || e.Type == agent.EventRules) {
			p.t.began, p.timer = time.Now(), time.AfterFunc(frame, p.draw)
		}
	})
}

// hold keeps narration and half-answers out of a pipe. It reports whether the transcript should see the event.
func (p *Printer) hold(e *agent.Event) bool {
	switch e.Type {
	case agent.EventDelta:
		return false
	case agent.EventText:
		if strings.TrimSpace(e.Text) != "" {
			p.narrate()
			p.held = e.Text
		}
		return false
	case agent.EventTool, agent.EventHeld:
		p.narrate()
	case agent.EventError:
		if e.Answer != "" {
			p.answer()
		}
		p.narrate()
	case agent.EventDone:
		p.held, e.Text = cmp.Or(p.held, e.Text), ""
		p.answer()
	}
	return true
}

func (p *Printer) narrate() {
	p.t.show(other, textRows("", Clean(p.held))...)
	p.held = ""
}

func (p *Printer) answer() {
	p.t.endThought()
	p.erase()
	if text := Clean(p.held); text != "" {
		_, _ = io.WriteString(p.o.Out, strings.TrimSuffix(text, "\n")+"\n")
	}
	p.held = ""
}

// draw replaces the live lines: the tail of the reply on Out, and under it the spinner on Err.
func (p *Printer) draw() {
	p.with(func() {
		if p.timer == nil {
			return
		}
		if p.timer.Reset(frame); p.paused {
			return
		}
		tail := p.t.tail()
		p.erase()
		if _, height := size(p.o.Out); p.stream && len(tail) > 0 {
			tail = last(tail, max(height-3, 1))
			p.live, p.height = p.o.Out, len(tail)
			_, _ = io.WriteString(p.live, strings.Join(tail, "\n")+"\n")
		}
		if isScreen(p.o.Err) {
			p.live = p.o.Err
			_, _ = io.WriteString(p.live, p.t.spinner(""))
		}
	})
}

func (p *Printer) erase() {
	if p.live != nil {
		// Line by line: tmux copies the screen to the scrollback when all of it is erased at once.
		up := strings.Repeat(ansi.CUU1+ansi.EraseLineRight, p.height)
		_, _ = io.WriteString(p.live, "\r"+ansi.EraseLineRight+up)
	}
	p.live, p.height = nil, 0
}

func (p *Printer) stop() {
	if p.erase(); p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
}

// Print shows plain text on Err.
func (p *Printer) Print(text string) {
	p.with(func() { p.t.show(other, textRows("", Clean(text))...) })
}

// PrintDiff shows a diff on Err.
func (p *Printer) PrintDiff(diff string) {
	p.with(func() { p.t.show(other, diffRows(Clean(diff))...) })
}

// Ask puts a question and reads a line. It refuses when there is nobody to ask.
func (p *Printer) Ask(ctx context.Context, q agent.Question) agent.Answer {
	if !p.CanAsk() {
		return agent.Answer{Reason: "there is no terminal on which to ask the user"}
	}
	p.asking.Lock()
	defer p.asking.Unlock()
	early, err := p.keys.drain(ctx)
	if err != nil {
		return agent.Answer{}
	}
	if strings.TrimSpace(early) != "" {
		p.Print("Typed before the question, so neither an answer nor sent:\n" + early)
	}
	p.with(func() {
		p.paused, p.t.approved = true, q.Diff
		p.t.show(other, append(questionRows(q), choiceRows(q)...)...)
		_, _ = io.WriteString(p.o.Err, "  Answer, then Enter: ")
	})
	defer p.with(func() { p.paused = false })
	line, err := p.keys.line(ctx)
	if err != nil {
		_, _ = io.WriteString(p.o.Err, "\n")
		return agent.Answer{}
	}
	pasted, err := p.keys.drain(ctx)
	if err != nil {
		return agent.Answer{}
	}
	return decide(q, line+"\n"+pasted)
}

// Close ends the turn: it removes the spinner and writes whatever is still held.
func (p *Printer) Close() {
	p.with(func() {
		p.t.finish()
		p.t.turn = turn{}
		p.answer()
		p.stop()
	})
}
