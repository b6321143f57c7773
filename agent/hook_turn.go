package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/rules"
)

const stopRefused = "The work is not done: it breaks checks of the rules. Put it right, then stop again."

// begin starts a turn, and watches the files until it stops.
func (h *hook) begin(ctx context.Context, prompt string) (err error) {
	h.ledger.Abandon() // an interrupted turn has no stop, and the user may have edited since

	if prompt != h.log.Prompt || h.log.Unsettled == 0 { // else the event came twice
		err = h.save(journal.Record{Prompt: prompt, Mode: h.options.Mode.Name, Model: h.Host})
	}
	err = errors.Join(err, h.rules.discover(ctx))
	h.gate = newGate(h.session, prompt, h.log.Turns)
	view := h.rules.view()
	if len(view.Set.Problems) > 0 && h.log.Turns == 1 {
		h.out.notice("%s. `agent rules lint` lists all such problems.", view.Set.Problems[0])
	}
	h.Checks, h.Refusals = view.Checks(), 0
	h.guard.State.Pins = h.Checks
	return errors.Join(err, h.watchOn(ctx, nil))
}

// catchUp ends the watch that an earlier event left open, and takes up all that the turn has done.
func (h *hook) catchUp(ctx context.Context) (err error) {
	h.guard.Changed()
	h.guard.State.Turn.Inherited, err = h.work.Adopt(ctx, h.log.Guard.Owed, h.log.Unsettled)
	return err
}

// watchOn leaves a watch open for a later event. cmd is the command that is about to run, if any.
func (h *hook) watchOn(ctx context.Context, cmd *guard.Command) error {
	scope := h.guard.Scope(h.rules.view(), cmd)
	scope.OnlyGit = false // the host's other tools may write before the watch ends
	_, err := h.work.Watch(ctx, scope)
	return errors.Join(err, h.save(journal.Record{Changing: true}))
}

// before judges a tool's call. For a write within a turn it starts no process, unless a check needs syntax.
func (h *hook) before(ctx context.Context) (answer HookAnswer, err error) {
	actions, known := h.drafts()
	cmd, err := guard.ReadCommand(h.w, h.Command)
	if err != nil || actions == nil && h.Command == "" {
		return answer, err
	}
	changes := h.Command != "" && !cmd.Script.ReadOnly()
	goesOn := actions != nil && h.log.Turns > 0 // after its stop, as another hook may have it do
	if h.log.Unsettled == 0 && (goesOn || !known || changes && h.w.Repo.InGit) {
		err = h.begin(ctx, "(no prompt was reported)")
	}
	if h.Command != "" {
		actions = append(actions, guard.Action{Uses: cmd.Uses, Command: cmd})
	}
	if changes && h.log.Unsettled > 0 {
		err = errors.Join(err, h.catchUp(ctx))
		defer func() { err = errors.Join(err, h.watchOn(ctx, cmd)) }() // once the checks of a commit have run
	}
	answer, failure := h.judge(ctx, actions)
	return answer, errors.Join(err, failure)
}

// drafts returns the writes that fall in the repository, and whether all their results are known.
func (h *hook) drafts() (actions []guard.Action, allKnown bool) {
	allKnown = true
	for _, write := range h.Writes {
		path, outside := h.w.Rel(write.Path)
		if outside != nil || strings.HasPrefix(path, ".git/") { // no rule speaks of these
			continue
		}
		old, _, unread := h.w.Read(path)
		content, known := write.Result(string(old))
		if !known || unread != nil {
			content, allKnown = []byte{0}, false // only the checks of paths look at a binary file
			h.out.notice("What this writes to %s is not known yet, so its lines are checked when the turn stops.", path)
		}
		c := &git.Change{Path: path, Old: old, New: content}
		if to, outside := h.w.Rel(write.MoveTo); write.MoveTo != "" && outside == nil {
			c.From, c.Path = path, to
		}
		uses := h.w.Uses(rules.Written, cmp.Or(write.MoveTo, write.Path))
		actions = append(actions, guard.Action{Uses: uses, Change: c})
	}
	return actions, allKnown
}

