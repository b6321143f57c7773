package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/sjson"
)

// newExchange shapes req by the settings, and by the server's quirks as changed by repairs. A protocol has only to
// spell it.
func (c *client) newExchange(req Request, repairs quirks, on func(Delta)) *exchange {
	c.mu.Lock()
	q := maps.Clone(c.learned)
	c.mu.Unlock()
	maps.Copy(q, repairs)
	chat := !q["responses"] && c.cfg.API != messagesAPI
	req.Messages, req.Tools = tidy(req.Messages, q, chat), slices.Clone(req.Tools)
	for i, t := range req.Tools {
		if len(t.Schema) == 0 {
			req.Tools[i].Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	if q["few_tools"] {
		req.Tools = req.Tools[:min(len(req.Tools), maxTools)]
	}
	if c.cfg.API == messagesAPI { // which demands a limit
		req.MaxTokens = cmp.Or(req.MaxTokens, 64_000)
	}
	fields := object{}
	if req.Schema != nil && chat { // the other APIs' models have a fixed temperature
		fields["temperature"] = 0
	} else if c.cfg.Temperature != nil {
		fields["temperature"] = c.cfg.Temperature
	}
	if q["cache_key"] && len(req.Messages) > 1 { // how a conversation begins names it, also when it is resumed
		beginning := sha256.Sum256([]byte(req.Messages[0].Content + req.Messages[1].Content))
		fields["prompt_cache_key"] = fmt.Sprintf("%.16x", beginning)
	}
	return &exchange{client: c, req: req, quirks: q, fields: fields, assembler: assembler{on: on, tools: req.Tools}}
}

type object = map[string]any

// edit sets members of a JSON object by their paths, and drops those that are set to nil.
func edit(body []byte, members object) []byte {
	for _, path := range slices.Sorted(maps.Keys(members)) {
		if members[path] == nil {
			body, _ = sjson.DeleteBytes(body, path) // the paths are ours, and the values plain data
		} else {
			body, _ = sjson.SetBytes(body, path, members[path])
		}
	}
	return body
}

// endsCache reports whether a prefix to cache ends at a message: the instructions, the request before, or this one.
// The second is for a step of many calls, since a server looks only a little way back from a mark.
func (r Request) endsCache(i int) bool {
	isReply := func(m Message) bool { return m.Role == "assistant" }
	later := r.Messages[i+1:]
	return i == 0 || len(later) == 0 || isReply(later[0]) && !slices.ContainsFunc(later[1:], isReply)
}

// replay is the content of Message.Replay.
type replay struct {
	Author    string                  `json:"author"`
	Field     string                  `json:"field,omitempty"` // the name under which Reasoning arrived
	Reasoning string                  `json:"reasoning,omitempty"`
	Think     string                  `json:"think,omitempty"` // a leading <think> block, as written
	Details   []object                `json:"details,omitempty"`
	Extra     map[int]json.RawMessage `json:"extra,omitempty"`    // by the position of the call
	Items     []json.RawMessage       `json:"items,omitempty"`    // the output of the Responses API
	Thoughts  map[int]object          `json:"thoughts,omitempty"` // the Messages API's thinking blocks, by position
}

// author marks a Replay. Signatures are valid only for the model and the host that issued them.
func (c *client) author() string { return c.cfg.Model + "@" + c.base.Hostname() }

// replayOf returns what this model wants back with m: nothing, if another wrote it.
func (x *exchange) replayOf(m Message) (r replay) {
	if len(m.Replay) == 0 || json.Unmarshal(m.Replay, &r) != nil || r.Author != x.author() {
		return replay{}
	}
	if x.quirks["no_reasoning"] {
		return replay{Think: r.Think, Extra: r.Extra, Items: r.Items}
	}
	return r
}

// tidy returns a copy of history in the shape that strict servers demand: one system message, first; no empty
// message; and each call followed by exactly one result. Interrupts and compaction break all three. In Chat
// Completions a result cannot hold images, so they follow a step's results as the user's.
func tidy(history []Message, q quirks, chat bool) (out []Message) {
	add := func(m Message, filler string) {
		followsInput := len(out) > 0 && (out[len(out)-1].Role == "tool" || out[len(out)-1].Role == "user")
		if q["alternate"] && m.Role == "user" && followsInput {
			out = append(out, Message{Role: "assistant", Content: filler})
		}
		if q["no_images"] {
			m.Content += strings.Repeat("\n(An image is left out here: you cannot see images.)", len(m.Images))
			m.Images = nil
		}
		out = append(out, m)
	}
	ids := 0
	for i, m := range history {
		blank := strings.TrimSpace(m.Content) == ""
		if m.Role == "tool" || m.Role == "assistant" && blank && len(m.Calls) == 0 {
			continue
		}
		if m.Role != "assistant" && (m.Role != "system" || i > 0) {
			m.Role = "user"
		}
		m.Calls = slices.Clone(m.Calls)
		add(m, "(interrupted)")
		var images []Image
		for j, call := range m.Calls {
			m.Calls[j].Args = cmp.Or(call.Args, "{}")
			if q["plain_ids"] {
				ids++
				m.Calls[j].ID = fmt.Sprintf("c%08d", ids)
			}
			result := resultOf(call.ID, history[i+1:])
			result.CallID, result.Content = m.Calls[j].ID, cmp.Or(result.Content, "(no output)")
			if chat && !q["no_images"] {
				images, result.Images = append(images, result.Images...), nil
			}
			add(result, "")
		}
		if images != nil {
			add(Message{Role: "user", Content: "The images in these results, in order:", Images: images}, "(waiting)")
		}
	}
	return out
}

// resultOf looks no further than the next assistant message, because ids may recur.
func resultOf(id string, later []Message) Message {
	for _, m := range later {
		if m.Role == "assistant" {
			break
		}
		if m.Role == "tool" && m.CallID == id {
			return m
		}
	}
	return Message{Role: "tool", Content: "(no result: the call was interrupted)"}
}
