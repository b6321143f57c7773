//go:build live

package llm

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
)

// live opens the real model that AGENT_BASE_URL, AGENT_MODEL and AGENT_API_KEY name.
func live(t *testing.T) Model {
	t.Helper()
	model, err := New(Config{BaseURL: os.Getenv("AGENT_BASE_URL"), Model: os.Getenv("AGENT_MODEL"),
		APIKey: os.Getenv("AGENT_API_KEY"), Temperature: new(float32), MaxTokens: 1000})
	if err != nil {
		t.Fatalf("set AGENT_BASE_URL and AGENT_MODEL: %v", err)
	}
	return model
}

func say(t *testing.T, model Model, req Request) Message {
	t.Helper()
	var shown screen
	reply, err := model.Complete(t.Context(), req, shown.on)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%q %+v %+v", reply.Message.Content, reply.Message.Calls, reply.Usage)
	if shown.text != reply.Message.Content {
		t.Errorf("streamed %q, which is not the reply", shown.text)
	}
	return reply.Message
}

func TestLiveChat(t *testing.T) {
	m := say(t, live(t), Request{Messages: []Message{user("What is the capital of France? Answer in one word.")}})
	if !strings.Contains(m.Content, "Paris") {
		t.Error("want Paris")
	}
}

func TestLiveSchema(t *testing.T) {
	m := say(t, live(t), Request{
		Messages: []Message{user(`Rules: "testing" (writing tests), "sql" (database queries). Task: add a unit test. ` +
			`Which rules apply? Answer as {"rules":[{"name":"..."}]}.`)},
		Schema: json.RawMessage(`{"type":"object","required":["rules"],"properties":{"rules":{"type":"array","maxItems":2,` +
			`"items":{"type":"object","required":["name"],"properties":{"name":{"enum":["testing","sql"]}}}}}}`),
	})
	var answer struct{ Rules []struct{ Name string } }
	if err := json.Unmarshal([]byte(m.Content), &answer); err != nil || len(answer.Rules) == 0 || answer.Rules[0].Name != "testing" {
		t.Errorf("want the rule testing, as JSON: %v", err)
	}
}

func TestLiveToolRoundTrip(t *testing.T) {
	model := live(t)
	req := Request{Tools: []Tool{readTool}, Messages: []Message{user("Read the file word.txt and tell me the word in it.")}}
	m := say(t, model, req)
	if len(m.Calls) != 1 || m.Calls[0].Name != "read" || !strings.Contains(m.Calls[0].Args, "word.txt") {
		t.Fatal("want one call of read, on word.txt")
	}
	req.Messages = append(req.Messages, m, result(m.Calls[0].ID, "The word is marmalade."))
	if m = say(t, model, req); !strings.Contains(strings.ToLower(m.Content), "marmalade") {
		t.Error("want the tool's result in the answer")
	}
}

func TestLiveInterrupt(t *testing.T) {
	model := live(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req := Request{Messages: []Message{user("Write a long story about a lighthouse.")}}
	if _, err := model.Complete(ctx, req, func(Delta) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("error %v, want a cancellation", err)
	}
	req.Messages = append(req.Messages, user("Never mind. What is the capital of France? Answer in one word."))
	if m := say(t, model, req); !strings.Contains(m.Content, "Paris") {
		t.Error("want Paris after the interrupt")
	}
}

func TestLiveOverflow(t *testing.T) {
	model := live(t)
	say(t, model, Request{Messages: []Message{user("What is 2+2? Answer with a number.")}}) // so that the server is recognised
	window := model.Window(t.Context())
	if window == 0 || window > 16384 {
		t.Skipf("the window is %d (0 is unknown): filling it could be slow or costly", window)
	}
	question := user("Say yes.")
	seen := Message{Role: "assistant", Content: "Noted."}
	for name, messages := range map[string][]Message{
		"a long history": {user(strings.Repeat("cat ", 3*window)), seen, question},
		// A digit and a space are a token each, so the estimate says that these fit.
		"a message that looks short": {user(strings.Repeat("7 ", window*3/4) + "Say yes.")},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := model.Complete(t.Context(), Request{Messages: messages, Tools: []Tool{readTool}, MaxTokens: 8}, nil)
			t.Log(err)
			if overflow, ok := errors.AsType[*OverflowError](err); !ok || overflow.Window != window {
				t.Errorf("want an overflow of %d", window)
			}
		})
	}
	t.Run("a history that fits", func(t *testing.T) {
		say(t, model, Request{Tools: []Tool{readTool}, Messages: []Message{user("Read x."), asked("a"),
			result("a", strings.Repeat("cat ", window/4)), seen, user("Which animal was that? One word.")}})
	})
}
