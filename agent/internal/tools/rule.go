package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

type ruleInput struct {
	Action      string      `json:"action" enum:"create update delete"`
	Name        string      `json:"name"`
	Scope       rules.Scope `json:"scope,omitempty" enum:"project user plan"`
	Trigger     string      `json:"trigger,omitempty" enum:"model_decision file_glob always_on manual"`
	Description string      `json:"description,omitempty" jsonschema:"when it applies"`
	Body        string      `json:"body,omitempty" jsonschema:"Markdown"`
	Globs       []string    `json:"globs,omitempty"`
	Old         string      `json:"old,omitempty"`
	New         string      `json:"new,omitempty"`
}

func changeRule(ctx context.Context, v *View, in ruleInput) (Action, error) {
	act := Action{About: in.Action + " " + in.Name, Rule: true}
	if in.Action == "create" && strings.TrimSpace(in.Body) == "" {
		return act, errors.New("a new rule needs a body: the rule itself, in Markdown")
	}
	c, err := v.PrepareRule(ctx, workspace.RuleChange(in))
	if err != nil {
		return act, err
	}
	if text.Digest(c.Old) == text.Digest(c.New) {
		return act, fmt.Errorf("that changes nothing in %s; give a body, old and new, or a header's value", c.Path)
	}
	act.Change = c
	if c.New == nil {
		act.Run = Result{Text: c.Path + " is deleted. `agent undo` brings it back."}.known
		return act, nil
	}
	r, _ := rules.Parse(c.Path, c.New)
	result := Result{Text: c.Path + " is saved, and holds from now on.", Checks: r.Checks}
	if r.Trigger == rules.ModelDecision || r.Trigger == rules.Manual {
		result.Uses = []rules.Use{{Kind: rules.Chosen, Target: c.Path, Reason: "just written"}}
		if len(r.Checks) > 0 {
			result.Text += " Its checks hold only while it is loaded; with always_on or file_glob they always do."
		}
	}
	act.Run = result.known
	return act, nil
}
