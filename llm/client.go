package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// Config says which model to use and how to reach it. Model, and Provider or BaseURL, are required.
type Config struct {
	Provider string // the name of a preset, or empty for any other server
	Model    string // sent to the server as it is
	BaseURL  string // overrides the preset's
	APIKey   string
	API      string // "chat" or "responses"; empty chooses by provider and model
	Headers  map[string]string
	Proxy    string // overrides HTTPS_PROXY and HTTP_PROXY
	CAFile   string // PEM certificates to trust beside the system's

	ContextWindow   int // wins over what the server reports, until an overflow proves it too large
	MaxTokens       int
	Temperature     *float32
	ReasoningEffort string
	// Timeout is how long the server may stay silent. The default is five minutes, and longer for a local server
	// that still answers other requests.
	Timeout time.Duration
	// TrustEOF takes the end of the connection as the end of the reply, for servers that mark it in no other way.
	TrustEOF bool
}

type client struct {
	cfg     Config
	preset  Provider
	base    *url.URL
	http    *http.Client
	local   bool
	silence time.Duration
	backoff time.Duration

	mu         sync.Mutex // guards what is learned about the server:
	quirks     quirk
	kind       string // a preset's name, configured or recognised
	window     int
	askedAt    time.Time
	configured int // cfg.ContextWindow, lowered if an overflow proves it wrong
}

// New checks cfg and returns its model. It does not touch the network.
func New(cfg Config) (Model, error) {
	if cfg.Model == "" {
		return nil, errors.New("no model is named: pass --model or set AGENT_MODEL")
	}
	c, err := newClient(cfg)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func newClient(cfg Config) (*client, error) {
	var preset Provider
	if i := slices.IndexFunc(providers, func(p Provider) bool { return p.Name == cfg.Provider }); i >= 0 {
		preset = providers[i]
	} else if cfg.Provider != "" {
		return nil, fmt.Errorf("unknown provider %q: leave it out and give a base URL", cfg.Provider)
	}
	base, err := url.Parse(strings.TrimSpace(cmp.Or(cfg.BaseURL, preset.BaseURL)))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the base URL must look like https://host/v1 or http://localhost:8000/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	cfg.APIKey = strings.TrimSpace(cfg.APIKey)
	c := &client{
		cfg: cfg, preset: preset, base: base, kind: preset.Name,
		quirks: quirksFor(preset, cfg), configured: cfg.ContextWindow,
		local:   preset.Local || base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback(),
		silence: cmp.Or(cfg.Timeout, 5*time.Minute), backoff: 500 * time.Millisecond,
	}
	c.http, err = newHTTPClient(cfg, base)
	return c, err
}

func (c *client) Name() string {
	if c.cfg.Provider == "" {
		return c.cfg.Model
	}
	return c.cfg.Provider + "/" + c.cfg.Model
}

// author marks a Replay. Signatures are valid only for the model and the host that issued them.
func (c *client) author() string { return c.cfg.Model + "@" + c.base.Hostname() }

func (c *client) Complete(ctx context.Context, req Request, on func(Delta)) (Reply, error) {
	if on == nil {
		on = func(Delta) {}
	}
	req.MaxTokens = cmp.Or(req.MaxTokens, c.cfg.MaxTokens)
	c.mu.Lock()
	known := c.quirks
	c.mu.Unlock()
	q, lowered := known, false
	for tries := 1; ; {
		a := &assembler{on: on, tools: req.Tools}
		reply, err := c.attempt(ctx, req, q, a)
		if err == nil {
			c.remember(known, q, on)
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		f := c.classify(err)
		var wait time.Duration
		switch repaired := c.repair(f, req, known, q); {
		case f.overflow:
			// Some servers count the output cap as part of the prompt.
			room := (f.window - req.tokens()) / 2
			if lowered || f.status == 0 || room < 128 || req.MaxTokens <= room {
				a.void("the prompt did not fit", 0, false)
				return Reply{}, c.overflow(f)
			}
			req.MaxTokens, lowered = room, true
		case repaired != q:
			q = repaired
		case tries >= f.tries:
			return Reply{}, c.explain(f, tries)
		default:
			wait = c.backoff << (tries - 1)
			wait = cmp.Or(f.wait, wait+rand.N(wait/4+1))
			tries++
		}
		a.void(c.redact(f.cause), wait, wait > 0)
		select {
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// attempt makes one request.
func (c *client) attempt(ctx context.Context, req Request, q quirk, a *assembler) (Reply, error) {
	wasOllama := c.isOllama()
	whole, err := c.checkPrompt(ctx, req)
	if err != nil {
		return Reply{}, err
	}
	x := c.newExchange(ctx)
	defer x.cancel(nil)
	a.progress = x.progress
	stream := c.streamChat
	if q.has(responses) {
		stream = c.streamResponses
	}
	err = stream(x, req, q, a)
	if lostOnlyUsage := a.finish != "" && x.interrupted(err); err != nil && !lostOnlyUsage {
		return Reply{}, cmp.Or(context.Cause(x.ctx), err) // why it was cancelled, if it was
	}
	c.recognise(a.fingerprint)
	if !wasOllama { // this reply may be the first sign of it
		whole, err = c.checkPrompt(ctx, req)
		if err != nil {
			return Reply{}, err
		}
	}
	if err := c.checkFit(ctx, req, a, whole); err != nil {
		return Reply{}, err
	}
	if a.finish == "" && !x.done && !c.cfg.TrustEOF {
		return Reply{}, &failure{cause: "the reply was cut short", tries: 3,
			next: "try again, or set trust_eof = true if this server never marks the end of a reply"}
	}
	msg, err := a.message(c.author())
	if err != nil {
		return Reply{}, err
	}
	if a.usage.Input == 0 {
		a.usage = Usage{Input: req.tokens(), Output: msg.tokens() + Tokens(a.reasoning.String()), Estimated: true}
	}
	return Reply{Message: msg, Usage: a.usage}, nil
}
