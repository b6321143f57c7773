package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

var errBroken = errors.New("it breaks a check of the project's rules, and nothing was done")

// obey turns a denial into a refusal that the model can read, and runs the checks that are due first.
func (g *gate) obey(ctx context.Context, v guard.Verdict) error {
	if v.Decision == guard.Deny && len(v.Violations) == 0 {
		return refuse("%s", v.Reason)
	}
	var missed []guard.Outcome
	if len(v.Violations) == 0 {
		v.Violations, missed = g.runChecks(ctx, v.Due)
		g.warn(v.Violations)
	}
	if broken := blocking(v.Violations); len(broken) > 0 {
		g.out.violations(broken)
		return refuse("%w:\n%s", errBroken, guard.Describe(broken))
	}
	if len(missed) > 0 {
		return refuse("the commit must wait for a check: %s", missed[0])
	}
	return nil
}

func blocking(found []check.Violation) []check.Violation {
	return slices.DeleteFunc(slices.Clone(found), func(v check.Violation) bool { return v.Rule.Warn })
}

// warn shows the user each warning once in a turn, and returns the new ones as the model is told of them.
func (g *gate) warn(found []check.Violation) (told string) {
	for _, v := range found {
		if key := v.Path + v.Message; v.Rule.Warn && !g.warned[key] && len(g.warned) < guard.MaxListed {
			g.warned[key] = true
			g.out.notice("Warning: %s", v)
			told += "\nWarning, which refuses nothing: " + v.String()
		}
	}
	return told
}

// runChecks runs the trusted ones, and returns what they found and those that did not run.
func (g *gate) runChecks(ctx context.Context, checks []rules.Check) (violations []check.Violation, missed []guard.Outcome) {
	for _, c := range checks {
		var violation *check.Violation
		err := g.guard.MayRun(c)
		if err == nil {
			g.out.working("check " + c.Arg)
			err = g.watch(ctx, &passage{}, func() (err error) { // a formatter changes files
				violation, err = guard.Run(ctx, g.w, c, g.policyFor(c.Arg))
				return err
			})
		}
		outcome := guard.Outcome{Check: c, Result: guard.Passed}
		switch {
		case errors.Is(err, guard.ErrGone):
			continue
		case err != nil:
			outcome.Result, outcome.Detail = guard.NotRun, err.Error()
			if !c.Warn {
				missed = append(missed, outcome)
			}
		case violation != nil:
			outcome.Result = guard.Failed
			violations = append(violations, *violation)
		default:
			g.out.emit(Event{Type: EventTool, Tool: "check", Text: c.Arg, Status: "ok"})
		}
		g.guard.Note(outcome)
	}
	return violations, missed
}

// finish runs the checks that are due when the model says that it is done. It returns all that stands against the
// work, and of that what the run checks found, which the user has not been shown yet.
func (g *gate) finish(ctx context.Context) (standing, failing []check.Violation) {
	v, _, _ := g.guard.Finish(ctx) // conclude reports a failure
	if !g.guard.State.Turn.Checked {
		failing, _ = g.runChecks(ctx, v.Due)
		if ctx.Err() != nil {
			return nil, nil
		}
		outdated := len(v.Due) > 0 || len(g.guard.State.Turn.Failing) > 0
		g.guard.Checked(failing)
		if outdated {
			v, _, _ = g.guard.Finish(ctx)
		}
	}
	return g.settle(ctx, v, "").Violations, blocking(g.guard.State.Turn.Failing)
}

// conclude records what became of each check, however the turn ended, and fails it if one is broken or did not run.
func (g *gate) conclude(ctx context.Context) error {
	v, changed, err := g.guard.Finish(context.WithoutCancel(ctx))
	if err != nil { // the turn stays unsettled, so the next one judges it
		return fmt.Errorf("%w: what the turn changed could not be read: %w", ErrNotRun, err)
	}
	v = g.settle(ctx, v, "")
	closing := g.guard.Close(v, changed)
	g.warn(v.Warnings)
	for _, o := range closing.Missed {
		err = errors.Join(err, fmt.Errorf("%w: %s", ErrNotRun, o))
	}
	if len(v.Violations) > 0 {
		g.out.violations(v.Violations)
		advice := "take the turn back with `agent undo`"
		if len(g.guard.State.Turn.Inherited) > 0 { // undo might take back the wrong turn
			advice = "start a new conversation to leave what earlier turns did"
		}
		err = errors.Join(err, fmt.Errorf("%w (%d in all); mend that, or %s", ErrViolation, len(v.Violations), advice))
	}
	record := journal.Record{Outcomes: closing.Outcomes}
	if g.options.Mode.works() && len(closing.Owed)+len(g.log.Guard.Owed)+g.log.Unsettled > 0 {
		record.Owed = closing.Owed
	}
	if len(record.Outcomes) > 0 || record.Owed != nil {
		err = errors.Join(err, g.save(record))
	}
	return err
}

// readyChecks says what keeps the checks of a rule that was just written from working, and asks to trust its commands.
func (g *gate) readyChecks(ctx context.Context, p *passage) error {
	for _, c := range p.result.Checks {
		if caveat, _ := g.w.Vet(ctx, c); caveat != "" {
			p.result.Text += " " + caveat
			g.out.notice("%s", caveat)
		}
		if check.SubjectOf(c) != check.Runs || !errors.Is(g.guard.MayRun(c), guard.ErrUntrusted) {
			continue
		}
		command := workspace.TrustText(c)
		if !g.ask(ctx, Question{Title: "Trust this check's command, so that it can run?", Command: command}).Yes {
			p.result.Text += " Its command will not run until the user runs `agent trust`."
			continue
		}
		if err := g.w.Choose(func(c *workspace.Choices) { c.Trusted = append(c.Trusted, command) }); err != nil {
			return err
		}
	}
	return nil
}
