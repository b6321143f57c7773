package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/hook"
	"ruleagent/cmd/internal/term"
)

// answerHook never fails, since a host would take that for a denial.
func (e *env) answerHook(cmd *cobra.Command, args []string) error {
	event := &hook.Event{HookEvent: agent.HookEvent{Host: args[0]}}
	answer, err := e.askGuard(cmd.Context(), event)
	if err != nil {
		answer.Notice += "ruleagent could not check this, and does not hold up the work for that: " + err.Error()
	}
	answer.Notice = term.Clean(e.Redact(answer.Notice))
	e.note(answer.Notice)
	fmt.Fprint(e.out, event.Reply(answer))
	return nil
}

func (e *env) askGuard(ctx context.Context, event *hook.Event) (_ agent.HookAnswer, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("it has a fault (%v); please report that", fault)
		}
	}()
	data, readErr := io.ReadAll(e.in)
	err = cmp.Or(hook.Host(event.Host).Known(), readErr, event.Read(string(data)))
	e.flags.Dir = cmp.Or(event.Dir, e.flags.Dir)
	err = cmp.Or(err, e.open(ctx))
	project := os.Getenv("CLAUDE_PROJECT_DIR") // the host's folder follows each cd, even out of the project
	if err == nil && project != "" && !e.Workspace.Repo.InGit && event.Command == "" {
		e.flags.Dir = project
		err = e.open(ctx)
	}
	if err != nil {
		return agent.HookAnswer{}, err
	}
	event.Loads = hook.Host(event.Host).Loads(e.Workspace.Base.Dir)
	return e.Workspace.Hook(ctx, e.AgentOptions(nil), event.HookEvent)
}

func (e *env) setHook(install bool) handler {
	return func(_ context.Context, name string) (r app.Result, err error) {
		change, err := hook.Host(name).Change(e.Workspace, install)
		if err != nil {
			return r, err
		}
		r.Text = cmp.Or(agent.Diff(change), change.Path+" needs no change.\n")
		if install {
			r.Text += hook.Host(name).Fact("next").Str
		}
		if !bytes.Equal(change.Old, change.New) {
			err = e.Workspace.Apply("change the hooks of "+name, change)
		}
		if _, missing := hook.Installed(e.Workspace); missing != nil {
			r.Note = "Note that " + missing.Error()
		}
		return r, err
	}
}
