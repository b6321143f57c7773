package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Trust has the user confirm those of the repository's commands that are not trusted yet, or forgets all trust.
func (c *Command) Trust(ctx context.Context, _ string) (Result, error) {
	w := c.Workspace
	if c.Revoke {
		err := w.Choose(func(choices *agent.Choices) { choices.Trusted, choices.Approved = nil, nil })
		return Result{Text: "This repository now has no trusted commands and no approved prefixes."}, err
	}
	set, _, err := w.LoadAll(ctx)
	if err != nil {
		return Result{}, err
	}
	var texts, pending []string
	request := func(place, text string) {
		texts = append(texts, text)
		if !w.Trusts(text) {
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
	servers, err := mcp.Project(w.Repo.Root, nil)
	if err != nil {
		c.warn(err.Error())
	}
	for _, s := range servers {
		request(".mcp.json", s.TrustText())
	}
	if len(pending) == 0 {
		text := cmp.Or(strings.Join(texts, "\n"), "This repository asks to run nothing.")
		return Result{Text: text, Note: "There is nothing new to trust."}, nil
	}
	q := agent.Question{Title: "Trust these commands to run as you?", Command: strings.Join(pending, "\n")}
	if err := c.Confirm(ctx, q); err != nil {
		return Result{}, err
	}
	err = w.Choose(func(choices *agent.Choices) {
		choices.Trusted = slices.Compact(slices.Sorted(slices.Values(append(choices.Trusted, texts...))))
	})
	return Result{Text: "Trusted. A command whose text changes needs trust again."}, err
}

// Disable returns the command that turns a rule off for this user, or on again, and says how it then stands.
func (c *Command) Disable(off bool) func(context.Context, string) (Result, error) {
	return func(ctx context.Context, name string) (Result, error) {
		w := c.Workspace
		r, err := w.FindRule(ctx, name)
		if err != nil {
			return Result{}, err
		}
		saveErr := w.Choose(func(choices *agent.Choices) {
			choices.Disabled = slices.DeleteFunc(choices.Disabled, func(path string) bool { return path == r.Path })
			if off {
				choices.Disabled = append(choices.Disabled, r.Path)
			}
		})
		e, err := entryOf(rules.Resolve(w.Loader.Load(r.Path), w.Base), r)
		return Result{Text: fmt.Sprintf("%s is %s: %s", r.Path, e.Status, e.Reason)}, cmp.Or(saveErr, err, unless(
			off || e.Status != rules.Disabled, "%s is still off: %s; see `agent rules edit %s`", r.Path, e.Reason, name))
	}
}
