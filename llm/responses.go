package llm

import (
	"cmp"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// sendResponses speaks the Responses API without state: nothing is stored by the provider, so reasoning comes
// back encrypted and is sent again with each request.
func (x *exchange) sendResponses() error {
	r := openai.CreateResponseRequest{
		Model: x.cfg.Model, Input: x.responsesInput(), Store: new(bool),
		Include:         []openai.ResponseInclude{"reasoning.encrypted_content"},
		MaxOutputTokens: x.req.MaxTokens, Temperature: x.req.temperature,
	}
	for _, t := range x.req.Tools {
		tool := openai.NewResponseFunctionTool(
			openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema})
		tool.Parameters["strict"] = false // this API's default would make every optional argument required
		r.Tools = append(r.Tools, tool)
	}
	if x.req.effort != "" {
		r.Reasoning = &openai.ResponseReasoning{Effort: x.req.effort}
	}
	if x.req.Schema != nil {
		r.Text = &openai.ResponseTextConfig{
			Format: &openai.ResponseTextFormat{Type: "json_schema", Name: "answer", Schema: x.req.Schema}}
	}
	_, err := x.library().CreateResponseStream(x.ctx, r)
	return err
}

func (x *exchange) responsesInput() (input []any) {
	for _, m := range x.req.Messages {
		if items := x.replayOf(m).Items; items != nil && !x.req.quirks[plainIDs] {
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
			input = append(input,
				object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Args})
		}
	}
	return input
}

func (x *exchange) addEvent(event gjson.Result) {
	delta, item := event.Get("delta").Str, event.Get("item")
	x.progress(cmp.Or(delta, item.Raw)) // a call's arguments count, though only the whole is kept
	x.addUsage(event.Get("response.usage"))
	switch event.Get("type").Str {
	case "response.output_text.delta", "response.refusal.delta":
		x.addText(delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		x.addReasoning(delta)
	case "response.output_item.done":
		x.replay.Items = append(x.replay.Items, json.RawMessage(cmp.Or(item.Raw, "null")))
		if item.Get("type").Str == "function_call" {
			x.calls = append(x.calls, &partialCall{
				id: item.Get("call_id").Str, name: item.Get("name").Str, args: []byte(item.Get("arguments").String())})
		}
	case "response.completed":
		x.finish, x.done = "stop", true
	case "response.incomplete":
		x.finish, x.done = cmp.Or(event.Get("response.incomplete_details.reason").Str, "length"), true
	}
}
