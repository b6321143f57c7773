// Package llm talks to Anthropic and any OpenAI-compatible server through one small interface. It absorbs the ways in
// which servers differ, retries what is worth retrying, and never returns a cut or empty reply as a finished one.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/elliotchance/pie/v2"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

// Model is a model on a server. It is safe for concurrent use.
type Model interface {
	// Name is the model as a user would write it, such as "ollama/qwen3".
	Name() string
	// Window is the context size in tokens, or 0 when unknown. Only Ollama and llama.cpp are asked for it.
	Window(ctx context.Context) int
	// Complete streams one reply. on may be nil, and is called only from the caller's goroutine.
	Complete(ctx context.Context, req Request, on func(Delta)) (Reply, error)
}

// Message is one entry of a conversation, in a form fit to be stored.
type Message struct {
	Role    string `json:"role"` // system, user, assistant or tool
	Content string `json:"content,omitempty"`
	Calls   []Call `json:"calls,omitempty"`
	CallID  string `json:"call_id,omitempty"` // in a tool message, the call that it answers
	// Images are shown after Content, in a user or tool message.
	Images []Image `json:"images,omitempty"`
	// Replay is opaque: what the model that wrote this message wants back, and no other model is shown.
	Replay json.RawMessage `json:"replay,omitempty"`
}

// Image is a picture, as the bytes of its file.
type Image struct {
	MediaType string `json:"media_type"` // image/png, image/jpeg, image/gif or image/webp
	Data      []byte `json:"data"`
}

// Call is a model's request to run a tool. Its ID is unique within its message only.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args string `json:"args"` // always a JSON object
	// Broken means that the arguments were cut or invalid. Args is then "{}": answer with an error, never run it.
	Broken bool `json:"broken,omitempty"`
}

// Tool is a function offered to the model. Schema is the JSON Schema of its arguments.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request is everything that the model is shown.
type Request struct {
	Messages  []Message
	Tools     []Tool
	MaxTokens int // 0 leaves the limit to the configuration or the server
	// Schema asks for an answer in this JSON Schema, at temperature 0. Some servers refuse or ignore it, so the
	// answer must still be checked.
	Schema json.RawMessage
}

// Usage counts tokens. Cached is a part of Input. Estimated means that the server gave no count.
type Usage struct {
	Input     int      `json:"input"`
	Cached    int      `json:"cached"`
	Output    int      `json:"output"`
	Estimated bool     `json:"estimated,omitempty"`
	Cost      *float64 `json:"cost,omitempty"` // in US dollars, void tries included; nil when the price is unknown
}

// Reply is a finished answer.
type Reply struct {
	Message Message
	Usage   Usage
}

// Delta is a piece of progress.
type Delta struct {
	Text, Reasoning string
	Notice          string        // something that the user should know
	Retry           string        // when set, what was streamed so far is void, and this says why
	Wait            time.Duration // with Retry, the time until the next try
}

// OverflowError means that the prompt did not fit, whether the server refused it or silently dropped a part.
type OverflowError struct {
	Window int    // the context size in tokens; 0 when the server did not say
	Detail string // what the server said or did, and how to get a larger window
}

func (e *OverflowError) Error() string {
	if e.Window == 0 {
		return "the conversation does not fit the model's context window: " + e.Detail
	}
	return fmt.Sprintf("the conversation does not fit the model's window of %d tokens: %s", e.Window, e.Detail)
}

// Tokens estimates the size of text: four ASCII characters to a token, two of an alphabet such as Cyrillic, and one
// of Chinese, Japanese or Korean.
func Tokens(text string) int {
	quarters, byLength := 0, [...]int{1: 1, 2: 2, 3: 4, 4: 4} // a character's cost, by its length in UTF-8
	for _, r := range text {
		quarters += byLength[utf8.RuneLen(r)]
	}
	return (quarters + 3) / 4
}

func (m Message) tokens() int {
	n := 4 + Tokens(m.Content) + 1000*len(m.Images) // a template spends a few, and a screenshot about a thousand
	for _, c := range m.Calls {
		n += 8 + Tokens(c.Name) + Tokens(c.Args)
	}
	return n
}

func (r Request) tokens() int {
	n := pie.Sum(pie.Map(r.Messages, Message.tokens))
	for _, t := range r.Tools {
		n += 8 + Tokens(t.Description) + Tokens(string(t.Schema))
	}
	return n
}

// ErrEmpty is wrapped by the error for an empty reply. Ollama gives one when a model calls a tool that was not offered.
var ErrEmpty = errors.New("the reply was empty")

// ErrNotJSON means that the model answered, but with no object of the shape that Ask described.
var ErrNotJSON = errors.New("its answer was not the JSON asked for")

// Ask has a model answer with a T, which is a struct. refine, if not nil, may narrow the schema made from T.
// Servers may ignore a schema, so the caller must still check the values. The usage counts even with ErrNotJSON.
func Ask[T any](ctx context.Context, m Model, messages []Message, refine func(*jsonschema.Schema)) (T, Usage, error) {
	var none T
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		return none, Usage{}, err
	}
	makeStrict(schema)
	if refine != nil {
		refine(schema)
	}
	encoded, err := json.Marshal(schema)
	if err != nil {
		return none, Usage{}, err
	}
	reply, err := m.Complete(ctx, Request{Messages: messages, Schema: encoded}, nil)
	// Prose or a fence may stand around the object, and encoding/json ignores the letter case of its keys.
	found := regexp.MustCompile(`(?s)\{\s*".*`).FindString(reply.Message.Content)
	members := gjson.Parse(strings.ToLower(found)).Map()
	missing := func(key string) bool { return members[strings.ToLower(key)].Type == gjson.Null }
	var answer T
	unreadable := json.NewDecoder(strings.NewReader(found)).Decode(&answer)
	if unreadable != nil || slices.ContainsFunc(schema.Required, missing) {
		return none, reply.Usage, cmp.Or(err, ErrNotJSON)
	}
	return answer, reply.Usage, err
}

// makeStrict requires every property, as OpenAI's strict mode does, and lets nothing be null.
func makeStrict(s *jsonschema.Schema) {
	if len(s.Types) == 2 { // null, and the type proper
		s.Type, s.Types = s.Types[1], nil
	}
	s.Required = slices.Clone(s.PropertyOrder)
	for _, property := range s.Properties {
		makeStrict(property)
	}
	if s.Items != nil {
		makeStrict(s.Items)
	}
}
