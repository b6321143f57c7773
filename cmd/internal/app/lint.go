package app

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
	"ruleagent/rules/lint"
)

//go:embed prompts/lint.txt
var deepLintInstructions string

type deepFindings struct {
	Findings []struct {
		At      string `json:"at"`
		Quote   string `json:"quote"`
		Against string `json:"against"`
		Problem string `json:"problem"`
		Rewrite string `json:"rewrite"`
	} `json:"findings"`
}

// Lint lists the faults in the rules. If the model fails, it still lists those that code has found.
func (c *Command) Lint(ctx context.Context, _ string) (Result, error) {
	v, err := c.resolve(ctx)
	if err != nil {
		return Result{}, err
	}
	repo := c.Workspace.Repo
	v.problems = append(v.problems, lint.Run(v.Resolution, v.files)...)
	v.problems = append(v.problems, lint.Stale(v.Resolution, v.files, os.DirFS(repo.Root), repo.Ignored)...)
	if c.Deep {
		err = c.lintDeeply(ctx, v)
	}
	slices.SortStableFunc(v.problems, func(a, b rules.Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	failed := slices.ContainsFunc(v.problems, func(p rules.Problem) bool { return p.Severity == rules.Error })
	r := c.listing(v, cmp.Or(render.Problems(v.problems), "No problems were found."))
	r.Fault = cmp.Or(err, unless(!failed, "%w", ErrFound))
	return r, nil
}

// lintDeeply adds only findings whose lines exist and say what the model claims.
func (a *App) lintDeeply(ctx context.Context, v *view) error {
	clauses := map[string]rules.Clause{}
	var text strings.Builder
	for _, e := range v.Entries {
		if e.Status == rules.Duplicate || e.Status == rules.Disabled || e.Scope == rules.Default {
			continue
		}
		if text.Len()+e.Chars > v.Limit {
			a.warn(e.Path + " is left out of the review: the rules are larger than the budget.")
			continue
		}
		for _, clause := range e.Clauses {
			clauses[clause.Place()] = clause
			fmt.Fprintf(&text, "%s: %s\n", clause.Place(), clause.Prose())
		}
	}
	answer, err := consult[deepFindings](ctx, a, deepLintInstructions, text.String())
	for _, f := range answer.Findings {
		clause, other := clauses[f.At], clauses[f.Against]
		quote := render.OneLine(f.Quote, 1000)
		if quote == "" || !strings.Contains(clause.Prose(), quote) || f.Against != "" && other.Path == "" {
			a.warn("A finding at " + render.OneLine(f.At, 100) + " was dropped: the lines that it cites do not say that.")
			continue
		}
		message := f.Problem
		if other.Path != "" {
			message += fmt.Sprintf(" (against %s, %q)", other.Place(), other.Prose())
		}
		v.problems = append(v.problems, rules.Problem{Path: clause.Path, Line: clause.Line, Code: "deep",
			Severity: rules.Warning, Message: render.OneLine(message+"; the model suggests: "+f.Rewrite, 1000)})
	}
	return err
}
