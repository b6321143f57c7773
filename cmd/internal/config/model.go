package config

import (
	"cmp"
	"context"
	_ "embed" // for no-model.txt
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/llm"
)

//go:embed no-model.txt
var noModel string

// A place is where a model's name leads.
type place struct {
	Profile
	preset llm.Provider // zero if it is none of them
	why    string       // the reason for a choice made on the user's behalf
}

// Open returns the model called name or, if that is empty, the configured one. note tells of any choice that it made.
func (c *Config) Open(ctx context.Context, name string) (model llm.Model, note string, err error) {
	p := c.locate(cmp.Or(name, c.mainModel), c.mainURL)
	if p.BaseURL == "" && p.preset.Name == "" {
		p, err = c.detect(ctx, p.Model)
	}
	switch {
	case err != nil:
		return nil, "", err
	case p.BaseURL == "" || p.Model == "" && p.why != "":
		return nil, "", errors.New("azure needs AZURE_OPENAI_ENDPOINT set to https://RESOURCE.openai.azure.com, " +
			"and --model azure/DEPLOYMENT")
	case p.Model == "":
		names, err := llm.Models(ctx, c.connect(p))
		if err != nil {
			return nil, "", fmt.Errorf("no model is named (pass --model or set AGENT_MODEL), "+
				"and none could be listed: %w", err)
		}
		p.Model, p.why = pick(names, ""), "the first that the server lists"
	}
	cfg := c.connect(p)
	if p.hostedBy(p.preset) && cfg.APIKey == "" && cfg.Headers == nil {
		missing := fmt.Errorf("%s needs a key: set %s", p.preset.Name, cmp.Or(p.APIKeyEnv, p.preset.KeyVar))
		return nil, "", cmp.Or(refuseGatewayKey(p.preset), missing)
	}
	model, err = llm.New(cfg)
	if err == nil && p.why != "" {
		note = fmt.Sprintf("using %s (%s); choose another with --model", model.Name(), p.why)
	}
	return model, note, err
}

// Switch returns the current model with another reasoning effort, if word is one, or else the model that it names.
func (c *Config) Switch(ctx context.Context, current llm.Model, word string) (llm.Model, error) {
	if slices.Contains(strings.Fields("default none minimal low medium high xhigh max"), word) {
		return llm.WithEffort(current, strings.TrimPrefix(word, "default")), nil
	}
	model, _, err := c.Open(ctx, word)
	return model, err
}

// locate works out where a name leads, without the network. BaseURL stays empty when nothing says.
func (c *Config) locate(name, baseURL string) place {
	prefix, rest, _ := strings.Cut(name, "/")
	profile, isProfile := c.Profiles[prefix]
	named := pie.Filter(c.providers, func(p llm.Provider) bool { return p.Name == prefix })
	p := place{Profile: profile, preset: pie.First(named)}
	if prefix == "openrouter" && rest != "" && !strings.Contains(rest, "/") { // its own models, such as openrouter/auto
		rest = name
	}
	if rest != "" && p.Model != "" && rest != p.Model {
		p.Price = nil // it is that of the profile's own model
	}
	p.Model = cmp.Or(rest, p.Model, p.preset.Model)
	p.BaseURL = cmp.Or(p.BaseURL, p.preset.BaseURL)
	// A base URL makes the name the server's own, except that the file's yields to the file's profiles.
	prefixLeads := baseURL == "" && (isProfile || p.preset.Name != "") || isProfile && baseURL == c.BaseURL
	if !prefixLeads {
		p = place{}
		p.Model, p.BaseURL = name, baseURL
	}
	p.preset = cmp.Or(p.preset, pie.First(pie.Filter(c.providers, p.hostedBy)))
	return p
}

// hostedBy reports whether p leads to a provider's own service.
func (p place) hostedBy(preset llm.Provider) bool {
	return !preset.Local && preset.BaseURL != "" && origin(preset.BaseURL) == origin(p.BaseURL)
}

