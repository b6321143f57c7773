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
	ollama   = "ollama"
	llamaCpp = "llama.cpp"
)

// presetTable is read at every start, so it is JSON, which parses much faster than TOML.
type presetTable struct {
	Providers []Provider
	Presumed  map[quirk][]string // beginnings of "provider/model"; the rest is learned: see failures.toml
	Rewrites  []rewrite
	Larger    map[string]string                     // how to get a larger window
	Routers   []struct{ For, Model, Effort string } // the first whose For begins "provider/model" is used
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

// A quirk is one way in which a server wants requests to differ from the textbook.
type quirk string

type quirks map[quirk]bool

// A rewrite is a quirk that only adds or drops members of a request. The others, below, take code.
type rewrite struct {
	Quirk  quirk
	If, Is string // it applies only to a request in which this path has this JSON
	Set    object // by path; null drops the member
	Beta   string // the Anthropic-Beta header that it needs
}

const (
	needReasoning    quirk = "need_reasoning"    // every assistant message carries reasoning_content
	noReasoning      quirk = "no_reasoning"      // reasoning is never sent back
	signCalls        quirk = "sign_calls"        // unsigned tool calls carry Google's placeholder signature
	plainIDs         quirk = "plain_ids"         // call ids are nine letters or digits, and never recur
	alternate        quirk = "alternate"         // a user message follows only an assistant or system message
	emptyContent     quirk = "empty_content"     // a message of tool calls alone has "content":""
	completionTokens quirk = "completion_tokens" // the output cap is max_completion_tokens
	cacheMarks       quirk = "cache_marks"       // nothing is cached unless marked
	cacheKey         quirk = "cache_key"         // a cache is found by prompt_cache_key
	lowLimit         quirk = "low_limit"         // output is cut early with no limit, and a large one may be refused
	fewTools         quirk = "few_tools"         // at most maxTools are offered
	noImages         quirk = "no_images"
	responses        quirk = "responses" // the Responses API is spoken, not Chat Completions
)

const (
	messagesAPI = "messages"
	maxTools    = 128
)

func (c *client) begins(prefix string) bool {
	return strings.HasPrefix(c.cfg.Provider+"/"+c.cfg.Model, prefix)
}

type object = map[string]any
