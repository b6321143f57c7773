package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/mcp"
	"ruleagent/cmd/internal/templates"
	"ruleagent/git"
	"ruleagent/llm"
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
	taken := unless(!a.exists(path), "%s exists already, and is left as it is; move it away first", path)
	if err := cmp.Or(taken, a.inBounds(path)); err != nil {
		return err
	}
	return a.Workspace.Apply("create "+path, git.Change{Path: path, New: []byte(text)})
}

// Trust has the user confirm the repository's untrusted commands. It returns all its commands, and if any was new.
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
		choices.Trusted = slices.Compact(slices.Sorted(slices.Values(append(choices.Trusted, texts...))))
	})
}

// Revoke forgets all trust and approvals for the repository.
func (a *App) Revoke() error {
	return a.Workspace.Choose(func(choices *agent.Choices) { choices.Trusted, choices.Approved = nil, nil })
}

// Finding is one line of the doctor's report. Its detail holds the fix.
type Finding struct {
	Name   string `json:"name"`
	Status string `json:"status"` // ok, warn or fail
	Detail string `json:"detail"`
}

// diagnosis tells of good if err is nil, and otherwise of err, with the status bad.
type diagnosis func(name, good, bad string, err error)

// Doctor examines what Open returned, and then the machine and the model. A model may be slow, so tell is given each
// finding as it is made. The error is that of the first one that fails.
func Doctor(ctx context.Context, a *App, openErr error, tell func(Finding)) (failure error) {
	found := func(name, good, bad string, err error) {
		if err == nil {
			tell(Finding{name, "ok", good})
			return
		}
		tell(Finding{name, bad, err.Error()})
		if bad == "fail" && failure == nil {
			failure = Shown{err}
		}
	}
	found("config", config.Path(), "fail", openErr)
	if openErr == nil {
		a.examineMachine(found)
		a.examineModel(ctx, found)
	}
	return failure
}

func (a *App) examineMachine(found diagnosis) {
	w := a.Workspace
	_, err := exec.LookPath("git")
	found("git", w.Repo.Root, "warn", cmp.Or(
		unless(err == nil, "the git program is missing; install it for history, commits and `agent check`"),
		unless(w.Repo.InGit, "this is not a git repository, so this folder serves as the root; run `git init`")))
	err = w.Choose(func(*agent.Choices) {})
	found("state", config.StateDir(), "fail", unless(err == nil, "%w; make it writable, or set XDG_STATE_HOME", err))
	set := w.Loader.Load(w.Base.Dir)
	found("rules", fmt.Sprintf("%d found", len(set.Rules)), "warn",
		unless(len(set.Problems) == 0, "some have problems; see `agent rules lint`"))
	version, err := agent.ProbeSyntax()
	found("ast-grep", version, "warn", err)
	err = agent.ProbeSandbox()
	found("sandbox", "commands write only here and in caches, and have no network", "warn", cmp.Or(
		unless(a.Config.Sandbox.Enabled, "it is off, so each command needs approval; set enabled = true under [sandbox]"),
		unless(err == nil, "%w; without it, each command needs approval", err)))
}

func (a *App) examineModel(ctx context.Context, found diagnosis) {
	model, _, note, err := a.Models(ctx)
	if err != nil {
		found("model", "", "fail", err)
		return
	}
	found("model", cmp.Or(note, model.Name()), "", nil)

	pieces := 0
	count := llm.Request{Messages: []llm.Message{{Role: "user", Content: "Count from 1 to 10, in words."}}}
	_, err = model.Complete(ctx, count, func(llm.Delta) { pieces++ })
	found("endpoint", "it answers, accepts the key and knows the model", "fail", modelFault(err))
	if err != nil { // it says whether the address, the key or the model's name is at fault
		return
	}
	found("streaming", "replies arrive in pieces", "warn",
		unless(pieces > 1, "the reply came in one piece; turn off buffering in any proxy"))

	reply, err := model.Complete(ctx, llm.Request{
		Messages: []llm.Message{{Role: "user", Content: "Read the file main.go."}},
		Tools: []llm.Tool{{Name: "read", Description: "Read a file.",
			Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)}}}, nil)
	called := slices.ContainsFunc(reply.Message.Calls, func(c llm.Call) bool { return c.Name == "read" && !c.Broken })
	found("tool calls", "the model calls tools", "fail", modelFault(cmp.Or(err, unless(called,
		"it answered without calling the tool; use a model made for tools, and turn on the server's tool parser"))))

	window := model.Window(ctx)
	found("window", fmt.Sprintf("%d tokens", window), "warn", cmp.Or(
		unless(window > 0, "its size is unknown, so compaction waits for an overflow; set context_window to start sooner"),
		unless(window >= 16_000, "%d tokens is small for a coding agent; "+
			"raise OLLAMA_CONTEXT_LENGTH, or llama.cpp's -c, to 32768 or more", window)))
}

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
	if r.BuiltIn() {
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
