package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ruleagent/rules"
)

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
