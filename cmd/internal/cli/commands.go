package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/mcp/server"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/term"
)

// Root returns the commands, for the man pages.
func Root() *cobra.Command { return rootCommand(&env{}) }

func rootCommand(e *env) *cobra.Command {
	root := e.conversation("agent [PROMPT]", "agent", "A coding agent whose rules you can prove")
	root.Long = root.Short + ".\n\nWith a PROMPT it runs one turn in Agent mode; without one it is interactive."
	root.Example = `  agent "add a health endpoint"
  agent plan "add endpoint"
  agent why indentation
  agent check --staged`
	root.Version, root.SilenceUsage, root.SilenceErrors = version, true, true
	root.Args, root.PersistentPreRunE = notATypo, noEmptyFlags
	root.SetOut(e.out)
	root.SetErr(e.err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})

	f := root.PersistentFlags()
	f.StringVarP(&e.flags.Dir, "directory", "C", ".", "run as if started in `DIR`")
	f.StringVar(&e.flags.Model, "model", "", "the model, as provider/name or a profile's name")
	f.StringVar(&e.flags.BaseURL, "base-url", "", "an OpenAI-compatible endpoint")
	f.StringVar(&e.flags.RouterModel, "router-model", "", "a cheaper model to choose model_decision rules")
	f.IntVar(&e.flags.MaxSteps, "max-steps", 0, "stop a turn after `N` model calls (default 100)")
	f.BoolVar(&e.json, "json", false, "write JSON")
	f.BoolVarP(&e.flags.Yes, "yes", "y", false, "approve what needs approval; this lifts no check and is not trust")
	f.BoolVar(&e.flags.Trust, "trust", false, "run this repository's commands, for this run only")
	f.StringArrayVar(&e.flags.Files, "file", nil, "bring in the file at `PATH`, and its rules")
	f.StringArrayVar(&e.flags.Named, "rule", nil, "load the rule `NAME`")
	f.StringArrayVar(&e.flags.Without, "without", nil, "leave out the rule `NAME`, and its checks")
	f.BoolVar(&e.flags.NoRules, "no-rules", false, "leave out every rule that is not named")
	for _, flag := range []string{"rule", "without"} {
		_ = root.RegisterFlagCompletionFunc(flag, e.completeRule) // fails only for an unknown flag
	}

	addCommands(e, root)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Args = nil
	completion.RunE = func(*cobra.Command, []string) error { // cobra would show help, and succeed
		return errors.New("usage: agent completion bash|zsh|fish|powershell")
	}
	return root
}

func addCommands(e *env, root *cobra.Command) {
	root.AddCommand(
		e.conversation("run [PROMPT]", "agent", "Agent mode: read, edit and run commands"),
		e.conversation("plan [PROMPT]", "plan", "Plan mode: read only, under the plan rules"),
		e.conversation("chat [PROMPT]", "chat", "Chat mode: change nothing but rules"))
	addRules(e, root)
	addCheck(e, root)

	why := e.add(root, "why [TOPIC]...",
		"Show the rule that governs a topic, or the rules of a line or a turn, with no model", e.Why)
	why.Flags().StringVar(&e.Mode, "mode", "agent", "agent, plan or chat")
	why.Flags().StringVar(&e.At, "at", "", "show the turn that wrote `PATH:LINE`, and its rules")
	why.Flags().BoolVar(&e.Last, "last", false,
		"answer from the record of the last turn, not from the files as they are now")
	e.add(root, "skills", "List the skills that /name starts", e.Skills)
	draft := e.add(root, "init", "Draft an AGENTS.md from what the repository has, or add templates", e.Init)
	draft.Flags().StringArrayVar(&e.Templates, "template", nil, "add the template `NAME`")
	draft.Flags().BoolVar(&e.List, "list", false, "list the templates")
	trust := e.add(root, "trust", "Review the commands that this repository asks to run, and trust them", e.Trust)
	trust.Flags().BoolVar(&e.Revoke, "revoke", false, "forget all trust and approvals for this repository")
	e.add(root, "undo", "Take back the files that the last turn changed", e.UndoTurn)
	e.add(root, "sessions [ID]...", "List this repository's conversations, or show one", e.Sessions)
	e.add(root, "config", "Show every setting, and where it came from", e.Settings)
	doctor := e.add(root, "doctor", "Check the set-up, and say how to fix what is wrong", nil)
	doctor.Args, doctor.RunE = cobra.NoArgs, e.doctor // it runs even if the repository does not open
	doctor.Flags().Bool("model-name", false, "only print the model that would be used")
	e.add(root, "mcp", "Serve the rules to another agent over MCP, read-only", e.serveMCP)
}

