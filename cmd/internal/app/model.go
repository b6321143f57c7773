package app

import (
	"context"
	"fmt"

	"ruleagent/cmd/internal/render"
)

func (p *Prompt) model(ctx context.Context, name string) error {
	if name != "" {
		model, _, err := p.app.Config.Open(ctx, name)
		if err != nil {
			return err
		}
		p.Agent.SetModel(model)
	}
	used := render.Usage(p.Agent.Conversation().Usage)
	p.ui.Print(fmt.Sprintf("The model is %s.\nThis conversation has used %s.", p.Agent.Model.Name(), used))
	return nil
}
