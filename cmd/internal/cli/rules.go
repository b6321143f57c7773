package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ruleagent/cmd/internal/app"
	"ruleagent/cmd/internal/render"
	"ruleagent/cmd/internal/term"
	"ruleagent/rules"
)

func (e *env) listRules(ctx context.Context, _ string) error {
	view, err := e.Rules(ctx, e.mode)
	if err != nil {
		return err
	}
	return e.showView(view, render.Rules(view.Resolution, view.Problems, term.IsTerminal(e.stdout)))
}

func (e *env) showView(view *app.View, text string) error {
	return e.show(object{"root": e.Workspace.Repo.Root, "mode": e.mode, "rules": view.Entries,
		"budget": object{"limit": view.Limit, "used": view.Used}, "problems": view.Problems}, text)
}

func (e *env) showRule(ctx context.Context, name string) error {
	entry, err := e.Rule(ctx, e.mode, name)
	if err != nil {
		return err
	}
	return e.show(struct {
		rules.Entry
		Clauses []rules.Clause `json:"clauses"`
	}{entry, append([]rules.Clause{}, entry.Clauses...)}, render.Rule(entry))
}

func (e *env) skills(ctx context.Context, _ string) error {
	skills, startable, err := e.Skills(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, skill := range skills {
		name, about := skill.Name, skill.Description
		if startable[skill.Path] {
			name = "/" + name
		}
		if skill.Status != rules.Waiting {
			about = string(skill.Status) + ": " + skill.Reason
		}
		rows = append(rows, []string{name, skill.Path, render.OneLine(about, 120)})
	}
	text := cmp.Or(render.Table(rows), "There are no skills. Add one as .agents/skills/NAME/SKILL.md.")
	return e.show(object{"skills": skills}, text)
}

func (e *env) stats(ctx context.Context, _ string) error {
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
}

func (e *env) testRules(ctx context.Context, file string) error {
	failed := 0
	cases, err := e.TestRules(ctx, file, func(t *app.Case) {
		verdict := "ok    "
		if len(t.Failures) > 0 {
			verdict = "FAIL  "
			failed++
		}
		title := verdict + render.OneLine(t.Message+" "+strings.Join(t.Files, " "), 100)
		if !e.json {
			e.print(strings.Join(append([]string{title}, t.Failures...), "\n        "))
		}
	})
	if err != nil {
		return err
	}
	err = e.show(object{"cases": cases}, fmt.Sprintf("%d passed, %d failed", len(cases)-failed, failed))
	if failed > 0 {
		return errFound
	}
	return err
}
