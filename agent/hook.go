package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	Carries       bool                               // an answer can bring text to the model without denying
	Loads         func(*rules.Rule, *rules.Set) bool // reports whether the host gives its model that rule itself
}

// HookWrite is a change that a host's tool is about to make.
type HookWrite struct {
	Path, MoveTo string
	// Result returns what the file will hold, or nil if it is removed, and whether that could be worked out.
	Result func(old string) (content []byte, known bool)
}

// HookAnswer is what a host is told. It never approves: that is between the host and its user.
type HookAnswer struct {
	Deny   bool   // the tool's call, or the stop
	Text   string // for the model
	Notice string // for the user, in whole lines
}

// hook answers one event. The host's session is a conversation of ours, and its turns pass the same gate. The
// exported fields are stored between events: they are what a turn of ours would keep in memory.
type hook struct {
	*gate  `json:"-"`
	event  HookEvent
	folder string // of its ledger

	Version   int               `json:"version"`
	Guard     *guard.State      `json:"guard"`   // pins the checks that the turn found, so removing one is no use
	Told      map[string]string `json:"told"`    // a reader and a rule's path -> digest of what it is told
	Waiting   map[string]string `json:"waiting"` // a reader -> what of that no answer has had room for yet
	Summaries int               `json:"summaries"`
	Refusals  int               `json:"refusals"` // of this turn's stop
}

const hookVersion = 1

// Hook holds a host to the rules. Of the options it uses Trust, Secrets and Sandbox. Events of one session wait for
// each other. An error comes beside the answer, and says what was not checked.
func (w *Workspace) Hook(ctx context.Context, o Options, e HookEvent) (HookAnswer, error) {
	id := e.Host + "-" + text.Digest([]byte(e.Session))[:12]
	folder := filepath.Join(w.inner().State(), "hooks", id)
	unlock, err := store.Lock(folder + ".lock")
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
	a.s.ledger = ledger.Open(w.Repo, w.Loader.Home, folder)
	a.s.out.holding = true // notices wait for the answer
	h := &hook{gate: newGate(a.s, log.Prompt, log.Turns), event: e, folder: folder, Version: hookVersion,
		Guard: &log.Guard, Told: map[string]string{}, Waiting: map[string]string{}}
	defer func() { h.work.Close() }()
	stored, _ := os.ReadFile(folder + ".json")
	_ = json.Unmarshal(stored, h) // without it, the rules are sent once more
	if err := store.CheckVersion(folder+".json", h.Version, hookVersion); err != nil {
		return HookAnswer{}, err
	}

	answer, err := h.answer(ctx)
	for _, notice := range h.out.held {
		answer.Notice += "ruleagent: " + o.redact(notice.Text) + "\n"
	}
	h.Guard.Sent = nil          // each event works that out anew
	state, _ := json.Marshal(h) // plain strings and numbers
	if string(state) == string(stored) {
		return answer, err
	} else if err := os.WriteFile(folder+".json", state, 0o600); err != nil {
		return HookAnswer{}, err // a denial that is not remembered would be given for ever
	}
	return answer, err
}

func (h *hook) answer(ctx context.Context) (answer HookAnswer, err error) {
	e := h.event
	if e.Kind == "stop" {
		return h.stop(ctx)
	} else if e.Kind == "compact" || e.Summaries > h.Summaries {
		h.Told, h.Waiting = map[string]string{}, map[string]string{}
		h.Summaries = max(h.Summaries, e.Summaries)
	}
	cmd, err := guard.ReadCommand(h.w, e.Command)
	if err != nil {
		return answer, err
	}
	uses, unwatched := h.track(ctx, cmd)
	uses = slices.Concat(uses, cmd.Uses, h.w.Uses(rules.Touched, e.Path))
	for _, write := range e.Writes {
		uses = append(uses, h.w.Uses(rules.Written, cmp.Or(write.MoveTo, write.Path))...)
	}
	unsaved := h.queue(uses)
	if e.Kind == "before" {
		answer, err = h.judge(ctx, cmd, uses)
	} else if e.Carries {
		answer.Text = h.take()
	}
	return answer, errors.Join(unwatched, unsaved, err)
}

// hookRoom is the bytes of one answer. The smallest limit that a host states is 10,000, and our own words need some.
const hookRoom = 9500

// queue adds to the waiting text what the model has not been told of the rules, once the uses have happened.
func (h *hook) queue(uses []rules.Use) error {
	view := h.rules.view(uses...)
	for _, r := range view.Candidates() {
		if slices.Contains(uses, rules.Use{Kind: rules.Touched, Target: r.Path}) {
			uses = append(uses, rules.Use{Kind: rules.Chosen, Target: r.Path, Reason: "the model read it"})
			view = h.rules.view(uses...)
		}
	}
	h.Guard.Sending(view.Resolution) // the guard need hold nothing: all that is unseen is waiting
	offered, sent := view.Candidates(), &rules.Resolution{}
	for _, e := range view.Entries {
		switch {
		case e.BuiltIn():
			e.Status, e.Reason, e.Sent = rules.Disabled, "hooks send only your own rules", nil
		case h.event.Loads(e.Rule, view.Set):
			e.Reason += "; left to " + h.event.Host + ", which loads it itself"
		case slices.Contains(offered, e.Rule):
			about := rules.Escape(text.Clip(text.OneLine(e.Description), 400))
			h.tell(e.Path, fmt.Sprintf("Read the rule %s first if the task fits this: %s", h.w.Abs(e.Path), about))
		default:
			e.At = -1 // apart from what Prompt offers through a tool that the host lacks
			h.tell(e.Path, (&rules.Resolution{Entries: []rules.Entry{e}}).Prompt()[e.At])
		}
		if e.Status != rules.Waiting { // which those are depends on the folders that this process has read
			sent.Entries = append(sent.Entries, e)
		}
	}
	record, changed := h.log.Sending(sent)
	if !changed {
		return nil
	}
	record.Uses = h.log.Placed(uses) // every later event reads their folders, so only those are kept that matter
	return h.save(record)
}

func (h *hook) tell(path, message string) {
	key, digest := h.event.Reader+" "+path, text.Digest([]byte(message))
	if message == "" || h.Told[key] == digest {
		return
	}
	h.Told[key] = digest
	h.tell("", rules.Preamble)
	h.Waiting[h.event.Reader] += h.options.redact(message) + "\n" // before a cut can split a secret
}

// take returns as much of the waiting text as an answer has room for, since a host would cut or drop more.
func (h *hook) take() string {
	waiting := h.Waiting[h.event.Reader]
	piece, more := waiting, ""
	if len(piece) > hookRoom {
		piece, more = strings.ToValidUTF8(piece[:hookRoom], ""), "[The rules go on with your next call of a tool.]"
	}
	if end := strings.LastIndexByte(piece, '\n'); end > 0 {
		piece = piece[:end+1]
	}
	h.Waiting[h.event.Reader] = waiting[len(piece):]
	return piece + more
}
