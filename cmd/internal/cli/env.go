package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/term"
)

// env is what every command is given: the streams, the command line, and the repository once it is open.
type env struct {
	in       io.Reader
	out      io.WriteCloser // watched, so a command need not check its writes
	err      io.Writer
	stdout   io.Writer       // out as it was given, for what needs the file itself
	writable context.Context // ends when a write to out fails

	flags app.Flags
	json  bool
	args  []string
	*app.App

	// The flags of one command, or of a few.
	mode, carryOut          string
	rule                    agent.RuleChange
	user, plan              bool // the scope is otherwise the project
	templates               []string
	list, revoke, modelName bool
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

// conclude prints what was done, unless it failed.
func (e *env) conclude(done string, err error) error {
	if err == nil {
		e.print(done)
	}
	return err
}

// object gives a result's JSON its keys.
type object = map[string]any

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
	o := term.Options{In: e.in, Out: e.out, Err: e.err, Reasoning: e.Config.Reasoning == "dim", Redact: e.Redact}
	if term.IsTerminal(e.stdout) {
		o.Out = e.stdout
	}
	return o
}
