package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/llm"
	"ruleagent/rules"
)

// turn is the loop that answers one prompt.
type turn struct {
	*session
	gate *gate

	request  string // its first message
	stuck    stuck
	revised  bool // the mode's Revise has been said
	reviewed bool // the option Review has been asked
	repairs  int  // how often the model has been asked to mend what it broke
	retrying bool // the last turn ended with a check broken
}

// Turn answers one prompt. It ends with an EventDone or, if it returns an error, with an EventError.
func (a *Agent) Turn(ctx context.Context, p Prompt) (answer string, err error) {
	t := &turn{session: a.s, gate: newGate(a.s, p.Text, a.s.log.Turns+1)}
	defer t.gate.work.Close()
	end := Event{Type: EventDone}
	err = t.begin(ctx, p)
	if err == nil {
		answer, err = t.loop(ctx)
		t.watchIdle(context.WithoutCancel(ctx))
		err = errors.Join(t.gate.follow(ctx, &passage{}), t.gate.conclude(ctx), err)
		end.Text, end.Session, end.Usage, end.Facts = answer, t.log.ID, new(Usage(t.log.TurnUsage)), t.gate.facts
	}
	if ended := t.endedJobs(ctx); ended != "" {
		a.Tell(strings.TrimSpace(ended))
	}
	t.out.release()
	if err != nil {
		end.Type, end.Text, end.Answer = EventError, err.Error(), answer
	}
	if err != nil && ctx.Err() != nil {
		end.Text, end.Status, err = "Interrupted.", "interrupted", ctx.Err()
	}
	if err == nil || answer != "" {
		end.Citations = t.sent.Citations(answer, t.w.Exists)
	}
	t.out.emit(end)
	return answer, err
}

// begin makes the turn's first message.
func (t *turn) begin(ctx context.Context, p Prompt) error {
	t.retrying = slices.ContainsFunc(t.log.Outcomes, func(o guard.Outcome) bool { return o.Result == guard.Failed })
	t.out.holding = true
	t.out.working("waiting for " + t.options.Model.Name())
	t.log.Fallback = nil // it held for the last turn only
	t.rules.window = cmp.Or(t.options.Model.Window(ctx), t.rules.window)
	if !t.w.Repo.InGit {
		t.out.noticeOnce("This is not a git repository, so " + t.w.Repo.Root + " serves as the root.")
	}
	opening, err := readPrompt(ctx, t.session, p)
	if err != nil {
		return err
	}
	if err := t.gate.open(ctx); err != nil {
		return err
	}
	m, r := t.compose(ctx, opening)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.Prompt, r.Mode, r.Model = opening.prompt, t.options.Mode.Name, t.options.Model.Name()
	m.Content = t.news(ctx, &r) + m.Content
	t.request = m.Content
	if asksWhy(p.Text) {
		now := t.rules.view(slices.Concat(r.Uses, r.Fallback)...).Resolution
		facts, _, _ := t.explain(ctx, p.Text, now) // a guess must not fail the turn
		t.out.emit(Event{Type: EventWhy, Text: facts})
		t.gate.explained = true
	}
	t.say(m, r)
	return cmp.Or(t.gate.unsaved, t.gate.follow(ctx, &passage{}))
}

// say saves a message that is not the model's, together with what it triggers.
func (t *turn) say(m llm.Message, r journal.Record) {
	m.Content = t.shown(m.Content)
	r.Messages = []llm.Message{m}
	r.Uses, r.Fallback = t.log.Placed(r.Uses), t.log.Placed(r.Fallback)
	t.gate.record(r)
}

// compose makes a message of what the user said, and a record of all that it triggers.
func (t *turn) compose(ctx context.Context, o opening) (llm.Message, journal.Record) {
	attached := t.gate.attach(ctx, o.files)
	view := t.rules.view(o.uses...)
	r := route(ctx, t.session, view.Candidates(), o.prompt)
	r.Uses, r.Seen = slices.Concat(o.uses, r.Uses), attached.Seen
	for _, e := range view.Entries {
		named := slices.Contains(o.uses, rules.Use{Kind: rules.Named, Target: e.Path})
		if named && !e.InForce() && e.Status != rules.Duplicate {
			t.out.notice("%s is not sent: %s", e.Path, e.Reason)
		}
	}
	return llm.Message{Role: "user", Content: o.text + attached.Text, Images: slices.Concat(o.images, attached.Images)}, r
}

// steer adds the messages that were typed during the turn, with their rules.
func (t *turn) steer(ctx context.Context) {
	for t.gate.yield() != nil {
		said, err := readPrompt(ctx, t.session, Prompt{Text: t.gate.typed})
		if err != nil { // the words still count
			t.out.notice("%v", err)
		}
		t.log.Note(journal.Event{Type: string(EventPrompt), Text: said.prompt})
		m, r := t.compose(ctx, said)
		t.gate.typed, t.request, t.stuck = "", t.request+"\n\n"+said.text, stuck{}
		t.say(m, r)
	}
}

