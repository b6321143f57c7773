package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/modes"
	"ruleagent/rules"
)

// View is every rule of the repository, resolved for what the flags say.
type View struct {
	*rules.Resolution
	Problems []rules.Problem
	files    []string
}

// Rules resolves every rule for a mode.
func (a *App) Rules(ctx context.Context, mode string) (*View, error) {
	if _, err := modes.Named(mode); err != nil {
		return nil, err
	}
	w := a.Workspace
	if !w.Repo.InGit {
		a.warn("This is not a git repository, so " + w.Repo.Root + " serves as the root.")
	}
	situation := w.Base
	situation.Mode = mode
	files, err := w.Repo.Files(ctx, "")
	paths := append(slices.Clip(files), situation.Dir)
	for _, file := range a.Flags.Files {
		targets, fileErr := w.Targets(file)
		err = errors.Join(err, fileErr)
		paths = append(paths, targets...)
		for _, target := range targets {
			situation.Uses = append(situation.Uses, rules.Use{Kind: rules.Touched, Target: target, Current: true})
		}
	}
	for _, name := range a.Flags.Named {
		r, err := w.FindRule(ctx, name)
		if err != nil {
			return nil, err
		}
		situation.Uses = append(situation.Uses, rules.Use{Kind: rules.Named, Target: r.Path})
	}
	set := w.Loader.Load(paths...)
	return &View{rules.Resolve(set, situation), set.Problems, files}, err
}

// Rule returns one rule, by its name or path, as it stands in a mode.
func (a *App) Rule(ctx context.Context, mode, name string) (rules.Entry, error) {
	r, err := a.Workspace.FindRule(ctx, name)
	if err != nil {
		return rules.Entry{}, err
	}
	view, err := a.Rules(ctx, mode)
	if err != nil {
		return rules.Entry{}, err
	}
	return entryAt(view.Resolution, r.Path)
}

func entryAt(res *rules.Resolution, path string) (rules.Entry, error) {
	for _, e := range res.Entries {
		if e.Path == path {
			return e, nil
		}
	}
	return rules.Entry{}, fmt.Errorf("%s has just been removed", path)
}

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