func (h *hook) judge(ctx context.Context, actions []guard.Action) (answer HookAnswer, err error) {
	var uses []rules.Use
	for _, act := range actions {
		uses = append(uses, act.Uses...)
	}
	if err := h.queue(uses); err != nil {
		return answer, err
	}
	written := slices.IndexFunc(uses, func(u rules.Use) bool { return u.Kind == rules.Written })
	if written >= 0 && h.Waiting != "" {
		held := uses[written].Target + " has rules that you had not seen, so nothing was written."
		h.out.emit(Event{Type: EventHeld, Path: uses[written].Target, Text: held})
		return HookAnswer{true, held + " Read them, then call again, changed if they ask for it.\n" + h.take()}, nil
	}
	for _, act := range actions {
		v, err := h.guard.Before(ctx, act)
		if len(v.Violations) > 0 && act.Change != nil { // it may put back what a command changed
			h.guard.Turn, _ = h.ledger.Session(h.log.ID) // a record that cannot be read is reported at the stop
			v, err = h.guard.Before(ctx, act)
		}
		if err == nil {
			err = h.obey(ctx, h.settle(ctx, v, ""))
		}
		if errors.As(err, new(tools.Refusal)) {
			return HookAnswer{true, h.fitted("Refused: " + err.Error())}, nil
		} else if err != nil {
			return answer, err
		}
		answer.Text = h.fitted(answer.Text + h.warn(v.Warnings))
	}
	return answer, nil
}

// after returns the files that a tool has named. It records what a command changed, in case no stop follows.
func (h *hook) after(ctx context.Context) ([]rules.Use, error) {
	cmd, err := guard.ReadCommand(h.w, h.Command)
	if err != nil || h.Command == "" || cmd.Script.ReadOnly() || h.log.Unsettled == 0 {
		return h.w.Uses(rules.Touched, h.Path), nil //nolint:nilerr // before has told of it
	}
	err = h.catchUp(ctx)
	commits, unread := h.work.Commits(ctx)
	_, _ = h.guard.After(ctx, cmd, nil, commits) // it notes a rebase's commits; with no files it cannot fail
	return nil, errors.Join(err, unread, h.watchOn(ctx, nil))
}

// stop judges all that the turn has changed, and refuses to let it end, a few times, while a check is broken.
func (h *hook) stop(ctx context.Context) (HookAnswer, error) {
	const maxRefusals = 3
	if h.log.Turns == 0 {
		return HookAnswer{}, errors.New("no prompt or command was reported, so what the turn changed is not known")
	} else if h.log.Unsettled+len(h.log.Guard.Owed) == 0 { // the event came twice
		return HookAnswer{}, nil
	}
	changed, err := h.work.Adopt(ctx, nil, h.log.Unsettled)
	reply := []llm.Message{{Role: "assistant", Content: h.shown(h.Text)}}
	saveErr := h.save(journal.Record{Messages: reply, Usage: &journal.Usage{}})
	if err := cmp.Or(err, saveErr, h.catchUp(ctx)); err != nil {
		return HookAnswer{}, err
	}
	violations, _ := h.finish(ctx)
	err = h.conclude(ctx)
	switch {
	case len(violations) > 0 && h.Refusals < maxRefusals && len(changed)+h.Refusals > 0:
		h.Refusals++
		return HookAnswer{true, h.fitted(stopRefused + "\n" + guard.Describe(violations))}, h.watchOn(ctx, nil)
	case len(violations) > 0:
		return HookAnswer{}, fmt.Errorf("%w:\n%s", err, guard.Describe(violations))
	case err == nil:
		err = os.RemoveAll(h.folder) // nothing in the ledger is owed, and undo is the host's
	}
	return HookAnswer{}, err
}

func (h *hook) fitted(message string) string { return text.Clip(h.shown(message), h.Room) }
