package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
)

const noConversations = "This repository has no conversations yet."

// conversations reads the repository's logs, the latest first.
func (a *App) conversations(visit func(*agent.Conversation) bool) {
	for _, id := range a.Workspace.Sessions() {
		c, err := a.Workspace.Session(id)
		if err != nil {
			a.warn(err.Error())
		} else if !visit(c) {
			return
		}
	}
}

func (c *Command) Sessions(context.Context, string) (Result, error) {
	if len(c.Args) > 0 {
		return c.session(c.Args[len(c.Args)-1]) // `sessions show ID` works too
	}
	list, rows := []*agent.Conversation{}, [][]string{}
	for s := range c.conversations {
		s.Events = nil
		list = append(list, s)
		updated, turns := s.Updated.Format("2006-01-02 15:04"), fmt.Sprintf("turns: %d", s.Turns)
		rows = append(rows, []string{s.ID, updated, s.Mode, turns, render.OneLine(s.Title, 60)})
	}
	text := cmp.Or(render.Table(rows), noConversations)
	return Result{Value: object{"sessions": list}, Text: text}, nil
}

func (a *App) session(id string) (Result, error) {
	s, err := a.Workspace.Session(id)
	if err != nil {
		return Result{}, err
	}
	var b strings.Builder
	for _, event := range s.Events {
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
	return Result{Value: s, Text: fmt.Sprintf("%s\n%s\nTokens used: %s", s.ID, &b, render.Usage(s.Usage))}, nil
}

func (c *Command) Stats(ctx context.Context, _ string) (Result, error) {
	set, _, err := c.Workspace.LoadAll(ctx)
	costs, never, sessions := map[string]*agent.Cost{}, []string{}, 0
	for s := range c.conversations {
		sessions++
		s.AddCosts(costs)
	}
	for _, r := range set.Rules {
		if costs[r.Path] == nil {
			never = append(never, r.Path)
		}
	}
	dearestFirst := func(a, b string) int { return cmp.Or(costs[b].Chars-costs[a].Chars, cmp.Compare(a, b)) }
	rows := [][]string{{"RULE", "REQUESTS", "CHARACTERS", "MOST OFTEN BECAUSE"}}
	for _, path := range slices.SortedFunc(maps.Keys(costs), dearestFirst) {
		cost := costs[path]
		reasons := slices.Sorted(maps.Keys(cost.Reasons))
		reason := slices.MaxFunc(reasons, func(a, b string) int { return cost.Reasons[a] - cost.Reasons[b] })
		rows = append(rows, []string{path, fmt.Sprint(cost.Requests), fmt.Sprint(cost.Chars), render.OneLine(reason, 80)})
	}
	text := fmt.Sprintf("%s\nNever sent in %d conversations:\n  %s",
		render.Table(rows), sessions, cmp.Or(strings.Join(never, "\n  "), "none"))
	return Result{Value: object{"never_sent": never, "rules": costs, "sessions": sessions}, Text: text}, err
}

// resume goes on with a conversation, or with no id offers the latest ones.
func (p *Prompt) resume(_ context.Context, id string) (string, error) {
	if id != "" {
		err := p.Agent.Resume(id)
		if err == nil {
			p.Recap()
		}
		return "", err
	}
	var list []Suggestion
	var text string
	for c := range p.app.conversations {
		line := "/resume " + c.ID[max(len(c.ID)-4, 0):] // the random part
		about := c.Updated.Format("Jan _2 15:04  ") + render.OneLine(c.Title, 100)
		list, text = append(list, Suggestion{line, about}), text+line+"  "+about+"\n"
		if len(list) == 50 {
			break
		}
	}
	if list != nil && p.screen != nil && p.screen.Offer(list) {
		return "", nil
	}
	return cmp.Or(text, noConversations), nil
}

// Recap shows the last few messages of a conversation that was resumed.
func (p *Prompt) Recap() {
	c := p.Agent.Conversation()
	isSaid := func(e agent.Event) bool { return e.Type == agent.EventPrompt || e.Type == agent.EventText }
	said := pie.Filter(c.Events, isSaid)
	if c.Turns > 0 {
		p.ui.Print(fmt.Sprintf("Resumed %q at turn %d.", c.Title, c.Turns+1))
	}
	for _, e := range said[max(len(said)-6, 0):] {
		p.ui.Emit(e)
	}
}

// Undo takes back the last turn that changed files. It asks first: a file saved in it may be the user's.
func (c *Command) Undo(ctx context.Context, _ string) (r Result, _ error) {
	report := func(text string) Result { return Result{Value: object{"text": text}, Text: text} }
	u, err := c.Workspace.Undo()
	if err != nil || u == nil {
		return report("There is nothing to undo."), err
	}
	q := agent.Question{Title: fmt.Sprintf("Take back %q?", u.Title), Command: strings.Join(u.Conflicts, "\n"),
		Diff: c.Redact(agent.Diff(u.Changes...))}
	if err := c.Confirm(ctx, q); err != nil {
		return r, err
	}
	if err := u.Apply(); err != nil {
		return r, err
	}
	var lines []string
	if _, err := os.Stat(u.Kept); err == nil { // no folder is made if nothing had to be kept
		lines = append(lines, "Undo keeps copies of what it removes or replaces in "+u.Kept)
	}
	lines = append(lines, u.Conflicts...)
	for _, change := range u.Changes {
		verb := "Restored "
		if change.New == nil {
			verb = "Removed "
		}
		lines = append(lines, verb+change.Path)
	}
	return report(cmp.Or(strings.Join(lines, "\n"), "No file needed restoring.")), nil
}
