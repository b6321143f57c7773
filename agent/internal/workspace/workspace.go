// Package workspace is a repository as the agent sees it: its paths, its rules, and the user's choices about it.
package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/git"
	"ruleagent/rules"
)

// SettingsFile holds a project's settings.
const SettingsFile = ".ruleagent.toml"

// Workspace is a repository with its rules, and what the user has stored about it.
type Workspace struct {
	Repo   *git.Repo
	Loader *rules.Loader
	// Base is the situation that flags and settings make. Its Dir is where the user started.
	Base rules.Situation

	state string
}

// Open finds the repository around dir. It walks no tree and starts no process.
func Open(dir, home, stateDir string) (*Workspace, error) {
	repo, err := git.Open(dir)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(repo.Root))
	name := strings.Trim(filepath.Base(repo.Root), `/\`)
	ignored := func(dir string) bool { return repo.Ignored(dir, true) }
	w := &Workspace{
		Repo:   repo,
		Loader: &rules.Loader{Root: repo.Root, Home: home, Ignored: ignored},
		state:  filepath.Join(stateDir, "projects", fmt.Sprintf("%.40s-%x", name, sum[:6])),
	}
	w.Loader.Private = w.Private
	if start, err := w.Rel(dir); err == nil && start != "." {
		w.Base.Dir = start + "/"
	}
	choices, err := w.Choices()
	w.Base.Disabled = choices.Disabled
	return w, err
}

// State returns the folder in which this repository's conversations, ledger and choices are kept.
func (w *Workspace) State() string { return w.state }

// View is the rules as they were read at one moment, with what became of each.
type View struct {
	*rules.Resolution
	Set *rules.Set
}

// Resolve reads the rules of the starting folder, of the other folders given and of all that the situation uses, and
// resolves them with the user's choices as they are now.
func (w *Workspace) Resolve(s rules.Situation, folders ...string) View {
	if choices, err := w.Choices(); err == nil {
		s.Disabled = choices.Disabled
	}
	paths := append([]string{s.Dir}, folders...)
	for _, u := range s.Uses {
		if !InHome(u.Target) {
			paths = append(paths, u.Target)
		}
	}
	set := w.Loader.Load(paths...)
	return View{rules.Resolve(set, s), set}
}

// Guarded reports whether a file holds rules or the project's settings.
func (v View) Guarded(file string) bool {
	settings := []string{SettingsFile, ".mcp.json"}
	return InHome(file) || v.Set.IsRuleFile(file) || slices.Contains(settings, filepath.Base(file))
}

// LoadAll reads the rules of the whole repository, which takes a listing of its files. It returns that too.
func (w *Workspace) LoadAll(ctx context.Context) (*rules.Set, []string, error) {
	files, err := w.Repo.Files(ctx, "")
	return w.Loader.Load(append(slices.Clip(files), w.Base.Dir)...), files, err
}

// FindRule looks near the starting folder first, and then through the whole repository.
func (w *Workspace) FindRule(ctx context.Context, name string) (*rules.Rule, error) {
	if rel, err := w.Inside(w.Locate(name)); err == nil && w.Exists(rel) { // a path from where the user stands
		if r, _ := w.Loader.Load(rel).Find(rel); r != nil && r.Path == rel {
			return r, nil
		}
	}
	if rel, err := filepath.Rel(w.Loader.Home, name); err == nil && filepath.IsAbs(name) {
		name = "~/" + filepath.ToSlash(rel)
	}
	if r, err := w.Loader.Load(w.Base.Dir).Find(name); r != nil || err != nil {
		return r, err
	}
	set, _, err := w.LoadAll(ctx)
	if err != nil {
		return nil, err
	}
	r, err := set.Find(name)
	if r == nil && err == nil {
		return nil, fmt.Errorf("no rule is named %q; `agent rules` lists them", name)
	}
	return r, err
}
