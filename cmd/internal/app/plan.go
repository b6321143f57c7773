package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ruleagent/agent"
	"ruleagent/cmd/internal/templates"
	"ruleagent/git"
	"ruleagent/modes"
)

// UseStyle adds a plan style to the rules, for this run.
func (a *App) UseStyle(name string) error {
	t, ok := templates.Find(name)
	if !ok || t.Kind != "plan" {
		return fmt.Errorf("%q is not a plan style; use %s", name, templates.Names("plan"))
	}
	a.Workspace.Loader.Extra = map[string]string{"built-in/" + t.Name: t.Text}
	return nil
}

// CarryOut returns the message that has the agent carry out the plan in a file.
func (a *App) CarryOut(file string) (string, error) {
	data, err := os.ReadFile(a.path(file))
	plan := Text(data)
	if err == nil && strings.TrimSpace(plan) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("the plan cannot be read: %w; save one with `agent plan -o FILE`", err)
	}
	return modes.CarryOut(plan), nil
}

// Text reads UTF-8, or the UTF-16 that Windows tools save.
func Text(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes are replaced
	return strings.ToValidUTF8(strings.ReplaceAll(string(text), "\r\n", "\n"), "\uFFFD")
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

func (c *Conversation) approves(ctx context.Context, q agent.Question) bool {
	return c.Agent.Ask != nil && c.Agent.Ask(ctx, q).Yes
}
