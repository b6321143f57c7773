package agent

import (
	"context"

	"ruleagent/agent/internal/guard"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Guard holds anyone's changes against the checks, as it does the agent's own. It needs no model or conversation.
type Guard struct{ w *Workspace }

// NewGuard returns the guard of a workspace.
func NewGuard(w *Workspace) *Guard { return &Guard{w} }

// Range says what to compare. With nothing set, it is the working tree against HEAD.
type Range = guard.Range

// Report is what the checks found.
type Report = guard.Report

// Check applies the checks of both states to a range of changes, so that none passes by deleting the check it breaks.
func (g *Guard) Check(ctx context.Context, r Range) (*Report, error) {
	return guard.Audit(ctx, g.w.inner(), r)
}

// Try enforces a proposed check on an example that must pass and one that must fail. Getting either wrong is an error.
// It returns how many existing files the check covers, and how many of their lines would trip it.
func (g *Guard) Try(ctx context.Context, c rules.Check, pass, fail string) (covered, tripped int, err error) {
	return guard.Try(ctx, g.w.inner(), c, pass, fail)
}

// RunCheck runs a run check's command unconfined, and returns a violation if it fails. The caller must verify trust.
func (w *Workspace) RunCheck(ctx context.Context, c rules.Check) (*check.Violation, error) {
	return guard.Run(ctx, w.inner(), c, nil)
}
