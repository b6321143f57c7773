package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
)

func (g *gate) write(ctx context.Context, p *passage) (err error) {
	c := *p.Change
	if p.unasked {
		before := g.rules.view(p.Uses...)
		defer g.pin(before, []string{c.Path})
	}
	if err := g.changing(); err != nil {
		return err
	}
	if err := g.work.Write(c); err != nil {
		return err
	}
	p.event.Changes, g.touched[c.Path] = []git.Change{c}, true
	g.guard.Changed()
	if c.Old == nil && p.Rule {
		err = g.w.Created(c.Path)
	}
	if err == nil {
		p.result, err = p.Run(ctx)
	}
	return errors.Join(err, g.readyChecks(ctx, p)) // a call that failed has no checks
}

// changing logs that files are about to change, so that a turn that is killed still gets judged.
func (g *gate) changing() error {
	if g.liable && g.log.Unsettled == 0 {
		g.record(journal.Record{Changing: true})
	}
	return g.unsaved
}

// pin keeps in force the checks that an action of the agent's has made disappear.
func (g *gate) pin(before workspace.View, changed []string) {
	for _, c := range g.guard.Lost(before, changed) {
		g.out.notice("The agent removed or changed the check at %s:%d (%s). It stays in force for this conversation.",
			c.Path, c.Line, c)
		g.record(journal.Record{Pins: []rules.Check{c}})
	}
}

// watch runs something that may change any file.
func (g *gate) watch(ctx context.Context, p *passage, run func() error) error {
	done, err := g.beginWatch(ctx, p)
	if err != nil {
		return err
	}
	return errors.Join(run(), done(p))
}

// beginWatch saves what a call could destroy. done records and judges what has changed since, as a part of some call.
func (g *gate) beginWatch(ctx context.Context, p *passage) (done func(*passage) error, err error) {
	if err := errors.Join(g.rules.discover(ctx), g.changing()); err != nil {
		return nil, err
	}
	before := g.rules.view(p.Uses...)
	watching, err := g.work.Watch(ctx, g.guard.Scope(before, p.command))
	if err != nil {
		return nil, fmt.Errorf("it was not run, since its changes could not be tracked: %w", err)
	}
	return func(during *passage) error {
		effect, err := watching.Done(ctx)
		if err == nil {
			err = g.account(ctx, during, p.command, before, effect)
		}
		if err != nil {
			detail := "what a command changed could not be checked: " + err.Error()
			g.guard.Note(guard.Outcome{Result: guard.NotRun, Detail: detail})
		}
		return err
	}, nil
}

// account tells of what a command did, and has the guard judge it.
func (g *gate) account(ctx context.Context, p *passage, cmd *guard.Command, before workspace.View,
	effect ledger.Effect) error {
	changed := slices.Concat(git.Paths(effect.Changes), effect.Discarded)
	changed = slices.Compact(slices.Sorted(slices.Values(changed)))
	for _, path := range changed {
		g.touched[path] = true
		if before.Guarded(path) {
			g.out.notice("The command changed %s, which holds rules or settings. `agent undo` takes that back.", path)
		}
	}
	if len(effect.Discarded) > 0 {
		g.out.notice("The command took uncommitted changes out of %s. `agent undo` has a copy.",
			text.Clip(strings.Join(effect.Discarded, ", "), 500))
	}
	p.event.Changes = effect.Changes[:min(len(effect.Changes), 20)] // a longer diff is not read
	p.Uses = append(p.Uses, workspace.UsesOf(rules.Touched, changed[:min(len(changed), workspace.MaxNamed)])...)
	if len(changed) > 0 {
		g.pin(before, changed)
	}
	v, err := g.guard.After(context.WithoutCancel(ctx), cmd, effect.Changes, effect.Commits)
	p.warnings = append(p.warnings, v.Warnings...)
	p.broke = append(p.broke, g.settle(ctx, v, "").Violations...)
	return err
}

// follow records and judges, as a part of a call, what the jobs have changed since it last looked. While the turn has
// jobs, the next watch begins before the last one ends, so that no change falls between.
func (g *gate) follow(ctx context.Context, p *passage) (err error) {
	done := g.following
	g.following = nil
	if g.idle == nil && (len(g.jobs.running()) > 0 || p.Command != nil && p.Command.Background) {
		g.following, err = g.beginWatch(ctx, &passage{})
	}
	if done != nil {
		err = errors.Join(err, done(p))
	}
	return err
}

// watchIdle keeps the files in view until the next turn, if jobs are running. Nothing tells a job's changes from the
// user's own, so they are an undo step apart, and what they break is shown but not held against the agent.
func (s *session) watchIdle(ctx context.Context) {
	if len(s.jobs.running()) == 0 {
		return
	}
	work := s.ledger.Begin(ledger.About{Title: "what you or a job changed between turns"})
	watching, err := work.Watch(ctx, ledger.Scope{})
	s.idle = func() (news string) {
		defer work.Close()
		var effect ledger.Effect
		if err == nil {
			effect, err = watching.Done(ctx)
		}
		judge := guard.Guard{Workspace: s.w, State: &guard.State{}, Rules: s.rules.view, Turn: work}
		v, judgeErr := judge.After(ctx, nil, effect.Changes, nil)
		if err := cmp.Or(err, judgeErr); err != nil {
			return "What the jobs changed between turns could not be recorded and checked: " + err.Error()
		} else if len(effect.Changes) == 0 {
			return ""
		}
		paths := text.Clip(strings.Join(git.Paths(effect.Changes), ", "), 500)
		return strings.TrimSpace("Between turns, a job or the user changed " + paths + ".\n" + guard.Describe(v.Violations))
	}
}

// wake ends what watchIdle began, and returns what it found.
func (s *session) wake() (news string) {
	if s.idle != nil {
		news, s.idle = s.idle(), nil
	}
	return news
}
