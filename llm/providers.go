package llm

import (
	"cmp"
	_ "embed" // for providers.json
	"encoding/json"
	"fmt"
	"maps"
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
	Presumed  map[quirk][]string  // beginnings of "provider/model"; the rest is learned: see failures.toml
	Larger    map[string]string   // how to get a larger window
	Endings   map[string]*failure // the finish reasons with which a reply is no answer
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

const (
	needReasoning    quirk = "need_reasoning"    // every assistant message carries reasoning_content
	noReasoning      quirk = "no_reasoning"      // reasoning is never sent back
	signCalls        quirk = "sign_calls"        // unsigned tool calls carry Google's placeholder signature
	plainIDs         quirk = "plain_ids"         // call ids are nine letters or digits, and never recur
	alternate        quirk = "alternate"         // a user message follows only an assistant or system message
	emptyContent     quirk = "empty_content"     // a message of tool calls alone has "content":""
	completionTokens quirk = "completion_tokens" // the output cap is max_completion_tokens
	cacheMarks       quirk = "cache_marks"       // nothing is cached unless marked
	noStreamOptions  quirk = "no_stream_options"
	noTemperature    quirk = "no_temperature"
	noEffort         quirk = "no_effort"
	noSchema         quirk = "no_schema"
	responses        quirk = "responses" // the Responses API is spoken, not Chat Completions
)

func quirksFor(cfg Config) quirks {
	q := quirks{}
	begins := func(prefix string) bool { return strings.HasPrefix(cfg.Provider+"/"+cfg.Model, prefix) }
	for name, prefixes := range presets().Presumed {
		q[name] = slices.ContainsFunc(prefixes, begins)
	}
	if cfg.API != "" {
		q[responses] = cfg.API == string(responses)
	}
	return q
}

type object = map[string]any

// A prompt is a request as one server takes it. A protocol has only to spell it.
type prompt struct {
	Request
	quirks      quirks
	temperature *float32
	effort      string
}

// shape applies the settings to req, and then the server's quirks as changed by repairs.
func (c *client) shape(req Request, repairs quirks) prompt {
	c.mu.Lock()
	q := maps.Clone(c.quirks)
	c.mu.Unlock()
	maps.Copy(q, repairs)
	p := prompt{req, q, c.cfg.Temperature, c.cfg.ReasoningEffort}
	p.Messages, p.Tools = tidy(req.Messages, q), slices.Clone(req.Tools)
	for i, t := range p.Tools {
		if len(t.Schema) == 0 {
			p.Tools[i].Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	if req.Schema != nil && !q[responses] { // the models that need the Responses API have a fixed temperature
		p.temperature = new(float32)
	}
	if q[noTemperature] {
		p.temperature = nil
	}
	if q[noEffort] {
		p.effort = ""
	}
	if q[noSchema] {
		p.Schema = nil
	}
	return p
}

// replay is the content of Message.Replay.
type replay struct {
	Author    string                  `json:"author"`
	Field     string                  `json:"field,omitempty"` // the name under which Reasoning arrived
	Reasoning string                  `json:"reasoning,omitempty"`
	Think     string                  `json:"think,omitempty"` // a leading <think> block, as written
	Details   []object                `json:"details,omitempty"`
	Extra     map[int]json.RawMessage `json:"extra,omitempty"` // by the position of the call
	Items     []json.RawMessage       `json:"items,omitempty"` // the output of the Responses API
}

// author marks a Replay. Signatures are valid only for the model and the host that issued them.
func (c *client) author() string { return c.cfg.Model + "@" + c.base.Hostname() }

// replayOf returns what this model wants back with m: nothing, if another wrote it.
func (c *client) replayOf(m Message) (r replay) {
	if len(m.Replay) == 0 || json.Unmarshal(m.Replay, &r) != nil || r.Author != c.author() {
		return replay{}
	}
	return r
}

// tidy returns a copy of history in the shape that strict servers demand: one system message, first; no empty
// message; and each call followed by exactly one result. Interrupts and compaction break all three.
func tidy(history []Message, q quirks) (out []Message) {
	ids := 0
	for i, m := range history {
		blank := strings.TrimSpace(m.Content) == ""
		if m.Role == "tool" || m.Role == "assistant" && blank && len(m.Calls) == 0 {
			continue
		}
		if m.Role != "assistant" && (m.Role != "system" || i > 0) {
			m.Role = "user"
			if n := len(out); q[alternate] && n > 0 && (out[n-1].Role == "tool" || out[n-1].Role == "user") {
				out = append(out, Message{Role: "assistant", Content: "(interrupted)"})
			}
		}
		m.Calls = slices.Clone(m.Calls)
		out = append(out, m)
		for j, call := range m.Calls {
			m.Calls[j].Args = cmp.Or(call.Args, "{}")
			if q[plainIDs] {
				ids++
				m.Calls[j].ID = fmt.Sprintf("c%08d", ids)
			}
			out = append(out, Message{Role: "tool", CallID: m.Calls[j].ID, Content: resultOf(call.ID, history[i+1:])})
		}
	}
	return out
}

// resultOf looks no further than the next assistant message, because ids may recur.
func resultOf(id string, later []Message) string {
	for _, m := range later {
		if m.Role == "assistant" {
			break
		}
		if m.Role == "tool" && m.CallID == id {
			return cmp.Or(m.Content, "(no output)")
		}
	}
	return "(no result: the call was interrupted)"
}
