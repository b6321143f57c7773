package app

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/hook"
	"ruleagent/llm"
)

type finding struct {
	Name   string `json:"name"`
	Status string `json:"status"` // ok, warn or fail
	Detail string `json:"detail"` // it holds the fix
}

// diagnosis tells of good if err is nil, and otherwise of err, with the status bad.
type diagnosis func(name, good, bad string, err error)

// Doctor examines what Open returned, and then the machine and the model. It ends with the first failure.
func (c *Command) Doctor(ctx context.Context, openErr error) (r Result) {
	var checks []finding
	found := func(name, detail, bad string, err error) {
		status := "ok"
		if err != nil {
			status, detail = bad, err.Error()
		}
		if status == "fail" && r.Fault == nil {
			r.Fault = Shown{err}
		}
		checks = append(checks, finding{name, status, detail})
		indented := strings.ReplaceAll(detail, "\n", "\n"+strings.Repeat(" ", 18))
		c.Progress(fmt.Sprintf("%-4s  %-10s  %s", status, name, indented))
	}
	found("config", config.Path(), "fail", openErr)
	if openErr == nil {
		c.examineMachine(found)
		c.examineModel(ctx, found)
	}
	r.Value = object{"checks": checks}
	return r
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
	hosts, err := hook.Installed(w)
	found("hooks", hosts, "warn", err)
	err = agent.ProbeSandbox()
	_, homeIsOutside := w.Rel(cmp.Or(w.Loader.Home, "/"))
	found("sandbox", "commands write only here and in caches, and have no network", "warn", cmp.Or(
		unless(a.Config.Sandbox.Enabled, "it is off, so each command needs approval; set enabled = true under [sandbox]"),
		unless(homeIsOutside != nil, "it is off, since the root holds your whole home folder; start in a project"),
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
		unless(window > 0, "its size is unknown, so compaction may wait for an overflow; set context_window"),
		unless(window >= 16_000, "%d tokens is small for a coding agent; "+
			"raise OLLAMA_CONTEXT_LENGTH, or llama.cpp's -c, to 32768 or more", window)))
}
