package llm

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	anthropic "github.com/anthropics/anthropic-sdk-go"
	"github.com/tidwall/gjson"
)

// claude streams blocks, each of them the events that block returns, as Anthropic's API does.
func claude(stopReason string, blocks ...[]string) http.HandlerFunc {
	events := []string{`{"type":"message_start","message":{"content":[],"stop_reason":null,"usage":{"input_tokens":10,` +
		`"cache_read_input_tokens":1000,"cache_creation_input_tokens":100,"output_tokens":1}}}`, `{"type":"ping"}`}
	for i, block := range blocks {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block[0]))
		for _, piece := range block[1:] {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, i, piece))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, i))
	}
	if stopReason != "" {
		events = append(events, `{"type":"message_delta","delta":{"stop_reason":"`+stopReason+`"},"usage":{"output_tokens":20}}`,
			`{"type":"message_stop"}`)
	}
	var body strings.Builder
	for _, event := range events {
		fmt.Fprintf(&body, "event: %s\ndata: %s\n\n", gjson.Get(event, "type").Str, event)
	}
	return status(200, body.String())
}

func says(s string) []string {
	return has(`{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(s)+`}`)
}

func uses(id string, pieces ...string) []string {
	block := has(`{"type":"tool_use","id":"` + id + `","name":"read","input":{}}`)
	for _, piece := range pieces {
		block = append(block, `{"type":"input_json_delta","partial_json":`+quote(piece)+`}`)
	}
	return block
}

var (
	native   = Config{API: "messages"}
	claudeOK = claude("end_turn", says("ok"))
	ponders  = has(`{"type":"thinking","thinking":"","signature":""}`, `{"type":"thinking_delta","thinking":"R"}`,
		`{"type":"thinking_delta","thinking":"2"}`, `{"type":"signature_delta","signature":"S"}`)
	shot = []Image{{MediaType: "image/png", Data: []byte("PNG")}} // UE5H in base 64
)

func messagesCases() []wireCase {
	const thought, mark = `{"signature":"S","thinking":"R2","type":"thinking"}`, `"cache_control":{"type":"ephemeral"}`
	thinks := claude("tool_use", ponders, uses("a", `{"path"`, `:"x"}`))
	effort := Config{API: "messages", ReasoningEffort: "high"}
	foreign := asked("functions.read:0")
	foreign.Replay = json.RawMessage(`{"author":"other@127.0.0.1","thoughts":{"0":` + thought + `}}`)
	switched := []Message{user("hi"), foreign, result("functions.read:0", "r")}
	compatible := asked("a")
	compatible.Replay = json.RawMessage(`{"author":"m@127.0.0.1","field":"reasoning_content","reasoning":"R"}`)
	return []wireCase{
		{name: "Anthropic streams thinking, text and calls", cfg: native, text: "Looking.", reasoning: "R2",
			script: script(claude("tool_use", ponders, says("Looking."), uses("a", "", `{"path"`, `:"x"}`), uses("b"))),
			calls:  `a read {"path":"x"}; b read {}`, usage: Usage{Input: 1110, Cached: 1000, Output: 20},
			sent:    has(`"max_tokens":64000`, `"stream":true`, `"input_schema":{"type":"object"`, mark),
			notSent: has("strict", "thinking", "temperature")},
		{name: "Anthropic's thinking returns signed and in its place", cfg: native, turns: 2, text: "ok",
			script: script(claude("tool_use", ponders, uses("a"), has(`{"type":"redacted_thinking","data":"D"}`), uses("b")), claudeOK),
			sent:   has(`[`+thought+`,{"id":"a"`, `"tool_use"},{"data":"D","type":"redacted_thinking"},{"id":"b"`)},
		{name: "Anthropic is not shown another model's thinking", cfg: native, history: switched, script: script(claudeOK),
			text: "ok", notSent: has("thinking")},
		{name: "Anthropic resumes what its compatible endpoint wrote", cfg: native, script: script(claudeOK), text: "ok",
			history: []Message{user("hi"), compatible, result("a", "r")}, sent: has(`"tool_use_id":"a"`), notSent: has("reasoning")},
		{name: "Anthropic's objection to an id is met", cfg: native, history: switched, text: "ok", notSent: has("functions.read"),
			script: script(refuse(400, "messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"), claudeOK)},
		{name: "Anthropic's demand for thinking after a switch is met", cfg: effort, history: switched, text: "ok",
			script: script(refuse(400, "Expected `thinking` or `redacted_thinking`, but found `tool_use`"), claudeOK),
			notice: "reasoning_effort", notSent: has("thinking")},
		{name: "Anthropic drops thinking whose conversation changed", cfg: native, turns: 3, text: "ok",
			script: script(thinks, refuse(400, "Invalid `signature` in `thinking` block. The block is bound to a different "+
				"conversation. Set `thinking.block_binding.prefix_mismatch_behavior`"), claudeOK, claudeOK),
			sent: has(`"prefix_mismatch_behavior":"drop_block"`, thought)},
		{name: "Anthropic is not sent a signature that it refuses", cfg: native, turns: 2, text: "ok", notSent: has("thinking"),
			script: script(thinks, refuse(400, "messages.1.content.0: Invalid `signature` in `thinking` block"), claudeOK)},
		{name: "Anthropic gets no blank text", cfg: native, script: script(claudeOK), text: "ok", notSent: has(`"text":" "`, `"text":""`),
			history: []Message{user("hi"), {Role: "assistant", Content: " ", Calls: asked("a").Calls}, result("a", ""), user(" ")}},
		{name: "Anthropic's effort", cfg: effort, script: script(claudeOK), text: "ok",
			sent: has(`"output_config":{"effort":"high"}`, `"type":"adaptive"`)},
		{name: "Anthropic's schema", cfg: native, req: Request{Schema: json.RawMessage(`{"type":"object"}`)}, text: "ok",
			script: script(claudeOK), sent: has(`"format":{"schema":{"type":"object"},"type":"json_schema"}`), notSent: has("temperature")},
		{name: "Anthropic's smaller output limit is kept", cfg: native, text: "ok", sent: has(`"max_tokens":32000`),
			script: script(refuse(400, "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens"), claudeOK)},
		{name: "Anthropic's refusal is no answer", cfg: native, script: script(claude("refusal", says("half"))), err: "would not answer"},
		{name: "Anthropic's cut call is not run", cfg: native, script: script(claude("max_tokens", uses("a", `{"pa`))),
			calls: "a read {}!", notice: "output limit"},
		{name: "Anthropic's cut stream is retried", cfg: native, script: script(claude("", says("half")), claudeOK), text: "ok"},
		{name: "Anthropic's full window is an overflow", cfg: native, window: -1,
			script: script(claude("model_context_window_exceeded", says("half")))},
		{name: "Anthropic's long prompt is one", cfg: native, window: 200000, requests: 1,
			script: script(refuse(400, "prompt is too long: 210000 tokens > 200000 maximum"))},
		{name: "Anthropic's overload is retried", cfg: native, text: "ok", script: script(status(529, "{}"),
			status(200, "event: error\n"+data(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)), claudeOK)},
		{name: "Anthropic's spent credit stops at once", cfg: native, err: "out of credit",
			script: script(refuse(400, "Your credit balance is too low to access the Anthropic API."))},
		{name: "a message that is not streamed is no answer", cfg: native, err: "empty", requests: 3,
			script: script(status(200, `{"type":"message","stop_reason":"end_turn","content":[{"type":"text","text":"ok"}]}`))},
		{name: "a moved Anthropic preset speaks Chat Completions", cfg: Config{Provider: "anthropic"}, script: script(ok), text: "ok",
			sent: has("stream_options")},
	}
}

func imageCases() []wireCase {
	const address = `"data:image/png;base64,UE5H"`
	pasted := []Message{{Role: "user", Content: "see", Images: shot}}
	two := Message{Role: "assistant", Calls: slices.Concat(asked("a").Calls, asked("b").Calls)}
	read := []Message{user("hi"), two, {Role: "tool", CallID: "a", Content: "r", Images: shot}, result("b", "s")}
	responsesOK := cut(`{"type":"response.output_text.delta","delta":"ok"}`, `{"type":"response.completed"}`)
	cases := []wireCase{
		{name: "an image is a part, and is counted", history: pasted, script: script(ok), text: "ok",
			sent: has(`{"image_url":{"url":` + address + `},"type":"image_url"}`), usage: Usage{Input: 1042, Output: 5, Estimated: true}},
		{name: "a result's image follows the step's results", history: read, script: script(ok), text: "ok",
			sent: has(`"content":"r","tool_call_id":"a"`, `"tool_call_id":"b"},{"role":"user"`, address)},
		{name: "and does not follow them directly on Mistral", cfg: Config{Provider: "mistral"}, history: read, script: script(ok),
			text: "ok", sent: has(`{"role":"assistant","content":"(waiting)"},{"role":"user"`)},
		{name: "a result holds its image in Responses", cfg: Config{API: "responses"}, history: read, script: script(responsesOK),
			text: "ok", sent: has(`"output":[{"text":"r","type":"input_text"},{"detail":"auto","image_url":` + address)},
		{name: "and in Messages", cfg: native, history: read, script: script(claudeOK), text: "ok",
			sent: has(`{"source":{"data":"UE5H","media_type":"image/png","type":"base64"},"type":"image"}],"type":"tool_result"`)},
		{name: "images are not blamed for a refusal that stays", history: pasted, script: script(refuse(400, "No.")),
			err: "HTTP 400: No; ", requests: 2},
	}
	for who, refusal := range map[string]http.HandlerFunc{
		"DeepSeek":   refuse(400, "unknown variant `image_url`, expected `text`"),
		"OpenRouter": refuse(404, "No endpoints found that support image input"),
		"llama.cpp":  refuse(500, "image input is not supported"),
		"any":        refuse(422, "invalid request"),
	} {
		cases = append(cases, wireCase{name: "text stands in for a refused image: " + who, history: read,
			script: script(refusal, ok), text: "ok", notice: "m cannot see images", sent: has("An image is left out"), notSent: has("UE5H")})
	}
	return cases
}

func hostedCases() []wireCase {
	groq, mistral := Config{Provider: "groq"}, Config{Provider: "mistral"}
	conversation := []Message{{Role: "system", Content: "s"}, user("hi")}
	schema := Request{Schema: json.RawMessage(`{"type":"object"}`)}
	afford := func(n string) http.HandlerFunc {
		return refuse(402, "This request requires more credits, or fewer max_tokens. You requested up to 65536 tokens, but can only afford "+n+".")
	}
	tooLarge := func(code int, requested string) http.HandlerFunc {
		return status(code, `{"error":{"message":"Request too large for model on tokens per minute (TPM): Limit 8000, Requested `+
			requested+`, please reduce your message size and try again.","type":"tokens","code":"rate_limit_exceeded"}}`)
	}
	cutCall := sse(call(`"id":"a",`, "read", `{"pa`), finish("length"))
	var many []Tool
	for i := range 130 {
		many = append(many, Tool{Name: fmt.Sprint("t", i+1)})
	}
	cases := []wireCase{
		{name: "OpenRouter is asked for what can be afforded", script: script(afford("30104"), ok), text: "ok",
			sent: has(`"max_tokens":30104`)},
		{name: "unless that is next to nothing", script: script(afford("12")), err: "out of credit"},
		{name: "and only once", script: script(afford("3000"), afford("2000")), err: "out of credit"},
		{name: "OpenRouter's own router is asked to cache", cfg: Config{Provider: "openrouter", Model: "openrouter/auto"},
			history: conversation, script: script(ok), text: "ok", sent: has("cache_control", `"prompt_cache_key":"`)},
		{name: "Mistral gets a cache key", cfg: mistral, history: conversation, script: script(ok), text: "ok",
			sent: has(`"prompt_cache_key":"`)},
		{name: "a refused cache key is dropped", cfg: Config{Provider: "azure"}, history: conversation, text: "ok",
			script: script(refuse(400, "Unrecognized request argument supplied: prompt_cache_key"), ok), notSent: has("cache")},
		{name: "an unknown server gets none", history: conversation, script: script(ok), text: "ok", notSent: has("cache")},
		{name: "Groq's 413 is an overflow", cfg: groq, script: script(tooLarge(413, "9000")), window: 8000},
		{name: "so is the same as a 429", script: script(tooLarge(429, "9000")), window: 8000},
		{name: "and any 413", script: script(status(413, "<html>")), window: -1},
		{name: "Groq's limit is raised after a cut", cfg: groq, script: script(cutCall, sse(text("half"), finish("length")), ok),
			text: "ok", sent: has(`"max_tokens":32768`)},
		{name: "as far as the minute's allowance goes", cfg: groq, script: script(cutCall, tooLarge(413, "10192"), ok),
			text: "ok", sent: has(`"max_tokens":6000`)},
		{name: "and then the cause is named", cfg: groq, script: script(cutCall, tooLarge(413, "10192"), cutCall),
			calls: "a read {}!", notice: "output limit"},
		{name: "the user's limit is not raised", cfg: Config{Provider: "groq", MaxTokens: 99}, script: script(cutCall),
			calls: "a read {}!", notice: "raise max_tokens"},
		{name: "the model is told of a failed call", cfg: groq, text: "ok", sent: has("was discarded", "missing path"),
			script: script(sse(text("half"), `{"error":{"message":"Tool call validation failed: missing path",`+
				`"code":"tool_use_failed","failed_generation":"prompt is too long","status_code":400}}`), ok)},
		{name: "and of a malformed one", text: "ok", sent: has("was discarded"),
			script: script(sse(text("half"), finish("function_call_filter: MALFORMED_FUNCTION_CALL")), ok)},
		{name: "which is never an answer", err: "malformed tool call", requests: 3,
			script: script(sse(text("half"), finish("function_call_filter: MALFORMED_FUNCTION_CALL")))},
		{name: "nor is a refusal", script: script(sse(delta(`"refusal":"I cannot."`), stop)), err: "would not answer.*I cannot"},
		{name: "nor one in Responses", cfg: Config{API: "responses"}, err: "would not answer.*I cannot",
			script: script(cut(`{"type":"response.refusal.delta","delta":"I cannot."}`, `{"type":"response.completed"}`))},
		{name: "an unusual word for an ordinary end is one", script: script(sse(text("ok"), finish("eos_token"))), text: "ok"},
		{name: "a wait asked for in the stream is kept", cfg: Config{API: "responses"}, wait: 2760 * time.Microsecond,
			script: script(cut(`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded",` +
				`"message":"Limit 30000, Used 29000, Requested 2000. Please try again in 0.00276s."}}}`)), err: "tried 6", requests: 6},
		{name: "a long one is reported", script: script(refuse(429, "Please try again in 7m12.5s.")), err: "try again in 7m13s"},
		{name: "Mistral gets top_p with temperature 0", cfg: mistral, req: schema, script: script(ok), text: "ok",
			sent: has(`"temperature":0`, `"top_p":1`)},
		{name: "as does any server that asks", req: schema, text: "ok", sent: has(`"top_p":1`, "response_format"),
			script: script(refuse(400, "top_p must be 1 when using greedy sampling."), ok)},
		{name: "DeepSeek's thinking has a switch", cfg: Config{Provider: "deepseek", ReasoningEffort: "none"}, script: script(ok),
			text: "ok", sent: has(`"thinking":{"type":"disabled"}`), notSent: has("reasoning_effort")},
		{name: "too many tools are cut aloud", req: Request{Tools: many}, text: "ok", notice: "at most 128 tools",
			script: script(refuse(400, "Invalid 'tools': array too long. Expected an array with maximum length 128"), ok),
			sent:   has(`"read"`, `"t127"`), notSent: has(`"t128"`)},
		{name: "reasoning left out of the output's count is counted", text: "ok", usage: Usage{Input: 9, Output: 30},
			script: script(sse(text("ok"), usage(`"prompt_tokens":9,"completion_tokens":2,"total_tokens":39`)))},
	}
	for _, reason := range has("SAFETY", "RECITATION", "BLOCKLIST", "SPII", "content_filter: PROHIBITED_CONTENT", "sensitive") {
		cases = append(cases, wireCase{name: reason + " is no answer", script: script(sse(callRead, finish(reason))), err: "content filter"})
	}
	return cases
}

func TestAnthropicGetsItsOwnAPIAndHeader(t *testing.T) {
	c, err := newClient(Config{Provider: "anthropic", Model: "m"})
	if err != nil || c.cfg.API != messagesAPI {
		t.Fatalf("API %q, error %v", c.cfg.API, err)
	}
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "another tool's")
	t.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
	s := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		h := r.Header
		claude("end_turn", says(h.Get("X-Api-Key")+" "+h.Get("Anthropic-Version")+" "+h.Get("Authorization")+"."))(w, r)
	})
	reply, err := s.open(t, Config{API: "messages", APIKey: "k"}).Complete(t.Context(), hello, nil)
	if reply.Message.Content != "k 2023-06-01 ." {
		t.Errorf("the server saw %q, error %v", reply.Message.Content, err)
	}
}

