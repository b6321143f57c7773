package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/elliotchance/pie/v2"
	"github.com/google/jsonschema-go/jsonschema"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/llm"
	"ruleagent/rules"
)

// resolver gives a conversation its rules.
type resolver struct {
	*session
	folders []string // those known to hold rules, beyond those that were used
	scanned bool     // folders covers the whole repository
	window  int      // the model's, in tokens; 0 when unknown
}

// discover looks through the whole repository for rules, once. Commands need that, since they can reach any folder.
func (r *resolver) discover(ctx context.Context) error {
	if r.scanned {
		return nil
	}
	set, _, err := r.w.LoadAll(ctx)
	r.folders = pie.Map(set.Rules, func(rule *rules.Rule) string { return rule.Dir })
	r.scanned = err == nil
	return err
}

// view reads the rule files anew and resolves them, as if the pending uses were part of the next message.
func (r *resolver) view(pending ...rules.Use) workspace.View {
	uses := slices.Concat(r.log.Uses, r.log.Fallback, r.log.Placed(pending))
	slices.SortStableFunc(uses, func(a, b rules.Use) int { return a.At - b.At })
	for i, u := range uses {
		uses[i].Current = u.At > r.log.LastReply || u.At == r.log.TurnAt
	}
	s := r.w.Base
	s.Mode, s.Uses = r.options.Mode.Name, uses
	view := r.w.Resolve(s, r.folders...)

	// Rules may take half of what the window has left after the instructions and tools.
	room := max(r.window-journal.Overhead, 200) / 2
	if r.window == 0 || view.Used <= room || ruleTokens(view.Resolution) <= room {
		return view
	}
	s.Budget = max(1, view.Used*room/ruleTokens(view.Resolution))
	return r.w.Resolve(s, r.folders...)
}

func ruleTokens(res *rules.Resolution) int {
	return pie.Sum(pie.Map(pie.Values(res.Prompt()), llm.Tokens))
}

// resultLimit is the most bytes that one result may take: about a quarter of what a small window has left.
func (r *resolver) resultLimit() int {
	return min(max(cmp.Or(r.window, math.MaxInt32)-journal.Overhead, 2000), 40_000)
}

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
