package llm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elliotchance/pie/v2"
	"github.com/tidwall/gjson"
)

// Config says which model to use and how to reach it. Model, and Provider or BaseURL, are required.
type Config struct {
	Provider string `toml:"-"`        // the name of a preset, or empty for any other server
	Model    string `toml:"model"`    // sent to the server as it is
	BaseURL  string `toml:"base_url"` // overrides the preset's
	APIKey   string `toml:"api_key"`
	API      string `toml:"api" oneof:"chat responses messages"` // empty chooses by provider and model
	Proxy    string `toml:"proxy"`                               // overrides HTTPS_PROXY and HTTP_PROXY
	CAFile   string `toml:"ca_file"`                             // PEM certificates to trust beside the system's

	Headers map[string]string `toml:"headers"`

	ContextWindow   int      `toml:"context_window"` // wins over the server's, until an overflow proves it too large
	MaxTokens       int      `toml:"max_tokens"`
	Temperature     *float32 `toml:"temperature"`
	ReasoningEffort string   `toml:"reasoning_effort"`
	Price           *Price   `toml:"price"` // wins over the catalogue's, but not over a cost that the server reports
	// Timeout is how long the server may stay silent. The default is five minutes, and longer for a local server
	// that still answers other requests.
	Timeout time.Duration `toml:"-"`
	// TrustEOF takes the end of the connection as the end of the reply, for servers that mark it in no other way.
	TrustEOF bool `toml:"trust_eof"`
}

type client struct {
	cfg     Config
	preset  Provider
	base    *url.URL
	http    *http.Client
	silence time.Duration
	backoff time.Duration
	router  func() Model

	kind    atomic.Value // a preset's name: the configured one, or that of a server that gave itself away in a reply
	proved  atomic.Int64 // the window, as an overflow last showed it
	mu      sync.Mutex   // guards learned
	learned quirks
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
	known := append(Providers(), Provider{})
	i := slices.IndexFunc(known, func(p Provider) bool { return p.Name == cfg.Provider })
	if i < 0 {
		return nil, fmt.Errorf("unknown provider %q: leave it out and give a base URL", cfg.Provider)
	}
	preset := known[i]
	base, err := url.Parse(strings.TrimSpace(cmp.Or(cfg.BaseURL, preset.BaseURL)))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the base URL must look like https://host/v1 or http://localhost:8000/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	cfg.APIKey = strings.TrimSpace(cfg.APIKey)
	if preset.Name == "anthropic" && strings.HasPrefix(preset.BaseURL, base.Scheme+"://"+base.Host+"/") {
		cfg.API = cmp.Or(cfg.API, messagesAPI)
	}
	c := &client{cfg: cfg, preset: preset, base: base}
	c.http, err = newHTTPClient(cfg, base)
	return c.sibling("", cfg.ReasoningEffort), err
}

// sibling returns another model on the same server, or with no name this one afresh. They share their connections.
func (c *client) sibling(model, effort string) *client {
	s := &client{cfg: c.cfg, preset: c.preset, base: c.base, http: c.http, learned: quirks{},
		silence: cmp.Or(c.cfg.Timeout, 5*time.Minute), backoff: 500 * time.Millisecond}
	s.cfg.Model, s.cfg.ReasoningEffort = cmp.Or(model, c.cfg.Model), effort
	if s.cfg.Model != c.cfg.Model {
		s.cfg.Price = nil
	}
	for name, prefixes := range presets("presumed").Map() {
		s.learned[name] = slices.ContainsFunc(prefixes.Array(), s.begins)
	}
	if s.cfg.API != "" {
		s.learned["responses"] = s.cfg.API == "responses"
	}
	s.kind.Store(s.preset.Name)
	s.router = sync.OnceValue(s.newRouter)
	return s
}

// WithEffort returns m with another reasoning effort. "" leaves it to the server.
func WithEffort(m Model, effort string) Model {
	if c, ok := m.(*client); ok {
		return c.sibling("", effort)
	}
	return m
}

func (c *client) Name() string { return strings.TrimPrefix(c.cfg.Provider+"/"+c.cfg.Model, "/") }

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
	for _, row := range presets("routers").Array() {
		if c.begins(row.Get("for")) {
			small := c.sibling(row.Get("model").Str, row.Get("effort").Str)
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

// maxReply bounds what one reply may hold in memory. Streams spend about 250 bytes on each token.
const maxReply = 128 << 20

func newHTTPClient(cfg Config, base *url.URL) (*http.Client, error) {
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
	}
	if cfg.Proxy != "" {
		proxy, err := url.Parse(cfg.Proxy)
		if err != nil || proxy.Host == "" {
			return nil, errors.New("the proxy must look like http://host:3128")
		}
		t.Proxy = http.ProxyURL(proxy)
	}
	if cfg.CAFile != "" {
		pem, err := os.ReadFile(cfg.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read ca_file: %w", err)
		}
		system, _ := x509.SystemCertPool() // nil if there is none
		pool := cmp.Or(system, x509.NewCertPool())
		if !pool.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file %s holds no certificate: it must be in PEM form", cfg.CAFile)
		}
		t.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	// Go would drop only Authorization, and not for a subdomain or another port. The prompt is private too.
	sameOrigin := func(req *http.Request, via []*http.Request) error {
		if req.URL.Scheme != base.Scheme || req.URL.Host != base.Host || req.Method != via[0].Method || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &http.Client{Transport: t, CheckRedirect: sameOrigin}, nil
}

// send adds the configured credentials to a request. Any status but success is a *failure.
func (c *client) send(ctx context.Context, method, address string, h http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header, req.URL.User, req.URL.RawQuery = h, c.base.User, c.base.RawQuery
	if c.cfg.API == messagesAPI {
		req.Header.Set("X-Api-Key", c.cfg.APIKey)
		req.Header.Set("Anthropic-Version", "2023-06-01")
	} else if c.cfg.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.cfg.APIKey)
	}
	for name, value := range c.cfg.Headers {
		req.Header.Set(name, value)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if body != nil && resp.Header.Get("Server") == llamaCpp {
		c.kind.Store(llamaCpp)
	}
	if resp.StatusCode >= 300 {
		defer resp.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // a part of the explanation is better than none
		return nil, c.serverError(resp.StatusCode, resp.Header, string(said))
	}
	return resp, nil
}

// endpoint is the base URL without the password or the query, either of which may be secret.
func (c *client) endpoint() string { return c.base.Scheme + "://" + c.base.Host + c.base.Path }

// Models lists the models that a server offers. cfg.Model may be empty.
func Models(ctx context.Context, cfg Config) (names []string, err error) {
	c, err := newClient(cfg)
	if err != nil {
		return nil, err
	}
	defer c.http.CloseIdleConnections()
	list, err := c.ask(ctx, c.endpoint()+"/models", nil)
	if err != nil {
		return nil, c.explain(c.asFailure(err), 1)
	}
	return pie.Map(list.Get("data.#.id").Array(), gjson.Result.String), nil
}

// ask makes a small request beside the conversation: a quick GET, or with a body a POST, which may load a model.
func (c *client) ask(ctx context.Context, address string, body object) (gjson.Result, error) {
	method, limit, encoded := http.MethodGet, 10*time.Second, []byte(nil)
	if body != nil {
		method, limit = http.MethodPost, c.silence
		encoded, _ = json.Marshal(body) // callers pass plain data
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	resp, err := c.send(ctx, method, address, http.Header{"Content-Type": {"application/json"}}, encoded)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	var answer json.RawMessage
	err = json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(&answer)
	return gjson.ParseBytes(answer), err
}
