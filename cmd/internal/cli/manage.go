package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/term"
	"ruleagent/rules"
)

func (e *env) scope() rules.Scope {
	switch {
	case e.user:
		return rules.User
	case e.plan:
		return rules.Plan
	}
	return rules.Project
}

func (e *env) newRule(ctx context.Context, name string) error {
	e.rule.Action, e.rule.Name, e.rule.Scope = "create", name, e.scope()
	path, err := e.ChangeRule(ctx, e.rule)
	if err != nil {
		return err
	}
	e.print("Created " + path + ".")
	if e.rule.Body != "" || !canEdit(e) {
		return nil
	}
	return edit(ctx, e, path)
}

func (e *env) editRule(ctx context.Context, name string) error {
	path, err := e.RuleFile(ctx, name, e.scope())
	if err != nil {
		return err
	}
	return edit(ctx, e, path)
}

func (e *env) removeRule(ctx context.Context, name string) error {
	path, err := e.ChangeRule(ctx, agent.RuleChange{Action: "delete", Name: name})
	return e.conclude("Deleted "+path+". `agent undo` brings it back.", err)
}

func (e *env) setDisabled(off bool) handler {
	return func(ctx context.Context, name string) error {
		entry, err := e.SetDisabled(ctx, name, off)
		if err != nil {
			return err
		}
		e.print(fmt.Sprintf("%s is %s: %s", entry.Path, entry.Status, entry.Reason))
		return nil
	}
}

func canEdit(e *env) bool {
	return cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")) != "" || term.IsTerminal(e.in)
}

// edit opens a rule's file, and afterwards says what is wrong with it, if anything.
func edit(ctx context.Context, e *env, path string) error {
	abs := e.Workspace.Abs(path)
	if !canEdit(e) {
		return fmt.Errorf("there is no terminal and $EDITOR is not set; open %s yourself", abs)
	}
	problems, err := e.EditRule(path, func() error {
		cmd := term.Editor(abs)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = e.in, e.stdout, e.err, e.Workspace.Repo.Env
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("the editor failed: %w; set $EDITOR, or open %s yourself", err, abs)
		}
		return nil
	})
	e.note(render.Problems(problems))
	return cmp.Or(err, ctx.Err())
}
