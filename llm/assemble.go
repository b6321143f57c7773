package llm

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
)

// An assembler builds a message from the events of one stream, and passes on what is fit to show.
type assembler struct {
	on       func(Delta)
	progress func(piece string) // tells the exchange that the server is at work, unless piece is empty
	tools    []Tool
	streamed bool

	content    strings.Builder
	phase      int // how far content has been understood
	start      int // where in content the answer begins
	shown      int // how much of content has been passed on
	reasoning  strings.Builder
	calls      []*partialCall
	replay     replay
	lastDetail string // the type and index of the last of replay.Details
	finish     string
	usage      Usage
}

const (
	opening  = iota // a <think> block may yet begin
	thinking        // inside it
	thought         // after it, before the answer
	answering
)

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

// addUsage keeps the last count, since some servers send running totals.
func (a *assembler) addUsage(usage gjson.Result) {
	if input := first(usage, "prompt_tokens", "input_tokens").Int(); input > 0 {
		output := first(usage, "completion_tokens", "output_tokens")
		cached := first(usage, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens",
			"prompt_cache_hit_tokens", "cached_tokens")
		a.usage = Usage{Input: int(input), Output: int(output.Int()), Cached: int(cached.Int())}
	}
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
	for {
		rest := a.content.String()[a.shown:]
		trimmed := strings.TrimLeftFunc(rest, unicode.IsSpace)
		switch {
		case a.phase == answering:
			n := len(rest)
			if len(a.tools) > 0 {
				n = min(before(rest, "<tool_call>"), before(rest, "<function="))
			}
			a.shown += n
			a.emit(Delta{Text: rest[:n]})
			return
		case a.phase == thinking:
			n := before(rest, "</think>")
			a.shown += n
			a.addReasoning(rest[:n])
			if !strings.HasPrefix(rest[n:], "</think>") {
				return
			}
			a.phase, a.shown = thought, a.shown+len("</think>")
		case a.phase == opening && strings.HasPrefix(trimmed, "<think>"):
			a.phase, a.shown = thinking, len(rest)-len(trimmed)+len("<think>")
		case trimmed == "" || a.phase == opening && strings.HasPrefix("<think>", trimmed):
			return
		default:
			if a.phase == thought {
				a.shown += len(rest) - len(trimmed)
			}
			a.phase, a.start = answering, a.shown
		}
	}
}

// before returns the length of text up to tag, or up to an ending that may grow into tag.
func before(text, tag string) int {
	if i := strings.Index(text, tag); i >= 0 {
		return i
	}
	if i := strings.LastIndexByte(text, '<'); i >= 0 && strings.HasPrefix(tag, text[i:]) {
		return i
	}
	return len(text)
}

func (a *assembler) truncated() bool {
	return slices.Contains([]string{"length", "model_length", "max_tokens", "max_output_tokens"}, a.finish)
}

// endings are the finish reasons with which a reply is no answer.
var endings = map[string]*failure{
	"content_filter":               {Cause: "a content filter stopped the reply", Next: "reword the request"},
	"abort":                        {Cause: "the server gave up on the reply", Tries: 3, Next: "try again"},
	"insufficient_system_resource": {Cause: "the server had no room for the reply", Tries: 3, Next: "try again"},
}

// message returns the finished message, or why there is none.
func (a *assembler) message(author string) (Message, error) {
	if f := endings[a.finish]; f != nil {
		return Message{}, f
	}
	if a.truncated() && len(a.calls) == 0 {
		return Message{}, &failure{Cause: "the reply reached the output limit before it was finished",
			Next: "ask for less at once, or raise max_tokens in the config"}
	}
	content := a.content.String()
	if a.phase == thinking || a.phase == thought {
		a.start, a.shown = len(content), len(content)
	}
	held := content[a.shown:]
	if len(a.calls) == 0 && len(a.tools) > 0 && held != "" {
		held = a.recoverCalls(content[a.start:a.shown], held)
	}
	m := Message{Role: "assistant", Content: content[a.start:a.shown] + held, Calls: a.finishCalls()}
	if strings.TrimSpace(m.Content) == "" {
		m.Content, held = "", ""
	}
	if m.Content == "" && len(m.Calls) == 0 {
		return Message{}, &failure{Cause: ErrEmpty.Error(), kind: ErrEmpty, Tries: 3,
			Next: "try again, or use another model"}
	}
	a.emit(Delta{Text: held})

	r := a.replay
	r.Author, r.Think = author, content[:a.start]
	if r.Field != "" {
		r.Reasoning = a.reasoning.String()
	}
	if r.Think+r.Reasoning == "" && r.Details == nil && len(r.Extra) == 0 && r.Items == nil {
		return m, nil
	}
	var err error
	m.Replay, err = json.Marshal(r)
	return m, err
}
