package agent

import (
	"context"

	"ruleagent/agent/internal/guard"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Guard holds changes against the rules' checks, whoever made them. It needs no model and no conversation, and is the
// same guard that judges the agent's own work.
type Guard struct{ w *Workspace }

// NewGuard returns the guard of a workspace.
func NewGuard(w *Workspace) *Guard { return &Guard{w} }

// Range says what to compare. With nothing set, it is the working tree against HEAD.
type Range struct {
	Staged bool     // the index against HEAD
	All    bool     // every file, as if it were new
	Base   string   // the working tree against the commit at which HEAD left this ref
	Head   string   // with Base: this commit in place of the working tree
	Paths  []string // with All: only these files
	Trust  bool     // run commands that the user has not trusted
	NoRun  bool     // run no command at all, and report those that were due
}

// Report is what the checks found.
type Report struct {
	Violations []check.Violation `json:"violations"`
	NotRun     []rules.Problem   `json:"not_run"`
	Waivers    []check.Violation `json:"waivers"`
	Files      int               `json:"files"`
	Checks     int               `json:"checks"`
	Lifted     []string          `json:"lifted"` // rules whose checks do not hold here, and why
}

// Check applies the checks to a range of changes. Those of both states apply, so that a change cannot pass by
// deleting the check that it breaks.
func (g *Guard) Check(ctx context.Context, r Range) (*Report, error) {
	inner := guard.Guard{Workspace: g.w.inner(), Trust: r.Trust}
	report, err := inner.Audit(ctx, guard.Range(r))
	return (*Report)(report), err
}

// Trial is what a proposed check would do.
type Trial struct {
	Covered, Tripped int  // existing files that it covers, and violations in them
	Ran              bool // it was tested: a run check is not
	Files            bool // it is about files, not commands
}

// Try tests a proposed check on an example that must pass and one that must fail, with the code that enforces it.
// Getting either wrong is an error.
func (g *Guard) Try(ctx context.Context, c rules.Check, pass, fail string) (Trial, error) {
	inner := guard.Guard{Workspace: g.w.inner()}
	trial, err := inner.Try(ctx, c, pass, fail)
	return Trial(trial), err
}

// RunCheck runs a run check's command, unconfined, and returns a violation if it fails.
// The caller has made sure that it is trusted.
func (w *Workspace) RunCheck(ctx context.Context, c rules.Check) (*check.Violation, error) {
	return guard.Run(ctx, w.inner(), c, nil)
}
