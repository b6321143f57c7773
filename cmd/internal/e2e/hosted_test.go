package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"ruleagent/llm"
)

// A vendor answers from a script in whichever of the three protocols it is asked.
type vendor struct {
	mu     sync.Mutex
	script []reply
	input  int    // the tokens that it says each request had
	absent string // a model that it does not serve
	bodies []gjson.Result
}

// hostedWorld moves a preset to the vendor. settings go at the top of the user's file.
func hostedWorld(t *testing.T, v *vendor, model, settings string, content files) *world {
	server := httptest.NewServer(v)
	t.Cleanup(server.Close)
	preset, _, _ := strings.Cut(model, "/")
	w := newWorld(t, content)
	w.put("~/.config/ruleagent/config.toml", fmt.Sprintf("%s\n[profiles.%s]\nbase_url = '%s/v1'\n", settings, preset, server.URL))
	w.env = append(w.env, "AGENT_BASE_URL=", "AGENT_MODEL="+model)
	return w
}

func (v *vendor) models() (names []string) {
	for _, body := range v.bodies {
		names = append(names, body.Get("model").Str)
	}
	return names
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	raw, _ := io.ReadAll(r.Body)
	body := gjson.ParseBytes(raw)
	v.bodies = append(v.bodies, body)
	next := say("done")
	switch {
	case body.Get("model").Str == v.absent:
		http.Error(w, "no such model", http.StatusNotFound)
		return
	case strings.Contains(body.Raw, "You are the rule router"):
		next = say(`{"rules":[{"name":"tests","reason":"tests"}]}`)
	case body.Get("tools").Exists() && len(v.script) > 0:
		next, v.script = v.script[0], v.script[1:]
	}
	send := func(event args) {
		encoded, _ := json.Marshal(event)
		fmt.Fprintf(w, "data: %s\n\n", encoded)
	}
	id := func(i int) string { return fmt.Sprintf("call_%d_%d", len(v.bodies), i) }
	encode := func(c toolCall) string { encoded, _ := json.Marshal(c.args); return string(encoded) }
	counts := args{"input_tokens": cmp.Or(v.input, 1000), "output_tokens": 10}
	switch r.URL.Path {
	case "/v1/messages":
		blocks := []args{{"type": "thinking", "thinking": "Let me see.", "signature": id(0)}, {"type": "text", "text": next.text}}
		for i, c := range next.calls {
			blocks = append(blocks, args{"type": "tool_use", "id": id(i), "name": c.name, "input": c.args})
		}
		for i, block := range blocks {
			send(args{"type": "content_block_start", "index": i, "content_block": block})
		}
		send(args{"type": "message_delta", "delta": args{"stop_reason": "end_turn"}, "usage": counts})
	case "/v1/responses":
		send(args{"type": "response.output_text.delta", "delta": next.text})
		for i, c := range next.calls {
			send(args{"type": "response.output_item.done",
				"item": args{"type": "function_call", "call_id": id(i), "name": c.name, "arguments": encode(c)}})
		}
		send(args{"type": "response.completed", "response": args{"usage": counts}})
	default:
		chunk(w, args{"content": next.text}, nil)
		for i, c := range next.calls {
			chunk(w, args{"tool_calls": []args{{"index": i, "id": id(i), "function": args{"name": c.name, "arguments": encode(c)}}}}, nil)
		}
		chunk(w, args{}, "stop")
		send(args{"usage": counts})
	}
}

// A cacheRule is a provider's documented cache, read strictly: only the end of an earlier request, or a mark, is kept.
type cacheRule struct {
	marked bool // only what ends at one of at most 4 marks is kept, and is found from a mark up to 20 blocks later
	keyed  bool // only requests with the same prompt_cache_key share it
	least  int  // the shortest prefix that is kept, in tokens
	step   int  // a hit is rounded down to a multiple of this
}

