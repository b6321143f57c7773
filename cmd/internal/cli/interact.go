package cli

import (
	"fmt"
	"path/filepath"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/term"
)

const keysHelp = `Enter sends; Ctrl+J or Alt+Enter adds a line; Ctrl+G opens $EDITOR.
Tab completes; Shift+Tab switches mode; Esc stops the turn; Ctrl+D quits.`

// interact holds a conversation at the terminal until the user quits.
func interact(e *env, o app.Options) error {
	ctx := e.writable // Ctrl-C stops a turn, not the program
	o.Keys = keysHelp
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
