package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// runChecks runs the trusted ones, and returns what they found and those that did not run.
func (g *gate) runChecks(ctx context.Context, checks []rules.Check) (violations []check.Violation, missed []guard.Outcome) {
	for _, c := range checks {
		violation, err := g.runCheck(ctx, c)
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

// runCheck watches the command as any other, since a formatter changes files.
func (g *gate) runCheck(ctx context.Context, c rules.Check) (*check.Violation, error) {
	if err := g.guard.MayRun(c); err != nil {
		return nil, err
	}
	g.out.working("check " + c.Arg)
	var violation *check.Violation
	err := g.watch(ctx, &passage{}, func() (err error) {
		violation, err = guard.Run(ctx, g.w, c, g.policyFor(c.Arg))
		return err
	})
	return violation, err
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
		g.guard.Checked(failing)
		v, _, _ = g.guard.Finish(ctx)
	}
	return g.settle(ctx, v, "").Violations, slices.DeleteFunc(slices.Clone(g.guard.State.Turn.Failing), warnsOnly)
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
	var errs []error
	for _, o := range closing.Missed {
		errs = append(errs, fmt.Errorf("%w: %s", ErrNotRun, o))
	}
	if len(v.Violations) > 0 {
		g.out.violations(v.Violations)
		advice := "take the turn back with `agent undo`"
		if len(g.guard.State.Turn.Inherited) > 0 { // undo might take back the wrong turn
			advice = "start a new conversation to leave what earlier turns did"
		}
		errs = append(errs, fmt.Errorf("%w (%d in all); mend that, or %s", ErrViolation, len(v.Violations), advice))
	}
	record := journal.Record{Outcomes: closing.Outcomes}
	if g.options.Mode.works() && len(closing.Owed)+len(g.log.Guard.Owed)+g.log.Unsettled > 0 {
		record.Owed = closing.Owed
	}
	if len(record.Outcomes) > 0 || record.Owed != nil {
		errs = append(errs, g.save(record))
	}
	return errors.Join(errs...)
}
