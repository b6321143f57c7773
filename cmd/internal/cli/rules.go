package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"ruleagent/agent"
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

func (e *env) lint(ctx context.Context, _ string) error {
	view, err := e.Lint(ctx, e.mode, e.deep)
	if view == nil {
		return err
	}
	if err == nil && slices.ContainsFunc(view.Problems, func(p rules.Problem) bool { return p.Severity == rules.Error }) {
		err = errFound
	}
	return cmp.Or(e.showView(view, cmp.Or(render.Problems(view.Problems), "No problems were found.")), err)
}

func (e *env) enforce(ctx context.Context, name string) error {
	return e.Enforce(ctx, name, e.confirm, e.print)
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

func (e *env) scope() rules.Scope {
	switch {
	case e.user:
		return rules.User
	case e.plan:
		return rules.Plan
	}
	return rules.Project
}

func (e *env) newRule(ctx context.Context, name string) error {
	e.rule.Action, e.rule.Name, e.rule.Scope = "create", name, e.scope()
	path, err := e.ChangeRule(ctx, e.rule)
	if err != nil {
		return err
	}
	e.print("Created " + path + ".")
	if e.rule.Body != "" || !canEdit(e) {
		return nil
	}
	return edit(ctx, e, path)
}

func (e *env) editRule(ctx context.Context, name string) error {
	path, err := e.RuleFile(ctx, name, e.scope())
	if err != nil {
		return err
	}
	return edit(ctx, e, path)
}

func (e *env) removeRule(ctx context.Context, name string) error {
	path, err := e.ChangeRule(ctx, agent.RuleChange{Action: "delete", Name: name})
	return e.conclude("Deleted "+path+". `agent undo` brings it back.", err)
}

func (e *env) setDisabled(off bool) handler {
	return func(ctx context.Context, name string) error {
		entry, err := e.SetDisabled(ctx, name, off)
		if err != nil {
			return err
		}
		e.print(fmt.Sprintf("%s is %s: %s", entry.Path, entry.Status, entry.Reason))
		return nil
	}
}

func canEdit(e *env) bool {
	return cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")) != "" || term.IsTerminal(e.in)
}

func edit(ctx context.Context, e *env, path string) error {
	abs := e.Workspace.Abs(path)
	if !canEdit(e) {
		return fmt.Errorf("there is no terminal and $EDITOR is not set; open %s yourself", abs)
	}
	problems, err := e.EditRule(path, func() error {
		cmd := term.Editor(abs)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = e.in, e.stdout, e.err, e.Workspace.Repo.Env
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("the editor failed: %w; set $EDITOR, or open %s yourself", err, abs)
		}
		return nil
	})
	e.note(render.Problems(problems))
	return cmp.Or(err, ctx.Err())
}