// loop asks the model and runs its calls, until it gives an answer that stands.
func (t *turn) loop(ctx context.Context) (string, error) {
	for range t.options.MaxSteps {
		reply, err := t.ask(ctx)
		if err != nil {
			return "", err
		}
		if len(reply.Calls) > 0 {
			t.answerCalls(ctx, reply.Calls)
		} else {
			objection, uses, err := t.review(ctx, reply.Content)
			if objection == "" {
				return reply.Content, cmp.Or(ctx.Err(), t.gate.unsaved, err)
			}
			t.say(userMessage(objection), journal.Record{Uses: uses})
		}
		t.steer(ctx)
		if err := cmp.Or(t.gate.unsaved, ctx.Err(), t.stuck.verdict()); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("%w at its limit of steps (%d); go on with --continue, or raise --max-steps",
		ErrLimit, t.options.MaxSteps)
}

// answerCalls gives each call its one result, whatever becomes of it.
func (t *turn) answerCalls(ctx context.Context, calls []llm.Call) {
	t.stuck.failures++ // until a call works
	for _, call := range calls {
		p := t.gate.pass(ctx, call)
		failed := p.event.Type == EventTool && p.event.Status != "ok"
		output := p.result.Text + t.stuck.note(call, p.result.Text, failed) + t.endedJobs(ctx)
		if len(p.broke) > 0 {
			output += "\nThis broke checks of the project's rules. Put it right:\n" + guard.Describe(p.broke)
		}
		message := llm.Message{Role: "tool", CallID: call.ID, Content: output, Images: p.result.Images}
		t.say(message, journal.Record{Uses: p.Uses, Seen: p.result.Seen, Steps: t.gate.work.Steps()})
		t.out.emit(p.event)
		t.out.violations(p.broke)
	}
}

// review looks at an answer before it stands, and returns what the model must still see to, if anything.
func (t *turn) review(ctx context.Context, answer string) (objection string, uses []rules.Use, err error) {
	const maxRepairs = 3
	if t.options.Mode.Revise != "" && !t.revised {
		t.revised, uses = true, pathsIn(t.w, answer)
	}
	if uses != nil && len(t.gate.guard.Unseen(t.rules.view(uses...), uses)) > 0 {
		t.out.notice("The answer names files that have rules of their own, so it is being revised.")
		return t.options.Mode.Revise, uses, nil
	}
	_ = t.gate.follow(ctx, &passage{}) // a failure is noted as a check that did not run
	violations := t.gate.finish(ctx)
	gaveUp := t.retrying && !t.gate.work.Changed() // it has had its repairs, and has changed nothing since
	if len(violations) > 0 && !gaveUp && t.repairs < maxRepairs && ctx.Err() == nil {
		t.repairs++
		t.out.violations(violations)
		t.out.notice("Checks are broken, so the model is asked to repair them (%d of %d).", t.repairs, maxRepairs)
		const notDone = "The work is not done: it breaks checks of the project's rules. Put it right, then answer again.\n"
		return notDone + guard.Describe(violations), nil, nil
	}
	if t.options.Review == nil || t.reviewed {
		return "", nil, nil
	}
	t.reviewed = true
	changes, err := t.gate.work.Work(ctx)
	if err == nil && len(changes) > 0 {
		objection, err = t.options.Review(ctx, changes)
	}
	return objection, nil, err
}

func (t *turn) mayConclude() bool { return t.options.Mode.Conclude != "" && t.gate.tools != nil }

// withdrawTools asks for the answer now: a model that only reads may well know enough.
func (t *turn) withdrawTools() {
	t.gate.tools = nil
	t.out.notice("The model is getting nowhere, so it is asked to answer without tools.")
	t.say(userMessage(t.options.Mode.Conclude), journal.Record{})
}

// stuck notices a model that is going nowhere.
type stuck struct {
	recent   []string // the last two calls with their results, since a model can also go back and forth
	repeats  int      // calls in a row that brought nothing new, and the one before them
	failures int      // steps in a row in which no call worked
}

// note counts a call, and returns a warning for the model when it repeats itself.
func (s *stuck) note(call llm.Call, output string, failed bool) string {
	this := text.Digest([]byte(call.Name + call.Args + output))
	if !slices.Contains(s.recent, this) { // anything new is progress, as an edit between two test runs is
		s.repeats = 0
	}
	s.recent = append(s.recent[max(0, len(s.recent)-1):], this)
	s.repeats++
	if !failed {
		s.failures = 0
	}
	if s.repeats >= 2 {
		return "\n(This is the same call with the same result as before. Do something else, or answer the user.)"
	}
	return ""
}

func (s *stuck) verdict() error {
	const maxRepeats, maxFailures = 5, 12
	const advice = "rephrase the request, or try another model"
	if s.repeats >= maxRepeats {
		return fmt.Errorf("%w: the model repeated the same calls %d times; %s", ErrLimit, s.repeats, advice)
	} else if s.failures >= maxFailures {
		return fmt.Errorf("%w: %d steps in a row failed; %s", ErrLimit, s.failures, advice)
	}
	return nil
}
