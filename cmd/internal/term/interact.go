package term

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"ruleagent/agent"
)

const (
	typingPause = 700 * time.Millisecond // a question waits for this long a rest in typing
	pasteGap    = 50 * time.Millisecond  // text that follows Enter within this is the rest of a paste
	grace       = 3 * time.Second        // how long a cancelled turn may delay the exit
)

// Interact runs a conversation until the user quits. In must be a terminal. Start may use the UI, questions included.
// It handles SIGINT, SIGTERM and SIGHUP itself; when one of them, or ctx, ends it, it returns a context error.
func Interact(ctx context.Context, o Options, start func(UI) (Session, error)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if !isScreen(o.Out) {
		return interactPlainly(ctx, o, start)
	}
	m := &model{ctx: ctx, o: o, draft: newInput(), reply: newInput()}
	m.t = transcript{reasoning: o.Reasoning, write: func(_ kind, lines []string) { m.out = append(m.out, lines...) }}
	m.resize(size(o.Out))
	m.history = append(loadHistory(o.History), "")
	m.recalled = len(m.history) - 1
	ui := &remote{done: make(chan struct{}), m: m}
	ui.Program = tea.NewProgram(m, tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithFilter(m.filter))
	m.work(func(context.Context) func() {
		session, err := start(ui)
		return func() {
			if m.session = session; err != nil {
				m.session = nil
				m.quit(err)
			}
		}
	})
	defer context.AfterFunc(ctx, func() { ui.Send(tea.InterruptMsg{}) })()
	_, err := ui.Run()
	close(ui.done)
	if m.cancel != nil { // the terminal has gone: let the turn stop its commands and close its log
		m.cancel()
		select {
		case <-m.ended:
		case <-time.After(time.Until(cmp.Or(m.deadline, time.Now().Add(grace)))):
		}
	}
	return cmp.Or(m.err, ctx.Err(), err)
}

// remote is the UI that a session holds. It sends functions to the program's loop, which runs them in order.
type remote struct {
	*tea.Program
	m      *model
	done   chan struct{}
	asking sync.Mutex
}

func (r *remote) Emit(e agent.Event) {
	r.Send(func() {
		if r.m.t.emit(e); e.Type != agent.EventDelta && e.Type != agent.EventReasoning {
			r.m.refresh() // deltas wait for the next frame
		}
	})
}

func (r *remote) Print(text string) {
	r.Send(func() { r.m.t.show(other, textRows("  ", Clean(text))...) })
}

func (r *remote) PrintDiff(diff string) {
	r.Send(func() { r.m.t.show(other, diffRows(Clean(diff))...) })
}

func (r *remote) Ask(ctx context.Context, q agent.Question) agent.Answer {
	r.asking.Lock()
	defer r.asking.Unlock()
	answer := make(chan agent.Answer, 1)
	r.Send(func() { r.m.ask = &question{Question: q, answer: answer, asked: time.Now()} })
	select {
	case a := <-answer:
		return a
	case <-ctx.Done():
		r.Send(func() { r.m.answer(agent.Answer{}) })
	case <-r.done:
	}
	return agent.Answer{}
}

type question struct {
	agent.Question
	answer  chan<- agent.Answer
	asked   time.Time
	written bool      // it is on its way to the scrollback
	open    bool      // it has arrived there, so keys now answer it
	entered time.Time // when Enter last ended a line of the answer
}

// model is the state of the inline interface. Only the program's loop touches it.
type model struct {
	ctx     context.Context
	o       Options
	session Session
	status  Status
	cmds    []tea.Cmd // to start once the current message is handled

	t        transcript
	tail     []string
	out      []string // finished lines on their way to the scrollback
	height   int
	printing bool
	ticking  bool

	cancel   func()        // stops the work under way; nil when idle
	ended    chan struct{} // closed when that work returns
	queue    []string      // messages sent while busy
	switches int           // presses of Shift+Tab not yet carried out
	ask      *question

	draft, reply *input
	typed        time.Time
	warned       bool     // the last key was an idle Ctrl-C
	history      []string // what was sent, and last the unsent draft
	recalled     int      // the entry being edited
	menu         menu

	deadline time.Time // set once quitting
	err      error
}

// Init has nothing to do: the window's size is always sent, and handling it starts the first work.
func (m *model) Init() tea.Cmd { return nil }

// filter turns signals into an orderly exit.
func (m *model) filter(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg.(type) {
	case tea.QuitMsg, tea.InterruptMsg:
		if m.deadline.IsZero() {
			return func() { m.quit(context.Canceled) }
		} else if !m.finished() {
			return nil
		}
		return tea.QuitMsg{}
	}
	return msg
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case func():
		msg()
	case tea.WindowSizeMsg:
		m.resize(size(m.o.Out))
	case tea.PasteMsg:
		m.typed = time.Now()
		m.field().insert(msg.Content)
	case tea.KeyPressMsg:
		m.key(msg)
	}
	m.advance()
	cmd := tea.Batch(m.cmds...)
	m.cmds = nil
	return m, cmd
}

