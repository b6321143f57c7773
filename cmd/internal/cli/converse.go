package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/templates"
	"ruleagent/cmd/internal/term"
)

const keysHelp = `Enter sends; Ctrl+J or Alt+Enter adds a line; Ctrl+G opens $EDITOR.
Tab completes; Shift+Tab switches mode; Esc stops the turn; Ctrl+D quits.`

const maxInput = 8 << 20

// conversation makes a command that talks to the model, starting in a mode.
func (e *env) conversation(use, mode, short string) *cobra.Command {
	o := app.Options{Mode: mode, Clean: term.Clean, Keys: keysHelp}
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := converse(cmd.Context(), e, o, strings.TrimSpace(strings.Join(args, " ")))
		if err != nil && e.json && !errors.As(err, new(app.Shown)) {
			writeEvent(e.out, agent.Event{Type: agent.EventError, Text: e.Redact(err.Error())})
		}
		return err
	}
	cmd.Flags().BoolVarP(&o.Continue, "continue", "c", false, "go on with the latest conversation")
	cmd.Flags().StringVar(&o.Resume, "resume", "", "go on with the conversation `ID`")
	switch mode {
	case "agent":
		cmd.Flags().StringVar(&e.carryOut, "plan", "", "carry out the plan in `FILE`")
		cmd.Flags().BoolVar(&o.Review, "review", false, "have the turn's changes reviewed once before it ends")
	case "plan":
		cmd.Flags().StringVarP(&o.PlanFile, "output", "o", "", "save the plan to `FILE`")
		cmd.Flags().StringVar(&e.flags.Style, "style", "", "use a plan style: "+templates.Names("plan"))
	}
	return cmd
}

func converse(ctx context.Context, e *env, o app.Options, text string) error {
	if err := e.open(ctx); err != nil {
		return err
	}
	if o.PlanFile == "-" { // the answer goes there anyway
		o.PlanFile = ""
	}
	if e.carryOut != "" {
		message, err := e.CarryOut(e.carryOut)
		if err != nil {
			return err
		}
		text = strings.TrimSpace(message + "\n\n" + text)
	}
	if text == "" && term.IsTerminal(e.in) && !e.json {
		return interact(e, o)
	}
	return once(ctx, e, o, text)
}

// once runs a single turn.
func once(ctx context.Context, e *env, o app.Options, text string) error {
	printer := term.NewPrinter(e.terminal())
	defer printer.Close()
	listen := printer.Emit
	if e.json {
		listen = func(event agent.Event) { writeEvent(e.out, event) }
		o.Terse = true
	}
	var ask agent.Asker
	if printer.CanAsk() {
		ask = printer.Ask
	}
	conversation, err := e.Start(ctx, o, listen, ask)
	if err != nil {
		return err
	}
	defer conversation.Close()
	input, err := piped(ctx, e)
	if err != nil {
		return err
	}
	return conversation.Once(ctx, text, input)
}

// piped reads standard input, unless that is a terminal.
func piped(ctx context.Context, e *env) (string, error) {
	if term.IsTerminal(e.in) {
		return "", nil
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(e.in, maxInput+1))
		done <- err
	}()
	slow := time.After(time.Second)
	for {
		select {
		case <-slow:
			e.note("Waiting for standard input to end. If there is none to give, add </dev/null.")
		case <-ctx.Done():
			return "", ctx.Err()
		case err := <-done:
			if len(data) > maxInput {
				return "", fmt.Errorf("standard input is larger than %d MiB; save it in the repository, and name the file",
					maxInput>>20)
			}
			return app.Text(data), err
		}
	}
}

// writeEvent is the --json reader of the event stream.
func writeEvent(out io.Writer, event agent.Event) {
	if !event.Progress() {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(event) // out is watched
	}
}

// interact holds a conversation at the terminal until the user quits.
func interact(e *env, o app.Options) error {
	ctx := e.writable // Ctrl-C stops a turn, not the program
	options := e.terminal()
	options.History = filepath.Join(config.StateDir(), "history-v1")
	var prompt *app.Prompt
	err := term.Interact(ctx, options, func(ui term.UI) (_ term.Session, err error) {
		prompt, err = e.Interact(ctx, o, ui)
		if err == nil {
			greet(ui, e.Workspace, prompt.Agent.Conversation())
		}
		return session{prompt}, err
	})
	if prompt != nil {
		prompt.Close()
	}
	return err
}

func greet(ui term.UI, w *agent.Workspace, c *agent.Conversation) {
	greeting := "agent in " + w.Repo.Root
	if branch := w.Repo.Branch(); branch != "" {
		greeting += " on " + branch
	}
	ui.Print(greeting + ". /help lists commands and keys.")
	if c.Turns > 0 {
		ui.Print(fmt.Sprintf("Resumed %q at turn %d.", c.Title, c.Turns+1))
		ui.Emit(agent.Event{Type: agent.EventText, Text: c.LastAnswer()})
	}
}

// session is a prompt in the terminal's types.
type session struct{ *app.Prompt }

func (s session) Status() term.Status { return term.Status(s.Prompt.Status()) }

func (s session) Complete(word string) (found []term.Suggestion) {
	for _, suggestion := range s.Prompt.Complete(word) {
		found = append(found, term.Suggestion(suggestion))
	}
	return found
}
