package llm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	anthropic "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/param"
	"github.com/elliotchance/pie/v2"
	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

type chatMessage struct {
	Role             string     `json:"role"`
	Content          any        `json:"content,omitempty"`
	ReasoningContent string     `json:"reasoning_content,omitempty"`
	Reasoning        string     `json:"reasoning,omitempty"`
	Details          []object   `json:"reasoning_details,omitempty"`
	Calls            []chatCall `json:"tool_calls,omitempty"`
	CallID           string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func (x *exchange) sendChat() error {
	x.fields["messages"] = x.chatMessages()
	if x.req.MaxTokens > 0 && x.quirks["completion_tokens"] { // go-openai would judge these by a model's name
		x.fields["max_completion_tokens"] = x.req.MaxTokens
	} else if x.req.MaxTokens > 0 {
		x.fields["max_tokens"] = x.req.MaxTokens
	}
	r := openai.ChatCompletionRequest{Model: x.cfg.Model, Tools: chatTools(x.req.Tools),
		ReasoningEffort: x.cfg.ReasoningEffort, StreamOptions: &openai.StreamOptions{IncludeUsage: true}}
	if x.req.Schema != nil {
		r.ResponseFormat = &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "answer", Schema: x.req.Schema}}
	}
	_, err := x.library().CreateChatCompletionStream(x.ctx, r)
	return err
}

func chatTools(tools []Tool) []openai.Tool {
	return pie.Map(tools, func(t Tool) openai.Tool {
		return openai.Tool{Type: openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema}}
	})
}

func (x *exchange) chatMessages() []chatMessage {
	history, q := x.req.Messages, x.quirks
	out := make([]chatMessage, len(history))
	for i, m := range history {
		w, r := &out[i], x.replayOf(m)
		w.Role, w.CallID = m.Role, m.CallID
		text := r.Think + m.Content
		if text != "" || len(m.Calls) == 0 || q["empty_content"] {
			w.Content = x.content(text, m.Images, q["cache_marks"] && x.req.endsCache(i))
		}
		switch {
		case m.Role != "assistant" || q["no_reasoning"]:
		case q["need_reasoning"]:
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
			if j == 0 && extra == nil && q["sign_calls"] {
				extra = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
			}
			w.Calls = append(w.Calls, chatCall{openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction,
				Function: openai.FunctionCall{Name: call.Name, Arguments: call.Args}}, extra})
		}
	}
	return out
}

// content spells a message as its text or, if it has images or a cache mark, as parts.
func (x *exchange) content(text string, images []Image, marked bool) any {
	if len(images) == 0 && (!marked || text == "") {
		return text
	}
	parts := []object{{"type": "text", "text": cmp.Or(text, "Look at this:")}} // an empty part is refused
	if x.quirks["responses"] {
		parts[0]["type"] = "input_text"
	}
	for _, image := range images {
		address := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		if x.quirks["responses"] {
			parts = append(parts, object{"type": "input_image", "image_url": address, "detail": "auto"})
		} else {
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": address}})
		}
	}
	if marked {
		parts[0]["cache_control"] = object{"type": "ephemeral"}
	}
	return parts
}

// addChunk takes a streamed event or a whole completion, in every spelling that servers use.
func (x *exchange) addChunk(chunk gjson.Result) {
	if chunk.Get("system_fingerprint").Str == "fp_ollama" {
		x.kind.Store(ollama)
	}
	x.addUsage(chunk.Get("usage"))
	x.finish = cmp.Or(strings.ToLower(chunk.Get("choices.0.finish_reason").Str), x.finish)
	if x.finish == "stop" || x.finish == "tool_calls" { // a gateway says so of some of its provider's failures too
		x.finish = cmp.Or(strings.ToLower(chunk.Get("choices.0.native_finish_reason").Str), x.finish)
	}
	delta := first(chunk, "choices.0.delta", "choices.0.message")
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if text := delta.Get(field).Str; text != "" {
			x.replay.Field = cmp.Or(x.replay.Field, field)
			x.addReasoning(text)
			break
		}
	}
	for _, detail := range delta.Get("reasoning_details.#(type)#").Array() { // those that have one
		x.addDetail(detail)
	}
	x.addContent(delta.Get("content"), x.addText)
	x.refusal += delta.Get("refusal").Str
	for _, call := range delta.Get("tool_calls").Array() {
		x.addCall(partialCall{
			index: call.Get("index").String(), id: call.Get("id").String(), name: call.Get("function.name").Str,
			args:  []byte(call.Get("function.arguments").String()), // a piece of a string, or a whole object
			extra: first(call, "extra_content").Raw,
		})
	}
}

