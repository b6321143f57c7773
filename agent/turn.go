package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/llm"
	"ruleagent/rules"
)

const maxRepairs = 3

// turn is the loop that answers one prompt.
type turn struct {
	*session
	gate *gate

	request  string // its first message
	usage    journal.Usage
	stuck    stuck
	toolless bool   // the mode's Conclude has been said
	revised  bool   // and this, its Revise
	reviewed bool   // the option Review has been asked
	repairs  int    // how often the model has been asked to mend what it broke
	retrying bool   // the last turn ended with a check broken
	why      string // recorded facts, to be shown once the rules have been
}

func newTurn(s *session, prompt string) *turn {
	retrying := slices.ContainsFunc(s.log.Outcomes, func(o guard.Outcome) bool { return o.Result == guard.Failed })
	return &turn{session: s, gate: newGate(s, prompt, s.log.Turns+1), retrying: retrying}
}

func (t *turn) run(ctx context.Context, p Prompt) (answer string, err error) {
	t.out.hold()
	err = t.begin(ctx, p)
	if err == nil {
		answer, err = t.loop(ctx)
		err = errors.Join(t.gate.conclude(ctx), err)
	}
	t.out.release()
	if err == nil {
		citations := t.sent.Citations(answer, t.w.Exists)
		t.out.emit(Event{Type: EventDone, Text: answer, Session: t.log.ID, Usage: new(Usage(t.usage)), Citations: citations})
		return answer, nil
	}
	failure := Event{Type: EventError, Text: err.Error(), Answer: answer}
	if answer != "" {
		failure.Citations = t.sent.Citations(answer, t.w.Exists)
	}
	if ctx.Err() != nil {
		failure.Status, failure.Text = "interrupted", "Interrupted."
		err = ctx.Err()
	}
	t.out.emit(failure)
	return answer, err
}

// begin turns a prompt into the turn's first message, with all that it triggers.
func (t *turn) begin(ctx context.Context, p Prompt) error {
	t.out.working("waiting for " + t.options.Model.Name())
	t.rules.shrunk = 0
	t.rules.window = cmp.Or(t.options.Model.Window(ctx), t.rules.window)
	if !t.w.Repo.InGit {
		t.out.noticeOnce("This is not a git repository, so " + t.w.Repo.Root + " serves as the root.")
	}
	opening, err := readPrompt(ctx, t.session, p)
	if err != nil {
		return err
	}
	attached, seen := t.gate.attach(ctx, opening.files)
	if err := t.gate.open(ctx); err != nil {
		return err
	}
	routed := route(ctx, t.session, t.rules.opening(opening.uses...).Candidates(), opening.prompt)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.usage.Add(routed.usage)
	uses := slices.Concat(opening.uses, routed.chosen)
	view := t.rules.opening(slices.Concat(uses, routed.fallback)...)
	for _, e := range view.Entries {
		named := slices.Contains(uses, rules.Use{Kind: rules.Named, Target: e.Path})
		if named && !e.InForce() && e.Status != rules.Duplicate {
			t.out.notice("%s is not sent: %s", e.Path, e.Reason)
		}
	}
	t.request = t.news + opening.text + attached
	t.news = ""
	if asksWhy(p.Text) {
		t.why, _, _ = t.explain(ctx, p.Text, view.Resolution) // a guess must not fail the turn
	}
	return t.say(llm.Message{Role: "user", Content: t.request}, journal.Record{
		Prompt: opening.prompt, Mode: t.options.Mode.Name, Model: t.options.Model.Name(),
		Uses: uses, Fallback: routed.fallback, Seen: seen, Usage: &routed.usage,
	})
}

// loop asks the model and runs its calls, until it gives an answer that stands.
func (t *turn) loop(ctx context.Context) (string, error) {
	for range t.options.MaxSteps {
		reply, err := t.ask(ctx)
		if err != nil {
			return "", err
		}
		if len(reply.Calls) > 0 {
			if err := t.answerCalls(ctx, reply.Calls); err != nil {
				return "", err
			}
			continue
		}
		objection, uses := t.review(ctx, reply.Content)
		if objection == "" {
			objection, err = t.secondOpinion(ctx)
		}
		if objection == "" {
			return reply.Content, cmp.Or(ctx.Err(), err)
		}
		if err := t.say(llm.Message{Role: "user", Content: objection}, journal.Record{Uses: uses}); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("%w at its limit of steps (%d); go on with --continue, or raise --max-steps",
		ErrLimit, t.options.MaxSteps)
}

// answerCalls gives each call its one result, whatever becomes of it.
func (t *turn) answerCalls(ctx context.Context, calls []llm.Call) error {
	for _, call := range calls {
		p := t.gate.pass(ctx, call)
		failed := p.event.Type == EventTool && p.event.Status != "ok"
		output := p.result.Text + t.stuck.note(call, p.result.Text, failed)
		if len(p.broke) > 0 {
			output += "\nThis broke checks of the project's rules. Put it right:\n" + guard.Describe(p.broke)
		}
		message := llm.Message{Role: "tool", CallID: call.ID, Content: output}
		err := t.say(message, journal.Record{Uses: p.Uses, Seen: p.result.Seen, Steps: t.gate.work.Steps()})
		t.out.emit(p.event)
		t.out.violations(p.broke)
		if err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), t.stuck.endStep())
}

// review looks at an answer before it stands, and returns what the model must still see to, if anything.
func (t *turn) review(ctx context.Context, answer string) (objection string, uses []rules.Use) {
	if t.options.Mode.Revise != "" && !t.revised {
		t.revised = true
		uses = pathsIn(t.w, answer)
		if len(t.gate.guard.Unseen(uses)) > 0 {
			t.out.notice("The answer names files that have rules of their own, so it is being revised.")
			return t.options.Mode.Revise, uses
		}
	}
	violations, failing := t.gate.finish(ctx)
	gaveUp := t.retrying && !t.gate.work.Changed() // it has had its repairs, and has changed nothing since
	if len(violations) == 0 || gaveUp || t.repairs == maxRepairs || ctx.Err() != nil {
		return "", nil
	}
	t.repairs++
	t.out.violations(failing)
	t.out.notice("Checks are broken, so the model is asked to repair them (%d of %d).", t.repairs, maxRepairs)
	const notDone = "The work is not done: it breaks checks of the project's rules. Put it right, then answer again.\n"
	return notDone + guard.Describe(violations), nil
}

// secondOpinion has the turn's changes reviewed, if the options ask for that.
func (t *turn) secondOpinion(ctx context.Context) (findings string, err error) {
	if t.options.Review == nil || t.reviewed {
		return "", nil
	}
	t.reviewed = true
	changes, err := t.gate.work.Work(ctx)
	if err != nil || len(changes) == 0 {
		return "", err
	}
	return t.options.Review(ctx, changes)
}
