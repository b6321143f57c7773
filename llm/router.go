package llm

import (
	"context"
	"sync/atomic"
	"time"
)

// Router returns the model for quick questions beside m: a small one of the same hosted provider, or else m.
func Router(m Model) Model {
	if c, ok := m.(*client); ok {
		return c.router()
	}
	return m
}

// Hosted reports whether m is reached through the preset of a hosted provider.
func Hosted(m Model) bool {
	c, ok := m.(*client)
	return ok && c.preset.KeyVar != "" && !c.preset.Local
}

// A router is a small model until that fails, and the main one from then on.
type router struct {
	Model
	small  *client
	failed atomic.Bool
}

func (c *client) newRouter() Model {
	for _, row := range presets().Routers {
		if Hosted(c) && c.begins(row.For) {
			small := c.sibling(row.Model, row.Effort)
			small.backoff = 50 * time.Millisecond // the main model is the better retry
			return &router{Model: c, small: small}
		}
	}
	return c
}

func (r *router) Complete(ctx context.Context, req Request, on func(Delta)) (Reply, error) {
	if !r.failed.Load() {
		reply, err := r.small.Complete(ctx, req, on)
		if err == nil || ctx.Err() != nil {
			return reply, err
		}
		r.failed.Store(true)
	}
	return r.Model.Complete(ctx, req, on)
}
