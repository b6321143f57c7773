package cli

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"ruleagent/agent"
	"ruleagent/cmd/internal/acp"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/hook"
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
	root.Args, root.PersistentPreRunE = notATypo, e.checkFlags
	root.SetOut(e.out)
	root.SetErr(e.err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		e.conversation("run [PROMPT]", "agent", "Agent mode: read, edit and run commands"),
		e.conversation("plan [PROMPT]", "plan", "Plan mode: read only, under the plan rules"),
		e.conversation("chat [PROMPT]", "chat", "Chat mode: change nothing but rules"))
	addCommands(e, root)
	for _, flag := range []string{"rule", "without"} {
		_ = root.RegisterFlagCompletionFunc(flag, e.completeRule) // fails only for an unknown flag
	}
	root.InitDefaultCompletionCmd()
	find := func(path ...string) *cobra.Command {
		cmd, _, _ := root.Find(path)
		return cmd
	}
	find("rules", "new").ValidArgsFunction = nil
	doctor, completion := find("doctor"), find("completion")
	doctor.Args, doctor.RunE = cobra.NoArgs, e.doctor // it runs even if the repository does not open
	find("hook").RunE = e.answerHook
	find("acp").RunE = func(cmd *cobra.Command, _ []string) error { // each session opens a repository of its own
		return acp.Serve(cmd.Context(), e.flags, e.in, e.out, e.note)
	}
	completion.Args = nil
	completion.RunE = func(*cobra.Command, []string) error { // cobra would show help, and succeed
		return errors.New("usage: agent completion bash|zsh|fish|powershell")
	}
	return root
}

//go:embed commands.txt
var commandTable string

func addCommands(e *env, root *cobra.Command) {
	handlers := map[string]handler{
		"rules": e.Rules, "show": e.Rule, "lint": e.Lint, "stats": e.Stats, "enforce": e.Enforce, "test": e.TestRules,
		"new": e.CreateRule, "edit": e.EditRule, "rm": e.RemoveRule, "disable": e.Disable(true), "enable": e.Disable(false),
		"why": e.Why, "check": e.CheckChanges, "review": e.ReviewChanges, "init": e.Init, "trust": e.Trust,
		"skills": e.Skills, "undo": e.Undo, "sessions": e.Sessions, "config": e.Settings, "mcp": e.serveMCP,
		"install": e.setHook(true), "uninstall": e.setHook(false),
	}
	f, r := &e.flags, &e.NewRule
	values := map[string]any{
		"directory": &f.Dir, "model": &f.Model, "base-url": &f.BaseURL, "router-model": &f.RouterModel,
		"max-steps": &f.MaxSteps, "json": &e.json, "yes": &f.Yes, "trust": &f.Trust,
		"file": &f.Files, "rule": &f.Named, "without": &f.Without, "no-rules": &f.NoRules,
		"trigger": &r.Trigger, "description": &r.Description, "glob": &r.Globs, "body": &r.Body,
		"user": &e.User, "project": new(bool), "plan": &e.Plan,
		"mode": &e.Mode, "deep": &e.Deep, "at": &e.At, "last": &e.Last,
		"staged": &e.Range.Staged, "base": &e.Range.Base, "all": &e.Range.All, "format": &e.Format,
		"pre-commit": &e.PreCommit, "install-hook": &e.InstallHook, "strict": &e.Strict,
		"template": &e.Templates, "list": &e.List, "revoke": &e.Revoke, "model-name": &e.modelName,
	}
	f.Dir, e.Mode, e.Format = ".", "agent", "text"
	cmd, parent := root, root
	for line := range strings.Lines(commandTable) {
		use, help, _ := strings.Cut(strings.TrimSpace(line), " | ")
		name, rest, _ := strings.Cut(strings.TrimPrefix(use, "--"), " ")
		switch {
		case use == "" || name == "#":
		case use == "one of":
			cmd.MarkFlagsMutuallyExclusive(strings.Fields(help)...)
		case use[0] == '-':
			addFlag(cmd, name, strings.TrimPrefix(rest, "-"), help, values[name])
		case line[0] == ' ':
			cmd = e.add(parent, use, help, handlers[name])
		default:
			cmd = e.add(root, use, help, handlers[name])
			parent = cmd
		}
	}
}

func addFlag(cmd *cobra.Command, name, letter, help string, value any) {
	switch value := value.(type) {
	case *bool:
		cmd.PersistentFlags().BoolVarP(value, name, letter, false, help)
	case *int:
		cmd.PersistentFlags().IntVarP(value, name, letter, 0, help)
	case *string:
		cmd.PersistentFlags().StringVarP(value, name, letter, *value, help)
	default:
		cmd.PersistentFlags().StringArrayVarP(value.(*[]string), name, letter, nil, help)
	}
}

func (e *env) serveMCP(ctx context.Context, _ string) (app.Result, error) {
	return app.Result{}, server.New(e.flags).Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(e.in), Writer: e.out})
}

func (e *env) doctor(cmd *cobra.Command, _ []string) error {
	err := e.open(cmd.Context())
	if !e.modelName {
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

// checkFlags refuses bad values before any work is done. --base "$UNSET" would check nothing, and pass.
func (e *env) checkFlags(cmd *cobra.Command, _ []string) error {
	if !slices.Contains([]string{"text", "json", "sarif", "github"}, e.Format) {
		return fmt.Errorf("%q is not a format; use text, json, sarif or github", e.Format)
	}
	for _, name := range []string{"base", "resume", "plan", "output"} {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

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
