package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A partialCall is a tool call, or a piece of one, as a server sent it. Any part may be missing.
type partialCall struct {
	index, id, name, extra string
	args                   []byte
}

// addCall decides which call a piece belongs to. The index alone cannot: servers omit it, or always send 0.
func (a *assembler) addCall(piece partialCall) {
	a.progress(string(piece.args))
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	var call *partialCall
	for _, c := range a.calls {
		if agree(piece.index, c.index) && agree(piece.id, c.id) {
			call = c
		}
	}
	// A name opens a call, unless the server repeats it with every piece of one call.
	if call != nil && piece.name != "" && call.name != "" {
		repeat := piece.id != "" && piece.id == call.id && len(piece.args) == 0
		if piece.name != call.name || !repeat && json.Valid(call.args) {
			call = nil
		}
	}
	if call == nil {
		a.calls = append(a.calls, &piece)
		return
	}
	call.id, call.name = cmp.Or(call.id, piece.id), cmp.Or(call.name, piece.name)
	call.args, call.extra = append(call.args, piece.args...), cmp.Or(piece.extra, call.extra)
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
		if p.extra != "" {
			a.replay.Extra[len(calls)] = json.RawMessage(p.extra)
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
	calls := gjson.Parse(cmp.Or(asJSON, "{}")).Array()
	for _, call := range calls {
		i := slices.IndexFunc(a.tools, func(t Tool) bool { return t.Name == cmp.Or(name, call.Get("name").Str) })
		if i < 0 {
			return false
		}
		args := []byte(call.Get("arguments").Raw)
		if asJSON == "" {
			args = taggedArguments(a.tools[i], tags)
		}
		a.calls = append(a.calls, &partialCall{name: a.tools[i].Name, args: args})
	}
	return len(calls) > 0 && (asJSON == "" || json.Valid([]byte(asJSON)))
}

// taggedArguments needs the schema, because tags do not tell 5 from "5".
func taggedArguments(tool Tool, tags string) []byte {
	args := object{}
	for _, p := range textParameter().FindAllStringSubmatch(tags, -1) {
		args[p[1]] = p[2]
		kind := gjson.GetBytes(tool.Schema, "properties."+gjson.Escape(p[1])+".type")
		if kind.Exists() && kind.Str != "string" && json.Valid([]byte(p[2])) {
			args[p[1]] = json.RawMessage(p[2])
		}
	}
	encoded, _ := json.Marshal(args) // strings and valid JSON cannot fail
	return encoded
}
