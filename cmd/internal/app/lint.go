package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"go.yaml.in/yaml/v3"
	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/modes"
	"ruleagent/rules"
	"ruleagent/rules/lint"
)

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
	answer, err := consult[deepFindings](ctx, a, instructions("lint"), text.String())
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

// Case is one example in a file of rule tests, with what came of it.
type Case struct {
	Message string   `json:"message"`
	After   []string `json:"-"` // earlier messages
	Files   []string `json:"files,omitempty"`
	Mode    string   `json:"-"`
	Load    []string `json:"-"`
	Skip    []string `json:"-"`

	Loaded   []string `json:"loaded" yaml:"-"`
	Failures []string `json:"failures" yaml:"-"`
}

// TestRules runs the cases in the file called name, or in the repository's own.
func (c *Command) TestRules(ctx context.Context, name string) (r Result, _ error) {
	file := c.Workspace.Abs(".ruleagent-tests.yaml")
	if name != "" {
		file = c.path(name)
	}
	cases, err := readCases(file)
	if err != nil {
		return r, fmt.Errorf("%s: %w; write a list of cases, each with message or files, and load or skip", file, err)
	}
	c.Workspace.Base.Dir = "" // a case means the same wherever it is run
	failed := 0
	for _, t := range cases {
		if err := c.runCase(ctx, t); err != nil {
			return r, err
		}
		verdict := "ok    "
		if len(t.Failures) > 0 {
			verdict = "FAIL  "
			failed++
		}
		title := verdict + render.OneLine(t.Message+" "+strings.Join(t.Files, " "), 100)
		c.Progress(strings.Join(append([]string{title}, t.Failures...), "\n        "))
	}
	text := fmt.Sprintf("%d passed, %d failed", len(cases)-failed, failed)
	return Result{Value: object{"cases": cases}, Text: text, Fault: unless(failed == 0, "%w", ErrFound)}, nil
}

func readCases(file string) (cases []*Case, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&cases); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for i, t := range cases {
		if t == nil || len(t.Load)+len(t.Skip) == 0 {
			return nil, fmt.Errorf("case %d expects nothing", i+1)
		}
	}
	return cases, unless(len(cases) > 0, "it holds no cases")
}

// runCase needs a model only if the case is about a model_decision rule and has a message.
func (a *App) runCase(ctx context.Context, t *Case) error {
	mode, err := modes.Named(cmp.Or(t.Mode, "agent"))
	if err != nil {
		return err
	}
	o := agent.Options{Mode: mode, Secrets: a.secrets}
	var expected []*rules.Rule
	for _, name := range slices.Concat(t.Load, t.Skip) {
		r, err := a.Workspace.FindRule(ctx, name)
		if err == nil && r.Trigger == rules.ModelDecision && t.Message != "" && o.Model == nil {
			o.Model, o.Router, _, err = a.Models(ctx)
		}
		if err != nil {
			return err
		}
		expected = append(expected, r)
	}
	res, err := agent.New(a.Workspace, o).Preview(ctx, t.After, agent.Prompt{Text: t.Message, Files: t.Files})
	if err != nil {
		return err
	}
	loaded := func(e rules.Entry) bool { return e.InForce() || e.Status == rules.Duplicate }
	names := pie.Map(pie.Filter(res.Entries, loaded), func(e rules.Entry) string { return e.Name })
	t.Loaded, t.Failures = append([]string{}, names...), []string{}
	for i, r := range expected {
		e, _ := entryOf(res, r)
		if wanted := i < len(t.Load); wanted && !loaded(e) {
			t.Failures = append(t.Failures, r.Name+" did not load: "+cmp.Or(e.Reason, "no file in its folder was named"))
		} else if !wanted && loaded(e) {
			t.Failures = append(t.Failures, r.Name+" loaded: "+e.Reason)
		}
	}
	return nil
}