// advance starts whatever has become due.
func (m *model) advance() {
	if idle := m.cancel == nil && m.deadline.IsZero(); idle && m.switches > 0 {
		m.work(func(context.Context) func() {
			m.session.NextMode()
			return func() { m.switches-- }
		})
	} else if idle && len(m.queue) > 0 {
		m.submit(m.queue[0])
		m.queue = m.queue[1:]
	}
	m.complete()
	if q := m.ask; q != nil && !q.entered.IsZero() && q.entered.Equal(m.typed) && time.Since(m.typed) > pasteGap {
		m.typed = time.Time{}
		m.answer(decide(q.Question, m.reply.text()))
	}
	if q := m.ask; q != nil && !q.written && time.Since(m.typed) > typingPause && time.Since(q.asked) > frame {
		q.written, m.t.approved = true, q.Diff
		m.t.show(other, questionRows(q.Question)...)
	} else if q != nil && q.written && !m.printing && len(m.out) == 0 {
		q.open = true
	}
	// Commands run in any order, so only one prints at a time.
	if n := min(len(m.out), m.spare()); n > 0 && !m.printing {
		text := cmp.Or(strings.Join(m.out[:n], "\n"), " ")
		m.out, m.printing = m.out[n:], true
		m.cmds = append(m.cmds, tea.Sequence(tea.Println(text), func() tea.Msg {
			return func() { m.printing = false }
		}))
	}
	if (m.cancel != nil || m.ask != nil) && !m.ticking {
		m.ticking = true
		m.cmds = append(m.cmds, tea.Tick(frame, func(time.Time) tea.Msg {
			return func() { m.ticking = false; m.refresh() }
		}))
	}
	if m.finished() {
		m.cmds = append(m.cmds, tea.Quit)
	}
}

func (m *model) refresh() {
	if m.tail = m.t.tail(); m.session != nil {
		m.status = m.session.Status()
	}
}

// work runs job outside the loop, and then what it returns inside. A panic in it restores the terminal.
func (m *model) work(job func(context.Context) func()) {
	ctx, cancel := context.WithCancel(m.ctx)
	ended := make(chan struct{})
	m.cancel, m.ended = cancel, ended
	m.t.turn = turn{began: time.Now()}
	m.cmds = append(m.cmds, func() tea.Msg {
		defer close(ended)
		defer cancel()
		then := job(ctx)
		return func() {
			m.cancel = nil
			m.t.finish()
			then()
			m.refresh()
		}
	})
}

func (m *model) submit(line string) {
	lines := split(Clean(line))
	if n := len(lines) - diffLines; n > 1 {
		lines = append(lines[:diffLines], "… "+count(n, "more line"))
	}
	m.t.show(other, marked((bold+cyan).on("›"), bold.on(strings.Join(lines, "\n"))))
	m.work(func(ctx context.Context) func() {
		err := m.session.Submit(ctx, line)
		stopped := ctx.Err() != nil
		return func() {
			if errors.Is(err, io.EOF) {
				m.quit(nil)
			} else if stopped && !m.t.failed {
				m.t.show(other, marked(faint.on("■"), faint.on("Stopped.")))
			}
		}
	})
}

func (m *model) answer(a agent.Answer) {
	if m.ask == nil {
		return
	}
	said := strings.TrimSuffix("no: "+Clean(a.Reason), ": ")
	if a.Always {
		said = "always for `" + reveal(m.ask.Always) + "`"
	} else if a.Yes {
		said = "yes"
	}
	if m.ask.written {
		m.t.write(other, marked(" ", faint.on("→ "+said)).wrap(m.t.width))
	}
	m.ask.answer <- a
	m.ask = nil
	m.reply.set("")
}

// interrupt stops the work under way. Queued messages go back to the draft, since they may no longer make sense.
func (m *model) interrupt() {
	if m.cancel != nil {
		m.cancel()
	}
	m.answer(agent.Answer{})
	if len(m.queue) > 0 {
		m.draft.set(strings.TrimSuffix(strings.Join(append(m.queue, m.draft.text()), "\n"), "\n"))
	}
	m.queue, m.t.working = nil, "Stopping"
}

func (m *model) quit(err error) {
	m.interrupt()
	m.deadline, m.err = time.Now().Add(grace), cmp.Or(m.err, err)
}

func (m *model) finished() bool {
	done := m.cancel == nil && !m.printing && len(m.out) == 0
	return !m.deadline.IsZero() && (done || time.Now().After(m.deadline))
}
