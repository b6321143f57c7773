package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/term"
	"ruleagent/rules"
)

// scopeFlags are --user, --project and --plan.
type scopeFlags struct{ user, project, plan bool }

func (s *scopeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.user, "user", false, "your own rules, for every project")
	cmd.Flags().BoolVar(&s.project, "project", false, "the project's rules")
	cmd.Flags().BoolVar(&s.plan, "plan", false, "the rules for plans")
	cmd.MarkFlagsMutuallyExclusive("user", "project", "plan")
}

func (s *scopeFlags) scope() rules.Scope {
	switch {
	case s.user:
		return rules.User
	case s.plan:
		return rules.Plan
	}
	return rules.Project
}

func newCommand(e *env) *cobra.Command {
	var flags scopeFlags
	rc := agent.RuleChange{Action: "create"}
	cmd := e.command("new NAME", "Create a rule", func(ctx context.Context, args []string) error {
		rc.Name, rc.Scope = args[0], flags.scope()
		path, err := e.ChangeRule(ctx, rc)
		if err != nil {
			return err
		}
		e.print("Created " + path + ".")
		if rc.Body != "" || !canEdit(e) {
			return nil
		}
		return edit(ctx, e, path)
	})
	cmd.Flags().StringVar(&rc.Trigger, "trigger", "",
		"always_on, model_decision, file_glob or manual (default: what the other flags suggest)")
	cmd.Flags().StringVar(&rc.Description, "description", "", "when the rule applies")
	cmd.Flags().StringArrayVar(&rc.Globs, "glob", nil, "the files that it applies to")
	cmd.Flags().StringVar(&rc.Body, "body", "", "its text; without this, $EDITOR opens")
	flags.addTo(cmd)
	return cmd
}

func editCommand(e *env) *cobra.Command {
	var flags scopeFlags
	const short = "Open a rule, or a scope's main file, in $EDITOR"
	cmd := e.command("edit [NAME]", short, func(ctx context.Context, args []string) error {
		path, err := e.RuleFile(ctx, strings.Join(args, ""), flags.scope())
		if err != nil {
			return err
		}
		return edit(ctx, e, path)
	})
	cmd.ValidArgsFunction = completeRule(e)
	flags.addTo(cmd)
	return cmd
}

func removeCommand(e *env) *cobra.Command {
	cmd := e.command("rm NAME", "Delete a rule; `agent undo` brings it back", func(ctx context.Context, args []string) error {
		path, err := e.ChangeRule(ctx, agent.RuleChange{Action: "delete", Name: args[0]})
		if err == nil {
			e.print("Deleted " + path + ". `agent undo` brings it back.")
		}
		return err
	})
	cmd.ValidArgsFunction = completeRule(e)
	return cmd
}

func switchCommand(e *env, use, short string, off bool) *cobra.Command {
	cmd := e.command(use, short, func(ctx context.Context, args []string) error {
		entry, err := e.SetDisabled(ctx, args[0], off)
		if err == nil {
			e.print(fmt.Sprintf("%s is %s: %s", entry.Path, entry.Status, entry.Reason))
		}
		return err
	})
	cmd.ValidArgsFunction = completeRule(e)
	return cmd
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
