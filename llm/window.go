package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// sizes is what is known of a server's context window.
type sizes struct {
	kind       string // a preset's name, configured or recognised
	configured int    // cfg.ContextWindow, lowered if an overflow proves it wrong
	real       int    // what the server runs the model with, which is often far below the model's maximum
	askedAt    time.Time
}

func (c *client) known() sizes {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sizes
}

// recognise notes a server that gave itself away in a reply.
func (c *client) recognise(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sizes.kind = kind
	if c.sizes.real == 0 {
		c.sizes.askedAt = time.Time{} // it may have been down when it was last asked
	}
}

// askNative asks outside the server's OpenAI-compatible part. No answer means unknown: Complete reports a dead server.
func (c *client) askNative(ctx context.Context, path string, body object) gjson.Result {
	answer, _ := c.ask(ctx, strings.TrimSuffix(c.endpoint(), "/v1")+path, body)
	return answer
}

func (c *client) Window(ctx context.Context) int {
	if configured := c.known().configured; configured > 0 {
		return configured
	}
	return c.realWindow(ctx)
}

// realWindow asks again after a minute, in case the user has restarted the server with more.
func (c *client) realWindow(ctx context.Context) int {
	var window int
	switch known := c.known(); {
	case time.Since(known.askedAt) < time.Minute:
		return known.real
	case known.kind == llamaCpp:
		window = int(c.askNative(ctx, "/props", nil).Get("default_generation_settings.n_ctx").Int())
	case known.kind == ollama:
		window = c.ollamaWindow(ctx, true)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() == nil {
		c.sizes.real, c.sizes.askedAt = cmp.Or(window, c.sizes.real), time.Now()
	}
	return c.sizes.real
}

func (c *client) ollamaWindow(ctx context.Context, mayLoad bool) int {
	loaded := c.askNative(ctx, "/api/ps", nil)
	for _, m := range loaded.Get("models").Array() {
		name := m.Get("name").Str
		if strings.EqualFold(name, c.cfg.Model) || strings.EqualFold(name, c.cfg.Model+":latest") {
			return int(m.Get("context_length").Int())
		}
	}
	load := object{"model": c.cfg.Model, "stream": false} // with no prompt, it only loads the model
	if mayLoad && loaded.Exists() && c.askNative(ctx, "/api/generate", load).Exists() {
		return c.ollamaWindow(ctx, false)
	}
	return 0
}

// checkPrompt refuses a prompt from which Ollama would leave out old messages. whole means that it surely would not.
func (x *exchange) checkPrompt(ctx context.Context) (whole bool, err error) {
	if x.known().kind != ollama {
		return false, nil
	}
	window, estimate := x.realWindow(ctx), x.req.tokens()
	drops, sure := estimate > window, window > 0
	if sure && estimate >= window/4 && estimate <= window*2 { // the estimate is never further out than that
		kept, all := x.rendered(ctx, true), 0
		if kept > 0 {
			all = x.rendered(ctx, false)
		}
		drops, sure = kept < all, all > 0
	}
	if drops && sure {
		return false, droppedPrompt(window)
	}
	return sure, nil
}

// rendered is the length of the prompt as Ollama renders it, which runs no model. Older versions give 0.
func (x *exchange) rendered(ctx context.Context, truncate bool) int {
	var messages []object
	for _, m := range x.req.Messages {
		var calls []object
		for _, call := range m.Calls {
			function := object{"name": call.Name, "arguments": json.RawMessage(call.Args)}
			calls = append(calls, object{"function": function})
		}
		r := x.replayOf(m)
		messages = append(messages,
			object{"role": m.Role, "content": r.Think + m.Content, "thinking": r.Reasoning, "tool_calls": calls})
	}
	body := object{"model": x.cfg.Model, "messages": messages, "tools": chatTools(x.req.Tools), "stream": false,
		"truncate": truncate, "_debug_render_only": true, "options": object{"num_predict": 1}}
	return len(x.askNative(ctx, "/api/chat", body).Get("_debug_info.rendered_template").Str)
}

// checkFit catches, from the token counts of a reply, an overflow that the server did not report as one. whole
// means that no message was left out; the prompt may still have been cut.
func (x *exchange) checkFit(ctx context.Context, whole bool) error {
	isOllama := x.known().kind == ollama
	if !isOllama && !x.truncated() || x.usage.Input == 0 {
		return nil
	}
	window, read, estimate := x.realWindow(ctx), x.usage.Input, x.req.tokens()
	used := read + x.usage.Output
	if read < window && (used > window || x.truncated() && used >= window-1) {
		return &failure{Overflow: true, window: window, Cause: "no room was left for the reply"}
	}
	// By version, Ollama cuts a prompt that is too long to the window or to half of it.
	halved := read > window/2-16 && read < window/2+16 && estimate > read*5/4
	lostMessages := !whole && estimate > window && read < estimate*9/10
	switch {
	case !isOllama:
	case window == 0 && estimate > 2048 && read < estimate/2:
		return droppedPrompt(max(read, 2048))
	case window > 0 && (read >= window || halved || lostMessages):
		return droppedPrompt(window)
	}
	return nil
}

func droppedPrompt(window int) error {
	return &failure{Overflow: true, window: window, Cause: "Ollama would answer from a part of the prompt"}
}

// overflow learns the window from f, and says how to get a larger one.
func (c *client) overflow(f *failure) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.window > 0 {
		c.sizes.real, c.sizes.askedAt, c.sizes.configured = f.window, time.Now(), min(c.sizes.configured, f.window)
	}
	next := cmp.Or(presets().Larger[c.sizes.kind], "start a new conversation, or use a model with a larger window")
	return &OverflowError{Window: cmp.Or(c.sizes.real, c.sizes.configured), Detail: c.redact(f.Cause) + "; " + next}
}
