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
	"time"

	"github.com/elliotchance/pie/v2"
	"github.com/tidwall/gjson"
)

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
