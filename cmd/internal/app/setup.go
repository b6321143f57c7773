package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/cmd/internal/templates"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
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
