package llm

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

type picks struct {
	Rules []struct {
		Name   string `json:"name"`
		Reason string `json:"reason,omitempty"`
	} `json:"rules"`
}

func TestAskFindsTheAnswerInWhatAModelWrites(t *testing.T) {
	const answer, want, refused = `{"rules":[{"name":"a}","reason":"b"}]}`, "{[{a} b}]}", ""
	for _, tt := range []struct{ name, reply, want string }{
		{"alone", answer, want},
		{"in a fence", "```json\n" + answer + "\n```", want},
		{"amid prose", "Here it is: " + answer + " Anything else?", want},
		{"after braces in prose", "For *.{ts,tsx} and {name}: " + answer, want},
		{"after another object", `Given {"task":"x"}, I pick ` + answer, refused},
		{"in doubled braces", "{" + answer + "}", want},
		{"with keys in capitals", `{"Rules":[{"Name":"a"}]}`, "{[{a }]}"},
		{"an empty list is an answer", `{"rules":[]}`, "{[]}"},
		{"prose alone", "No rule applies.", refused},
		{"another key", `{"picks":[]}`, refused},
		{"null for the list", `{"rules":null}`, refused},
		{"another type", `{"rules":["a"]}`, refused},
		{"cut short", `{"rules":[{"name":"a"}`, refused},
		{"the key only within another object", `{"example":{"rules":[]}}`, refused},
		{"objects that never close", strings.Repeat(`{"a":`, 50_000), refused},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := serve(t, nil, sse(text(tt.reply), stop, usage(`"prompt_tokens":7,"completion_tokens":3`)))
			got, used, err := Ask[picks](t.Context(), s.open(t, Config{}), []Message{user("x")}, nil)
			if tt.want == refused && (!errors.Is(err, ErrNotJSON) || got.Rules != nil) {
				t.Errorf("got %v, %v; want ErrNotJSON", got, err)
			}
			if tt.want != refused && (err != nil || fmt.Sprint(got) != tt.want) {
				t.Errorf("got %v, %v; want %s", got, err, tt.want)
			}
			if used != (Usage{Input: 7, Output: 3}) {
				t.Errorf("usage: %+v", used)
			}
		})
	}
}

func TestAskSendsAStrictSchemaThatTheCallerMayNarrow(t *testing.T) {
	s := serve(t, nil, sse(text(`{"rules":[]}`), stop))
	_, _, err := Ask[picks](t.Context(), s.open(t, Config{}), []Message{user("x")}, func(s *jsonschema.Schema) {
		s.Properties["rules"].MaxItems = new(2)
		s.Properties["rules"].Items.Properties["name"].Enum = []any{"a", "b"}
	})
	const want = `{"type":"object","properties":{"rules":{"type":"array","items":{"type":"object","properties":` +
		`{"name":{"type":"string","enum":["a","b"]},"reason":{"type":"string"}},"required":["name","reason"],` +
		`"additionalProperties":false},"maxItems":2}},"required":["rules"],"additionalProperties":false}`
	if bodies, _ := s.seen(); err != nil || !strings.Contains(bodies[0], want) {
		t.Errorf("error %v, requests %s", err, bodies)
	}
}

func TestAskTellsAServersFailureFromABadAnswer(t *testing.T) {
	s := serve(t, nil, refuse(401, "bad key"))
	_, _, err := Ask[picks](t.Context(), s.open(t, Config{}), []Message{user("x")}, nil)
	if err == nil || errors.Is(err, ErrNotJSON) {
		t.Errorf("got %v", err)
	}
}
