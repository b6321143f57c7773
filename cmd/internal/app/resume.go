package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
)

// resume goes on with a conversation, or with no id offers the latest ones.
func (p *Prompt) resume(_ context.Context, id string) error {
	if id != "" {
		err := p.Agent.Resume(id)
		if err == nil {
			p.Recap()
		}
		return err
	}
	var list []Suggestion
	var rows [][]string
	for c := range p.app.conversations {
		line := "/resume " + c.ID[max(len(c.ID)-4, 0):] // the random part
		about := c.Updated.Format("Jan _2 15:04  ") + render.OneLine(c.Title, 100)
		list, rows = append(list, Suggestion{line, about}), append(rows, []string{line, about})
		if len(list) == 50 {
			break
		}
	}
	if list == nil {
		return errors.New("this repository has no earlier conversation; send a message to start one")
	}
	if p.screen == nil || !p.screen.Offer(list) {
		p.ui.Print(render.Table(rows))
	}
	return nil
}

// Recap shows the last few messages of a conversation that was resumed, each with the last reply to it.
func (p *Prompt) Recap() {
	c := p.Agent.Conversation()
	if c.Turns == 0 {
		return
	}
	var said []agent.Event
	for _, e := range slices.Backward(c.Events) {
		last := len(said) == 0 || said[0].Type == agent.EventPrompt
		if len(said) < 6 && (e.Type == agent.EventPrompt || e.Type == agent.EventText && last) {
			said = slices.Insert(said, 0, e)
		}
	}
	p.ui.Print(fmt.Sprintf("Resumed %q at turn %d.", c.Title, c.Turns+1))
	for _, e := range said {
		p.ui.Emit(e)
	}
}
