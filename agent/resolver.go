package agent

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/journal"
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
