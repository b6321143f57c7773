package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/term"
)

func addCommands(e *env, root *cobra.Command) {
	root.AddCommand(
		e.conversation("run [PROMPT]", "agent", "Agent mode: read, edit and run commands"),
		e.conversation("plan [PROMPT]", "plan", "Plan mode: read only, under the plan rules"),
		e.conversation("chat [PROMPT]", "chat", "Chat mode: change nothing but rules"))

	rules := e.add(root, "rules", "List the rules: which apply, and why", e.listRules)
	rules.PersistentFlags().StringVar(&e.mode, "mode", "agent", "agent, plan or chat")
	e.add(rules, "show NAME", "Show a rule with its line numbers", e.showRule)
	addLint(e, rules)
	e.add(rules, "stats", "Show how often each rule was sent, why, and at what cost", e.stats)
	addEnforce(e, rules)
	e.add(rules, "test [FILE]", "Test that example messages and paths load the right rules", e.testRules)
	create := e.add(rules, "new NAME", "Create a rule", e.newRule)
	create.ValidArgsFunction = nil
	create.Flags().StringVar(&e.rule.Trigger, "trigger", "",
		"always_on, model_decision, file_glob or manual (default: what the other flags suggest)")
	create.Flags().StringVar(&e.rule.Description, "description", "", "when the rule applies")
	create.Flags().StringArrayVar(&e.rule.Globs, "glob", nil, "the files that it applies to")
	create.Flags().StringVar(&e.rule.Body, "body", "", "its text; without this, $EDITOR opens")
	edit := e.add(rules, "edit [NAME]", "Open a rule, or a scope's main file, in $EDITOR", e.editRule)
	for _, cmd := range []*cobra.Command{create, edit} {
		cmd.Flags().BoolVar(&e.user, "user", false, "your own rules, for every project")
		cmd.Flags().Bool("project", false, "the project's rules")
		cmd.Flags().BoolVar(&e.plan, "plan", false, "the rules for plans")
		cmd.MarkFlagsMutuallyExclusive("user", "project", "plan")
	}
	e.add(rules, "rm NAME", "Delete a rule; `agent undo` brings it back", e.removeRule)
	e.add(rules, "disable NAME", "Turn a rule off for you, in this repository", e.setDisabled(true))
	e.add(rules, "enable NAME", "Turn a rule back on", e.setDisabled(false))

	addWhy(e, root)
	addCheck(e, root)
	e.add(root, "skills", "List the skills that /name starts", e.skills)
	draft := e.add(root, "init", "Draft an AGENTS.md from what the repository has, or add templates", e.initRules)
	draft.Flags().StringArrayVar(&e.templates, "template", nil, "add the template `NAME`")
	draft.Flags().BoolVar(&e.list, "list", false, "list the templates")
	trust := e.add(root, "trust", "Review the commands that this repository asks to run, and trust them", e.trust)
	trust.Flags().BoolVar(&e.revoke, "revoke", false, "forget all trust and approvals for this repository")
	e.add(root, "undo", "Take back the files that the last turn changed", e.undo)
	e.add(root, "sessions [ID]...", "List this repository's conversations, or show one", e.sessions)
	e.add(root, "config", "Show every setting, and where it came from", e.settings)
	doctor := e.add(root, "doctor", "Check the set-up, and say how to fix what is wrong", nil)
	doctor.Args, doctor.RunE = cobra.NoArgs, e.doctor // it runs even if the repository does not open
	doctor.Flags().BoolVar(&e.modelName, "model-name", false, "only print the model that would be used")
	e.add(root, "mcp", "Serve the rules to another agent over MCP, read-only", e.serveMCP)
}

// handler does the work of a command in the open repository. arg is its arguments, joined by spaces.
type handler func(ctx context.Context, arg string) error

// add makes a subcommand. Its use gives its arguments: ARG, [ARG], ARG... or none. A NAME is a rule's.
func (e *env) add(parent *cobra.Command, use, short string, run handler) *cobra.Command {
	most := len(strings.Fields(use)) - 1
	least := most - strings.Count(use, "[")
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		fixed := !strings.Contains(use, "...")
		if len(args) < least || fixed && (len(args) > most || slices.Contains(args, "")) {
			return fmt.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := e.open(cmd.Context()); err != nil {
			return err
		}
		e.args = args
		return run(cmd.Context(), strings.Join(args, " "))
	}
	if strings.Contains(use, "NAME") {
		cmd.ValidArgsFunction = e.completeRule
	}
	parent.AddCommand(cmd)
	return cmd
}

func (e *env) completeRule(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if e.open(cmd.Context()) == nil {
		for _, r := range e.Workspace.Loader.Load(e.Workspace.Base.Dir).Rules {
			about := render.OneLine(cmp.Or(r.Description, r.Path), 60)
			names = append(names, term.Clean(render.OneLine(r.Name, 200)+"\t"+about))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
