// Package cli is the command line: flags, commands and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

// version is that of the source. A release build may set another.
var version = "0.1.0"

// errFound ends a command that has listed violations, lint errors or failed tests.
var errFound = app.Shown{Err: errors.New("faults were found")}

// Main runs a command line and returns its exit status.
func Main(args []string, in io.Reader, out, errOut io.Writer) int {
	writable, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	ctx, stop := signal.NotifyContext(writable, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	e := &env{in: in, out: watched{out, fail}, err: errOut, stdout: out, writable: writable}
	e.flags.Version = version
	root := rootCommand(e)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	switch {
	case writable.Err() != nil:
		e.note(fmt.Sprintf("agent: standard output could not be written (%v); free some space, or send it elsewhere",
			context.Cause(writable)))
		return 2
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled) || ctx.Err() != nil:
		return 130
	case !errors.As(err, new(app.Shown)):
		e.note("agent: " + err.Error())
	}
	switch {
	case errors.Is(err, errFound), errors.Is(err, agent.ErrViolation):
		return 1
	case errors.Is(err, agent.ErrModel), errors.Is(err, agent.ErrLimit):
		return 3
	}
	return 2
}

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
