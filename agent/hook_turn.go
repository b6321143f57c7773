package agent

import (
	"cmp"
	"context"
	"errors"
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

// track keeps a watch on the files from a turn's start. It returns the rules and files that a prompt names. Some hosts
// report a tool's result as an empty prompt, and our refusal of a stop as a prompt too.
func (h *hook) track(ctx context.Context, cmd *guard.Command) ([]rules.Use, error) {
	e, changes := h.event, !cmd.Script.ReadOnly()
	switch {
	case e.Kind == "prompt" && e.Text != "" && !strings.Contains(e.Text, stopRefused):
		opening, err := readPrompt(ctx, h.session, Prompt{Text: e.Text})
		h.out.held = nil // its notices are about attachments, which are the host's
		return opening.uses, errors.Join(err, h.begin(ctx, opening.prompt, nil))
	case h.log.Unsettled > 0 && changes: // before it for the checks of a commit, and after it in case no stop follows
		return nil, h.checkpoint(ctx, cmd)
	case h.log.Unsettled == 0 && (changes && h.w.Repo.InGit || e.Writes != nil && h.log.Turns > 0):
		return nil, h.begin(ctx, "(no prompt was reported)", cmd) // as when another hook has refused the stop
	}
	return nil, nil
}

func (h *hook) begin(ctx context.Context, prompt string, cmd *guard.Command) error {
	h.ledger.Abandon() // an interrupted turn has no stop, and the user may have edited since

	if prompt != h.log.Prompt || h.log.Unsettled == 0 { // else the event came twice
		h.record(journal.Record{Prompt: prompt, Mode: h.options.Mode.Name, Model: h.event.Host})
	}
	err := errors.Join(h.unsaved, h.rules.discover(ctx))
	h.gate = newGate(h.session, prompt, h.log.Turns)
	view := h.rules.view()
	if len(view.Set.Problems) > 0 && h.log.Turns == 1 {
		h.out.notice("%s. `agent rules lint` lists all such problems.", view.Set.Problems[0])
	}
	h.Guard.Pins, h.Refusals = view.Checks(), 0
	return errors.Join(err, h.checkpoint(ctx, cmd))
}

// checkpoint ends the watch that an earlier event left open, takes up all that the turn has done, and leaves a new
// watch open. cmd is the command that is about to run or has just run, if any.
func (h *hook) checkpoint(ctx context.Context, cmd *guard.Command) (err error) {
	h.guard.Changed()
	h.Guard.Turn.Inherited, err = h.work.Adopt(ctx, h.Guard.Owed, h.log.Unsettled)
	commits, unread := h.work.Commits(ctx)
	_, _ = h.guard.After(ctx, cmd, nil, commits) // it notes a rebase's commits; with no files it cannot fail
	scope := h.guard.Scope(h.rules.view(), cmd)
	scope.OnlyGit = false // the host's other tools may write before the watch ends
	_, unwatched := h.work.Watch(ctx, scope)
	return errors.Join(err, unread, unwatched, h.save(journal.Record{Changing: true}))
}

// judge answers a tool's call. For a write within a turn it starts no process, unless a check needs syntax.
func (h *hook) judge(ctx context.Context, cmd *guard.Command, uses []rules.Use) (answer HookAnswer, err error) {
	written := slices.IndexFunc(uses, func(u rules.Use) bool { return u.Kind == rules.Written })
	if written >= 0 && h.Waiting[h.event.Reader] != "" {
		const held = " has rules that you had not seen, so nothing was written. Call again, changed if they ask for it.\n"
		return HookAnswer{Deny: true, Text: uses[written].Target + held + h.take()}, nil
	}
	h.guard.Turn, _ = h.ledger.Session(h.log.ID) // a call may put a file back; the stop reports an unreadable record
	actions := h.drafts(uses)
	if h.event.Command != "" {
		actions = append(actions, guard.Action{Uses: uses, Command: cmd})
	}
	for _, act := range actions {
		v, err := h.guard.Before(ctx, act)
		err = cmp.Or(err, h.obey(ctx, h.settle(ctx, v, "")))
		if errors.As(err, new(tools.Refusal)) {
			return h.deny("Refused: " + err.Error()), nil
		} else if err != nil {
			return answer, err
		}
		answer.Text = text.Clip(answer.Text+h.shown(h.warn(v.Warnings)), hookRoom)
	}
	return answer, nil
}

// drafts returns the writes that fall in the repository.
func (h *hook) drafts(uses []rules.Use) (actions []guard.Action) {
	for _, write := range h.event.Writes {
		path, outside := h.w.Rel(write.Path)
		if outside != nil || strings.HasPrefix(path, ".git/") { // no rule speaks of these
			continue
		}
		old, _, unread := h.w.Read(path)
		content, known := write.Result(string(old))
		if !known || unread != nil {
			content = []byte{0} // only the checks of paths look at a binary file
			h.out.notice("What this writes to %s is not known yet, so its lines are checked when the turn stops.", path)
		}
		c := &git.Change{Path: path, Old: old, New: content}
		if to, outside := h.w.Rel(write.MoveTo); write.MoveTo != "" && outside == nil {
			c.From, c.Path = path, to
		}
		actions = append(actions, guard.Action{Uses: uses, Change: c})
	}
	return actions
}

// stop judges all that the turn has changed, and refuses to let it end, a few times, while a check is broken.
func (h *hook) stop(ctx context.Context) (HookAnswer, error) {
	const maxRefusals = 3
	if h.log.Turns == 0 {
		return HookAnswer{}, errors.New("no prompt or command was reported, so what the turn changed is not known")
	} else if h.log.Unsettled+len(h.Guard.Owed) == 0 { // the event came twice
		return HookAnswer{}, nil
	}
	changed, err := h.work.Adopt(ctx, nil, h.log.Unsettled)
	reply := []llm.Message{{Role: "assistant", Content: h.shown(h.event.Text)}}
	unsaved := h.save(journal.Record{Messages: reply, Usage: &journal.Usage{}})
	if err := cmp.Or(err, unsaved, h.checkpoint(ctx, nil)); err != nil {
		return HookAnswer{}, err
	}
	violations := h.finish(ctx)
	err = h.conclude(ctx)
	switch {
	case len(violations) > 0 && h.Refusals < maxRefusals && len(changed)+h.Refusals > 0:
		h.Refusals++
		return h.deny(stopRefused + "\n" + guard.Describe(violations)), h.save(journal.Record{Changing: true})
	case len(violations) > 0:
		h.out.notice("The turn stops, although a check is still broken:\n%s", guard.Describe(violations))
		return HookAnswer{}, nil
	case err == nil:
		err = os.RemoveAll(h.folder) // nothing in the ledger is owed, and undo is the host's
	}
	return HookAnswer{}, err
}

func (h *hook) deny(why string) HookAnswer {
	return HookAnswer{Deny: true, Text: text.Clip(h.shown(why), hookRoom)}
}
