package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"
)

// native is the address of a path outside the server's OpenAI-compatible part.
func (c *client) native(path string) string { return strings.TrimSuffix(c.endpoint(), "/v1") + path }

// recognise notes a server that gave itself away in a reply.
func (c *client) recognise(mark string) {
	if mark == "fp_ollama" {
		mark = ollama
	}
	if mark == ollama || mark == llamaCpp {
		c.mu.Lock()
		c.kind = mark
		if c.window == 0 {
			c.askedAt = time.Time{} // it may have been down when it was last asked
		}
		c.mu.Unlock()
	}
}

func (c *client) isOllama() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kind == ollama
}

func (c *client) Window(ctx context.Context) int {
	c.mu.Lock()
	configured := c.configured
	c.mu.Unlock()
	if configured > 0 {
		return configured
	}
	return c.realWindow(ctx)
}

// realWindow is the size that the server runs the model with, which is often far below the model's maximum. It is
// asked for again after a minute, in case the user has restarted the server with more.
func (c *client) realWindow(ctx context.Context) int {
	c.mu.Lock()
	kind, window, recent := c.kind, c.window, time.Since(c.askedAt) < time.Minute
	c.mu.Unlock()
	if recent || kind != ollama && kind != llamaCpp {
		return window
	}
	if kind == llamaCpp {
		var props struct {
			Settings struct {
				Window int `json:"n_ctx"`
			} `json:"default_generation_settings"`
		}
		_ = c.ask(ctx, c.native("/props"), nil, &props) // unknown is an answer, and Complete reports a dead server
		window = props.Settings.Window
	} else {
		window = c.ollamaWindow(ctx, true)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() == nil {
		c.window, c.askedAt = cmp.Or(window, c.window), time.Now()
	}
	return c.window
}

func (c *client) ollamaWindow(ctx context.Context, mayLoad bool) int {
	var loaded struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		}
	}
	if c.ask(ctx, c.native("/api/ps"), nil, &loaded) != nil {
		return 0
	}
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, c.cfg.Model) || strings.EqualFold(m.Name, c.cfg.Model+":latest") {
			return m.Window
		}
	}
	load := map[string]any{"model": c.cfg.Model, "stream": false} // with no prompt, it only loads the model
	if mayLoad && c.ask(ctx, c.native("/api/generate"), load, new(any)) == nil {
		return c.ollamaWindow(ctx, false)
	}
	return 0
}

// checkPrompt refuses a prompt from which Ollama would leave out old messages. whole means that it surely would not.
func (c *client) checkPrompt(ctx context.Context, req Request) (whole bool, err error) {
	if !c.isOllama() {
		return false, nil
	}
	window, estimate := c.realWindow(ctx), req.tokens()
	drops, sure := estimate > window, window > 0
	if sure && estimate >= window/4 && estimate <= window*2 { // the estimate is never further out than that
		drops, sure = c.rendersShorter(ctx, req)
	}
	if drops && sure {
		return false, droppedPrompt(window)
	}
	return sure, nil
}

// rendersShorter has Ollama render the prompt with and without truncation. That runs no model and is exact, which
// an estimate is not. Older versions cannot tell.
func (c *client) rendersShorter(ctx context.Context, req Request) (shorter, sure bool) {
	type object = map[string]any
	var messages []object
	for _, m := range tidy(req.Messages, 0) {
		var calls []object
		for _, call := range m.Calls {
			calls = append(calls, object{"function": object{"name": call.Name, "arguments": json.RawMessage(call.Args)}})
		}
		r := c.replayOf(m)
		messages = append(messages,
			object{"role": m.Role, "content": r.Think + m.Content, "thinking": r.Reasoning, "tool_calls": calls})
	}
	var prompts [2]struct {
		Debug struct {
			Text string `json:"rendered_template"`
		} `json:"_debug_info"`
	}
	for i := range prompts {
		body := object{"model": c.cfg.Model, "messages": messages, "tools": chatTools(req.Tools), "stream": false,
			"truncate": i == 0, "_debug_render_only": true, "options": object{"num_predict": 1}}
		if c.ask(ctx, c.native("/api/chat"), body, &prompts[i]) != nil || prompts[i].Debug.Text == "" {
			return false, false
		}
	}
	return len(prompts[0].Debug.Text) < len(prompts[1].Debug.Text), true
}

// checkFit catches, from the token counts of a reply, an overflow that the server did not report as one. whole
// means that no message was left out; the prompt may still have been cut.
func (c *client) checkFit(ctx context.Context, req Request, a *assembler, whole bool) error {
	if !c.isOllama() && !a.truncated() || a.usage.Input == 0 {
		return nil
	}
	window, read, estimate := c.realWindow(ctx), a.usage.Input, req.tokens()
	used := read + a.usage.Output
	if read < window && (used > window || a.truncated() && used >= window-1) {
		return &failure{overflow: true, window: window, cause: "no room was left for the reply"}
	}
	// By version, Ollama cuts a prompt that is too long to the window or to half of it.
	halved := read > window/2-16 && read < window/2+16 && estimate > read*5/4
	lostMessages := !whole && estimate > window && read < estimate*9/10
	switch {
	case !c.isOllama():
	case window == 0 && estimate > 2048 && read < estimate/2:
		return droppedPrompt(max(read, 2048))
	case window > 0 && (read >= window || halved || lostMessages):
		return droppedPrompt(window)
	}
	return nil
}

func droppedPrompt(window int) error {
	return &failure{overflow: true, window: window, cause: "Ollama would answer from a part of the prompt"}
}

// overflow learns the window from f, and says how to get a larger one.
func (c *client) overflow(f *failure) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.window > 0 {
		c.window, c.askedAt, c.configured = f.window, time.Now(), min(c.configured, f.window)
	}
	next := "start a new conversation, or use a model with a larger window"
	switch c.kind {
	case ollama:
		next = "restart Ollama with OLLAMA_CONTEXT_LENGTH=64000, or as much as memory allows"
	case llamaCpp:
		next = "restart llama-server with a larger --ctx-size"
	}
	return &OverflowError{Window: cmp.Or(c.window, c.configured), Detail: c.redact(f.cause) + "; " + next}
}