// connect completes p from the top of the file. Each credential goes only to the address that was set beside it, or
// else to the main model's.
func (c *Config) connect(p place) llm.Config {
	top, here, main := c.Profile, origin(p.BaseURL), c.locate(c.mainModel, c.mainURL)
	filed := c.locate(top.Model, top.BaseURL)
	if here != origin(cmp.Or(filed.BaseURL, main.BaseURL)) {
		top.APIKey, top.APIKeyEnv, top.Headers = "", "", nil
	}
	if main.BaseURL != "" && here != origin(main.BaseURL) {
		top.API, top.ContextWindow, top.Price = "", 0, nil // they describe the main model's server
	}
	if cmp.Or(filed.Model, main.Model, p.Model) != p.Model {
		top.Price = nil
	}
	key := cmp.Or(env(p.APIKeyEnv), p.APIKey, env(top.APIKeyEnv), top.APIKey)
	owner := c.locate(cmp.Or(env("AGENT_MODEL"), c.mainModel), cmp.Or(env("AGENT_BASE_URL"), c.mainURL))
	if hostname(cmp.Or(owner.BaseURL, main.BaseURL)) == hostname(p.BaseURL) {
		key = cmp.Or(env("AGENT_API_KEY"), key)
	}
	atPreset := here == origin(p.preset.BaseURL) || p.preset.Name == "azure" && strings.HasSuffix(here, ".azure.com")
	if atPreset && refuseGatewayKey(p.preset) == nil {
		key = cmp.Or(key, env(p.preset.KeyVar))
	}
	cfg := top.Config
	for field, value := range reflect.ValueOf(p.Config).Fields() {
		if !value.IsZero() {
			reflect.ValueOf(&cfg).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
	cfg.Provider, cfg.Model, cfg.BaseURL, cfg.APIKey = p.preset.Name, p.Model, p.BaseURL, key
	cfg.Timeout, cfg.CAFile = time.Duration(cmp.Or(p.Seconds, top.Seconds))*time.Second, expandHome(cfg.CAFile)
	if cfg.CAFile != "" && !filepath.IsAbs(cfg.CAFile) {
		cfg.CAFile = filepath.Join(filepath.Dir(Path()), cfg.CAFile)
	}
	return cfg
}

// refuseGatewayKey objects to a key that other tools send elsewhere, as OPENAI_BASE_URL makes them.
func refuseGatewayKey(p llm.Provider) error {
	variable := strings.TrimSuffix(p.KeyVar, "API_KEY") + "BASE_URL"
	if env(p.KeyVar) == "" || env(variable) == "" || origin(env(variable)) == origin(p.BaseURL) {
		return nil
	}
	return fmt.Errorf("%s is not sent to %s while %s names another server: to use that server, set "+
		"AGENT_BASE_URL, AGENT_API_KEY and AGENT_MODEL", p.KeyVar, p.Name, variable)
}

// origin is the scheme, host and port of an HTTP address, or empty.
func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

func hostname(address string) string {
	u, _ := url.Parse(origin(address)) // an origin always parses
	return u.Hostname()
}

// findProviders completes the presets from the variables that their own tools read.
func (c *Config) findProviders() {
	c.otherLocal = []llm.Provider{{Name: "llama.cpp", BaseURL: "http://localhost:9931/v1", Local: true}}
	for _, p := range llm.Providers() {
		if host := env("OLLAMA_HOST"); p.Name == "ollama" && host != "" {
			p.BaseURL = ollamaURL(host)
			c.record("profiles.ollama.base_url", p.BaseURL, "OLLAMA_HOST")
		}
		if endpoint := origin(env("AZURE_OPENAI_ENDPOINT")); p.Name == "azure" && endpoint != "" {
			p.BaseURL = endpoint + "/openai/v1"
			c.record("profiles.azure.base_url", p.BaseURL, "AZURE_OPENAI_ENDPOINT")
		}
		if p.KeyVar != "" {
			c.SecretVars = append(c.SecretVars, p.KeyVar)
		}
		if key := env(p.KeyVar); key != "" {
			c.record("profiles."+p.Name+".api_key", key, p.KeyVar)
		}
		c.providers = append(c.providers, p)
	}
}

// ollamaURL reads OLLAMA_HOST as Ollama does: the scheme, the host and the port are each optional.
func ollamaURL(host string) string {
	host = strings.TrimRight(host, "/")
	if !strings.Contains(host, "://") {
		name, port, err := net.SplitHostPort(host)
		if err != nil {
			name, port = strings.Trim(host, "[]"), "11434"
		}
		if name == "" || net.ParseIP(name).IsUnspecified() {
			name = "localhost"
		}
		host = "http://" + net.JoinHostPort(name, port)
	}
	return strings.TrimSuffix(host, "/v1") + "/v1"
}

func (c *Config) detect(ctx context.Context, name string) (place, error) {
	var known, keyed []string
	prefix, _, prefixed := strings.Cut(name, "/")
	for _, preset := range c.providers {
		// A slip in a local server's name must not send the code to a hosted one.
		if prefixed && preset.Local && typos(prefix, preset.Name) <= 2 {
			return place{}, fmt.Errorf("%s is not a provider; did you mean %s?", prefix, preset.Name)
		}
		known = append(known, preset.Name)
		if !preset.Local && env(preset.KeyVar) != "" {
			keyed = append(keyed, preset.Name)
		}
	}
	if len(keyed) == 1 {
		p := c.locate(keyed[0]+"/"+name, "")
		p.why = p.preset.KeyVar + " is set"
		return p, nil
	} else if len(keyed) > 1 {
		return place{}, fmt.Errorf("keys are set for %s: choose one with AGENT_MODEL, or as in --model %s",
			strings.Join(keyed, " and "), strings.TrimSuffix(keyed[0]+"/"+name, "/"))
	}
	if p, ok := c.findLocal(ctx, name); ok {
		return p, nil
	} else if name != "" {
		return p, fmt.Errorf("nothing says where %s runs: pass --base-url, or write PROVIDER/NAME; %s",
			name, suggest(prefix, known))
	}
	return place{}, cmp.Or(ctx.Err(), errors.New(strings.TrimSpace(noModel)))
}

// findLocal asks all local servers, and takes the first by the presets. It sends no key: anything may listen on a port.
func (c *Config) findLocal(ctx context.Context, name string) (place, bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	servers := pie.Filter(slices.Concat(c.providers, c.otherLocal), func(s llm.Provider) bool { return s.Local })
	listed := make([][]string, len(servers))
	var wg sync.WaitGroup
	for i, s := range servers {
		wg.Go(func() { listed[i], _ = llm.Models(ctx, llm.Config{BaseURL: s.BaseURL}) }) // most are not running
	}
	wg.Wait()
	for i, s := range servers {
		if model := pick(listed[i], name); model != "" {
			p := c.locate(s.Name+"/"+model, "")
			p.BaseURL = cmp.Or(c.Profiles[s.Name].BaseURL, s.BaseURL)
			p.why = "found running at " + origin(p.BaseURL)
			return p, true
		}
	}
	return place{}, false
}

// pick returns want if it is listed or, when nothing is wanted, the first model that can chat.
func pick(names []string, want string) string {
	return pie.First(pie.Filter(names, func(name string) bool {
		return want == "" && !strings.Contains(strings.ToLower(name), "embed") || name == want || name == want+":latest"
	}))
}
