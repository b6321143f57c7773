package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/term"
)

// env is what every command is given: the streams, the common flags, and the repository once it is open.
type env struct {
	in       io.Reader
	out, err io.Writer       // out is watched, so a command need not check its writes
	stdout   io.Writer       // out as it was given, for what needs the file itself
	writable context.Context // ends when a write to out fails

	flags app.Flags
	json  bool
	*app.App
}

// watched ends the command when a write fails: nobody would see what it went on to do.
type watched struct {
	io.Writer
	fail context.CancelCauseFunc
}

func (w watched) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.fail(err)
	}
	return n, err
}

func (e *env) open(ctx context.Context) (err error) {
	e.App, err = app.Open(ctx, e.flags, e.note)
	return err
}

// command makes a command that runs in the repository. Its Use gives its arguments: NAME, [NAME], NAME... or none.
func (e *env) command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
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
		return run(cmd.Context(), args)
	}
	return cmd
}

// print writes a result, and note anything else. Both may hold a stranger's text, so both are cleaned.
func (e *env) print(text string) { e.write(e.out, text) }
func (e *env) note(text string)  { e.write(e.err, text) }

func (e *env) write(w io.Writer, text string) {
	if text != "" {
		fmt.Fprintln(w, term.Clean(e.Redact(strings.TrimSuffix(text, "\n"))))
	}
}

// show writes value with --json, and otherwise text.
func (e *env) show(value any, text string) error {
	if !e.json {
		e.print(text)
		return nil
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	fmt.Fprint(e.out, e.Redact(b.String()))
	return err
}

// confirm asks at the terminal, outside a conversation.
func (e *env) confirm(ctx context.Context, q agent.Question) error {
	p := term.NewPrinter(e.terminal())
	defer p.Close()
	if !e.flags.Yes && p.CanAsk() {
		if !p.Ask(ctx, q).Yes {
			return app.ErrDeclined
		}
		return nil
	}
	p.Print(strings.TrimSpace(q.Title + "\n" + q.Command))
	p.PrintDiff(q.Diff)
	if !e.flags.Yes {
		return fmt.Errorf("%w, as there is no terminal to ask at; run it in one, or with --yes", app.ErrDeclined)
	}
	return nil
}

func (e *env) terminal() term.Options {
	o := term.Options{In: e.in, Out: e.out, Err: e.err, Reasoning: e.Config.ShowReasoning, Redact: e.Redact}
	if term.IsTerminal(e.stdout) {
		o.Out = e.stdout
	}
	return o
}
