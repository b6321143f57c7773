package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/modes"
	"ruleagent/rules"
)

// view is every rule of the repository, resolved for what the flags say.
type view struct {
	*rules.Resolution
	problems []rules.Problem
	files    []string
}

// resolve returns a view even with an error, so that a command which only reports need not stop for one.
func (c *Command) resolve(ctx context.Context) (*view, error) {
	w, situation := c.Workspace, c.Workspace.Base
	situation.Mode = c.Mode
	_, modeErr := modes.Named(c.Mode)
	if !w.Repo.InGit {
		c.warn("This is not a git repository, so " + w.Repo.Root + " serves as the root.")
	}
	named, nameErr := c.named(ctx)
	situation.Uses = named
	files, err := w.Repo.Files(ctx, "")
	paths := append(slices.Clip(files), situation.Dir)
	for _, file := range c.Flags.Files {
		targets, fileErr := w.Targets(file)
		err = errors.Join(err, fileErr)
		paths = append(paths, targets...)
		for _, target := range targets {
			situation.Uses = append(situation.Uses, rules.Use{Kind: rules.Touched, Target: target, Current: true})
		}
	}
	set := w.Loader.Load(paths...)
	return &view{rules.Resolve(set, situation), set.Problems, files}, cmp.Or(modeErr, nameErr, err)
}

// named returns what --rule asks for.
func (a *App) named(ctx context.Context) (uses []rules.Use, _ error) {
	for _, name := range a.Flags.Named {
		r, err := a.Workspace.FindRule(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("--rule: %w", err)
		}
		uses = append(uses, rules.Use{Kind: rules.Named, Target: r.Path})
	}
	return uses, nil
}

func (c *Command) listing(v *view, text string) Result {
	return Result{Text: text, Value: object{"root": c.Workspace.Repo.Root, "mode": c.Mode, "rules": v.Entries,
		"budget": object{"limit": v.Limit, "used": v.Used}, "problems": v.problems}}
}

// Rules says of every rule whether it is sent, and why.
func (c *Command) Rules(ctx context.Context, _ string) (Result, error) {
	v, err := c.resolve(ctx)
	return c.listing(v, render.Rules(v.Resolution, v.problems, c.Fold)), err
}

// Briefing is Rules for another agent, with the text of those that it is to follow.
func (c *Command) Briefing(ctx context.Context, _ string) (r Result, err error) {
	v, err := c.resolve(ctx)
	for _, e := range v.Entries {
		about := render.OneLine(e.Description, 400)
		r.Text += fmt.Sprintf("%s (%s: %s) %s\n%s", e.Path, e.Status, e.Reason, about, render.Numbered(e.Sent))
	}
	r.Text += render.Problems(v.problems)
	return r, err
}

// Rule shows one rule whole, under its status.
func (c *Command) Rule(ctx context.Context, name string) (Result, error) {
	r, findErr := c.Workspace.FindRule(ctx, name)
	v, err := c.resolve(ctx)
	if err := cmp.Or(findErr, err); err != nil {
		return Result{}, err
	}
	e, err := entryOf(v.Resolution, r)
	value := struct {
		rules.Entry
		Clauses []rules.Clause `json:"clauses"`
	}{e, append([]rules.Clause{}, r.Clauses...)}
	return Result{Value: value, Text: fmt.Sprintf("%s (%s, %s, %s)\n%s: %s\n\n%s",
		r.Path, r.Scope, r.Format, r.Trigger, e.Status, e.Reason, render.Numbered(r.Clauses))}, err
}

func entryOf(res *rules.Resolution, r *rules.Rule) (rules.Entry, error) {
	if i := slices.IndexFunc(res.Entries, func(e rules.Entry) bool { return e.Path == r.Path }); i >= 0 {
		return res.Entries[i], nil
	}
	return rules.Entry{}, fmt.Errorf("%s has just been removed", r.Path)
}