// What the SDK's types do not know is lost on the way through them.
func TestAMessagesRequestSurvivesTheSDKsTypes(t *testing.T) {
	s := serve(t, nil, claude("tool_use", ponders, says("A"), uses("a", `{"path":"x"}`)))
	c := s.open(t, Config{API: "messages", ReasoningEffort: "low", Temperature: new(float32(1))})
	req := Request{Tools: []Tool{readTool}, Schema: json.RawMessage(`{"type":"object"}`),
		Messages: []Message{{Role: "system", Content: "s"}, {Role: "user", Content: "hi", Images: shot}}}
	for range 2 {
		reply, err := c.Complete(t.Context(), req, nil)
		if err != nil {
			t.Fatal(err)
		}
		req.Messages = append(req.Messages, reply.Message, Message{Role: "tool", CallID: "a", Content: "r", Images: shot})
	}
	bodies, _ := s.seen()
	var typed anthropic.MessageNewParams
	if err := json.Unmarshal([]byte(bodies[1]), &typed); err != nil {
		t.Fatal(err)
	}
	again, _ := json.Marshal(typed)
	sent := gjson.Parse(bodies[1]).Value().(object)
	delete(sent, "stream")
	if !reflect.DeepEqual(gjson.ParseBytes(again).Value(), sent) || strings.Count(bodies[1], "cache_control") != 3 {
		t.Errorf("sent %s\nread %s", bodies[1], again)
	}
}

