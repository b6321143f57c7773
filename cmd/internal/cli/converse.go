package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/templates"
	"ruleagent/cmd/internal/term"
)

const maxInput = 8 << 20

// converseOptions are the flags of run, plan and chat.
type converseOptions struct {
	app.Options
	carryOut, style string
}

func converseCommand(e *env, use, mode, short string) *cobra.Command {
	o := converseOptions{Options: app.Options{Mode: mode, Clean: term.Clean}}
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
		cmd.Flags().StringVar(&o.carryOut, "plan", "", "carry out the plan in `FILE`")
	case "plan":
		cmd.Flags().StringVarP(&o.PlanFile, "output", "o", "", "save the plan to `FILE`")
		cmd.Flags().StringVar(&o.style, "style", "", "use a plan style: "+templates.Names("plan"))
	}
	return cmd
}

func converse(ctx context.Context, e *env, o converseOptions, text string) error {
	if err := e.open(ctx); err != nil {
		return err
	}
	if o.PlanFile == "-" { // the answer goes there anyway
		o.PlanFile = ""
	}
	if o.style != "" {
		if err := e.UseStyle(o.style); err != nil {
			return err
		}
	}
	if o.carryOut != "" {
		message, err := e.CarryOut(o.carryOut)
		if err != nil {
			return err
		}
		text = strings.TrimSpace(message + "\n\n" + text)
	}
	if text == "" && term.IsTerminal(e.in) && !e.json {
		return interact(e, o.Options)
	}
	return once(ctx, e, o.Options, text)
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
