package app

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
)

//go:embed prompts/enforce.txt
var enforceInstructions string

// proposal is a check that the model suggests, with its examples.
type proposal struct {
	Line  int    `json:"line"`
	Check string `json:"check"`
	Pass  string `json:"pass"`
	Fail  string `json:"fail"`
}

type proposals struct {
	Checks []proposal `json:"checks"`
}

// Enforce has the model propose checks for the rule called name, or for all of the project's, and adds those that
// pass their examples and are confirmed. Questions come between the outcomes, so tell is given each as it is known.
func (a *App) Enforce(ctx context.Context, name string, confirm Confirm, tell func(outcome string)) error {
	set, files, err := a.Workspace.LoadAll(ctx)
	if err != nil {
		return err
	}
	targets := slices.DeleteFunc(slices.Clone(set.Rules), func(r *rules.Rule) bool {
		return r.Scope != rules.Project || r.Skill() || r.Chars == 0 || r.Format == "import"
	})
	if name != "" {
		r, err := a.Workspace.FindRule(ctx, name)
		if err != nil {
			return err
		}
		targets = []*rules.Rule{r}
	}
	if len(targets) == 0 {
		return errors.New("the project has no rules to enforce; start with `agent init`")
	}
	for _, r := range targets {
		if err := a.enforceRule(ctx, r, files, confirm, tell); err != nil {
			return err
		}
	}
	return nil
}

func (a *App) enforceRule(ctx context.Context, r *rules.Rule, files []string, confirm Confirm, tell func(string)) error {
	unchecked := slices.DeleteFunc(slices.Clone(r.Clauses), func(clause rules.Clause) bool {
		checked := slices.ContainsFunc(r.Checks, func(k rules.Check) bool { return k.Line == clause.Line })
		return checked || clause.Kind != rules.Prose || clause.Prose() == ""
	})
	if len(unchecked) == 0 {
		tell(r.Path + " has no clause without a check.")
		return nil
	}
	if r.Trigger == rules.ModelDecision || r.Trigger == rules.Manual {
		a.warn(fmt.Sprintf("%s is a %s rule, so its checks will hold only once it is loaded, and not in `agent check`.",
			r.Path, r.Trigger))
	}
	sample := strings.Join(files[:min(len(files), 60)], " ")
	text := fmt.Sprintf("Some of the repository's files: %s\n\n%s:\n%s", sample, r.Path, render.Numbered(unchecked))
	answer, err := consult[proposals](ctx, a, enforceInstructions, text)
	if err != nil {
		return err
	}
	for _, clause := range unchecked {
		elsewhere := func(p proposal) bool { return p.Line < clause.Line || p.Line > clause.EndLine }
		proposed := slices.DeleteFunc(slices.Clone(answer.Checks), elsewhere)
		if len(proposed) == 0 {
			tell(clause.Place() + ": cannot be checked mechanically: " + render.OneLine(clause.Prose(), 100))
		}
		for _, p := range proposed {
			k, evidence, err := a.try(ctx, r, p)
			if err != nil {
				tell(fmt.Sprintf("%s: the proposal %q was dropped: %v", clause.Place(), p.Check, err))
				continue
			}
			switch err := a.addCheck(ctx, clause, k, evidence, confirm); {
			case err == nil:
				tell(clause.Place() + ": added " + k.String())
			case errors.Is(err, ErrDeclined) && ctx.Err() == nil:
				tell(clause.Place() + ": " + err.Error())
			default:
				return err
			}
		}
	}
	return nil
}

// try runs a proposal on its two examples, and counts what it would catch in the repository as it is.
func (a *App) try(ctx context.Context, r *rules.Rule, p proposal) (k rules.Check, evidence string, err error) {
	k, err = rules.ParseCheck(strings.TrimPrefix(p.Check, "agent:"))
	if err != nil {
		return k, "", err
	}
	if strings.ContainsAny(k.String(), "\r\n") {
		return k, "", errors.New("it spans several lines")
	}
	placed := k
	placed.Dir = r.Dir
	if k.In == nil && r.Trigger == rules.FileGlob {
		placed.In = r.Globs
	}
	trial, err := agent.NewGuard(a.Workspace).Try(ctx, placed, p.Pass, p.Fail)
	if !trial.Ran {
		return k, "It has not been run: it will need `agent trust`.", err
	}
	evidence = fmt.Sprintf("passes: %s\nfails:  %s", p.Pass, p.Fail)
	if trial.Files {
		evidence += fmt.Sprintf("\nExisting files that it covers: %d. Existing lines that would trip it: %d.",
			trial.Covered, trial.Tripped)
	}
	return k, evidence, err
}

func (a *App) addCheck(ctx context.Context, clause rules.Clause, k rules.Check, evidence string, confirm Confirm) error {
	change, err := a.Workspace.PrepareRule(ctx, agent.RuleChange{Action: "update", Name: a.Workspace.Abs(clause.Path)})
	if err != nil {
		return err
	}
	comment := " <!-- agent:" + k.String() + " -->"
	if strings.HasPrefix(strings.TrimSpace(clause.Text), "|") { // a table's row
		comment = strings.ReplaceAll(comment, "|", `\|`)
	}
	change.New, err = rules.Edit{Append: map[int]string{clause.EndLine: comment}}.Apply(change.Old)
	if err != nil {
		return err
	}
	q := agent.Question{Title: "Add this check to " + clause.Place() + "?", Command: evidence, Diff: agent.Diff(*change)}
	if err := confirm(ctx, q); err != nil {
		return err
	}
	return a.Workspace.Apply("add a check to "+clause.Place(), *change)
}