// addContent takes a string, or a list of parts in which thinking nests.
func (a *assembler) addContent(content gjson.Result, add func(string)) {
	for _, part := range content.Array() {
		switch {
		case !part.IsObject():
			add(part.Str)
		case part.Get("type").Str == "text":
			add(part.Get("text").Str)
		default:
			a.addContent(part.Get("thinking"), a.addReasoning)
		}
	}
}

// addDetail rejoins OpenRouter's reasoning blocks, whose signatures hold only for the whole text.
func (a *assembler) addDetail(piece gjson.Result) {
	a.progress(first(piece, "text", "summary", "data").Str)
	members, _ := piece.Value().(object)
	block := piece.Get("type").Str + " " + cmp.Or(piece.Get("index").String(), "0")
	if block != a.lastDetail || members["type"] == "reasoning.encrypted" {
		a.replay.Details, a.lastDetail = append(a.replay.Details, members), block
		return
	}
	last := a.replay.Details[len(a.replay.Details)-1]
	for key, value := range members {
		if text, _ := last[key].(string); key == "text" || key == "summary" {
			last[key] = text + piece.Get(key).Str
		} else if value != nil && value != "" {
			last[key] = value
		}
	}
}

// sendResponses has the provider store nothing, so reasoning comes back encrypted and is sent again with each request.
func (x *exchange) sendResponses() error {
	r := openai.CreateResponseRequest{Model: x.cfg.Model, Input: x.responsesInput(), MaxOutputTokens: x.req.MaxTokens,
		Store: new(false), Include: []openai.ResponseInclude{"reasoning.encrypted_content"}}
	for _, t := range chatTools(x.req.Tools) {
		tool := openai.NewResponseFunctionTool(*t.Function)
		tool.Parameters["strict"] = false // this API's default would make every optional argument required
		r.Tools = append(r.Tools, tool)
	}
	if x.cfg.ReasoningEffort != "" {
		r.Reasoning = &openai.ResponseReasoning{Effort: x.cfg.ReasoningEffort}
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
		if items := x.replayOf(m).Items; items != nil && !x.quirks["plain_ids"] {
			for _, item := range items {
				input = append(input, item)
			}
			continue
		}
		content := x.content(m.Content, m.Images, false)
		if m.Role == "tool" {
			input = append(input,
				openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.CallID, Output: content})
		} else if content != "" {
			input = append(input, openai.ResponseInputMessage{Role: m.Role, Content: content})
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
	case "response.output_text.delta":
		x.addText(delta)
	case "response.refusal.delta":
		x.refusal += delta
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

// sendMessages speaks Anthropic's own API.
func (x *exchange) sendMessages() error {
	r := anthropic.MessageNewParams{Model: x.cfg.Model, MaxTokens: int64(x.req.MaxTokens)}
	for i, m := range x.req.Messages {
		blocks, last := x.blocks(m), len(r.Messages)-1
		if len(blocks) == 0 {
			continue
		}
		if mark := blocks[len(blocks)-1].GetCacheControl(); mark != nil && x.req.endsCache(i) {
			*mark = anthropic.NewCacheControlEphemeralParam()
		}
		switch {
		case m.Role == "system":
			r.System = append(r.System, *blocks[0].OfText)
		case m.Role == "assistant":
			r.Messages = append(r.Messages, anthropic.NewAssistantMessage(blocks...))
		case last >= 0 && r.Messages[last].Role == "user": // the results of a step share one message
			r.Messages[last].Content = append(r.Messages[last].Content, blocks...)
		default:
			r.Messages = append(r.Messages, anthropic.NewUserMessage(blocks...))
		}
	}
	for _, t := range x.req.Tools {
		tool := anthropic.ToolUnionParamOfTool(param.Override[anthropic.ToolInputSchemaParam](t.Schema), t.Name)
		tool.OfTool.Description = anthropic.String(t.Description)
		r.Tools = append(r.Tools, tool)
	}
	if x.req.Schema != nil {
		x.fields["output_config.format"] = object{"type": "json_schema", "schema": x.req.Schema}
	}
	if x.cfg.ReasoningEffort == "none" {
		r.Thinking.OfDisabled = new(anthropic.NewThinkingConfigDisabledParam())
	} else if x.cfg.ReasoningEffort != "" {
		r.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{Display: "summarized"}
		r.OutputConfig.Effort = anthropic.OutputConfigEffort(x.cfg.ReasoningEffort)
	}
	service := anthropic.NewMessageService(option.WithHTTPClient(x), option.WithMaxRetries(0),
		option.WithBaseURL(strings.TrimSuffix(x.endpoint(), "/v1")+"/"))
	return service.NewStreaming(x.ctx, r).Err()
}

func (x *exchange) blocks(m Message) (blocks []anthropic.ContentBlockParamUnion) {
	if strings.TrimSpace(m.Content) != "" { // a blank one is refused
		blocks = append(blocks, anthropic.NewTextBlock(m.Content))
	}
	for _, image := range m.Images {
		encoded := base64.StdEncoding.EncodeToString(image.Data)
		blocks = append(blocks, anthropic.NewImageBlockBase64(image.MediaType, encoded))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, json.RawMessage(call.Args), call.Name))
	}
	thoughts := x.replayOf(m).Thoughts
	for _, at := range slices.Sorted(maps.Keys(thoughts)) {
		block := param.Override[anthropic.ContentBlockParamUnion](thoughts[at])
		blocks = slices.Insert(blocks, min(at, len(blocks)), block)
	}
	if m.Role != "tool" {
		return blocks
	}
	result := anthropic.ToolResultBlockParam{ToolUseID: m.CallID}
	for _, b := range blocks {
		part := anthropic.ToolResultBlockParamContentUnion{OfText: b.OfText, OfImage: b.OfImage}
		result.Content = append(result.Content, part)
	}
	return []anthropic.ContentBlockParamUnion{{OfToolResult: &result}}
}

