//go:build unix

package agent_test

import (
	"context"
	"strings"
	"testing"

	"ruleagent/agent"
	"ruleagent/modes"
)

func TestAMessageTypedDuringATurnJoinsBeforeTheNextCall(t *testing.T) {
	s := newScene(t)
	s.start(modes.Agent(), ".qoder/rules/sql.md", sqlRule, "notes", "NOTES\n")
	typed := []string{"", "", "stop: use db/001.sql", "and see @notes, @rule nope"}
	s.agent.Inbox = func() (message string) {
		if len(typed) > 0 {
			message, typed = typed[0], typed[1:]
		}
		return message
	}
	both := calls("write", "path", "first", "content", "1\n")
	second := calls("write", "path", "second", "content", "2\n").message.Calls[0]
	second.ID = "other"
	both.message.Calls = append(both.message.Calls, second)
	s.turn("write two files", both, says("Stopped."))
	got := s.finish()
	at := 0
	for _, want := range []string{"no rule is named", "Wrote first", "Not run", "Name every constraint", "stop: use", "and see @notes", "+++ b/first"} {
		i := strings.Index(got[at:], want)
		if i < 0 {
			t.Fatalf("%q is missing after byte %d of:\n%s", want, at, got)
		}
		at += i
	}
	if strings.Contains(got, "b/second") {
		t.Errorf("the call that had not started was run:\n%s", got)
	}
}

func TestAMessageTypedBeforeAnAnswerIsSentBackJoinsTheNextRequest(t *testing.T) {
	s := newScene(t)
	s.start(modes.Plan(), ".qoder/rules/sql.md", sqlRule)
	typed := "and keep it short"
	s.agent.Inbox = func() (message string) {
		message, typed = typed, ""
		return message
	}
	s.turn("what next?", says("Add db/001.sql."), says("Add it, with named constraints."))
	messages := s.requests[len(s.requests)-1].Messages
	if last := messages[len(messages)-1].Content; last != "and keep it short" {
		t.Errorf("the request for the revised answer ends with %q", last)
	}
}

func TestAMessageTypedAtAQuestionHoldsTheCallThatWasApproved(t *testing.T) {
	s := newScene(t)
	s.start(modes.Agent())
	typed := ""
	s.agent.Yes = false
	s.agent.Ask = func(context.Context, agent.Question) agent.Answer {
		typed = "call it other"
		return agent.Answer{Yes: true}
	}
	s.agent.Inbox = func() (message string) {
		message, typed = typed, ""
		return message
	}
	s.turn("make a file", calls("shell", "command", "echo x > made"), says("Stopped."))
	messages := s.requests[len(s.requests)-1].Messages
	result, message := messages[len(messages)-2].Content, messages[len(messages)-1].Content
	if !strings.HasPrefix(result, "Not run") || message != "call it other" {
		t.Errorf("the model got %q, and then %q", result, message)
	}
	if changes, err := s.agent.Changes(); err != nil || len(changes) > 0 {
		t.Errorf("changes: %v, %v", changes, err)
	}
}
