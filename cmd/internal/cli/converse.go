package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/templates"
	"ruleagent/cmd/internal/term"
)

const keysHelp = `Enter sends, also during a turn; Ctrl+J adds a line; Ctrl+G opens $EDITOR.
Tab completes; Ctrl+R searches what you sent; Ctrl+O expands the last call.
Shift+Tab switches mode; Esc stops the turn; Ctrl+D quits.`

// fromList is the id of a --resume that was given none.
const fromList = "?"

// bareResume makes the id optional. The flag parser can do that only by refusing `--resume ID`.
func bareResume(args []string) []string {
	i := slices.Index(args, "--resume")
	if i < 0 || slices.Contains(args[:i], "--") || i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
		return args
	}
	return slices.Concat(args[:i+1], []string{fromList}, args[i+1:])
}

func (e *env) conversation(use, mode, short string) *cobra.Command {
	o := app.Options{Mode: mode, Clean: term.Clean, Keys: keysHelp}
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := converse(cmd.Context(), e, o, strings.TrimSpace(strings.Join(args, " ")))
		if err != nil && e.json && !errors.As(err, new(app.Shown)) {
			e.writeEvent(agent.Event{Type: agent.EventError, Text: e.Redact(err.Error())})
		}
		return err
	}
	cmd.Flags().BoolVarP(&o.Continue, "continue", "c", false, "go on with the latest conversation")
	cmd.Flags().StringVar(&o.Resume, "resume", "", "go on with the conversation `ID`, or one from a list")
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

// converse runs a single turn, unless there is no prompt and a terminal to ask for one.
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
	if o.Resume == fromList {
		list, _ := e.Sessions(ctx, "") // it fails only for an id
		e.progress(list.Text)
		return errors.New("--resume offers a list only at the interactive prompt; name one with --resume ID")
	}
	printer := term.New(e.terminal())
	defer printer.Close()
	listen := printer.Emit
	if e.json {
		listen = e.writeEvent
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

func piped(ctx context.Context, e *env) (string, error) {
	if term.IsTerminal(e.in) {
		return "", nil
	}
	const maxInput = 8 << 20
	r, w := io.Pipe() // a read of the stream itself cannot be interrupted
	defer r.Close()
	go func() {
		_, err := io.Copy(w, e.in)
		w.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	const hint = "Waiting for standard input to end. If there is none to give, add </dev/null."
	defer time.AfterFunc(time.Second, func() { e.note(hint) }).Stop()
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if len(data) > maxInput {
		err = errors.New("standard input is larger than 8 MiB; save it in the repository, and name the file")
	}
	return config.Text(data), err
}

// writeEvent is the --json reader of the event stream.
func (e *env) writeEvent(event agent.Event) {
	if !event.Progress() {
		encoder := json.NewEncoder(e.out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(event) // out is watched
	}
}

func interact(e *env, o app.Options) error {
	ctx, stop := signal.NotifyContext(e.writable, syscall.SIGTERM, syscall.SIGHUP) // Ctrl-C may be meant for $EDITOR
	defer stop()
	options := e.terminal()
	if term.IsTerminal(e.stdout) {
		options.Err = e.stdout
	}
	options.History = filepath.Join(config.StateDir(), "history-v1")
	console := term.New(options)
	var first []string
	if o.Resume == fromList {
		o.Resume, first = "", []string{"/resume"}
	}
	prompt, err := e.Interact(ctx, o, console)
	if err != nil {
		return err
	}
	defer prompt.Close()
	place := strings.TrimSuffix(e.Workspace.Repo.Root+" on "+e.Workspace.Repo.Branch(), " on ")
	console.Print("agent in " + place + ". /help lists commands and keys.")
	prompt.Recap()
	return console.Interact(ctx, prompt, first...)
}