// addMessageEvent takes the start of a block of content, the next piece of one, or news of the whole message.
func (x *exchange) addMessageEvent(event gjson.Result) {
	x.addUsage(first(event, "message.usage", "usage"))
	x.finish = cmp.Or(event.Get("delta.stop_reason").Str, x.finish)
	x.done = x.done || event.Get("type").Str == "message_stop"
	index, piece := event.Get("index"), first(event, "content_block", "delta")
	x.addText(piece.Get("text").Str)
	x.addReasoning(piece.Get("thinking").Str)
	switch kind := piece.Get("type").Str; kind {
	case "tool_use", "input_json_delta":
		args := strings.TrimPrefix(piece.Get("input").Raw, "{}") + piece.Get("partial_json").Str // a call opens with {}
		x.addCall(partialCall{index: index.Raw, id: piece.Get("id").Str, name: piece.Get("name").Str,
			args: []byte(args)})
	case "thinking", "redacted_thinking":
		x.replay.Thoughts[int(index.Int())] = piece.Value().(object)
	case "thinking_delta", "signature_delta":
		if block, key := x.replay.Thoughts[int(index.Int())], strings.TrimSuffix(kind, "_delta"); block != nil {
			sofar, _ := block[key].(string)
			block[key] = sofar + piece.Get(key).Str
		}
	}
}
