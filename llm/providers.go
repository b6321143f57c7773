package llm

import (
	"cmp"
	"context"
	_ "embed" // for providers.json and catalogue.txt
	"fmt"
	"strings"

	"github.com/elliotchance/pie/v2"
	"github.com/tidwall/gjson"
)

// Provider is a preset for one kind of server.
type Provider struct {
	Name    string
	BaseURL string // empty when each customer has their own
	KeyVar  string // the environment variable that usually holds its key
	Model   string // a reasonable first model; empty when there is no telling
	Local   bool   // run by the user: it needs no key, and may be slow
}

const (
	ollama      = "ollama"
	llamaCpp    = "llama.cpp"
	messagesAPI = "messages"
	maxTools    = 128
)

//go:embed providers.json
var providersFile string

// presets reads a part of providers.json in place: decoding all of it would slow every start. Beside the providers:
//
//	presumed  for each quirk, the beginnings of the "provider/model" that have it; the rest is learned
//	rewrites  the quirks that only "set" members of a request by path, or drop them with null; with "if", only in a
//	          request where that path "is" this JSON; "beta" is the Anthropic-Beta header that one needs
//	larger    how to get a larger window
//	routers   small models; the first whose "for" begins "provider/model" is used
func presets(path string) gjson.Result { return gjson.Get(providersFile, path) }

// Providers lists the presets.
func Providers() []Provider {
	return pie.Map(presets("providers").Array(), func(p gjson.Result) Provider {
		return Provider{Name: p.Get("name").Str, BaseURL: p.Get("baseURL").Str,
			KeyVar: p.Get("keyVar").Str, Model: p.Get("model").Str, Local: p.Get("local").Bool()}
	})
}

// quirks are the ways in which a server wants requests to differ from the textbook. failures.toml explains each.
type quirks map[string]bool

func (c *client) begins(prefix gjson.Result) bool {
	return strings.HasPrefix(c.cfg.Provider+"/"+c.cfg.Model, prefix.Str)
}

// Price is in US dollars for a million tokens. Cached and CacheWrite, when 0, are the same as Input.
type Price struct {
	Input      float64 `toml:"input"`
	Output     float64 `toml:"output"`
	Cached     float64 `toml:"cached"`
	CacheWrite float64 `toml:"cache_write"`
}

//go:embed catalogue.txt
var catalogue string

// listing returns the model's row of the catalogue. What it does not say is 0.
func (c *client) listing() (window, pricedUpTo int, p Price) {
	if _, row, found := strings.Cut(catalogue, "\n"+c.Name()+" "); found && c.cfg.Provider != "" {
		_, _ = fmt.Sscanln(row, &window, &pricedUpTo, &p.Input, &p.Output, &p.Cached, &p.CacheWrite) // it may end early
	}
	return window, pricedUpTo, p
}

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
