package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/render"
)

func statsCommand(e *env) *cobra.Command {
	const short = "Show how often each rule was sent, why, and at what cost"
	return e.command("stats", short, func(ctx context.Context, _ []string) error {
		stats, err := e.Stats(ctx)
		if err != nil {
			return err
		}
		dearestFirst := func(a, b string) int { return cmp.Or(stats.Costs[b].Chars-stats.Costs[a].Chars, cmp.Compare(a, b)) }
		rows := [][]string{{"RULE", "REQUESTS", "CHARACTERS", "MOST OFTEN BECAUSE"}}
		for _, path := range slices.SortedFunc(maps.Keys(stats.Costs), dearestFirst) {
			cost := stats.Costs[path]
			reasons := slices.Sorted(maps.Keys(cost.Reasons))
			reason := slices.MaxFunc(reasons, func(a, b string) int { return cost.Reasons[a] - cost.Reasons[b] })
			rows = append(rows, []string{path, fmt.Sprint(cost.Requests), fmt.Sprint(cost.Chars), render.OneLine(reason, 80)})
		}
		never := cmp.Or(strings.Join(stats.NeverSent, "\n  "), "none")
		text := fmt.Sprintf("%s\nNever sent in %d conversations:\n  %s", render.Table(rows), stats.Sessions, never)
		return e.show(stats, text)
	})
}
