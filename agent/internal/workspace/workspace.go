// Package workspace is a repository as the agent sees it: its paths, its rules, and the user's choices about it.
package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/store"
	"ruleagent/git"
	"ruleagent/rules"
)

const SettingsFile = ".ruleagent.toml"

type Workspace struct {
	Repo   *git.Repo
	Loader *rules.Loader
	// Base is the situation that flags and settings make. Its Dir is where the user started.
	Base rules.Situation

	state string
}

// Open finds the repository around dir. It walks no tree and starts no process.
func Open(dir, home, stateDir string) (*Workspace, error) {
	dir, absErr := filepath.Abs(dir)
	repo, err := git.Open(dir)
	if err := cmp.Or(absErr, err); err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(repo.Root))
	name := strings.Trim(filepath.Base(repo.Root), `/\`)
	w := &Workspace{Repo: repo, state: filepath.Join(stateDir, "projects", fmt.Sprintf("%.40s-%x", name, sum[:6]))}
	ignored := func(dir string) bool { return repo.Ignored(dir, true) }
	w.Loader = &rules.Loader{Root: repo.Root, Home: home, Ignored: ignored, Private: w.Private}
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

// Resolve resolves the rules of the starting folder, the given ones and all that s uses, with the user's choices now.
func (w *Workspace) Resolve(s rules.Situation, folders ...string) View {
	if choices, err := w.Choices(); err == nil {
		s.Disabled = choices.Disabled
	}
	used := pie.Map(s.Uses, func(u rules.Use) string { return u.Target })
	set := w.Loader.Load(slices.Concat([]string{s.Dir}, folders, pie.FilterNot(used, InHome))...)
	return View{rules.Resolve(set, s), set}
}

// Guarded reports whether a file holds rules or the project's settings.
func (v View) Guarded(file string) bool {
	name := filepath.Base(file)
	return InHome(file) || v.Set.IsRuleFile(file) || name == SettingsFile || name == ".mcp.json"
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
	r, findErr := set.Find(name)
	if r == nil || err != nil {
		return nil, cmp.Or(err, findErr, fmt.Errorf("no rule is named %q; `agent rules` lists them", name))
	}
	return r, findErr
}

// Choices is what the user has decided about one repository. It is kept outside it, where a clone cannot bring it.
type Choices struct {
	Version  int      `json:"version"`
	Trusted  []string `json:"trusted"`  // the exact text of what may be run
	Approved []string `json:"approved"` // command prefixes and tools that need no prompt
	Disabled []string `json:"disabled"` // paths of rules
}

func (w *Workspace) choicesPath() string { return filepath.Join(w.state, "choices.json") }

func (w *Workspace) Choices() (c Choices, err error) {
	data, err := os.ReadFile(w.choicesPath())
	if os.IsNotExist(err) {
		return c, nil
	}
	if err := cmp.Or(err, json.Unmarshal(data, &c)); err != nil {
		return c, fmt.Errorf("%s is damaged (%w); mend or remove it", w.choicesPath(), err)
	}
	return c, store.CheckVersion(w.choicesPath(), c.Version, store.Version)
}

// Choose changes the user's choices and saves them. Other processes wait their turn.
func (w *Workspace) Choose(change func(*Choices)) error {
	unlock, err := store.Lock(filepath.Join(w.state, "choices.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	c, err := w.Choices()
	if err != nil {
		return err
	}
	change(&c)
	c.Version = store.Version
	data, _ := json.MarshalIndent(c, "", "  ") // strings cannot fail
	w.Base.Disabled = c.Disabled
	return store.Write(w.choicesPath(), data, 0o600)
}

// Created turns a new rule on, even if a deleted one at its path was off.
func (w *Workspace) Created(path string) error {
	return w.Choose(func(c *Choices) {
		c.Disabled = slices.DeleteFunc(c.Disabled, func(off string) bool { return off == path })
	})
}

// Trusts reports whether the user has trusted exactly this text: see TrustText.
func (w *Workspace) Trusts(text string) bool {
	c, err := w.Choices()
	return err == nil && slices.Contains(c.Trusted, text)
}

// TrustText is what the user is shown of a run check, and what is recorded when they trust it.
func TrustText(c rules.Check) string {
	if c.Dir == "" {
		return c.Arg
	}
	return fmt.Sprintf("(in %q) %s", c.Dir, c.Arg)
}