// promptBlocks flattens a request in the order in which it is cached, and says which blocks are marked.
func promptBlocks(body gjson.Result) (blocks []string, marks []int) {
	add := func(role string, block any) {
		if members, ok := block.(args); ok && members["cache_control"] != nil {
			delete(members, "cache_control")
			marks = append(marks, len(blocks))
		}
		encoded, _ := json.Marshal(block)
		blocks = append(blocks, role+string(encoded))
	}
	add("", body.Get("[model,tools,thinking,reasoning,reasoning_effort,output_config]").Value())
	for _, block := range body.Get("system").Array() {
		add("system", block.Value())
	}
	for _, m := range slices.Concat(body.Get("messages").Array(), body.Get("input").Array()) {
		rest := m.Value().(args)
		delete(rest, "content")
		delete(rest, "role")
		if len(rest) > 0 && rest["tool_calls"] == nil {
			add("", rest)
		}
		for _, part := range m.Get("content").Array() {
			if part.IsObject() {
				add(m.Get("role").Str, part.Value())
			} else {
				add(m.Get("role").Str, args{"type": "text", "text": part.Str})
			}
		}
		for _, c := range m.Get("tool_calls").Array() {
			add("", c.Value())
		}
	}
	return blocks, marks
}

// share is the part of all input that the cache would serve.
func (rule cacheRule) share(bodies []gjson.Result) float64 {
	kept, hits, all := map[string]bool{}, 0, 0
	for _, body := range bodies {
		blocks, marks := promptBlocks(body)
		key := body.Get("prompt_cache_key").Str
		prefix := func(end int) string { return key + strings.Join(blocks[:end+1], "") }
		all += llm.Tokens(prefix(len(blocks) - 1))
		back := 20
		if !rule.marked {
			marks, back = []int{len(blocks) - 1}, len(blocks)
		}
		if rule.keyed && key == "" || len(marks) > 4 {
			continue
		}
		hit := 0
		for _, mark := range marks {
			for end := mark; end >= 0 && end > mark-back; end-- {
				if kept[prefix(end)] {
					hit = max(hit, llm.Tokens(prefix(end)))
					break
				}
			}
		}
		hits += hit / rule.step * rule.step
		for _, mark := range marks {
			kept[prefix(mark)] = llm.Tokens(prefix(mark)) >= rule.least
		}
	}
	return float64(hits) / float64(all)
}

// longTask has 40 steps in two turns. A rule joins at every fifth, and one step makes 12 calls.
func longTask() (files, []reply) {
	content := files{"AGENTS.md": strings.Repeat("- Keep each function to one job.\n", 30),
		".agents/rules/tests.md": decisionRule("writing tests", "Name a test for its behaviour.")}
	var script []reply
	for i := range 38 {
		path := fmt.Sprintf("part%d/file%d.x%d", i/10, i, i/5)
		content[path] = fmt.Sprintf("first %d\n", i) + strings.Repeat("total = total + price(item) * count\n", 80)
		content[fmt.Sprintf("part%d/AGENTS.md", i/10)] = fmt.Sprintf("Part %d keeps its own tables.\n", i/10)
		content[fmt.Sprintf(".agents/rules/x%d.md", i/5)] = globRule(fmt.Sprintf("**/*.x%d", i/5), fmt.Sprintf("Indent kind %d by two.", i/5))
		step := read(path)
		if i%5 == 4 {
			step = edit(fmt.Sprintf("part%d/file%d.x%d", i/10, i-1, i/5), "first", "second")
		}
		for j := 0; i == 30 && j < 11; j++ {
			step = step.and(call("grep", args{"pattern": fmt.Sprintf("first %d$", j)}))
		}
		script = append(script, step)
	}
	return content, slices.Insert(script, 20, say("half done"))
}

func TestALongTaskIsMostlyServedFromTheCache(t *testing.T) {
	marks := cacheRule{marked: true, least: 4096, step: 1}
	for _, tc := range []struct {
		model, settings string
		rule            cacheRule
		uncached        bool
	}{
		{model: "anthropic", settings: "api = 'messages'", rule: marks},
		{model: "anthropic/compatible", rule: marks, uncached: true},
		{model: "openai", rule: cacheRule{keyed: true, least: 1024, step: 128}},
		{model: "azure/gpt-5.5", rule: cacheRule{keyed: true, least: 1024, step: 128}},
		{model: "gemini", rule: cacheRule{least: 4096, step: 1}},
		{model: "openrouter/auto", rule: cacheRule{marked: true, keyed: true, least: 4096, step: 1}},
		{model: "openrouter/anthropic/claude-sonnet-5.5", rule: cacheRule{marked: true, keyed: true, least: 4096, step: 1}},
		{model: "deepseek", rule: cacheRule{least: 1024, step: 64}},
		{model: "groq", rule: cacheRule{least: 1024, step: 128}},
		{model: "mistral", rule: cacheRule{keyed: true, least: 1024, step: 64}},
		{model: "dashscope", rule: cacheRule{least: 1024, step: 128}},
	} {
		t.Run(tc.model, func(t *testing.T) {
			t.Parallel()
			content, script := longTask()
			v := &vendor{script: script}
			w := hostedWorld(t, v, tc.model, tc.settings, content)
			w.run(0, "run", "--yes", "go through the parts")
			w.run(0, "run", "--yes", "--continue", "go on")
			w.has(v.bodies[len(v.bodies)-1].Raw, "Indent kind 7", "Part 3 keeps", "Name a test")
			share := tc.rule.share(v.bodies)
			t.Logf("%s: %.1f%% of the input of %d requests", tc.model, 100*share, len(v.bodies))
			if len(v.bodies) < 41 || share < 0.9 != tc.uncached {
				t.Error("that is the wrong side of 90%, or too few")
			}
		})
	}
}

