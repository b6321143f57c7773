package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/llm"
	"ruleagent/rules"
)

// A model that reports its window is a local one, and may be slow while it works.
const (
	routerTimeout      = 30 * time.Second
	localRouterTimeout = 10 * time.Minute
)

const routerInstructions = `You are the rule router of a coding agent. Each rule below covers one kind of work. ` +
	`Name every rule that covers the work in the user's message, which may be in any language. Do not answer the message.

Rules:
%s
Reply with one line of JSON: {"rules":[{"name":"NAME","reason":"two or three words"}]}
If no rule covers the work, reply {"rules":[]}`

type routerAnswer struct {
	Rules []struct {
		Name   string `json:"name"`
		Reason string `json:"reason"`
	} `json:"rules"`
}

// routing is what came of asking the router.
type routing struct {
	chosen   []rules.Use
	fallback []rules.Use // every candidate, for this turn only, if it failed: a rule is never lost silently
	usage    journal.Usage
}

// route asks a model which candidates a message needs.
func route(ctx context.Context, s *session, candidates []*rules.Rule, message string) routing {
	if len(candidates) == 0 {
		return routing{}
	}
	s.out.working("choosing rules")
	question := recent(s.log.Messages) + `Message: "` + text.Clip(s.options.redact(message), 4000) +
		"\"\nWhich rules cover this work?"
	chosen, usage, err := askRouter(ctx, cmp.Or(s.options.Router, s.options.Model), candidates, question)
	r := routing{chosen: chosen, usage: journal.UsageOf(usage)}
	r.usage.Router = usage.Input + usage.Output
	if err == nil {
		return r
	}
	reason := "loaded for this turn because the router failed: " + text.Title(s.options.redact(err.Error()))
	for _, rule := range candidates {
		r.fallback = append(r.fallback, rules.Use{Kind: rules.Chosen, Target: rule.Path, Reason: reason})
	}
	return r
}

// askRouter shows the router names and descriptions, never bodies.
func askRouter(ctx context.Context, router llm.Model, candidates []*rules.Rule, question string) ([]rules.Use, llm.Usage, error) {
	timeout := routerTimeout
	if router.Window(ctx) > 0 {
		timeout = localRouterTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	paths := map[string]string{}
	var names []any
	var list strings.Builder
	for _, r := range candidates {
		name := r.Name
		if paths[name] != "" {
			name = r.Path
		}
		paths[name] = r.Path
		names = append(names, name)
		fmt.Fprintf(&list, "- %s: %s\n", name, text.Clip(text.OneLine(r.Description), 1000))
	}
	answer, usage, err := llm.Ask[routerAnswer](ctx, router, []llm.Message{
		{Role: "system", Content: fmt.Sprintf(routerInstructions, list.String())},
		{Role: "user", Content: question},
	}, func(schema *jsonschema.Schema) {
		schema.Properties["rules"].MaxItems = new(len(names))
		schema.Properties["rules"].Items.Properties["name"].Enum = names
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, usage, errors.New("it timed out")
	} else if err != nil {
		return nil, usage, err
	}
	var chosen []rules.Use
	for _, pick := range answer.Rules {
		if path := paths[strings.TrimSpace(pick.Name)]; path != "" {
			reason := strings.TrimSuffix("the router chose it: "+text.Title(pick.Reason), ": ")
			chosen = append(chosen, rules.Use{Kind: rules.Chosen, Target: path, Reason: reason})
		}
	}
	if len(chosen) == 0 && len(answer.Rules) > 0 {
		return nil, usage, errors.New("it named no rule that it was offered")
	}
	return chosen, usage, nil
}

// recent returns the last exchange, without which "do the same there" cannot be routed.
func recent(messages []llm.Message) string {
	var b strings.Builder
	for _, role := range []string{"user", "assistant"} {
		for _, m := range slices.Backward(messages) {
			if m.Role == role && m.Content != "" {
				fmt.Fprintf(&b, "Earlier, the %s said: %s\n", role, text.Clip(text.OneLine(m.Content), 400))
				break
			}
		}
	}
	return b.String()
}
