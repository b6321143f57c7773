package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

type proposals struct {
	Checks []proposal `json:"checks"`
}

type proposal struct {
	Line  int    `json:"line"`
	Check string `json:"check"`
	Pass  string `json:"pass"`
	Fail  string `json:"fail"`
}

// addition is a proposal that has passed its test.
type addition struct {
	clause   rules.Clause
	check    rules.Check
	evidence string
}

// Enforce has the model propose checks for the rule called name, or for all of the project's, and adds those that
// pass their examples and are confirmed.
func (c *Command) Enforce(ctx context.Context, name string) (Result, error) {
	targets, files, err := c.toEnforce(ctx, name)
	if err != nil {
		return Result{}, err
	}
	var additions []addition
	checked, left := 0, 0
	for _, r := range targets {
		with, without := clausesOf(r)
		checked, left = checked+len(with), left+len(without)
		tested, err := c.propose(ctx, r, without, files)
		if err != nil {
			return Result{}, err
		}
		additions = append(additions, tested...)
	}
	additions, err = c.offer(ctx, additions)
	gained := len(slices.CompactFunc(additions, func(a, b addition) bool { return a.clause == b.clause }))
	return Result{Text: fmt.Sprintf("Clauses checked: %d. Left to `agent review`: %d.", checked+gained, left-gained)}, err
}

func (a *App) toEnforce(ctx context.Context, name string) (targets []*rules.Rule, files []string, err error) {
	set, files, err := a.Workspace.LoadAll(ctx)
	if name != "" && err == nil {
		r, err := a.Workspace.FindRule(ctx, name)
		return []*rules.Rule{r}, files, err
	}
	targets = pie.Filter(set.Rules, func(r *rules.Rule) bool {
		return r.Scope == rules.Project && !r.Skill() && r.Chars > 0 && !r.Imported
	})
	return targets, files, cmp.Or(err, unless(len(targets) > 0, "the project has no rules; start with `agent init`"))
}

func clausesOf(r *rules.Rule) (checked, unchecked []rules.Clause) {
	for _, clause := range r.Clauses {
		if slices.ContainsFunc(r.Checks, func(k rules.Check) bool { return cites(clause, k.Path, k.Line) }) {
			checked = append(checked, clause)
		} else if asks(clause) {
			unchecked = append(unchecked, clause)
		}
	}
	return checked, unchecked
}

func (c *Command) propose(ctx context.Context, r *rules.Rule, unchecked []rules.Clause, files []string) (
	additions []addition, _ error) {
	if len(unchecked) == 0 {
		return nil, nil
	}
	if r.Trigger == rules.ModelDecision || r.Trigger == rules.Manual {
		c.warn(fmt.Sprintf("%s is a %s rule, so its checks will hold only once it is loaded, and not in `agent check`.",
			r.Path, r.Trigger))
	}
	sample := pie.Map(pie.Chunk(files, len(files)/100+1), pie.First) // from all over the tree
	text := fmt.Sprintf("Some of the repository's files: %s\n\n%s, whose globs start at ./%s:\n%s",
		strings.Join(sample, " "), r.Path, r.Dir, render.Numbered(unchecked))
	answer, err := consult[proposals](ctx, c.App, instructions("enforce")+check.Forms(), text)
	if err != nil {
		return nil, err
	}
	for _, clause := range unchecked {
		proposed := pie.Filter(answer.Checks, func(p proposal) bool { return cites(clause, clause.Path, p.Line) })
		if len(proposed) == 0 {
			c.Print(clause.Place() + ": cannot be checked mechanically: " + render.OneLine(clause.Prose(), 100))
		}
		for _, p := range proposed {
			if k, evidence, err := c.try(ctx, r, p); err != nil {
				c.Print(fmt.Sprintf("%s: the proposal %q was dropped: %v", clause.Place(), p.Check, err))
			} else {
				additions = append(additions, addition{clause, k, evidence})
			}
		}
	}
	return additions, nil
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
	subject := check.SubjectOf(k)
	if subject == check.Runs {
		return k, "It has not been run: it will need `agent trust`.", nil
	}
	placed := k
	placed.Dir = r.Dir
	if k.In == nil && subject != check.Commands {
		placed.In = r.Patterns
	}
	covered, tripped, err := a.Workspace.Try(ctx, placed, p.Pass, p.Fail)
	brief := func(example string) string { return render.OneLine(strings.ReplaceAll(example, "\n", " ⏎ "), 200) }
	evidence = fmt.Sprintf("passes: %s\nfails:  %s", brief(p.Pass), brief(p.Fail))
	if subject != check.Commands && subject != check.Messages {
		evidence += fmt.Sprintf("\nExisting files that it covers: %d. Existing lines that would trip it: %d.",
			covered, tripped)
	}
	return k, evidence, err
}

// offer asks about all the additions at once and, after a no, about each. It returns those that were made.
func (c *Command) offer(ctx context.Context, additions []addition) (made []addition, err error) {
	if len(additions) > 0 {
		err = c.add(ctx, additions)
	}
	if !errors.Is(err, ErrDeclined) {
		return additions, err
	} else if len(additions) == 1 || errors.Unwrap(err) != nil { // it is wrapped if nobody could answer
		c.Print("Not added: " + err.Error())
		return nil, ctx.Err()
	}
	for one := range slices.Chunk(additions, 1) {
		added, err := c.offer(ctx, one)
		if err != nil {
			return nil, err
		}
		made = append(made, added...)
	}
	return made, nil
}

// add writes each check beside its clause, once the user has approved them all.
func (c *Command) add(ctx context.Context, additions []addition) (err error) {
	var evidence []string
	comments := map[string]map[int]string{} // by file and line
	for _, added := range additions {
		comment := " <!-- agent:" + added.check.String() + " -->"
		if strings.HasPrefix(strings.TrimSpace(added.clause.Text), "|") { // a table's row
			comment = strings.ReplaceAll(comment, "|", `\|`)
		}
		if comments[added.clause.Path] == nil {
			comments[added.clause.Path] = map[int]string{}
		}
		comments[added.clause.Path][added.clause.EndLine] += comment
		evidence = append(evidence, fmt.Sprintf("%s: %s\n%s", added.clause.Place(), added.check, added.evidence))
	}
	var changes []git.Change
	for _, path := range slices.Sorted(maps.Keys(comments)) {
		change, err := c.Workspace.PrepareRule(ctx, agent.RuleChange{Action: "update", Name: c.Workspace.Abs(path)})
		if err == nil {
			change.New, err = rules.Edit{Append: comments[path]}.Apply(change.Old)
		}
		if err != nil {
			return err
		}
		changes = append(changes, *change)
	}
	q := agent.Question{Title: "Add this check?", Command: strings.Join(evidence, "\n\n"), Diff: agent.Diff(changes...)}
	if len(additions) > 1 {
		q.Title = fmt.Sprintf("Add all %d checks? After a no, you choose one by one.", len(additions))
	}
	if err := c.Confirm(ctx, q); err != nil {
		return err
	}
	for _, change := range changes {
		err = errors.Join(err, c.Workspace.Apply("add checks to "+change.Path, change))
	}
	return err
}
