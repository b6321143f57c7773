package app

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/modes"
	"ruleagent/rules"
	"ruleagent/rules/check"
	"ruleagent/rules/lint"
)

// View is every rule of the repository, resolved for what the flags say.
type View struct {
	*rules.Resolution
	Problems []rules.Problem
	files    []string
}

// Rules resolves every rule for a mode.
func (a *App) Rules(ctx context.Context, mode string) (*View, error) {
	if _, err := modes.Named(mode); err != nil {
		return nil, err
	}
	w := a.Workspace
	if !w.Repo.InGit {
		a.warn("This is not a git repository, so " + w.Repo.Root + " serves as the root.")
	}
	situation := w.Base
	situation.Mode = mode
	files, err := w.Repo.Files(ctx, "")
	paths := append(slices.Clip(files), situation.Dir)
	for _, file := range a.Flags.Files {
		targets, fileErr := w.Targets(file)
		err = errors.Join(err, fileErr)
		paths = append(paths, targets...)
		for _, target := range targets {
			situation.Uses = append(situation.Uses, rules.Use{Kind: rules.Touched, Target: target, Current: true})
		}
	}
	for _, name := range a.Flags.Named {
		r, err := w.FindRule(ctx, name)
		if err != nil {
			return nil, err
		}
		situation.Uses = append(situation.Uses, rules.Use{Kind: rules.Named, Target: r.Path})
	}
	set := w.Loader.Load(paths...)
	return &View{rules.Resolve(set, situation), set.Problems, files}, err
}

// Rule returns one rule, by its name or path, as it stands in a mode.
func (a *App) Rule(ctx context.Context, mode, name string) (rules.Entry, error) {
	r, findErr := a.Workspace.FindRule(ctx, name)
	view, err := a.Rules(ctx, mode)
	if err := cmp.Or(findErr, err); err != nil {
		return rules.Entry{}, err
	}
	return entryAt(view.Resolution, r.Path)
}

func entryAt(res *rules.Resolution, path string) (rules.Entry, error) {
	for _, e := range res.Entries {
		if e.Path == path {
			return e, nil
		}
	}
	return rules.Entry{}, fmt.Errorf("%s has just been removed", path)
}

// Skills returns every skill of the repository, and by path those that /name starts from where the user stands.
func (a *App) Skills(ctx context.Context) (skills []rules.Entry, startable map[string]bool, err error) {
	view, err := a.Rules(ctx, "agent")
	if err != nil {
		return nil, nil, err
	}
	startable = map[string]bool{}
	for _, r := range a.Workspace.Loader.Load(a.Workspace.Base.Dir).Skills() {
		startable[r.Path] = true
	}
	return slices.DeleteFunc(view.Entries, func(e rules.Entry) bool { return !e.Skill() }), startable, nil
}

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

// Lint returns the rules with their faults. With deep it also asks the model, whose error comes beside the view.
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
		view.Problems = append(view.Problems, rules.Problem{Path: clause.Path, Line: clause.Line, Code: "deep",
			Severity: rules.Warning, Message: render.OneLine(message+"; the model suggests: "+f.Rewrite, 1000)})
	}
	return err
}

// Check applies the rules' checks to a range of changes, whoever made them.
func (a *App) Check(ctx context.Context, r agent.Range) (*agent.Report, error) {
	r.Trust = a.Flags.Trust
	return agent.NewGuard(a.Workspace).Check(ctx, r)
}

// CheckForPreCommit checks what the pre-commit program was asked to. That tells a hook of --from-ref, but not of
// --all-files or --files, which show only in its naming a file that is not staged. Files are relative to the root.
func (a *App) CheckForPreCommit(ctx context.Context, files []string) (*agent.Report, error) {
	if from, to := os.Getenv("PRE_COMMIT_FROM_REF"), os.Getenv("PRE_COMMIT_TO_REF"); from != "" && to != "" {
		return a.Check(ctx, agent.Range{Base: from, Head: to})
	}
	if os.Getenv("GIT_INDEX_FILE") != "" { // git sets it for its hooks, so this is a commit
		return a.Check(ctx, agent.Range{Staged: true})
	}
	changes, err := a.Workspace.Repo.Staged(ctx)
	if err != nil {
		return nil, err
	}
	isStaged := map[string]bool{}
	for _, change := range changes {
		isStaged[change.Path] = true
	}
	if !slices.ContainsFunc(files, func(file string) bool { return !isStaged[file] }) {
		return a.Check(ctx, agent.Range{Staged: true})
	}
	// Files are judged as if they were new. That cannot see a change to a protected file, so what is staged is added.
	whole, err := a.Check(ctx, agent.Range{All: true, Paths: files})
	staged, stagedErr := a.Check(ctx, agent.Range{Staged: true, NoRun: true})
	if err := cmp.Or(err, stagedErr); err != nil {
		return nil, err
	}
	for _, v := range staged.Violations {
		same := func(o check.Violation) bool {
			return o.Path == v.Path && o.Line == v.Line && check.Same(o.Rule, v.Rule)
		}
		if !slices.ContainsFunc(whole.Violations, same) {
			whole.Violations = append(whole.Violations, v)
		}
	}
	return whole, nil
}
