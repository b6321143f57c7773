package llm

import (
	_ "embed" // for providers.json
	"encoding/json"
	"slices"
	"strings"
	"sync"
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

// presetTable is read at every start, so it is JSON, which parses much faster than TOML.
type presetTable struct {
	Providers []Provider
	Presumed  map[string][]string                   // beginnings of "provider/model"; the rest is learned
	Larger    map[string]string                     // how to get a larger window
	Routers   []struct{ For, Model, Effort string } // the first whose For begins "provider/model" is used
	Rewrites  []struct {                            // the quirks that only add or drop members of a request
		Quirk  string
		If, Is string // it applies only to a request in which this path has this JSON
		Set    object // by path; null drops the member
		Beta   string // the Anthropic-Beta header that it needs
	}
}

//go:embed providers.json
var providersFile string
var presets = decoded[presetTable](providersFile, json.Unmarshal)

// decoded parses an embedded table on first use. The tests read each one.
func decoded[T any](text string, unmarshal func([]byte, any) error) func() T {
	return sync.OnceValue(func() (table T) {
		_ = unmarshal([]byte(text), &table)
		return table
	})
}

// Providers lists the presets.
func Providers() []Provider { return slices.Clone(presets().Providers) }

// quirks are the ways in which a server wants requests to differ from the textbook. failures.toml explains each.
type quirks map[string]bool

func (c *client) begins(prefix string) bool {
	return strings.HasPrefix(c.cfg.Provider+"/"+c.cfg.Model, prefix)
}

type object = map[string]any