var routedRule = files{".agents/rules/tests.md": decisionRule("writing tests", "Name a test for its behaviour.")}

func TestASmallModelRoutesUnlessItIsRefusedOrAnotherIsSet(t *testing.T) {
	const main, small = "mistral-medium-latest", "mistral-small-latest"
	for _, tc := range []struct {
		settings, absent string
		want             []string
	}{
		{"", "", []string{small, main}},
		{"", small, []string{small, main, main}},
		{"router_model = 'mistral/mine'", "", []string{"mine", main}},
	} {
		v := &vendor{absent: tc.absent}
		w := hostedWorld(t, v, "mistral", tc.settings, routedRule)
		w.has(w.run(0, "run", "--json", "write a test").out, "the router chose it")
		if !slices.Equal(v.models(), tc.want) {
			t.Errorf("%+v: asked %q", tc, v.models())
		}
	}
}

func TestCostIsShownWhereItIsKnown(t *testing.T) {
	const sonnet, haiku = (1000*3 + 10*15) / 1e6, (1000*1 + 10*5) / 1e6
	v := &vendor{}
	w := hostedWorld(t, v, "anthropic/claude-sonnet-4-6", "api = 'messages'", routedRule)
	check := func(usage gjson.Result, cost float64, incomplete bool) {
		t.Helper()
		got := usage.Get("cost")
		if got.Exists() != (cost > 0) || math.Abs(got.Num-cost) > 1e-9 || usage.Get("cost_incomplete").Bool() != incomplete {
			t.Errorf("usage %s, want a cost of %v, incomplete %v", usage, cost, incomplete)
		}
	}
	turn := func(arguments ...string) gjson.Result {
		return gjson.Get(w.run(0, append(arguments, "--json", "write a test")...).out, `..#(type=="done")`)
	}
	first := turn("run")
	conversation := func() gjson.Result {
		return gjson.Get(w.run(0, "sessions", first.Get("session").Str, "--json").out, "usage")
	}
	check(first.Get("usage"), sonnet+haiku, false)
	check(turn("run", "--continue").Get("usage"), sonnet, false)
	check(conversation(), 2*sonnet+haiku, false)
	check(turn("run", "--continue", "--model", "anthropic/unlisted").Get("usage"), 0, false)
	check(conversation(), 2*sonnet+haiku, true)
	w.lacks(v.bodies[len(v.bodies)-1].Raw, "signature")
	w.has(v.bodies[len(v.bodies)-2].Raw, "signature")
}

func TestAHugeOrUnknownWindowIsCompactedAtACeiling(t *testing.T) {
	for _, tc := range []struct {
		model, settings string
		compacts        bool
	}{
		{"gemini", "", true},
		{"gemini/unlisted", "", true},
		{"gemini/unlisted", "context_window = 1000000", true},
		{"gemini", "compact_at = 500000", false},
	} {
		v := &vendor{input: 170_000, script: []reply{read("README"), call("list", args{})}}
		w := hostedWorld(t, v, tc.model, "price = {input = 1, output = 5}\n"+tc.settings, nil)
		out := w.run(0, "run", "--json", "look").out
		cost := gjson.Get(out, `..#(type=="done").usage.cost`).Num / float64(len(v.bodies)) // the summary's request counts
		if strings.Contains(out, "Compacted") != tc.compacts || math.Abs(cost-(170_000+10*5)/1e6) > 1e-9 {
			t.Errorf("%+v: %s", tc, out)
		}
	}
}
