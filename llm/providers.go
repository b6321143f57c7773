package llm

import (
	_ "embed" // for providers.json and catalogue.txt
	"fmt"
	"strings"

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
func Providers() (all []Provider) {
	for _, p := range presets("providers").Array() {
		all = append(all, Provider{Name: p.Get("name").Str, BaseURL: p.Get("baseURL").Str,
			KeyVar: p.Get("keyVar").Str, Model: p.Get("model").Str, Local: p.Get("local").Bool()})
	}
	return all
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
