package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

const (
	runTimeout   = 15 * time.Minute
	maxRunOutput = 4000
)

// Why a run check may not run.
var (
	ErrUntrusted = errors.New("it is not trusted; review it with `agent trust`")
	ErrGone      = errors.New("it went with its folder")
)

// MayRun returns nil if a run check can be run and the user has trusted it.
func (g *Guard) MayRun(c rules.Check) error {
	if !g.Workspace.Exists(c.Dir) {
		return ErrGone
	}
	if !g.Trust && !g.Workspace.Trusts(workspace.TrustText(c)) {
		return ErrUntrusted
	}
	return nil
}

// Run runs a run check's command, confined if there is a policy, and returns a violation if it fails.
func Run(ctx context.Context, w *workspace.Workspace, c rules.Check, policy *sandbox.Policy) (*check.Violation, error) {
	res, err := shell.Run(ctx, shell.Options{
		Command: c.Arg, Dir: w.Abs(c.Dir), Env: w.Repo.Env, Timeout: runTimeout, Sandbox: policy,
	})
	if err != nil || res.Exit == 0 && !res.TimedOut {
		return nil, err
	}
	output := strings.TrimSpace(res.Output)
	if res.Exit == 127 {
		return nil, fmt.Errorf("a program is missing: %s", text.Title(output))
	}
	if len(output) > maxRunOutput {
		output = "…" + text.Tail(output, maxRunOutput)
	}
	message := strings.TrimSuffix(fmt.Sprintf("`%s` %s:\n%s", c.Arg, res.Ending(), output), ":\n")
	return &check.Violation{Path: c.Path, Line: c.Line, Message: message, Rule: c}, nil
}
