package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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

type loadRuleInput struct {
	Name string `json:"name"`
}

func loadRule(_ context.Context, v *View, in loadRuleInput) (Action, error) {
	act := Action{About: in.Name}
	r, err := v.Rules().Set.Find(in.Name)
	if err != nil || r == nil {
		return act, cmp.Or(err, fmt.Errorf("no rule or skill is named %q", in.Name))
	}
	sent := slices.ContainsFunc(v.Sent.Entries, func(e rules.Entry) bool { return e.Path == r.Path && e.InForce() })
	if r.Trigger == rules.Manual && !sent {
		return act, Refusal{fmt.Errorf("only the user can load %s, by naming it", r.Name)}
	}
	use := rules.Use{Kind: rules.Chosen, Target: r.Path, Reason: "the model loaded it"}
	for _, e := range v.Rules(use).Entries {
		if e.Path == r.Path && !e.InForce() && e.Status != rules.Duplicate {
			return act, fmt.Errorf("%s cannot be loaded: %s", e.Path, e.Reason)
		}
	}
	return Action{About: in.Name, Uses: []rules.Use{use}, Run: Result{Text: r.Path + " is in force."}.known}, nil
}

type whyInput struct {
	Topic string `json:"topic"`
}

func why(ctx context.Context, v *View, in whyInput) (Action, error) {
	shown, told, err := v.Why(ctx, in.Topic, v.Sent)
	return Action{About: in.Topic, Run: Result{Text: told, Why: shown}.known}, err
}
