package llm

import (
	"cmp"
	"context"
	"strings"

	"github.com/tidwall/gjson"
)

// askNative asks outside the server's OpenAI-compatible part. No answer means unknown: Complete reports a dead server.
func (c *client) askNative(ctx context.Context, path string, body object) gjson.Result {
	answer, _ := c.ask(ctx, strings.TrimSuffix(c.endpoint(), "/v1")+path, body)
	return answer
}

func (c *client) Window(ctx context.Context) int {
	if configured := c.cfg.ContextWindow; configured > 0 {
		return min(configured, cmp.Or(int(c.proved.Load()), configured))
	}
	return c.realWindow(ctx)
}

// realWindow asks a local server each time, since the user may restart it. It often runs a model far below its maximum.
func (c *client) realWindow(ctx context.Context) int {
	var running int
	switch c.kind.Load() {
	case llamaCpp:
		running = int(c.askNative(ctx, "/props", nil).Get("default_generation_settings.n_ctx").Int())
	case ollama:
		running = c.ollamaWindow(ctx, true)
	}
	listed, _, _ := c.listing()
	return cmp.Or(running, int(c.proved.Load()), listed)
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

// checkFit catches, after a reply, an overflow that the server did not report as one.
func (x *exchange) checkFit(ctx context.Context) error {
	isOllama := x.kind.Load() == ollama
	if !isOllama && !x.truncated() {
		return nil
	}
	window, used := x.realWindow(ctx), x.usage.Input+x.usage.Output
	if x.usage.Input < window && (used > window || x.truncated() && used >= window-1) {
		return &failure{Overflow: true, window: window, Cause: "no room was left for the reply"}
	}
	if isOllama && x.promptWasCut(window) {
		return &failure{Overflow: true, window: cmp.Or(window, max(x.usage.Input, 2048)),
			Cause: "Ollama answered from a part of the prompt"}
	}
	return nil
}

// promptWasCut reports whether Ollama made the prompt fit. It leaves out old messages, and cuts what is still too long
// to the window or, by version, to half of it.
func (x *exchange) promptWasCut(window int) bool {
	read, estimate := x.usage.Input, x.req.tokens()
	halved := read > window/2-16 && read < window/2+16 && estimate > read*5/4
	if window == 0 {
		return read > 0 && estimate > 2048 && read < estimate/2
	}
	return read >= window || halved || estimate > window && read < estimate*9/10
}

// overflow learns the window from f, and says how to get a larger one.
func (c *client) overflow(ctx context.Context, f *failure) error {
	c.proved.Store(cmp.Or(int64(f.window), c.proved.Load()))
	kind, _ := c.kind.Load().(string)
	next := cmp.Or(presets("larger").Map()[kind].Str, "start a new conversation, or use a model with a larger window")
	return &OverflowError{Window: cmp.Or(f.window, c.Window(ctx)), Detail: c.redact(f.Cause) + "; " + next}
}
