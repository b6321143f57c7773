//go:build unix

package agent_test

import (
	"context"
	"strings"
	"testing"

	"ruleagent/agent"
	"ruleagent/modes"
)

func TestAResumeThatFailsKeepsTheConversation(t *testing.T) {
	s := newScene(t)
	s.start(modes.Chat())
	s.turn("first", says("one"))
	taken := s.agent.Conversation().ID
	s.open(s.agent.Options)
	s.turn("second", says("two"))
	if err := s.agent.Resume(taken); err == nil {
		t.Fatal("a conversation was opened twice")
	}
	if got := s.agent.Conversation().LastAnswer(); got != "two" {
		t.Errorf("the last answer is now %q", got)
	}
	s.must(s.agent.Resume(s.agent.Conversation().ID))
}

func TestARuleDroppedBeforeTheFirstPromptLeavesTheConversationItsTitle(t *testing.T) {
	s := newScene(t)
	s.start(modes.Chat(), "AGENTS.md", "Be brief.\n")
	s.must(s.agent.Drop("AGENTS.md"))
	s.turn("hello", says("hi"))
	stored, err := s.workspace.Session("")
	s.must(err)
	if live := s.agent.Conversation(); live.Title != "hello" || stored.Title != "hello" {
		t.Errorf("titles: %q live, %q stored", live.Title, stored.Title)
	}
}

func TestCuttingALongResultShowsNoPartOfASecret(t *testing.T) {
	const secret = "qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq"
	s := newScene(t)
	s.start(modes.Chat())
	s.agent.Secrets = []string{secret}
	long := strings.Repeat(".", 19_990) + secret + strings.Repeat(".", 30_000)
	tool := agent.External{ReadOnly: true, Call: func(context.Context, string) (string, error) { return long, nil }}
	tool.Name, tool.Schema = "dump", []byte(`{"type":"object"}`)
	s.agent.External = func(context.Context, func(string)) []agent.External { return []agent.External{tool} }
	s.turn("dump it", calls("dump"), says("done"))
	messages := s.requests[len(s.requests)-1].Messages
	result := messages[len(messages)-1].Content
	if strings.Contains(result, secret[:4]) || !strings.Contains(result, "bytes left out") {
		t.Errorf("the model was sent %q", strings.ReplaceAll(result, ".", ""))
	}
}
