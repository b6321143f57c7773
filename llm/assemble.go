package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/elliotchance/pie/v2"
	"github.com/tidwall/gjson"
)

// An assembler builds a message from the events of one stream, and passes on what is fit to show.
type assembler struct {
	on       func(Delta)
	progress func(piece string) // tells the exchange that the server is at work, unless piece is empty
	tools    []Tool
	streamed bool

	content    strings.Builder
	thought    int // how much of a leading <think> block has been passed on
	start      int // where in content the answer begins
	shown      int // how much of the answer has been passed on
	reasoning  strings.Builder
	calls      []*partialCall
	replay     replay
	lastDetail string // the type and index of the last of replay.Details
	finish     string
	refusal    string // the model's words, if the server marked them as one
	usage      Usage
	written    int // the part of the input that was written to a cache
}

func (a *assembler) emit(d Delta) {
	if d != (Delta{}) {
		a.streamed = true
		a.on(d)
	}
}

// void takes back what was streamed. With nothing streamed, it speaks only to announce a wait.
func (a *assembler) void(why string, wait time.Duration) {
	if a.streamed || wait > 0 {
		a.on(Delta{Retry: why, Wait: wait})
	}
}

// addUsage keeps the largest counts, since servers send running totals, or each count once.
func (a *assembler) addUsage(usage gjson.Result) {
	count := func(paths ...string) int { return int(first(usage, paths...).Int()) }
	apart := count("cache_read_input_tokens") + count("cache_creation_input_tokens") // not in Anthropic's input
	u := &a.usage
	u.Input = max(u.Input, cmp.Or(count("prompt_tokens"), count("input_tokens")+apart))
	u.Output = max(u.Output, count("completion_tokens", "output_tokens"), count("total_tokens")-u.Input) // thought too
	u.Cached = max(u.Cached, count("*_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens",
		"cache_read_input_tokens"))
	a.written = max(a.written, count("*_tokens_details.cache_write_tokens", "cache_creation_input_tokens"))
	if cost := usage.Get("cost"); cost.Type == gjson.Number && !usage.Get("is_byok").Bool() { // else it is only a fee
		u.Cost = &cost.Num
	}
}

// cost is what the server says that it charged, or else its counts at a known price.
func (x *exchange) cost() (dollars float64, known bool) {
	u := x.usage
	if u.Cost != nil {
		return *u.Cost, true
	}
	_, pricedUpTo, listed := x.listing()
	p := cmp.Or(x.cfg.Price, &listed)
	millionths := float64(u.Input-u.Cached-x.written)*p.Input + float64(u.Output)*p.Output +
		float64(u.Cached)*cmp.Or(p.Cached, p.Input) + float64(x.written)*cmp.Or(p.CacheWrite, p.Input)
	return millionths / 1e6, u.Input > 0 && (x.cfg.Price != nil || u.Input <= pricedUpTo)
}

func (a *assembler) addReasoning(text string) {
	a.progress(text)
	a.reasoning.WriteString(text)
	a.emit(Delta{Reasoning: text})
}

// addText passes text on, except for a leading <think> block, which is reasoning, and anything from the start of
// what may be a tool call written as text, which waits for the end.
func (a *assembler) addText(text string) {
	a.progress(text)
	a.content.WriteString(text)
	trimmed := strings.TrimLeftFunc(a.content.String(), unicode.IsSpace)
	if block, found := strings.CutPrefix(trimmed, "<think>"); found {
		thought := before(block[a.thought:], "</think>")
		a.addReasoning(thought)
		a.thought += len(thought)
		_, answer, _ := strings.Cut(block[a.thought:], "</think>")
		a.start = a.content.Len() - len(strings.TrimLeftFunc(answer, unicode.IsSpace))
	} else if strings.HasPrefix("<think>", trimmed) { // it may yet begin
		return
	}
	rest := a.content.String()[a.start+a.shown:]
	if len(a.tools) > 0 {
		rest = min(before(rest, "<tool_call>"), before(rest, "<function=")) // the shorter
	}
	a.shown += len(rest)
	a.emit(Delta{Text: rest})
}

