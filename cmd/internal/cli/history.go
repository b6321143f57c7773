package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
)

func (e *env) undo(ctx context.Context, _ string) error {
	report, err := e.Undo(ctx, e.confirm)
	if err != nil {
		return err
	}
	return e.show(object{"text": report}, report)
}

func (e *env) sessions(context.Context, string) error {
	if len(e.args) > 0 {
		return showSession(e, e.args[len(e.args)-1]) // `sessions show ID` works too
	}
	list := e.Sessions()
	var rows [][]string
	for _, c := range list {
		updated, turns := c.Updated.Format("2006-01-02 15:04"), fmt.Sprintf("turns: %d", c.Turns)
		rows = append(rows, []string{c.ID, updated, c.Mode, turns, render.OneLine(c.Title, 60)})
	}
	text := cmp.Or(render.Table(rows), "This repository has no conversations yet.")
	return e.show(object{"sessions": list}, text)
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
