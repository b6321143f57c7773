package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/git"
	"ruleagent/modes"
)

// CarryOut returns the message that has the agent carry out the plan in a file.
func (a *App) CarryOut(file string) (string, error) {
	data, err := os.ReadFile(a.path(file))
	plan := config.Text(data)
	if err == nil && strings.TrimSpace(plan) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("the plan cannot be read: %w; save one with `agent plan -o FILE`", err)
	}
	return modes.CarryOut(plan), nil
}

// savePlan asks before it replaces a plan of its own: the user may have edited that, and an answer may be no plan.
func (c *Conversation) savePlan(ctx context.Context, plan []byte) error {
	w, file := c.app.Workspace, c.app.path(c.options.PlanFile)
	old, err := os.ReadFile(file)
	exists := err == nil
	if exists && c.planSaved {
		diff := agent.Diff(git.Change{Path: c.options.PlanFile, Old: old, New: plan})
		if diff == "" || !c.approves(ctx, agent.Question{Title: "Save this answer as the plan?", Diff: diff}) {
			return nil
		}
	}
	abs, _ := filepath.Abs(file)
	rel, err := w.Rel(abs)
	if exists && err == nil { // a file of the repository, which undo can then bring back
		err = w.Apply("save the plan", git.Change{Path: rel, Old: old, New: plan})
	} else {
		err = os.WriteFile(file, plan, 0o666)
	}
	if err != nil {
		return fmt.Errorf("the plan was not saved: %w; `agent sessions %s` shows it", err, c.Agent.Conversation().ID)
	}
	c.planSaved = true
	return nil
}

// do prefers the saved plan, since the user may have edited it. The last answer alone may be to a question about it.
func (p *Prompt) do(ctx context.Context, file string) (_ string, err error) {
	file = cmp.Or(file, p.options.PlanFile)
	c := p.Agent.Conversation()
	message := "Carry out, step by step, the plan that this conversation arrived at. Your answers in Plan mode follow, " +
		"oldest first; a later one may replace or amend the plan, or only answer a question.\n\n" +
		cmp.Or(strings.Join(c.Plans, "\n\n---\n\n"), c.Plan)
	if file != "" {
		message, err = p.app.CarryOut(file)
	} else if c.Plan == "" {
		err = errors.New("there is no plan to carry out; make one with /plan, or name its file")
	}
	if err != nil {
		return "", err
	}
	return p.switchTo(modes.Agent)(ctx, message)
}