// Skills lists every skill of the repository. Those that can be started from where the user stands have a slash.
func (c *Command) Skills(ctx context.Context, _ string) (Result, error) {
	v, err := c.resolve(ctx)
	skills := slices.DeleteFunc(v.Entries, func(e rules.Entry) bool { return !e.Skill() })
	startable := c.Workspace.Loader.Load(c.Workspace.Base.Dir).Skills()
	var rows [][]string
	for _, skill := range skills {
		name, about := skill.Name, skill.Description
		if slices.ContainsFunc(startable, func(r *rules.Rule) bool { return r.Path == skill.Path }) {
			name = "/" + name
		}
		if skill.Status != rules.Waiting {
			about = string(skill.Status) + ": " + skill.Reason
		}
		rows = append(rows, []string{name, skill.Path, render.OneLine(about, 120)})
	}
	text := cmp.Or(render.Table(rows), "There are no skills. Add one as .agents/skills/NAME/SKILL.md.")
	return Result{Value: object{"skills": skills}, Text: text}, err
}

// Why answers from the record where that is asked for, and otherwise from the rules as they are now.
func (c *Command) Why(ctx context.Context, topic string) (r Result, _ error) {
	if topic == "" && c.At == "" && !c.Last {
		return r, errors.New("usage: agent why TOPIC, agent why --last, or agent why --at PATH:LINE")
	}
	w, situation := c.Workspace, c.Workspace.Base
	situation.Mode = c.Mode
	record, err := w.Why(ctx, c.At+topic, "", rules.Resolve(w.Loader.Load(situation.Dir), situation))
	switch {
	case c.At != "" && (c.Last || topic != "" || record == nil || record.Path == "" && err == nil):
		return r, errors.New("--at takes PATH:LINE of a file that exists, as in --at src/main.go:12, and nothing else")
	case record != nil:
		return Result{Text: record.String(), Value: struct {
			*agent.Provenance
			rules.Explanation
		}{record, rules.Explanation{Topic: topic, Findings: []rules.Finding{}}}}, err
	case c.Last:
		return c.whyLast(topic)
	}
	return c.Explain(ctx, topic)
}

// Explain finds the clauses that govern a topic, in the rules as they are now.
func (c *Command) Explain(ctx context.Context, topic string) (Result, error) {
	v, err := c.resolve(ctx)
	broken := slices.DeleteFunc(slices.Clone(v.Entries), func(e rules.Entry) bool { return e.Status != rules.Broken })
	if len(broken) > 0 {
		c.warn(fmt.Sprintf("Rules that cannot be read, and were not searched: %d. See `agent rules lint`.", len(broken)))
	}
	x := v.Why(topic)
	return Result{Value: x, Text: x.String()}, err
}

// whyLast tells what was sent and what the checks found. It never says that a rule was obeyed: nothing records that.
func (a *App) whyLast(topic string) (Result, error) {
	last, err := a.Workspace.Session("")
	if err != nil {
		return Result{}, err
	}
	if last.LastSent() == nil {
		return Result{}, errors.New("the last conversation sent no request; leave out --last")
	}
	x, outcomes := last.LastSent().Why(topic), []agent.Outcome{}
	text := fmt.Sprintf("As sent in the last turn of %q:\n%s", last.Title, x)
	if !last.Answered {
		text += "\nThat request got no reply, so these rules may never have reached the model."
	}
	for _, o := range last.Outcomes {
		holdsCheck := func(f rules.Finding) bool { return f.Path == o.Check.Path && f.Line == o.Check.Line }
		if slices.ContainsFunc(x.Findings, holdsCheck) {
			outcomes = append(outcomes, o)
			text += "\n" + o.String()
		}
	}
	return Result{Text: text, Value: struct {
		rules.Explanation
		Answered bool            `json:"answered"`
		Session  string          `json:"session"`
		Outcomes []agent.Outcome `json:"outcomes"`
	}{x, last.Answered, last.ID, outcomes}}, nil
}

func (p *Prompt) why(ctx context.Context, topic string) (string, error) {
	undiscovered := p.Agent.Discover(ctx)
	res, _ := p.Agent.Rules()
	record, err := p.app.Workspace.Why(ctx, topic, p.Agent.Conversation().ID, res)
	if record == nil {
		p.ui.Emit(agent.Event{Type: agent.EventWhy, Text: res.Why(topic).String()})
	} else if err == nil {
		p.ui.Emit(agent.Event{Type: agent.EventWhy, Text: record.String()})
	}
	return "", errors.Join(err, undiscovered)
}
