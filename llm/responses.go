package llm

import (
	"cmp"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"
)

// streamResponses speaks the Responses API without state: nothing is stored by the provider, so reasoning comes
// back encrypted and is sent again with each request.
func (c *client) streamResponses(x *exchange, req Request, q quirk, a *assembler) error {
	r := openai.CreateResponseRequest{
		Model: c.cfg.Model, Input: c.responsesInput(req.Messages, q), Store: new(bool),
		Include:         []openai.ResponseInclude{"reasoning.encrypted_content"},
		MaxOutputTokens: req.MaxTokens, Temperature: c.temperature(req, q),
	}
	for _, t := range req.Tools {
		tool := openai.NewResponseFunctionTool(
			openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.parameters()})
		tool.Parameters["strict"] = false // this API's default would make every optional argument required
		r.Tools = append(r.Tools, tool)
	}
	if c.cfg.ReasoningEffort != "" && !q.has(noEffort) {
		r.Reasoning = &openai.ResponseReasoning{Effort: c.cfg.ReasoningEffort}
	}
	if req.Schema != nil && !q.has(noSchema) {
		r.Text = &openai.ResponseTextConfig{
			Format: &openai.ResponseTextFormat{Type: "json_schema", Name: "answer", Schema: req.Schema}}
	}
	stream, err := x.library().CreateResponseStream(x.ctx, r)
	if err != nil {
		return err
	}
	defer stream.Close()
	return each(stream.RecvRaw, func(e *responsesEvent, raw []byte) error {
		err := a.addEvent(e, raw)
		x.done = a.finish != "" // this API ends with an event, not with [DONE]
		return err
	})
}

func (c *client) responsesInput(history []Message, q quirk) []any {
	var input []any
	for _, m := range tidy(history, q) {
		if items := c.replayOf(m).Items; items != nil && !q.has(plainIDs) {
			for _, item := range items {
				input = append(input, item)
			}
			continue
		}
		if m.Role == "tool" {
			input = append(input,
				openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.CallID, Output: m.Content})
		} else if m.Content != "" {
			input = append(input, openai.ResponseInputMessage{Role: m.Role, Content: m.Content})
		}
		for _, call := range m.Calls {
			input = append(input, functionCall{"function_call", call.ID, call.Name, cmp.Or(call.Args, "{}")})
		}
	}
	return input
}

type functionCall struct {
	Type string `json:"type"`
	ID   string `json:"call_id"`
	Name string `json:"name"`
	Args string `json:"arguments"`
}

type responsesEvent struct {
	Type     string          `json:"type"`
	Error    any             `json:"error"`
	Delta    any             `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response struct {
		Error      json.RawMessage                  `json:"error"`
		Incomplete openai.ResponseIncompleteDetails `json:"incomplete_details"`
		Usage      openai.ResponseUsage             `json:"usage"`
	} `json:"response"`
}

func (a *assembler) addEvent(e *responsesEvent, raw []byte) error {
	if e.Error != nil || e.Type == "error" {
		return &statusError{status: 200, body: raw}
	}
	a.progress(cmp.Or(textOf(e.Delta), string(e.Item))) // a call's arguments count, though only the whole is kept
	switch e.Type {
	case "response.failed":
		return &statusError{status: 200, body: e.Response.Error}
	case "response.output_text.delta", "response.refusal.delta":
		a.addText(textOf(e.Delta))
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		a.addReasoning(textOf(e.Delta))
	case "response.output_item.done":
		a.replay.Items = append(a.replay.Items, e.Item)
		var call functionCall
		if json.Unmarshal(e.Item, &call) == nil && call.Type == "function_call" {
			a.calls = append(a.calls, &partialCall{id: call.ID, name: call.Name, args: []byte(call.Args)})
		}
	case "response.completed", "response.incomplete":
		a.finish = "stop"
		if e.Type == "response.incomplete" {
			a.finish = cmp.Or(e.Response.Incomplete.Reason, "length")
		}
		u := e.Response.Usage
		a.usage = Usage{Input: u.InputTokens, Output: u.OutputTokens}
		if u.InputTokensDetails != nil {
			a.usage.Cached = u.InputTokensDetails.CachedTokens
		}
	}
	return nil
}
