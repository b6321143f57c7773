package agent

import (
	"cmp"
	"context"
	_ "embed"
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

//go:embed router.txt
var routerInstructions string

type routerAnswer struct {
	Rules []struct {
		Name   string `json:"name"`
		Reason string `json:"reason"`
	} `json:"rules"`
}

// route has a model pick the candidates that a message needs. If it fails, all are Fallback: no rule is lost silently.
func route(ctx context.Context, s *session, candidates []*rules.Rule, message string) journal.Record {
	if len(candidates) == 0 {
		return journal.Record{}
	}
	s.out.working("choosing rules")
	question := recent(s.log.Messages) + `Message: "` + text.Clip(s.options.redact(message), 4000) + `"`
	model, timeout := cmp.Or(s.options.Router, s.options.Model), 30*time.Second
	if !llm.Hosted(model) && model.Window(ctx) > 0 { // the user's own server, which may be slow while it works
		timeout = 10 * time.Minute
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("it timed out"))
	defer cancel()
	chosen, usage, err := askRouter(ctx, cmp.Or(s.options.Router, llm.Router(model)), candidates, question)
	r := journal.Record{Uses: chosen, Usage: journal.UsageOf(usage)}
	r.Usage.Router = usage.Input + usage.Output
	if err != nil {
		reason := "loaded for this turn because the router failed: " + text.Title(s.options.redact(err.Error()))
		for _, rule := range candidates {
			r.Fallback = append(r.Fallback, rules.Use{Kind: rules.Chosen, Target: rule.Path, Reason: reason})
		}
	}
	return r
}

// askRouter shows the router names and descriptions, never bodies.
func askRouter(ctx context.Context, router llm.Model, candidates []*rules.Rule,
	question string) ([]rules.Use, llm.Usage, error) {
	paths := map[string]string{}
	var names []any
	var list string
	for _, r := range candidates {
		name := r.Name
		if paths[name] != "" {
			name = r.Path
		}
		paths[name] = r.Path
		names = append(names, name)
		list += fmt.Sprintf("- %s: %s\n", name, text.Clip(text.OneLine(r.Description), 1000))
	}
	system := fmt.Sprintf(strings.TrimSpace(routerInstructions), list)
	answer, usage, err := llm.Ask[routerAnswer](ctx, router, aside(system, question), func(schema *jsonschema.Schema) {
		schema.Properties["rules"].MaxItems = new(len(names))
		schema.Properties["rules"].Items.Properties["name"].Enum = names
	})
	if err != nil {
		return nil, usage, cmp.Or(context.Cause(ctx), err)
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
func recent(messages []llm.Message) (said string) {
	for _, role := range []string{"user", "assistant"} {
		for _, m := range slices.Backward(messages) {
			if m.Role == role && m.Content != "" {
				said += fmt.Sprintf("Earlier, the %s said: %s\n", role, text.Clip(text.OneLine(m.Content), 400))
				break
			}
		}
	}
	return said
}
