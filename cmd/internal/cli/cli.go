// Package cli is the command line: flags, commands and exit statuses.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/term"
)

// version is that of the source. A release build may set another.
var version = "0.1.0"

// Main runs a command line and returns its exit status.
func Main(args []string, in io.Reader, out, errOut io.Writer) int {
	writable, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	ctx, stop := signal.NotifyContext(writable, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	e := &env{in: in, out: watched{out, fail}, err: errOut, stdout: out, writable: writable}
	e.flags.Version = version
	e.Command = app.Command{Confirm: e.confirm, Print: e.print, Progress: e.progress, Fold: term.IsTerminal(out)}
	if cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")) != "" || term.IsTerminal(in) {
		e.Editor = e.edit
	}
	root := rootCommand(e)
	root.SetArgs(bareResume(args))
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
	case errors.Is(err, app.ErrFound), errors.Is(err, agent.ErrViolation):
		return 1
	case errors.Is(err, agent.ErrModel), errors.Is(err, agent.ErrLimit):
		return 3
	}
	return 2
}

// env is what every command is given: the streams, the command line, and the repository once it is open.
type env struct {
	in       io.Reader
	out      io.WriteCloser // watched, so a command need not check its writes
	err      io.Writer
	stdout   io.Writer       // out as it was given, for what needs the file itself
	writable context.Context // ends when a write to out fails

	flags           app.Flags
	json, modelName bool
	carryOut        string
	app.Command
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

// Close leaves the stream open: it is the caller's.
func (watched) Close() error { return nil }

func (e *env) open(ctx context.Context) (err error) {
	e.App, err = app.Open(ctx, e.flags, e.note)
	return err
}

// print writes a result, and note anything else. Both may hold a stranger's text, so both are cleaned.
func (e *env) print(text string) { e.write(e.out, text) }
func (e *env) note(text string)  { e.write(e.err, text) }

func (e *env) write(w io.Writer, text string) {
	if text != "" {
		fmt.Fprintln(w, term.Clean(e.Redact(strings.TrimSuffix(text, "\n"))))
	}
}

func (e *env) progress(text string) {
	if !e.json {
		e.print(text)
	}
}

// show is the one place where a command's result is written.
func (e *env) show(r app.Result, err error) error {
	if err != nil {
		return err
	}
	if (e.json || e.Format == "json" || e.Format == "sarif") && r.Value != nil {
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(r.Value)
		fmt.Fprint(e.out, e.Redact(b.String()))
	} else {
		e.print(r.Text)
	}
	e.note(r.Note)
	return cmp.Or(err, r.Fault)
}

func (e *env) edit(file string) error {
	cmd := term.Editor(file)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = e.in, e.stdout, e.err, e.Workspace.Repo.Env
	return cmd.Run()
}

// confirm asks at the terminal, outside a conversation.
func (e *env) confirm(ctx context.Context, q agent.Question) error {
	p := term.New(e.terminal())
	defer p.Close()
	if e.flags.Yes || !p.CanAsk() {
		p.Print(strings.TrimSpace(q.Title + "\n" + q.Command))
		p.PrintDiff(q.Diff)
	}
	switch {
	case e.flags.Yes || p.Ask(ctx, q).Yes:
		return nil
	case p.CanAsk():
		return app.ErrDeclined
	}
	return fmt.Errorf("%w, as there is no terminal to ask at; run it in one, or with --yes", app.ErrDeclined)
}

func (e *env) terminal() term.Options {
	o := term.Options{In: e.in, Out: e.out, Err: e.err, Reasoning: e.Config.Reasoning == "dim", Redact: e.Redact}
	if term.IsTerminal(e.stdout) {
		o.Out = e.stdout
	}
	return o
}