func TestCost(t *testing.T) {
	counted := func(members string) http.HandlerFunc {
		return sse(text("ok"), stop, usage(`"completion_tokens":20,`+members))
	}
	plain, set := counted(`"prompt_tokens":1000`), Config{Price: &Price{Input: 1, Output: 10}}
	const unknown = -1
	for _, tc := range []struct {
		name       string
		cfg        Config
		script     []http.HandlerFunc
		millionths float64
	}{
		{"the catalogue prices a cache's reads and writes", Config{Provider: "anthropic", Model: "claude-sonnet-4-6", API: "messages"},
			script(claudeOK), 10*3 + 1000*0.3 + 100*3.75 + 20*15},
		{"a setting wins", Config{Provider: "openai", Model: "gpt-4o", Price: set.Price}, script(plain), 1200},
		{"the server's figure wins over that", set, script(counted(`"prompt_tokens":1000,"cost":0.5`)), 500_000},
		{"free is a price", Config{}, script(counted(`"prompt_tokens":1000,"cost":0`)), 0},
		{"a fee beside the user's own key is not", Config{}, script(counted(`"prompt_tokens":9,"cost":0.1,"is_byok":true`)), unknown},
		{"a void try is paid for", set, script(sse(stop, usage(`"prompt_tokens":1000`)), plain), 2200},
		{"an unlisted model has none", Config{Provider: "openai", Model: "gpt-4"}, script(plain), unknown},
		{"nor has a listed name on another server", Config{Model: "openai/gpt-4o"}, script(plain), unknown},
		{"nor a row without one", Config{Provider: "deepseek", Model: "deepseek-flash"}, script(plain), unknown},
		{"nor a prompt beyond its tier", Config{Provider: "gemini", Model: "gemini-pro-latest"},
			script(counted(`"prompt_tokens":200001`)), unknown},
		{"nor tokens that nobody counted", set, script(ok), unknown},
	} {
		reply, err := serve(t, nil, tc.script...).open(t, tc.cfg).Complete(t.Context(), hello, nil)
		got := float64(unknown)
		if reply.Usage.Cost != nil {
			got = *reply.Usage.Cost * 1e6
		}
		if err != nil || math.Abs(got-tc.millionths) > 1e-6 {
			t.Errorf("%s: %v millionths of a dollar, want %v; error %v", tc.name, got, tc.millionths, err)
		}
	}
}

