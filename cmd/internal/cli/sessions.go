package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
)

func sessionsCommand(e *env) *cobra.Command {
	const short = "List this repository's conversations, or show one"
	return e.command("sessions [ID]...", short, func(_ context.Context, args []string) error {
		if len(args) > 0 {
			return showSession(e, args[len(args)-1]) // `sessions show ID` works too
		}
		list := e.Sessions()
		var rows [][]string
		for _, c := range list {
			updated, turns := c.Updated.Format("2006-01-02 15:04"), fmt.Sprintf("turns: %d", c.Turns)
			rows = append(rows, []string{c.ID, updated, c.Mode, turns, render.OneLine(c.Title, 60)})
		}
		text := cmp.Or(render.Table(rows), "This repository has no conversations yet.")
		return e.show(map[string]any{"sessions": list}, text)
	})
}

func showSession(e *env, id string) error {
	c, err := e.Workspace.Session(id)
	if err != nil {
		return err
	}
	var b strings.Builder
	for _, event := range c.Events {
		switch {
		case event.Type == agent.EventPrompt:
			fmt.Fprintf(&b, "\n> %s\n", strings.ReplaceAll(event.Text, "\n", "\n> "))
		case event.Type == agent.EventText:
			fmt.Fprintln(&b, event.Text)
		case event.Type == agent.EventTool:
			fmt.Fprintf(&b, "  [%s %s: %s]\n", event.Tool, render.OneLine(event.Text, 100), event.Status)
		case event.Text != "":
			fmt.Fprintf(&b, "  [%s]\n", event.Text)
		}
	}
	return e.show(c, fmt.Sprintf("%s\n%s\nIt used %s.", c.ID, &b, render.Usage(c.Usage)))
}
