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
	"github.com/tidwall/gjson"
)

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
