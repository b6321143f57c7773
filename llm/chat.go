package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// chatFields are the parts of a request that go-openai cannot express, or refuses on the strength of a model's name.
type chatFields struct {
	Messages            []chatMessage `json:"messages"`
	MaxTokens           int           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitempty"`
	Temperature         *float32      `json:"temperature,omitempty"`
}

type chatMessage struct {
	Role             string           `json:"role"`
	Content          any              `json:"content,omitempty"`
	ReasoningContent string           `json:"reasoning_content,omitempty"`
	Reasoning        string           `json:"reasoning,omitempty"`
	Details          []map[string]any `json:"reasoning_details,omitempty"`
	Calls            []chatCall       `json:"tool_calls,omitempty"`
	CallID           string           `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func (c *client) streamChat(x *exchange, req Request, q quirk, a *assembler) error {
	fields := chatFields{Messages: c.chatMessages(req.Messages, q), Temperature: c.temperature(req, q)}
	if q.has(completionTokens) {
		fields.MaxCompletionTokens = req.MaxTokens
	} else {
		fields.MaxTokens = req.MaxTokens
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	x.fields = encoded[1 : len(encoded)-1]

	r := openai.ChatCompletionRequest{Model: c.cfg.Model, Tools: chatTools(req.Tools)}
	if !q.has(noStreamOptions) {
		r.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if !q.has(noEffort) {
		r.ReasoningEffort = c.cfg.ReasoningEffort
	}
	if req.Schema != nil && !q.has(noSchema) {
		r.ResponseFormat = &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "answer", Schema: req.Schema}}
	}
	stream, err := x.library().CreateChatCompletionStream(x.ctx, r)
	if err != nil {
		return err
	}
	defer stream.Close()
	return each(stream.RecvRaw, a.addChunk)
}

func chatTools(tools []Tool) []openai.Tool {
	var out []openai.Tool
	for _, t := range tools {
		out = append(out, openai.Tool{Type: openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.parameters()}})
	}
	return out
}

func (c *client) chatMessages(history []Message, q quirk) []chatMessage {
	history = tidy(history, q)
	out := make([]chatMessage, len(history))
	for i, m := range history {
		w, r := &out[i], c.replayOf(m)
		w.Role, w.CallID = m.Role, m.CallID
		text := r.Think + m.Content
		if q.has(cacheMarks) && text != "" && (i == 0 || i == len(history)-1) {
			w.Content = []any{map[string]any{"type": "text", "text": text, "cache_control": map[string]any{"type": "ephemeral"}}}
		} else if text != "" || len(m.Calls) == 0 || q.has(emptyContent) {
			w.Content = text
		}
		switch {
		case m.Role != "assistant" || q.has(noReasoning):
		case q.has(needReasoning):
			w.ReasoningContent, w.Details = cmp.Or(r.Reasoning, " "), r.Details
		case r.Details != nil:
			w.Details = r.Details
		case r.Field == "reasoning":
			w.Reasoning = r.Reasoning
		case r.Field == "reasoning_content":
			w.ReasoningContent = r.Reasoning
		}
		for j, call := range m.Calls {
			extra := r.Extra[j]
			if j == 0 && extra == nil && q.has(signCalls) {
				extra = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
			}
			w.Calls = append(w.Calls, chatCall{openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction,
				Function: openai.FunctionCall{Name: call.Name, Arguments: cmp.Or(call.Args, "{}")}}, extra})
		}
	}
	return out
}

// chunk is a streamed event or a whole completion, in every spelling that servers use.
type chunk struct {
	Error       any    `json:"error"`
	Object      string `json:"object"`
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		Delta   *chunkDelta `json:"delta"`
		Message *chunkDelta `json:"message"`
		Finish  string      `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input   int `json:"prompt_tokens"`
		Output  int `json:"completion_tokens"`
		Hits    int `json:"prompt_cache_hit_tokens"`
		Cached  int `json:"cached_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
}

type chunkDelta struct {
	Content          any              `json:"content"`
	Refusal          string           `json:"refusal"`
	ReasoningContent string           `json:"reasoning_content"`
	Reasoning        string           `json:"reasoning"`
	Details          []map[string]any `json:"reasoning_details"`
	Calls            []callDelta      `json:"tool_calls"`
}

func (a *assembler) addChunk(c *chunk, raw []byte) error {
	if c.Error != nil && c.Error != "" || c.Object == "error" || len(c.Choices) > 0 && c.Choices[0].Finish == "error" {
		return &statusError{status: 200, body: raw}
	}
	a.fingerprint = cmp.Or(c.Fingerprint, a.fingerprint)
	if u := c.Usage; u != nil && u.Input > 0 {
		a.usage = Usage{Input: u.Input, Output: u.Output, Cached: cmp.Or(u.Details.Cached, u.Hits, u.Cached)}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	a.finish = cmp.Or(strings.ToLower(choice.Finish), a.finish)
	d := cmp.Or(choice.Delta, choice.Message, &chunkDelta{})
	if d.ReasoningContent != "" {
		a.replay.Field = "reasoning_content"
	} else if d.Reasoning != "" {
		a.replay.Field = cmp.Or(a.replay.Field, "reasoning")
	}
	a.addReasoning(cmp.Or(d.ReasoningContent, d.Reasoning))
	for _, detail := range d.Details {
		a.addDetail(detail)
	}
	a.addContent(d.Content, a.addText)
	a.addText(d.Refusal)
	for _, call := range d.Calls {
		a.addCall(call)
	}
	return nil
}

// addContent takes a string, or a list of parts in which thinking nests.
func (a *assembler) addContent(content any, add func(string)) {
	switch v := content.(type) {
	case string:
		add(v)
	case []any:
		for _, part := range v {
			a.addContent(part, add)
		}
	case map[string]any:
		if v["type"] == "text" {
			a.addContent(v["text"], add)
		}
		a.addContent(v["thinking"], a.addReasoning)
	}
}

// addDetail rejoins OpenRouter's reasoning blocks, whose signatures hold only for the whole text.
func (a *assembler) addDetail(piece map[string]any) {
	a.progress(cmp.Or(textOf(piece["text"]), textOf(piece["summary"]), textOf(piece["data"])))
	if n := len(a.replay.Details); n > 0 && piece["type"] != "reasoning.encrypted" {
		last := a.replay.Details[n-1]
		if textOf(last["type"]) == textOf(piece["type"]) && numberOf(last["index"]) == numberOf(piece["index"]) {
			for key, value := range piece {
				if key == "text" || key == "summary" {
					last[key] = textOf(last[key]) + textOf(value)
				} else if value != nil && value != "" {
					last[key] = value
				}
			}
			return
		}
	}
	if piece != nil {
		a.replay.Details = append(a.replay.Details, piece)
	}
}

func textOf(v any) string {
	s, _ := v.(string)
	return s
}

func numberOf(v any) int {
	n, _ := v.(float64)
	return int(n)
}
