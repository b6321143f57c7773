package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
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
	return e.show(object{"sessions": list}, cmp.Or(render.Table(rows), "This repository has no conversations yet."))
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

func (e *env) why(ctx context.Context, topic string) error {
	if topic == "" && e.at == "" && !e.last {
		return errors.New("usage: agent why TOPIC, agent why --last, or agent why --at PATH:LINE")
	}
	w, situation := e.Workspace, e.Workspace.Base
	situation.Mode = e.mode
	record, err := w.Why(ctx, e.at+topic, "", rules.Resolve(w.Loader.Load(situation.Dir), situation))
	switch {
	case e.at != "" && (e.last || topic != "" || record == nil || record.Path == "" && err == nil):
		return errors.New("--at takes PATH:LINE of a file that exists, as in --at src/main.go:12, and nothing else")
	case err != nil:
		return err
	case record != nil:
		return e.show(struct {
			*agent.Provenance
			rules.Explanation
		}{record, rules.Explanation{Topic: topic, Findings: []rules.Finding{}}}, record.String())
	case e.last:
		return whyLast(e, topic)
	}
	explanation, err := e.Why(ctx, e.mode, topic)
	if err != nil {
		return err
	}
	return e.show(explanation, explanation.String())
}

func whyLast(e *env, topic string) error {
	last, err := e.WhyLast(topic)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("As sent in the last turn of %q:\n%s", last.Title, last.Explanation)
	if !last.Answered {
		text += "\nThat request got no reply, so these rules may never have reached the model."
	}
	for _, outcome := range last.Outcomes {
		text += "\n" + outcome.String()
	}
	return e.show(last, text)
}
