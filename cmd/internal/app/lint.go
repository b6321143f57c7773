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

type review struct {
	Findings []struct {
		At      string `json:"at"`
		Quote   string `json:"quote"`
		Against string `json:"against"`
		Problem string `json:"problem"`
		Rewrite string `json:"rewrite"`
	} `json:"findings"`
}

// Lint returns the rules with their faults. With deep it also asks the model; if that fails, the view comes with the error.
func (a *App) Lint(ctx context.Context, mode string, deep bool) (*View, error) {
	view, err := a.Rules(ctx, mode)
	if err != nil {
		return nil, err
	}
	view.Problems = append(view.Problems, lint.Run(view.Resolution, view.files)...)
	repo := a.Workspace.Repo
	view.Problems = append(view.Problems, lint.Stale(view.Resolution, view.files, os.DirFS(repo.Root), repo.Ignored)...)
	if deep {
		err = a.lintDeeply(ctx, view)
	}
	slices.SortStableFunc(view.Problems, func(a, b rules.Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	return view, err
}

// lintDeeply adds only findings whose lines exist and say what the model claims.
func (a *App) lintDeeply(ctx context.Context, view *View) error {
	clauses := map[string]rules.Clause{}
	var text strings.Builder
	for _, e := range view.Entries {
		if e.Status == rules.Duplicate || e.Status == rules.Disabled || e.Scope == rules.Default {
			continue
		}
		if text.Len()+e.Chars > view.Limit {
			a.warn(e.Path + " is left out of the review: the rules are larger than the budget.")
			continue
		}
		for _, clause := range e.Clauses {
			clauses[clause.Place()] = clause
			fmt.Fprintf(&text, "%s: %s\n", clause.Place(), clause.Prose())
		}
	}
	answer, err := consult[review](ctx, a, deepLintInstructions, text.String())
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
		view.Problems = append(view.Problems, rules.Problem{Path: clause.Path, Line: clause.Line, Code: "deep",
			Severity: rules.Warning, Message: render.OneLine(message+"; the model suggests: "+f.Rewrite, 1000)})
	}
	return err
}
