package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/templates"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// mainFiles are where each scope's rules go when no rule is named.
var mainFiles = map[rules.Scope]string{
	rules.Project: "AGENTS.md", rules.User: "~/.verdent/VERDENT.md", rules.Plan: "~/.verdent/Plan.md",
}

func (c *Command) scope() rules.Scope {
	switch {
	case c.User:
		return rules.User
	case c.Plan:
		return rules.Plan
	}
	return rules.Project
}

// Init drafts an AGENTS.md from what the repository has, or lists or adds templates. It replaces no file.
func (c *Command) Init(ctx context.Context, _ string) (Result, error) {
	const hint = "Add a template with `agent init --template NAME`; `agent init --list` describes them."
	switch {
	case c.List:
		row := func(t templates.Template) []string { return []string{t.Name, t.Kind, t.Summary} }
		return Result{Text: render.Table(pie.Map(templates.All(), row))}, nil
	case c.Templates != nil:
		for _, name := range c.Templates {
			if err := c.addTemplate(name); err != nil {
				return Result{}, err
			}
		}
		return Result{}, nil
	case c.exists("AGENTS.md"):
		return Result{Text: "AGENTS.md exists already, and is left as it is.", Note: hint}, nil
	}
	root := c.Workspace.Repo.Root
	files, err := c.Workspace.Repo.Files(ctx, "")
	if err == nil {
		err = c.create("AGENTS.md", templates.Draft(os.DirFS(root), filepath.Base(root), files))
	}
	return Result{Note: hint}, err
}

// addTemplate puts a template in its scope's main file or, if that is taken, in a rule file of its own.
func (c *Command) addTemplate(name string) error {
	t, ok := templates.Find(name)
	own, main := ".qoder/rules/"+t.Name+".md", mainFiles[rules.Scope(t.Kind)]
	switch {
	case !ok:
		return fmt.Errorf("there is no template named %q; `agent init --list` lists them", name)
	case t.Kind == "project" || t.Kind == "rule":
		return c.create(own, t.Text)
	case !c.exists(main):
		return c.create(main, t.Text)
	case t.Kind == "plan":
		t.Text = "---\nmodes: [plan]\n---\n" + t.Text
	}
	return c.create("~/"+own, t.Text)
}

func (a *App) exists(path string) bool {
	_, err := os.Lstat(a.Workspace.Abs(path))
	return err == nil
}

func (c *Command) create(path, text string) error {
	err := cmp.Or(unless(!c.exists(path), "%s exists already, and is left as it is; move it away first", path),
		c.inBounds(path))
	if err == nil {
		err = c.Workspace.Apply("create "+path, git.Change{Path: path, New: []byte(text)})
	}
	if err == nil {
		c.Print("Created " + path + ". Read it, and make it yours.")
	}
	return err
}

// CreateRule makes a rule and, unless it was given its text, opens it in the editor.
func (c *Command) CreateRule(ctx context.Context, name string) (Result, error) {
	c.NewRule.Action, c.NewRule.Name, c.NewRule.Scope = "create", name, c.scope()
	path, err := c.changeRule(ctx, c.NewRule)
	if err != nil || c.NewRule.Body != "" || c.Editor == nil {
		return Result{Text: "Created " + path + "."}, err
	}
	c.Print("Created " + path + ".")
	return c.edit(ctx, path)
}

func (c *Command) RemoveRule(ctx context.Context, name string) (Result, error) {
	path, err := c.changeRule(ctx, agent.RuleChange{Action: "delete", Name: name})
	return Result{Text: "Deleted " + path + ". `agent undo` brings it back."}, err
}

func (a *App) changeRule(ctx context.Context, rc agent.RuleChange) (path string, err error) {
	change, err := a.Workspace.PrepareRule(ctx, rc)
	if err != nil {
		return "", err
	}
	return change.Path, a.Workspace.Apply(rc.Action+" the rule "+rc.Name, *change)
}

// EditRule opens the rule called name or, with no name, the scope's main file.
func (c *Command) EditRule(ctx context.Context, name string) (Result, error) {
	if name == "" {
		return c.edit(ctx, mainFiles[c.scope()])
	}
	r, err := c.Workspace.FindRule(ctx, name)
	if err != nil || r.BuiltIn() {
		const builtIn = "the built-in rules have no file; your own outrank them, or use `agent rules disable built-in`"
		return Result{}, cmp.Or(err, errors.New(builtIn))
	}
	return c.edit(ctx, r.Path)
}

// edit opens a rule's file, which need not exist, and notes what is then wrong with it.
func (c *Command) edit(ctx context.Context, path string) (Result, error) {
	abs := c.Workspace.Abs(path)
	err := cmp.Or(unless(c.Editor != nil, "there is no terminal and $EDITOR is not set; open %s yourself", abs),
		c.inBounds(path))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(abs), 0o777)
	}
	if err != nil {
		return Result{}, err
	}
	if err := c.Editor(abs); err != nil {
		return Result{}, fmt.Errorf("the editor failed: %w; set $EDITOR, or open %s yourself", err, abs)
	}
	own := slices.DeleteFunc(c.Workspace.Loader.Load(path).Problems, func(p rules.Problem) bool { return p.Path != path })
	return Result{Note: render.Problems(own), Fault: ctx.Err()}, nil
}

// inBounds refuses a project's file whose links lead out of it, and a user's file where there is no home.
func (a *App) inBounds(path string) error {
	if strings.HasPrefix(path, "~/") {
		return unless(a.Workspace.Loader.Home != "", "there is no home folder for user rules; set HOME")
	}
	_, err := a.Workspace.Rel(a.Workspace.Abs(path))
	return err
}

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
		text := fmt.Sprintf("%s is %s: %s", r.Path, e.Status, strings.TrimPrefix(e.Reason, "disabled; "))
		return Result{Text: text}, cmp.Or(saveErr, err, unless(
			off || e.Status != rules.Disabled, "%s is still off: %s; see `agent rules edit %s`", r.Path, e.Reason, name))
	}
}