func addRules(e *env, root *cobra.Command) {
	rules := e.add(root, "rules", "List the rules: which apply, and why", e.Rules)
	rules.PersistentFlags().StringVar(&e.Mode, "mode", "agent", "agent, plan or chat")
	e.add(rules, "show NAME", "Show a rule with its line numbers", e.Rule)
	lint := e.add(rules, "lint", "Find faults in the rules", e.Lint)
	lint.Flags().BoolVar(&e.Deep, "deep", false, "also ask the model for subtler conflicts and rewrites")
	e.add(rules, "stats", "Show how often each rule was sent, why, and at what cost", e.Stats)
	e.add(rules, "enforce [NAME]", "Have the model propose checks for prose rules", e.enforce)
	e.add(rules, "test [FILE]", "Test that example messages and paths load the right rules", e.TestRules)
	create := e.add(rules, "new NAME", "Create a rule", e.CreateRule)
	create.ValidArgsFunction = nil
	create.Flags().StringVar(&e.NewRule.Trigger, "trigger", "",
		"always_on, model_decision, file_glob or manual (default: what the other flags suggest)")
	create.Flags().StringVar(&e.NewRule.Description, "description", "", "when the rule applies")
	create.Flags().StringArrayVar(&e.NewRule.Globs, "glob", nil, "the files that it applies to")
	create.Flags().StringVar(&e.NewRule.Body, "body", "", "its text; without this, $EDITOR opens")
	edit := e.add(rules, "edit [NAME]", "Open a rule, or a scope's main file, in $EDITOR", e.EditRule)
	for _, cmd := range []*cobra.Command{create, edit} {
		cmd.Flags().BoolVar(&e.User, "user", false, "your own rules, for every project")
		cmd.Flags().Bool("project", false, "the project's rules")
		cmd.Flags().BoolVar(&e.Plan, "plan", false, "the rules for plans")
		cmd.MarkFlagsMutuallyExclusive("user", "project", "plan")
	}
	e.add(rules, "rm NAME", "Delete a rule; `agent undo` brings it back", e.RemoveRule)
	e.add(rules, "disable NAME", "Turn a rule off for you, in this repository", e.Disable(true))
	e.add(rules, "enable NAME", "Turn a rule back on", e.Disable(false))
}

func addCheck(e *env, root *cobra.Command) {
	check := e.add(root, "check", "Apply the rules' checks to changes, with no model", e.CheckChanges)
	review := e.add(root, "review",
		"Apply the checks to changes, and have a model judge them by the other rules", e.ReviewChanges)
	for _, cmd := range []*cobra.Command{check, review} {
		cmd.Flags().BoolVar(&e.Range.Staged, "staged", false, "check the index, not the working tree")
		cmd.Flags().StringVar(&e.Range.Base, "base", "", "check all since the merge base with `REF`")
		cmd.Flags().StringVar(&e.Format, "format", "text", "text, json, sarif or github")
		cmd.PreRunE = func(*cobra.Command, []string) error {
			e.json = e.json || e.Format == "json" || e.Format == "sarif"
			if !slices.Contains([]string{"text", "json", "sarif", "github"}, e.Format) {
				return fmt.Errorf("%q is not a format; use text, json, sarif or github", e.Format)
			}
			return nil
		}
	}
	check.Flags().BoolVar(&e.Range.All, "all", false, "check every file")
	check.Flags().BoolVar(&e.InstallHook, "install-hook", false, "make git run this check before each commit")
	check.Flags().BoolVar(&e.PreCommit, "pre-commit", false, "run as a hook of pre-commit, which adds the names of files")
	check.MarkFlagsMutuallyExclusive("staged", "base", "all", "pre-commit")
	review.Flags().BoolVar(&e.Strict, "strict", false, "fail for the model's findings too")
	review.MarkFlagsMutuallyExclusive("staged", "base")
}

func (e *env) enforce(ctx context.Context, name string) (app.Result, error) {
	return app.Result{}, e.Enforce(ctx, name, e.confirm, e.print)
}

func (e *env) serveMCP(ctx context.Context, _ string) (app.Result, error) {
	return app.Result{}, server.New(e.flags).Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(e.in), Writer: e.out})
}

func (e *env) doctor(cmd *cobra.Command, _ []string) error {
	err := e.open(cmd.Context())
	if nameOnly, _ := cmd.Flags().GetBool("model-name"); !nameOnly {
		return e.show(e.Doctor(cmd.Context(), err), nil)
	}
	if err != nil {
		return err
	}
	model, _, _, err := e.Models(cmd.Context())
	if err == nil {
		e.print(model.Name())
	}
	return err
}

// handler does the work of a command in the open repository. arg is its arguments, joined by spaces.
type handler func(ctx context.Context, arg string) (app.Result, error)

// add makes a subcommand. Its use gives its arguments: ARG, [ARG], ARG... or none. A NAME is a rule's.
func (e *env) add(parent *cobra.Command, use, short string, run handler) *cobra.Command {
	most := len(strings.Fields(use)) - 1
	least := most - strings.Count(use, "[")
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		fixed := !strings.Contains(use, "...") && !e.PreCommit
		if len(args) < least || fixed && (len(args) > most || slices.Contains(args, "")) {
			return fmt.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := e.open(cmd.Context()); err != nil {
			return err
		}
		e.Args = args
		return e.show(run(cmd.Context(), strings.Join(args, " ")))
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

// notATypo keeps `agent chek` from being sent to a model as a prompt.
func notATypo(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args[0]) < 3 {
		return nil
	}
	if len(args) == 1 && args[0] == "version" {
		return errors.New("did you mean `agent --version`?")
	}
	cmd.SuggestionsMinimumDistance = min(len(args[0])/5+1, 2)
	for _, near := range cmd.SuggestionsFor(args[0]) {
		// More words than two are a sentence, unless they go on with a subcommand.
		meant, _, _ := cmd.Find(append([]string{near}, args[1:]...))
		if len(args) <= 2 || meant.Parent() != cmd {
			return fmt.Errorf("%q is not a command; did you mean `agent %s`? To send it as a prompt, use `agent run`",
				args[0], near)
		}
	}
	return nil
}

// noEmptyFlags keeps --base "$UNSET" from checking nothing, and passing.
func noEmptyFlags(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"base", "resume", "plan", "output"} {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}