// before returns text up to tag, or up to an ending that may grow into tag.
func before(text, tag string) string {
	head, _, found := strings.Cut(text, tag)
	if i := strings.LastIndexByte(head, '<'); !found && i >= 0 && strings.HasPrefix(tag, head[i:]) {
		return head[:i]
	}
	return head
}

func (a *assembler) truncated() bool {
	return slices.Contains([]string{"length", "model_length", "max_tokens", "max_output_tokens"}, a.finish)
}

func (a *assembler) message(author string) (Message, error) {
	think, answer := a.content.String()[:a.start], a.content.String()[a.start:]
	shown, held := answer[:a.shown], answer[a.shown:]
	if len(a.calls) == 0 {
		held = a.recoverCalls(shown, held)
	}
	m := Message{Role: "assistant", Content: shown + held, Calls: a.finishCalls()}
	if strings.TrimSpace(m.Content) == "" {
		m.Content, held = "", ""
	}
	if m.Content == "" && len(m.Calls) == 0 {
		return m, &failure{Cause: ErrEmpty.Error(), kind: ErrEmpty, Tries: 3, Next: "try again, or use another model"}
	}
	a.emit(Delta{Text: held})

	r := a.replay
	r.Author, r.Think = author, think
	if r.Field != "" {
		r.Reasoning = a.reasoning.String()
	}
	if r.Think+r.Reasoning != "" || len(r.Details)+len(r.Extra)+len(r.Thoughts)+len(r.Items) > 0 {
		m.Replay, _ = json.Marshal(r) // all of it came from valid JSON
	}
	return m, nil
}

// A partialCall is a tool call, or a piece of one, as a server sent it. Any part may be missing.
type partialCall struct {
	index, id, name, extra string
	args                   []byte
}

// addCall decides which call a piece belongs to. The index alone cannot: servers omit it, or always send 0.
func (a *assembler) addCall(piece partialCall) {
	a.progress(string(piece.args))
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	fits := func(c *partialCall) bool { return agree(piece.index, c.index) && agree(piece.id, c.id) }
	call := pie.Last(pie.Filter(a.calls, fits))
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

func (a *assembler) finishCalls() (calls []Call) {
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

// recoverCalls takes tool calls that a server left in the text, and returns the text that remains. It is all or
// nothing: the calls must be whole, name offered tools, stand outside code and end the reply.
func (a *assembler) recoverCalls(shown, held string) string {
	quoted := strings.Count(shown, "`")%2 == 1 || strings.Count(shown, "~~~")%2 == 1
	if quoted || !strings.HasPrefix(held, "<tool_call>") && !strings.HasPrefix(held, "<function=") {
		return held
	}
	textCall := regexp.MustCompile(`(?s)^(?:<tool_call>\s*(\{.*?\}|\[.*?\])\s*</tool_call>|` +
		`(?:<tool_call>\s*)?<function=([^>\s]+)>(.*?)</function>(?:\s*</tool_call>)?)\s*`)
	for rest := held; rest != ""; {
		match := textCall.FindStringSubmatch(rest)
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
		args := cmp.Or(call.Get("arguments").Raw, taggedArguments(a.tools[i], tags))
		a.calls = append(a.calls, &partialCall{name: a.tools[i].Name, args: []byte(args)})
	}
	return len(calls) > 0 && (asJSON == "" || json.Valid([]byte(asJSON)))
}

// taggedArguments needs the schema, because tags do not tell 5 from "5".
func taggedArguments(tool Tool, tags string) string {
	args, parameter := object{}, regexp.MustCompile(`(?s)<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>`)
	for _, p := range parameter.FindAllStringSubmatch(tags, -1) {
		args[p[1]] = p[2]
		kind := gjson.GetBytes(tool.Schema, "properties."+gjson.Escape(p[1])+".type")
		if kind.Exists() && kind.Str != "string" && json.Valid([]byte(p[2])) {
			args[p[1]] = json.RawMessage(p[2])
		}
	}
	encoded, _ := json.Marshal(args) // strings and valid JSON cannot fail
	return string(encoded)
}
