package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/rules/check"
)

// Trust has the user confirm what the repository asks to run and is not trusted yet. It returns the text of all that
// it asks to run, and whether any of that was new.
func (a *App) Trust(ctx context.Context, confirm Confirm) (texts []string, added bool, err error) {
	set, _, err := a.Workspace.LoadAll(ctx)
	if err != nil {
		return nil, false, err
	}
	var pending []string
	request := func(place, text string) {
		texts = append(texts, text)
		if !a.Workspace.Trusts(text) {
			pending = append(pending, place+": "+text)
		}
	}
	for _, r := range set.Rules {
		for _, k := range r.Checks {
			if check.SubjectOf(k) == check.Runs {
				request(fmt.Sprintf("%s:%d", k.Path, k.Line), agent.TrustText(k))
			}
		}
	}
	servers, err := mcp.Project(a.Workspace.Repo.Root, nil)
	if err != nil {
		a.warn(err.Error())
	}
	for _, s := range servers {
		request(".mcp.json", s.TrustText())
	}
	if len(pending) == 0 {
		return texts, false, nil
	}
	q := agent.Question{Title: "Trust these commands to run as you?", Command: strings.Join(pending, "\n")}
	if err := confirm(ctx, q); err != nil {
		return nil, false, err
	}
	return texts, true, a.Workspace.Choose(func(choices *agent.Choices) {
		choices.Trusted = append(choices.Trusted, texts...)
		slices.Sort(choices.Trusted)
		choices.Trusted = slices.Compact(choices.Trusted)
	})
}

// Revoke forgets all trust and approvals for the repository.
func (a *App) Revoke() error {
	return a.Workspace.Choose(func(choices *agent.Choices) { choices.Trusted, choices.Approved = nil, nil })
}
