package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"ruleagent/cmd/internal/templates"
	"ruleagent/git"
	"ruleagent/rules"
)

// Init drafts an AGENTS.md from what the repository has, unless there is one.
func (a *App) Init(ctx context.Context) (created bool, err error) {
	if a.exists("AGENTS.md") {
		return false, nil
	}
	repo := a.Workspace.Repo
	files, err := repo.Files(ctx, "")
	if err != nil {
		return false, err
	}
	err = a.create("AGENTS.md", templates.Draft(os.DirFS(repo.Root), filepath.Base(repo.Root), files))
	return err == nil, err
}

// AddTemplate puts a template in its scope's main file or, if that is taken, in a rule file of its own.
func (a *App) AddTemplate(name string) (path string, err error) {
	t, ok := templates.Find(name)
	if !ok {
		return "", fmt.Errorf("there is no template named %q; `agent init --list` lists them", name)
	}
	own, main := ".qoder/rules/"+t.Name+".md", mainFiles[rules.Scope(t.Kind)]
	switch {
	case t.Kind == "project" || t.Kind == "rule":
		return own, a.create(own, t.Text)
	case !a.exists(main):
		return main, a.create(main, t.Text)
	case t.Kind == "plan":
		t.Text = "---\nmodes: [plan]\n---\n" + t.Text
	}
	return "~/" + own, a.create("~/"+own, t.Text)
}

func (a *App) exists(path string) bool {
	_, err := os.Lstat(a.Workspace.Abs(path))
	return err == nil
}

func (a *App) create(path, text string) error {
	if a.exists(path) {
		return fmt.Errorf("%s exists already, and is left as it is; move it away first", path)
	}
	if err := a.inBounds(path); err != nil {
		return err
	}
	return a.Workspace.Apply("create "+path, git.Change{Path: path, New: []byte(text)})
}
