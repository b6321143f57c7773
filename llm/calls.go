package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
)

type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"arguments"` // a piece of a string, or a whole object
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

type partialCall struct {
	index    *int
	id, name string
	args     []byte
	extra    json.RawMessage
}

// addCall decides which call a piece belongs to. The index alone cannot: servers omit it, or always send 0.
func (a *assembler) addCall(d callDelta) {
	var piece string
	if json.Unmarshal(d.Function.Args, &piece) != nil {
		piece = string(d.Function.Args)
	}
	a.progress(piece)
	var call *partialCall
	for _, c := range a.calls {
		sameIndex := d.Index == nil || c.index == nil || *d.Index == *c.index
		if sameIndex && (d.ID == "" || c.id == "" || d.ID == c.id) {
			call = c
		}
	}
	// A name opens a call, unless the server repeats it with every piece of one call.
	if name := d.Function.Name; call != nil && name != "" && call.name != "" {
		repeat := d.ID != "" && d.ID == call.id && piece == ""
		if name != call.name || !repeat && json.Valid(call.args) {
			call = nil
		}
	}
	if call == nil {
		call = &partialCall{index: d.Index}
		a.calls = append(a.calls, call)
	}
	call.id, call.name = cmp.Or(call.id, d.ID), cmp.Or(call.name, d.Function.Name)
	call.args = append(call.args, piece...)
	if len(d.Extra) > 0 && string(d.Extra) != "null" {
		call.extra = d.Extra
	}
}

func (a *assembler) finishCalls() []Call {
	var calls []Call
	a.replay.Extra = map[int]json.RawMessage{}
	for _, p := range a.calls {
		args := strings.TrimSpace(string(p.args))
		if p.name == "" && args == "" {
			continue
		}
		if args == "" || args == "null" {
			args = "{}"
		}
		call := Call{ID: p.id, Name: cmp.Or(p.name, "unnamed"), Args: args}
		whole := p.name != "" && args[0] == '{' && json.Valid([]byte(args))
		if !whole || a.truncated() { // the whole calls of a truncated reply are half a plan
			call.Args, call.Broken = "{}", true
		}
		if call.ID == "" || slices.ContainsFunc(calls, func(c Call) bool { return c.ID == call.ID }) {
			call.ID = rand.Text()[:9]
		}
		if call.Broken || call.ID != p.id {
			a.replay.Items = nil // they hold the call as it was
		}
		if p.extra != nil {
			a.replay.Extra[len(calls)] = p.extra
		}
		calls = append(calls, call)
	}
	return calls
}

var (
	textCall = lazy(`(?s)^(?:<tool_call>\s*(\{.*?\}|\[.*?\])\s*</tool_call>|` +
		`(?:<tool_call>\s*)?<function=([^>\s]+)>(.*?)</function>(?:\s*</tool_call>)?)\s*`)
	textParameter = lazy(`(?s)<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>`)
)

// recoverCalls takes tool calls that a server left in the text, and returns the text that remains. It is all or
// nothing: the calls must be whole, name offered tools, stand outside code and end the reply.
func (a *assembler) recoverCalls(shown, held string) string {
	quoted := strings.Count(shown, "`")%2 == 1 || strings.Count(shown, "~~~")%2 == 1
	if quoted || !strings.HasPrefix(held, "<tool_call>") && !strings.HasPrefix(held, "<function=") {
		return held
	}
	for rest := held; rest != ""; {
		match := textCall().FindStringSubmatch(rest)
		if match == nil || !a.addTextCall(match[1], match[2], match[3]) {
			a.calls = nil
			a.on(Delta{Notice: "the model wrote a tool call as text that could not be used, so nothing was run: " +
				"turn on the server's tool-call parser, or use another model"})
			return held
		}
		rest = rest[len(match[0]):]
	}
	return ""
}

// addTextCall takes a call written as JSON, or else as a name and <parameter> tags.
func (a *assembler) addTextCall(asJSON, name, tags string) bool {
	type written struct {
		Name      string
		Arguments json.RawMessage
	}
	calls := []written{{Name: name}}
	if asJSON != "" && json.Unmarshal([]byte("["+strings.Trim(asJSON, "[]")+"]"), &calls) != nil {
		return false
	}
	for _, call := range calls {
		i := slices.IndexFunc(a.tools, func(t Tool) bool { return t.Name == call.Name })
		if i < 0 {
			return false
		}
		if asJSON == "" {
			call.Arguments = taggedArguments(a.tools[i], tags)
		}
		a.calls = append(a.calls, &partialCall{name: call.Name, args: call.Arguments})
	}
	return len(calls) > 0
}

// taggedArguments needs the schema, because tags do not tell 5 from "5".
func taggedArguments(tool Tool, tags string) json.RawMessage {
	var schema struct{ Properties map[string]struct{ Type any } }
	_ = json.Unmarshal(tool.Schema, &schema) // with no schema, every value is a string
	args := map[string]any{}
	for _, p := range textParameter().FindAllStringSubmatch(tags, -1) {
		args[p[1]] = p[2]
		if kind := schema.Properties[p[1]].Type; kind != nil && kind != "string" && json.Valid([]byte(p[2])) {
			args[p[1]] = json.RawMessage(p[2])
		}
	}
	encoded, _ := json.Marshal(args) // strings and valid JSON cannot fail
	return encoded
}
