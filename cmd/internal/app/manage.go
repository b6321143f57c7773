package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/rules"
)

// mainFiles are where each scope's rules go when no rule is named.
var mainFiles = map[rules.Scope]string{
	rules.Project: "AGENTS.md", rules.User: "~/.verdent/VERDENT.md", rules.Plan: "~/.verdent/Plan.md",
}

// ChangeRule creates, updates or deletes a rule, in such a way that Undo can take it back.
func (a *App) ChangeRule(ctx context.Context, rc agent.RuleChange) (path string, err error) {
	change, err := a.Workspace.PrepareRule(ctx, rc)
	if err != nil {
		return "", err
	}
	return change.Path, a.Workspace.Apply(rc.Action+" the rule "+rc.Name, *change)
}

// SetDisabled turns a rule off or on for this user, and returns how it then stands.
func (a *App) SetDisabled(ctx context.Context, name string, off bool) (e rules.Entry, err error) {
	w := a.Workspace
	r, err := w.FindRule(ctx, name)
	if err != nil {
		return e, err
	}
	err = w.Choose(func(choices *agent.Choices) {
		choices.Disabled = slices.DeleteFunc(choices.Disabled, func(path string) bool { return path == r.Path })
		if off {
			choices.Disabled = append(choices.Disabled, r.Path)
		}
	})
	if err != nil {
		return e, err
	}
	e, err = entryAt(rules.Resolve(w.Loader.Load(r.Path), w.Base), r.Path)
	if !off && e.Status == rules.Disabled {
		return e, fmt.Errorf("%s is still off: %s; see `agent rules edit %s`", e.Path, e.Reason, name)
	}
	return e, err
}

// RuleFile returns the path of the rule called name or, with no name, of the scope's main file.
func (a *App) RuleFile(ctx context.Context, name string, scope rules.Scope) (string, error) {
	if name == "" {
		return mainFiles[scope], nil
	}
	r, err := a.Workspace.FindRule(ctx, name)
	if err != nil {
		return "", err
	}
	if r.Format == "built-in" {
		return "", errors.New("the built-in rules have no file; your own outrank them, or use `agent rules disable built-in`")
	}
	return r.Path, nil
}

// EditRule has edit change a rule's file, which need not exist, and returns what is then wrong with it.
func (a *App) EditRule(path string, edit func() error) ([]rules.Problem, error) {
	if err := a.inBounds(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(a.Workspace.Abs(path)), 0o777); err != nil {
		return nil, err
	}
	if err := edit(); err != nil {
		return nil, err
	}
	problems := a.Workspace.Loader.Load(path).Problems
	return slices.DeleteFunc(problems, func(p rules.Problem) bool { return p.Path != path }), nil
}

// inBounds refuses a project's file whose links lead out of it, and a user's file where there is no home.
func (a *App) inBounds(path string) error {
	if strings.HasPrefix(path, "~/") {
		return unless(a.Workspace.Loader.Home != "", "there is no home folder for user rules; set HOME")
	}
	_, err := a.Workspace.Rel(a.Workspace.Abs(path))
	return err
}