func TestEveryRowOfTheCatalogueIsRead(t *testing.T) {
	for line := range strings.Lines(catalogue) {
		if columns := strings.Fields(line); len(columns) > 0 && columns[0] != "#" {
			provider, model, _ := strings.Cut(columns[0], "/")
			c, err := newClient(Config{Provider: provider, Model: model})
			if err != nil {
				t.Fatal(err)
			}
			_, pricedUpTo, p := c.listing()
			read := fmt.Sprintln(c.Window(t.Context()), pricedUpTo, p.Input, p.Output, p.Cached, p.CacheWrite)
			if want := strings.Join(columns[1:], " ") + strings.Repeat(" 0", 7-len(columns)) + "\n"; read != want {
				t.Errorf("%s is read as %s", line, read)
			}
		}
	}
}

func TestEveryHostedPresetRoutesWithLessAndFallsBack(t *testing.T) {
	either := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/responses" {
			cut(`{"type":"response.output_text.delta","delta":"ok"}`, `{"type":"response.completed"}`)(w, r)
		} else {
			ok(w, r)
		}
	}
	for _, preset := range Providers() {
		s := serve(t, nil, either, refuse(404, "no such model"), either)
		c := s.open(t, Config{Provider: preset.Name, Model: preset.Model, ReasoningEffort: "high"})
		if preset.Local {
			if Router(c) != Model(c) || Hosted(c) {
				t.Errorf("%s has a router of its own", preset.Name)
			}
			continue
		}
		for range 3 {
			if _, err := Router(c).Complete(t.Context(), hello, nil); err != nil {
				t.Fatal(preset.Name, err)
			}
		}
		bodies, _ := s.seen()
		var main []bool
		for _, body := range bodies {
			main = append(main, strings.Contains(body, `"high"`) && gjson.Get(body, "model").Str == c.cfg.Model)
		}
		if !slices.Equal(main, []bool{false, false, true, true}) {
			t.Errorf("%s was sent %v", preset.Name, bodies)
		}
		if small := Router(c).(*router).small; preset.Name != "azure" && preset.Name != "openrouter" {
			if c.Window(t.Context()) == 0 || small.Window(t.Context()) == 0 {
				t.Errorf("%s or %s is not in the catalogue", c.Name(), small.Name())
			}
		}
	}
}

func TestTheEffortCanChange(t *testing.T) {
	s := serve(t, nil, ok)
	c := s.open(t, Config{ReasoningEffort: "high"})
	for _, m := range []Model{WithEffort(c, "low"), WithEffort(c, ""), c} {
		if _, err := m.Complete(t.Context(), hello, nil); err != nil {
			t.Fatal(err)
		}
	}
	bodies, _ := s.seen()
	for i, want := range has("low", "", "high") {
		if got := gjson.Get(bodies[i], "reasoning_effort").Str; got != want {
			t.Errorf("effort %q, want %q", got, want)
		}
	}
}
