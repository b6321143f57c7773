package app

import (
	"context"
	"slices"

	"ruleagent/rules"
)

// Skills returns every skill of the repository, and by path those that /name starts from where the user stands.
func (a *App) Skills(ctx context.Context) (skills []rules.Entry, startable map[string]bool, err error) {
	view, err := a.Rules(ctx, "agent")
	if err != nil {
		return nil, nil, err
	}
	startable = map[string]bool{}
	for _, r := range a.Workspace.Loader.Load(a.Workspace.Base.Dir).Skills() {
		startable[r.Path] = true
	}
	return slices.DeleteFunc(view.Entries, func(e rules.Entry) bool { return !e.Skill() }), startable, nil
}
