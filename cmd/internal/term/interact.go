package term

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/signal"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

const (
	typingPause = 700 * time.Millisecond // a question waits for this long a rest in typing
	pasteGap    = 50 * time.Millisecond  // text that follows Enter within this is the rest of a paste
	grace       = 3 * time.Second        // how long a cancelled turn may delay the exit
)

// Interact runs a conversation until the user quits. In must be a terminal. Start may use the UI, questions included.
// It handles SIGINT, SIGTERM and SIGHUP itself; when one of them, or ctx, ends it, it returns a context error.
func Interact(ctx context.Context, o Options, start func(app.UI) (Session, error)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if !isScreen(o.Out) {
		return interactPlainly(ctx, o, start)
	}
	alive, end := context.WithCancel(ctx)
	m := &model{ctx: alive, o: o, draft: newInput(), reply: newInput(), history: append(loadHistory(o.History), "")}
	program := tea.NewProgram(m, tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithFilter(m.filter))
	m.with, m.read = func(f func()) { program.Send(f) }, m.prompt
	m.write = func(_ kind, lines []string) { m.out = append(m.out, lines...) }
	m.reasoning, m.margin = o.Reasoning, "  "
	m.resize()
	m.work(func(context.Context) error {
		session, err := start(&m.console)
		if err == nil {
			m.with(func() { m.session = session })
		}
		return err
	})
	context.AfterFunc(alive, program.Quit)
	_, err := program.Run()
	end()
	select { // if the terminal has gone, let the turn stop its commands and close its log
	case <-m.ended:
	case <-time.After(time.Until(cmp.Or(m.deadline, time.Now().Add(grace)))):
	}
	if errors.Is(m.err, io.EOF) {
		return nil
	}
	return cmp.Or(m.err, ctx.Err(), err)
}

// model is the state of the inline interface. Only the program's loop touches it: others send it a function.
type model struct {
	console
	ctx     context.Context
	o       Options
	session Session
	status  app.Status
	cmds    []tea.Cmd // to start once the current message is handled

	live     []string // the lines of the reply that are still changing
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
	entered      bool     // the last thing typed was an Enter that ended a line of an answer
	warned       bool     // the last key was an idle Ctrl-C
	history      []string // what was sent, and last the unsent draft
	recalled     int      // how many entries back the draft comes from
	menu         menu
	completing   bool // its items have been asked for

	deadline time.Time // set once quitting
	err      error     // why; io.EOF if the user asked to
}

type question struct {
	agent.Question
	answer  chan<- string
	asked   time.Time
	written bool // it is on its way to the scrollback
	open    bool // it has arrived there, so keys now answer it
}

// Init has nothing to do: the window's size is always sent, and handling it starts the first work.
func (m *model) Init() tea.Cmd { return nil }

// filter turns signals into an orderly exit.
func (m *model) filter(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg.(type) {
	case tea.QuitMsg, tea.InterruptMsg:
		if m.finished() {
			return tea.QuitMsg{}
		}
		return func() { m.quit(context.Canceled) }
	}
	return msg
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case func():
		msg()
	case tea.WindowSizeMsg:
		m.resize()
	case tea.PasteMsg:
		m.typed, m.entered = time.Now(), false
		m.field().insert(msg.Content)
	case tea.KeyPressMsg:
		m.key(msg)
	}
	m.startNext()
	m.complete()
	m.advanceQuestion()
	m.paint()
	if m.finished() {
		return m, tea.Quit
	}
	cmd := tea.Batch(m.cmds...)
	m.cmds = nil
	return m, cmd
}

// paint prints finished lines, one batch at a time since commands run in any order, and keeps frames coming.
func (m *model) paint() {
	if len(m.out) > 0 && !m.printing {
		m.refresh()
		n := min(len(m.out), m.spare())
		text := cmp.Or(strings.Join(m.out[:n], "\n"), " ")
		m.out, m.printing = m.out[n:], true
		printed := func() { m.printing = false }
		m.cmds = append(m.cmds, tea.Sequence(tea.Println(text), func() tea.Msg { return printed }))
	}
	if m.busy() && !m.ticking {
		m.ticking = true
		tick := func() {
			m.ticking = false
			m.refresh()
		}
		time.AfterFunc(frame, func() { m.with(tick) })
	}
}

func (m *model) refresh() {
	m.live = m.tail()
	if m.session != nil {
		m.status = m.session.Status()
	}
}

func (m *model) busy() bool { return m.cancel != nil || m.ask != nil }

func (m *model) startNext() {
	switch {
	case m.cancel != nil || m.err != nil:
	case m.switches > 0:
		m.work(func(context.Context) error {
			m.session.NextMode()
			m.with(func() { m.switches-- })
			return nil
		})
	case len(m.queue) > 0:
		line := m.queue[0]
		m.queue = m.queue[1:]
		m.show(other, messageRows(line)...)
		m.work(func(ctx context.Context) error {
			if err := m.session.Submit(ctx, line); errors.Is(err, io.EOF) {
				return err
			}
			return nil
		})
	}
}

// work runs job outside the loop. An error from it ends the program, and a panic in it restores the terminal.
func (m *model) work(job func(context.Context) error) {
	ctx, cancel := context.WithCancel(m.ctx)
	ended := make(chan struct{})
	m.cancel, m.ended = cancel, ended
	m.turn = turn{began: time.Now()}
	m.cmds = append(m.cmds, func() tea.Msg {
		defer close(ended)
		defer cancel()
		err := job(ctx)
		stopped := ctx.Err() != nil
		return func() {
			m.cancel = nil
			m.finish()
			if err != nil {
				m.quit(err)
			} else if stopped && !m.failed {
				m.show(other, marked(faint.on("■"), faint.on("Stopped.")))
			}
			m.refresh()
		}
	})
}

func (m *model) prompt(ctx context.Context, q agent.Question) string {
	answer := make(chan string, 1)
	m.with(func() { m.ask = &question{Question: q, answer: answer, asked: time.Now()} })
	select {
	case text := <-answer:
		return text
	case <-ctx.Done():
		m.with(func() { m.answer("") })
	case <-m.ctx.Done():
	}
	return ""
}

func (m *model) advanceQuestion() {
	switch q, rest := m.ask, time.Since(m.typed); {
	case q == nil:
	case m.entered && rest > pasteGap:
		m.typed = time.Time{}
		m.answer(m.reply.text())
	case !q.written && rest > typingPause && time.Since(q.asked) > frame:
		q.written = true
		m.show(other, questionRows(q.Question)...)
	case q.written && !m.printing && len(m.out) == 0:
		q.open = true
	}
}

func (m *model) answer(text string) {
	if m.ask == nil {
		return
	}
	if m.ask.written {
		m.write(other, wrap(answerRows(m.ask.Question, text), m.width))
	}
	m.ask.answer <- text
	m.ask, m.entered = nil, false
	m.reply.set("")
}

// interrupt stops the work under way. Queued messages go back to the draft, since they may no longer make sense.
func (m *model) interrupt() {
	if m.cancel != nil {
		m.cancel()
	}
	m.answer("")
	if len(m.queue) > 0 {
		m.draft.set(strings.TrimSuffix(strings.Join(append(m.queue, m.draft.text()), "\n"), "\n"))
	}
	m.queue, m.working = nil, "Stopping"
}

func (m *model) quit(err error) {
	if m.err == nil {
		m.interrupt()
		m.deadline, m.err = time.Now().Add(grace), err
	}
}

func (m *model) finished() bool {
	done := m.cancel == nil && !m.printing && len(m.out) == 0
	return m.err != nil && (done || time.Now().After(m.deadline))
}
