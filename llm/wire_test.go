package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A wireCase is one way in which a server differs from the textbook, and what the client must make of it.
type wireCase struct {
	name    string
	cfg     Config
	history []Message // default: one user message
	req     Request
	script  []http.HandlerFunc
	routes  map[string]http.HandlerFunc
	turns   int // how many replies to ask for, each added to the history; default 1

	text, reasoning string // of the last reply
	calls           string // as "id name args", with * for a made-up id and ! for Broken
	notice, err     string
	usage           Usage
	window          int // of the OverflowError, or -1 for one with no size
	wait            time.Duration
	requests        int      // default: one for each answer in the script
	sent, notSent   []string // in the last request
}

func script(answers ...http.HandlerFunc) []http.HandlerFunc { return answers }
func has(fragments ...string) []string                      { return fragments }

func wireCases() []wireCase {
	const readX = `a read {"path":"x"}`
	thinks := sse(delta(`"reasoning_content":"R"`), callRead, stop)
	toolTurn := []Message{user("hi"), asked("call_long_id"), result("call_long_id", "r")}
	signed := sse(call(`"id":"a","extra_content":{"google":{"thought_signature":"S"}},`, "read", "{}"), stop)
	foreign := asked("a")
	foreign.Replay = json.RawMessage(`{"author":"other@127.0.0.1","field":"reasoning","reasoning":"R","extra":{"0":{"k":"S"}}}`)
	completed := `{"type":"response.completed","response":{"error":null,"incomplete_details":null,` +
		`"usage":{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}}}}`
	responsesOK := cut(`{"type":"response.output_text.delta","delta":"ok"}`, completed)
	item := func(kind, item string) string {
		return `{"type":"response.output_item.` + kind + `","item":` + item + `}`
	}
	reasoningItem := `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E"}`
	callItem := `{"type":"function_call","call_id":"c","name":"read","arguments":"{}","phase":"p"}`
	vllmOverflow := status(400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`)
	llamaOverflow := `{"type":"exceed_context_size_error","message":"too long","n_prompt_tokens":9000,"n_ctx":8192}`
	ollamaReads := func(tokens string) []http.HandlerFunc {
		return script(sse(`{"system_fingerprint":"fp_ollama","choices":[{"delta":{"content":"ok"}}]}`, stop,
			usage(`"completion_tokens":1,"prompt_tokens":`+tokens)))
	}
	ps := status(200, `{"models":[{"name":"other","context_length":99},{"name":"m:latest","context_length":2048}]}`)
	oldOllama := map[string]http.HandlerFunc{"/api/ps": ps}
	sized := func(tokens int) []Message { return []Message{user(strings.Repeat("word", tokens))} }
	schema := Request{Schema: json.RawMessage(`{"type":"object"}`)}

	return []wireCase{
		{name: "reasoning_content is sent back", turns: 2, script: script(thinks, ok), text: "ok",
			sent: has(`"reasoning_content":"R"`)},
		{name: "a demand for reasoning_content is met", history: toolTurn, text: "ok", sent: has(`"reasoning_content":" "`),
			script: script(refuse(400, "reasoning_content is missing in assistant tool call message"), ok)},
		{name: "DeepSeek gets a placeholder unasked", cfg: Config{Provider: "deepseek"}, history: toolTurn,
			script: script(ok), text: "ok", sent: has(`"reasoning_content":" "`)},
		{name: "other providers get no placeholder", history: toolTurn, script: script(ok), text: "ok", notSent: has("reasoning")},
		{name: "a forbidden field is dropped and remembered", turns: 3, text: "ok", notSent: has("reasoning"),
			script: script(thinks, status(422, `{"detail":[{"type":"extra_forbidden",`+
				`"loc":["body","messages",3,"assistant","reasoning_content"]}]}`), ok, ok)},
		{name: "a received field may be refused", turns: 2, text: "ok", notSent: has("reasoning"),
			script: script(sse(delta(`"reasoning":"R"`), callRead), refuse(400, "property 'reasoning' is unsupported"), ok)},
		{name: "reasoning returns under its own name", turns: 2, text: "ok", sent: has(`"reasoning":"R"`),
			script: script(sse(delta(`"reasoning":"R"`), callRead), ok)},
		{name: "reasoning under both names counts once", text: "ok", reasoning: "R",
			script: script(sse(delta(`"reasoning":"R","reasoning_content":"R"`), text("ok")))},
		{name: "reasoning_details are rejoined", turns: 2, text: "ok",
			script: script(sse(delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a"}]`),
				delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b"}]`),
				delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"S"},`+
					`{"type":"reasoning.encrypted","data":"1"},{"type":"reasoning.encrypted","data":"2"}]`), callRead), ok),
			sent: has(`[{"index":0,"signature":"S","text":"ab","type":"reasoning.text"},` +
				`{"data":"1","type":"reasoning.encrypted"},{"data":"2","type":"reasoning.encrypted"}]`)},
		{name: "a thought signature returns on its call", turns: 2, script: script(signed, ok), text: "ok",
			sent: has(`"arguments":"{}"},"extra_content":{"google":{"thought_signature":"S"}}`)},
		{name: "another model is shown no reasoning", history: []Message{user("hi"), foreign, result("a", "r")},
			script: script(ok), text: "ok", notSent: has("extra_content", "reasoning")},
		{name: "unsigned calls get the placeholder", history: toolTurn, text: "ok",
			script: script(refuse(400, "Function call is missing a thought_signature"), ok),
			sent:   has("skip_thought_signature_validator")},
		{name: "a leading think block is reasoning", text: "use <think> tags", reasoning: "a<b",
			script: script(sse(text("\n<th"), text("ink>a<"), text("b</thi"), text("nk>\n\n"), text("use <think> tags")))},
		{name: "a think block is replayed as written", turns: 2, text: "ok", sent: has(`"content":` + quote("<think>R</think>\nA")),
			script: script(sse(text("<think>R</think>\nA")), ok)},
		{name: "an unclosed block is no answer", script: script(sse(text("<think>R"), stop)), err: "empty", requests: 3},
		{name: "content may be a list of parts", text: "ok", reasoning: "R", script: script(sse(
			delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"R"}]},{"type":"new"}]`),
			delta(`"content":null`), delta(`"content":[{"type":"text","text":"o"}]`), text("k")))},
		{name: "calls need no index", calls: `a read {"n":1}; b read {}; * read {"n":3}`, script: script(sse(
			call(`"id":"a",`, "read", `{"n"`), call("", "", `:1}`), call(`"id":"b",`, "read", "{}"), call("", "read", `{"n":3}`)))},
		{name: "indexed calls may interleave", calls: `a read {"n":1}; b read {"n":2}`, script: script(sse(
			call(`"index":0,"id":"a",`, "read", `{"n"`), call(`"index":1,"id":"b",`, "read", `{"n"`),
			call(`"index":0,`, "", ":1}"), call(`"index":1,`, "", ":2}")))},
		{name: "a new id is a new call", calls: readX + "; b read {}",
			script: script(sse(callRead, call(`"index":0,"id":"b",`, "read", "{}")))},
		{name: "calls count whatever the finish reason", script: script(sse(callRead, stop)), calls: readX},
		{name: "DONE alone is an end", script: script(sse(text("ok"))), text: "ok"},
		{name: "a finish reason alone is an end", script: script(cut(text("ok"), stop)), text: "ok"},
		{name: "a stream with no end mark was cut", script: script(cut(text("half"), callRead)), err: "cut short", requests: 3},
		{name: "a cut reply is taken back and retried", script: script(cut(text("half")), ok), text: "ok"},
		{name: "the end of the connection can be trusted", cfg: Config{TrustEOF: true},
			script: script(cut(text("ok"))), text: "ok"},
		{name: "no arguments are an empty object", calls: "a read {}; b read {}", script: script(sse(
			call(`"id":"a",`, "read", ""), delta(`"tool_calls":[{"id":"b","function":{"name":"read"}}]`)))},
		{name: "cut arguments are broken", calls: "a read {}!",
			script: script(sse(call(`"id":"a",`, "read", `{"path":"a`), finish("tool_calls")))},
		{name: "no call of a truncated reply runs", script: script(sse(callRead, finish("length"))), calls: "a read {}!",
			notice: "output limit"},
		{name: "truncated text is an error", script: script(sse(text("half"), finish("length"))), err: "output limit"},
		{name: "arguments that are sent twice are not run", calls: "a read {}!",
			script: script(sse(call(`"id":"a",`, "read", `{"a"`), call("", "", ":1}"), call("", "", `{"a":1}`)))},
		{name: "overlaps are left alone", calls: `a read {"a":"xxxx"}`,
			script: script(sse(call(`"id":"a",`, "read", `{"a":"xx`), call(`"id":"a",`, "read", `xx"}`)))},
		{name: "an inner object of a cut call is not the call", calls: "a read {}!",
			script: script(sse(call(`"id":"a",`, "read", `{"a":`), call("", "", `{"b":1}`)))},
		{name: "arguments may be an object", calls: `a read {"a":1}`,
			script: script(sse(delta(`"tool_calls":[{"id":"a","function":{"name":"read","arguments":{"a":1}}}]`)))},
		{name: "a missing id is made up", script: script(sse(call(`"id":"",`, "read", "{}"))), calls: "* read {}"},
		{name: "a repeat within a message is renamed", calls: readX + "; * read {}",
			script: script(sse(callRead, call(`"index":1,"id":"a",`, "read", "{}")))},
		{name: "an id repeated across turns is renamed on demand", text: "ok",
			history: []Message{user("hi"), asked("a"), result("a", "1"), asked("a"), result("a", "2")},
			script:  script(refuse(400, "`tool_use` ids must be unique"), ok),
			sent:    has(`"1","tool_call_id":"c00000001"`, `"2","tool_call_id":"c00000002"`)},
		{name: "ids become nine characters", history: toolTurn, text: "ok",
			script: script(refuse(400, "Tool call id was x but must be a-z, A-Z, 0-9, with a length of 9."), ok),
			sent:   has(`"id":"c00000001"`, `"tool_call_id":"c00000001"`), notSent: has("call_long_id")},
		{name: "ids are otherwise untouched", turns: 2, text: "ok", sent: has(`"tool_call_id":"functions.read:0"`),
			script: script(sse(call(`"id":"functions.read:0",`, "read", "{}")), ok)},
		{name: "a call written as JSON is recovered", text: "Looking. ", calls: `* read {"path":"x"}`, script: script(sse(
			text("Looking. <tool"), text(`_call>{"name":"read","arguments":{"path":"x"}}</tool_call>`)))},
		{name: "a call written as tags is recovered", calls: `* read {"limit":5,"path":"7"}`, script: script(sse(text(
			"<function=read>\n<parameter=path>\n7\n</parameter><parameter=limit>5</parameter></function></tool_call>")))},
		{name: "a call in a code fence is text", text: "```\n<function=read></function>",
			script: script(sse(text("```\n<function=read></function>")))},
		{name: "a written call to an unknown tool is text", text: "<function=rm></function>", notice: "nothing was run",
			script: script(sse(text("<function=rm></function>")))},
		{name: "a malformed generation is retried", err: "malformed tool call", requests: 3,
			script: script(status(400, `{"error":{"code":"tool_use_failed","failed_generation":"x"}}`))},
		{name: "a model without tools is named", script: script(refuse(400, "m does not support tools")),
			err: "m at .* cannot call tools"},
		{name: "a model without tools is named on a 404", script: script(refuse(404, "No endpoints found that support tool use")), err: "cannot call tools"},
		{name: "only the first message is a system one", script: script(ok), text: "ok",
			history: []Message{{Role: "system", Content: "1"}, user("hi"), {Role: "system", Content: "2"}},
			sent:    has(`[{"role":"system","content":"1"}`, `{"role":"user","content":"2"}`)},
		{name: "an assistant message parts tool and user", history: append(slices.Clone(toolTurn), user("stop")), text: "ok",
			script: script(status(400, `{"object":"error","type":"invalid_request_message_order","code":"3230"}`), ok),
			sent:   has(`{"role":"assistant","content":"(interrupted)"},{"role":"user","content":"stop"}`)},
		{name: "a result is never empty", history: []Message{user("hi"), asked("a"), result("a", "")},
			script: script(ok), text: "ok", sent: has("(no output)")},
		{name: "empty content is omitted", history: toolTurn, script: script(ok), text: "ok",
			sent: has(`{"role":"assistant","tool_calls"`)},
		{name: "empty content is sent on demand", history: toolTurn, text: "ok", sent: has(`"content":"","tool_calls"`),
			script: script(refuse(422, "messages[1]: missing field `content`"), ok)},
		{name: "an empty turn is left out", history: []Message{user("hi"), {Role: "assistant"}, user("again")},
			script: script(ok), text: "ok", notSent: has("assistant")},
		{name: "calls and results are paired", history: []Message{user("hi"), result("lost", "r"), asked("a"), user("go")},
			script: script(ok), text: "ok", sent: has(`interrupted)","tool_call_id":"a"},{"role":"user"`), notSent: has("lost")},
		{name: "the cap is renamed", cfg: Config{Model: "o3"}, req: Request{MaxTokens: 7}, text: "ok",
			script: script(refuse(400, "Unsupported parameter: 'max_tokens'"), ok),
			sent:   has(`"max_completion_tokens":7`), notSent: has(`"max_tokens"`, "temperature")},
		{name: "a refused temperature is dropped aloud", cfg: Config{Temperature: new(float32(0.5))}, text: "ok",
			script: script(refuse(400, "Unsupported value: 'temperature'"), ok), notice: "temperature", notSent: has("temperature")},
		{name: "the cap is max_tokens by default", req: Request{MaxTokens: 7}, script: script(ok), text: "ok",
			sent: has(`"max_tokens":7`), notSent: has("store")},
		{name: "a refused cap's name is swapped back", cfg: Config{Provider: "azure"}, req: Request{MaxTokens: 7}, text: "ok",
			script: script(refuse(422, "extra_forbidden: max_completion_tokens"), ok), sent: has(`"max_tokens":7`)},
		{name: "OpenAI's reasoning models use Responses", cfg: Config{Provider: "openai", Model: "gpt-5.6"},
			script: script(responsesOK), text: "ok", sent: has(`"input":`), usage: Usage{Input: 9, Cached: 4, Output: 2}},
		{name: "a server that asks for Responses gets it", text: "ok", sent: has(`"input":`),
			script: script(refuse(400, "Function tools with reasoning_effort are not supported. Use /v1/responses"), responsesOK)},
		{name: "a model that the library refuses uses Responses", cfg: Config{Model: "gpt-6-astra"}, script: script(responsesOK),
			text: "ok", sent: has(`"input":`)},
		{name: "items are replayed whole", cfg: Config{API: "responses"}, turns: 2, text: "ok",
			script: script(cut(item("added", `{"type":"reasoning","id":"rs_1"}`), item("done", reasoningItem),
				item("done", callItem), completed), responsesOK),
			sent: has(`"store":false`, "reasoning.encrypted_content",
				reasoningItem+","+callItem+`,{"type":"function_call_output","call_id":"c","output":"r"}`)},
		{name: "another model's calls are translated", cfg: Config{API: "responses"}, history: toolTurn, text: "ok",
			script: script(responsesOK), sent: has(`"call_id":"call_long_id","name":"read","type":"function_call"}`)},
		{name: "an incomplete response is an error", cfg: Config{API: "responses"}, err: "output limit", script: script(cut(
			`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`))},
		{name: "an error in the stream voids its calls", text: "ok", script: script(status(200, ": hello\n\n"+data(callRead,
			`{"id":"x","error":{"code":502,"message":"M"},"choices":[{"finish_reason":"error"}]}`, "[DONE]")), ok)},
		{name: "a stream's error is classified by its code", script: script(sse(`{"error":{"code":402,"message":"M"}}`)), err: "M; .*credit"},
		{name: "any number of comments is skipped", text: "ok",
			script: script(status(200, strings.Repeat(": keep-alive\n\n", 2000)+data(text("ok"), stop)))},
		{name: "filter chunks erase nothing", text: "ok", script: script(cut(`{"id":"","choices":[],"prompt_filter_results":[]}`,
			text("ok"), stop, `{"choices":[{"finish_reason":null}]}`))},
		{name: "the last usage counts", text: "ok", usage: Usage{Input: 9, Output: 2}, sent: has(`"include_usage":true`),
			script: script(sse(usage(`"prompt_tokens":9,"completion_tokens":1`), text("ok"), stop,
				usage(`"prompt_tokens":9,"completion_tokens":2`)))},
		{name: "absent usage is estimated", script: script(ok), text: "ok", usage: Usage{Input: 42, Output: 5, Estimated: true}},
		{name: "stream_options is dropped and remembered", turns: 2, text: "ok", notSent: has("stream_options"),
			script: script(refuse(422, "extra_forbidden: stream_options"), ok, ok)},
		{name: "OpenAI's cache count", text: "ok", usage: Usage{Input: 9, Cached: 4},
			script: script(sse(text("ok"), usage(`"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":4},"cached_tokens":4`)))},
		{name: "DeepSeek's cache count", text: "ok", usage: Usage{Input: 9, Cached: 4},
			script: script(sse(text("ok"), usage(`"prompt_tokens":9,"prompt_cache_hit_tokens":4`)))},
		{name: "Kimi's cache count", text: "ok", usage: Usage{Input: 9, Cached: 4},
			script: script(sse(text("ok"), usage(`"prompt_tokens":9,"cached_tokens":4`)))},
		{name: "Claude on OpenRouter is asked to cache", cfg: Config{Provider: "openrouter", Model: "anthropic/claude"},
			script: script(ok), text: "ok", sent: has(`"cache_control":{"type":"ephemeral"}`)},
		{name: "other routes are not asked to cache", cfg: Config{Provider: "openrouter"}, script: script(ok), text: "ok", notSent: has("cache_control")},
		{name: "nothing is not an answer", script: script(status(200, ""), sse(text(" "), stop), ok), text: "ok"},
		{name: "OpenAI's overflow", script: script(status(400, `{"error":{"code":"context_length_exceeded"}}`)), window: -1},
		{name: "overflow in a Responses stream", cfg: Config{API: "responses"}, window: -1,
			script: script(cut(`{"type":"error","code":"context_length_exceeded"}`))},
		{name: "a rate limit is no overflow", script: script(refuse(429, "tokens exceed the configured limit"), ok), text: "ok"},
		{name: "vLLM's overflow", script: script(vllmOverflow), window: 4096},
		{name: "a cap that does not fit is lowered", req: Request{MaxTokens: 8000}, script: script(vllmOverflow, ok),
			text: "ok", sent: has(`"max_tokens":2027`)},
		{name: "llama.cpp's overflow as a 500", script: script(status(500, `{"error":`+llamaOverflow+`}`)), window: 8192},
		{name: "llama.cpp's overflow inside a 200", script: script(status(200, "error: "+llamaOverflow+"\n\n")), window: 8192},
		{name: "Anthropic's overflow through a gateway", window: 200000, script: script(status(400,
			`{"error":{"message":"Provider error","metadata":{"raw":`+quote("Prompt is too long: 210000 tokens > 200000 maximum")+`}}}`))},
		{name: "Gemini's overflow in a list", window: 131072, script: script(status(400,
			`[{"error":{"code":400,"message":"The input token count (134123) exceeds the maximum number of tokens allowed (131072)."}}]`))},
		{name: "a prompt cut to the window is an overflow", history: sized(1900), routes: oldOllama,
			script: ollamaReads("2048"), window: 2048},
		{name: "a prompt cut to half is an overflow", history: sized(1900), routes: oldOllama, script: ollamaReads("1026"), window: 2048},
		{name: "an older Ollama is judged by its count", cfg: Config{ContextWindow: 32000}, history: sized(3000),
			routes: oldOllama, script: ollamaReads("1700"), window: 2048},
		{name: "so is one that hides its window", history: sized(6000), script: ollamaReads("2500"), window: 2500},
		{name: "a reply that outgrows the window is an overflow", routes: oldOllama, window: 2048, cfg: Config{Provider: ollama},
			script: script(sse(text("half"), finish("length"), usage(`"prompt_tokens":2000,"completion_tokens":48`)))},
		{name: "the server's wait is kept", script: script(status(429, "", "Retry-After-Ms", "7"), ok), text: "ok",
			wait: 7 * time.Millisecond},
		{name: "a long wait is reported", script: script(status(429, "", "Retry-After", "3600")), err: "try again in 1h0m0s"},
		{name: "a wait may be a date", err: "try again in (59m|1h)",
			script: script(status(429, "", "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)))},
		{name: "a spent quota stops at once", script: script(status(429, `{"error":{"type":"insufficient_quota"}}`)), err: "credit"},
		{name: "Gemini's delay is kept, a bounded number of times", wait: 3 * time.Millisecond, err: "tried 6 times", requests: 6,
			script: script(status(429, `[{"error":{"message":"You exceeded your current quota","details":[{"retryDelay": "0.003s"}]}}]`))},

		{name: "a schema is asked for at temperature 0", req: schema, script: script(ok), text: "ok",
			sent: has(`"temperature":0`, `"schema":{"type":"object"}`)},
		{name: "a refused schema is dropped and remembered", req: schema, turns: 2, text: "ok", notSent: has("response_format"),
			script: script(refuse(400, "This mode is unavailable now"), ok, ok)},
		{name: "an answer that is not streamed is read", text: "ok", calls: "a read {}", script: script(status(200,
			"{\n\"choices\":[{\"message\":{\"content\":\"ok\",\n"+`"tool_calls":[{"id":"a","function":{"name":"read"}}]}}]}`))},
		{name: "CRLF and a last line with no end are read", text: "ok", script: script(status(200, "data:"+text("ok")+"\r\n\r\ndata:"+stop))},
		{name: "a garbled event voids the reply", script: script(sse(text("a"), `{"choices":[{"del`, text("b"), stop), ok), text: "ok"},
		{name: "a filtered reply is an error", script: script(sse(text("a"), finish("content_filter"))), err: "content filter"},
		{name: "a malformed call behind a gateway's stop is tried again", text: "ok",
			script: script(sse(text("a"), relayed("stop", "MALFORMED_FUNCTION_CALL")), ok)},
		{name: "a filter behind a gateway's stop is an error", err: `content filter.*\(safety\)`,
			script: script(sse(text("a"), relayed("stop", "SAFETY")))},
		{name: "so is one behind its calls", err: "content filter", script: script(sse(callRead, relayed("tool_calls", "SAFETY")))},
		{name: "a gateway's own verdict stands", err: "output limit", script: script(sse(text("a"), relayed("length", "STOP")))},
		{name: "a provider's word for an ordinary end is one", text: "ok", script: script(sse(text("ok"), relayed("stop", "completed")))},
		{name: "a filter's error in the stream is not retried", err: "content filter.*Filtered.*reword",
			script: script(sse(text("a"), `{"error":{"code":"content_filter","message":"Filtered"}}`))},
		{name: "nor is a filter's refusal of the prompt repaired", req: schema, err: "content filter.*reword",
			script: script(status(400, `{"error":{"code":"content_filter","message":"The prompt was filtered"}}`))},
		{name: "flagged input is not a wrong key", cfg: Config{APIKey: "sk-secret"}, err: "content filter.*flagged.*reword",
			script: script(refuse(403, `m requires moderation on OpenAI. Your input was flagged for "violence"`))},
		{name: "a web page points at the base URL", script: script(status(200, "<!doctype html>")), err: "web page; check the base URL"},
		{name: "a server error is retried", script: script(status(503, "busy"), status(500, ""), ok), text: "ok"},
		{name: "an unexplained refusal is not", script: script(refuse(400, "No.")), err: "HTTP 400: No; "},
		{name: "a wrong key is named but never shown", cfg: Config{Provider: "groq", APIKey: "sk-secret"},
			script: script(refuse(401, "bad key sk-secret")), err: `bad key \[hidden\]; .*GROQ_API_KEY`},
	}
}

func TestWire(t *testing.T) {
	for _, tc := range slices.Concat(wireCases(), messagesCases(), imageCases(), hostedCases()) {
		t.Run(tc.name, func(t *testing.T) {
			s := serve(t, tc.routes, tc.script...)
			c := s.open(t, tc.cfg)
			reply, shown, err := tc.converse(t, c)
			tc.checkOutcome(t, c, reply, shown, err)

			bodies, _ := s.seen()
			if want := cmp.Or(tc.requests, len(tc.script)); len(bodies) != want {
				t.Fatalf("%d requests, want %d", len(bodies), want)
			}
			for _, fragment := range slices.Concat(tc.sent, tc.notSent) {
				last := bodies[len(bodies)-1]
				if want := slices.Contains(tc.sent, fragment); strings.Contains(last, fragment) != want {
					t.Errorf("request holds %s: %v, want %v\n%s", fragment, !want, want, last)
				}
			}
		})
	}
}

func (tc wireCase) converse(t *testing.T, c *client) (reply Reply, shown screen, err error) {
	req := tc.req
	req.Tools, req.Messages = append([]Tool{readTool}, req.Tools...), tc.history
	if req.Messages == nil {
		req.Messages = []Message{user("hi")}
	}
	for range max(tc.turns, 1) {
		shown = screen{}
		before, _ := json.Marshal(req.Messages)
		reply, err = c.Complete(t.Context(), req, shown.on)
		if after, _ := json.Marshal(req.Messages); string(after) != string(before) {
			t.Errorf("the history was changed to %s", after)
		}
		if err != nil {
			break
		}
		req.Messages = append(slices.Clone(req.Messages), reply.Message)
		for _, call := range reply.Message.Calls {
			req.Messages = append(req.Messages, result(call.ID, "r"))
		}
	}
	return reply, shown, err
}

func (tc wireCase) checkOutcome(t *testing.T, c *client, reply Reply, shown screen, err error) {
	overflow, isOverflow := errors.AsType[*OverflowError](err)
	switch want := max(tc.window, 0); {
	case tc.window != 0:
		if !isOverflow || overflow.Window != want || c.Window(t.Context()) != want || shown.text != "" {
			t.Errorf("error %v, window %d, on screen %q; want an overflow of %d", err, c.Window(t.Context()), shown.text, want)
		}
	case tc.err != "":
		if err == nil || isOverflow || !regexp.MustCompile(tc.err).MatchString(err.Error()) {
			t.Errorf("error %v, want %q", err, tc.err)
		}
	case err != nil:
		t.Fatal(err)
	case shown.text != tc.text || shown.reasoning != tc.reasoning:
		t.Errorf("shown %q with reasoning %q, want %q with %q", shown.text, shown.reasoning, tc.text, tc.reasoning)
	}
	var calls []string
	for _, call := range reply.Message.Calls {
		id := regexp.MustCompile(`^[A-Z0-9]{9}$`).ReplaceAllString(call.ID, "*")
		calls = append(calls, id+" "+call.Name+" "+call.Args+map[bool]string{true: "!"}[call.Broken])
	}
	if got := strings.Join(calls, "; "); reply.Message.Content != tc.text || got != tc.calls {
		t.Errorf("reply %q with calls %q, want %q with %q", reply.Message.Content, got, tc.text, tc.calls)
	}
	if tc.usage != (Usage{}) && reply.Usage != tc.usage {
		t.Errorf("usage %+v, want %+v", reply.Usage, tc.usage)
	}
	if !strings.Contains(shown.notices, tc.notice) || tc.notice == "" && shown.notices != "" {
		t.Errorf("notices %q, want %q", shown.notices, tc.notice)
	}
	if tc.wait != 0 && !slices.Contains(shown.waits, tc.wait) {
		t.Errorf("waits %v, want %v", shown.waits, tc.wait)
	}
}
