package agent

import (
	"context"

	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/guard"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Range says what to compare. With nothing set, it is the working tree against HEAD.
type Range = guard.Range

// Report is what the checks found.
type Report = guard.Report

// Check holds anyone's changes against the checks, as the agent's own are held. It needs no model or conversation.
// The checks of both states apply, so that no change passes by deleting the check that it breaks.
func (w *Workspace) Check(ctx context.Context, r Range) (*Report, error) {
	return guard.Audit(ctx, w.inner(), r)
}

// Try enforces a proposed check on an example that must pass and one that must fail. Getting either wrong is an error.
// It returns how many existing files the check covers, and how many of their lines would trip it.
func (w *Workspace) Try(ctx context.Context, c rules.Check, pass, fail string) (covered, tripped int, err error) {
	return guard.Try(ctx, w.inner(), c, pass, fail)
}

// RunCheck runs a run check's command unconfined, and returns a violation if it fails. The caller must verify trust.
func (w *Workspace) RunCheck(ctx context.Context, c rules.Check) (*check.Violation, error) {
	return guard.Run(ctx, w.inner(), c, nil)
}

// ProbeSyntax returns the version of ast-grep, which checks that know syntax need, or how to get it.
func ProbeSyntax() (version string, err error) { return astgrep.Find() }
