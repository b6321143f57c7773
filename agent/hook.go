package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/store"
	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

// HookEvent is something that another coding agent, the host, has done or is about to do.
type HookEvent struct {
	Host, Session string
	Reader        string // the subagent that calls a tool, if one does; each has to be told the rules
	Kind          string // start, prompt, before, after, compact or stop; before and after are of a tool
	Text          string // the user's prompt, or at a stop the model's answer
	Command       string // the command line that the tool runs
	Path          string // the file that it names
	Summaries     int    // how often the host has compacted, if it tells that and gives no event
	Writes        []HookWrite
	Room          int                                // bytes that an answer can bring to the model
	Carries       bool                               // an answer can do so without denying
	Loads         func(*rules.Rule, *rules.Set) bool // reports whether the host gives its model that rule itself
}

// HookWrite is a change that a host's tool is about to make.
type HookWrite struct {
	Path, MoveTo string
	// Result returns what the file will hold, or nil if it is removed, and whether that could be worked out.
	Result func(old string) (content []byte, known bool)
}

// HookAnswer is what a host's model is told. It never approves: that is between the host and its user.
type HookAnswer struct {
	Deny bool // the tool's call, or the stop
	Text string
}

// hook answers one event. The host's session is a conversation of ours, and its turns pass the same gate.
type hook struct {
	*gate
	HookEvent
	hookState
	*reader
	folder string // of the state and the ledger
}

// hookState is what a turn of ours would keep in memory.
type hookState struct {
	Version  int                `json:"version"`
	Readers  map[string]*reader `json:"readers"`
	Checks   []rules.Check      `json:"checks"`   // as the turn found them, so that it cannot pass by removing one
	Refusals int                `json:"refusals"` // of this turn's stop
	Turn     guard.TurnState    `json:"turn"`
}

const hookVersion = 1

// reader is what one of a host's models has of the rules.
type reader struct {
	Told      map[string]string `json:"told"`    // rule's path -> digest of what it is told
	Waiting   string            `json:"waiting"` // what of that no answer has had room for yet
	Summaries int               `json:"summaries"`
}

// Hook holds a host to the rules. Of the options it uses Listen, Trust, Secrets and Sandbox. Events of one session
// wait for each other. An error comes beside the answer, and says what was not checked.
func (w *Workspace) Hook(ctx context.Context, o Options, e HookEvent) (HookAnswer, error) {
	id := e.Host + "-" + text.Digest([]byte(e.Session))[:12]
	h := &hook{HookEvent: e, folder: filepath.Join(w.inner().State(), "hooks", id)}
	unlock, err := store.Lock(h.folder + ".lock")
	if err != nil {
		return HookAnswer{}, err
	}
	defer unlock()
	log, err := journal.Open(w.logs(), id)
	if os.IsNotExist(err) {
		log = journal.Named(w.logs(), id)
	} else if err != nil {
		return HookAnswer{}, err
	}
	defer log.Close()
	o.Mode = Mode{Name: "agent", Tools: []string{"shell"}}
	a := New(w, o)
	a.use(log)
	// A watch stays open between events. In the repository's ledger, any other process would end it.
	a.s.ledger = ledger.Open(w.Repo, w.Loader.Home, h.folder)
	h.gate = newGate(a.s, log.Prompt, log.Turns)
	defer func() { h.work.Close() }()

	file := h.folder + ".json"
	stored, _ := os.ReadFile(file)
	h.Readers = map[string]*reader{e.Reader: {}}
	_ = json.Unmarshal(stored, &h.hookState) // without it, the rules are sent once more
	if err := store.CheckVersion(file, h.Version, hookVersion); err != nil {
		return HookAnswer{}, err
	}
	h.reader = h.Readers[e.Reader]
	log.Guard.Pins, log.Guard.Turn = h.Checks, h.Turn
	answer, err := h.answer(ctx)
	answer.Text = o.redact(answer.Text)
	h.Version, h.Turn = hookVersion, log.Guard.Turn
	state, _ := json.Marshal(h.hookState) // plain strings and numbers
	if string(state) == string(stored) {
		return answer, err
	}
	if err := os.WriteFile(file, state, 0o600); err != nil {
		return HookAnswer{}, err // a denial that is not remembered would be given for ever
	}
	return answer, err
}

func (h *hook) answer(ctx context.Context) (answer HookAnswer, err error) {
	var uses []rules.Use
	if h.Kind == "compact" || h.HookEvent.Summaries > h.reader.Summaries {
		*h.reader = reader{Summaries: max(h.HookEvent.Summaries, h.reader.Summaries)}
	}
	switch h.Kind {
	case "before":
		return h.before(ctx)
	case "stop":
		return h.stop(ctx)
	case "prompt":
		// Some hosts report a tool's result, or our refusal of a stop, as a prompt.
		if h.Text != "" && !strings.Contains(h.Text, stopRefused) {
			h.out.holding = true
			opening, unread := readPrompt(ctx, h.session, Prompt{Text: h.Text})
			h.out.holding, h.out.held = false, nil // its notices are about attachments, which are the host's
			uses, err = opening.uses, errors.Join(unread, h.begin(ctx, opening.prompt))
		}
	case "after":
		uses, err = h.after(ctx)
	}
	err = errors.Join(err, h.queue(uses))
	if h.Carries {
		answer.Text = h.take()
	}
	return answer, err
}
