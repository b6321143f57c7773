package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
)

// jobs are the commands that run in the background. A job's number is its place, from 1.
type jobs struct {
	mu  sync.Mutex
	all []*job
}

type job struct {
	*shell.Process
	line    string
	private bool // it has the sandbox's loopback
	told    bool // the model knows that it has ended
}

func (j *jobs) list() []*job {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.all
}

// Jobs returns the commands that are running in the background. Any goroutine may call it.
func (a *Agent) Jobs() []string { return a.jobs.running() }

func (j *jobs) running() (lines []string) {
	for _, one := range j.list() {
		if one.Running() {
			lines = append(lines, one.line)
		}
	}
	return lines
}

// loopback returns a process whose loopback later commands must share to reach the jobs, or 0.
func (j *jobs) loopback() int {
	for _, one := range j.list() {
		if one.private && one.Running() {
			return one.ID
		}
	}
	return 0
}

func (j *jobs) stopAll() {
	for _, one := range j.list() {
		one.Stop()
		<-one.Done
		one.told = true
	}
}

// report returns how a job stands, with the output that the model has not had. It waits a little if there is none.
func (j *jobs) report(ctx context.Context, id int, stop bool) (string, error) {
	all := j.list()
	if id < 1 || id > len(all) {
		return "", fmt.Errorf("there is no job %d; jobs end with the agent, so start it again if you need it", id)
	}
	one := all[id-1]
	if stop && one.Running() {
		one.Stop()
		<-one.Done
		one.told = true
		return fmt.Sprintf("Job %d was stopped.\n%s", id, one.Unread()), nil
	}
	output := one.Unread()
	for end := time.Now().Add(5 * time.Second); output == "" && one.Running() && time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		output = one.Unread()
	}
	if one.Running() { // the time keeps patient waiting from looking like a model that is stuck
		return fmt.Sprintf("Job %d is running at %s.\n%s", id, time.Now().Format(time.TimeOnly), output), nil
	}
	one.told = true
	return fmt.Sprintf("Job %d (%s) %s.\n%s", id, text.Title(one.line), one.Result.Ending(), output+one.Unread()), nil
}

// endedJobs tells the user of the jobs that have ended unasked, and returns the same for the model.
func (s *session) endedJobs(ctx context.Context) (news string) {
	for i, one := range s.jobs.list() {
		if !one.told && !one.Running() {
			report, _ := s.jobs.report(ctx, i+1, false) // the number is right, and there is nothing to wait for
			headline, output, _ := strings.Cut(report, "\n")
			s.out.notice("%s", headline)
			news += "\n" + headline + "\n" + text.Tail(s.options.redact(output), 2000)
		}
	}
	return news
}

func (g *gate) startJob(ctx context.Context, p *passage) error {
	if err := g.follow(ctx, p, true); err != nil {
		return err
	}
	o := g.optionsFor(p.Command)
	if p.command.Script.Forks {
		o.Command += "\nwait" // or the shell would end at once, and the job with it
	}
	process, err := shell.Start(context.WithoutCancel(ctx), o)
	if err != nil {
		return err
	}
	g.jobs.mu.Lock()
	defer g.jobs.mu.Unlock()
	g.jobs.all = append(g.jobs.all, &job{Process: process, line: p.About, private: o.Sandbox != nil && !o.Sandbox.Network})
	p.result.Text = fmt.Sprintf("Job %d has started.", len(g.jobs.all))
	return nil
}

// follow records and judges, as a part of a call, what the jobs have changed since it last looked. With more, it goes
// on watching, from before it stops, so that no change falls between.
func (g *gate) follow(ctx context.Context, p *passage, more bool) (err error) {
	done := g.following
	g.following = nil
	if more {
		g.following, err = g.beginWatch(ctx, &passage{})
	}
	if done == nil {
		return err
	}
	var found passage
	err = errors.Join(err, done(&found))
	if len(found.event.Changes) > 0 {
		told := "While a job ran, these changed: " + strings.Join(workspace.Paths(found.event.Changes), ", ")
		g.out.notice("%s", told)
		p.aside += "\n" + told
	}
	p.Uses, p.broke = append(p.Uses, found.Uses...), append(p.broke, found.broke...)
	return err
}

// watchIdle keeps the files in view until the next turn, if jobs are running. Nothing tells a job's changes from the
// user's own, so they are an undo step apart, and what they break is shown but not held against the agent.
func (s *session) watchIdle(ctx context.Context) {
	running := s.jobs.running()
	if running == nil {
		return
	}
	title := text.Title("what you or a job changed between turns: " + s.options.redact(running[0]))
	work := s.ledger.Begin(ledger.About{Title: title})
	watching, err := work.Watch(ctx, ledger.Scope{})
	if err != nil {
		work.Close()
		s.out.notice("What the jobs change from now on cannot be undone: %v", err)
		return
	}
	s.idle = func() (news string) {
		defer work.Close()
		effect, err := watching.Done(ctx)
		judge := guard.Guard{Workspace: s.w, State: &guard.State{}, Rules: s.rules.view, Turn: work}
		v, judgeErr := judge.After(ctx, nil, effect.Changes, nil)
		if err := cmp.Or(err, judgeErr); err != nil {
			return "What the jobs changed between turns could not be checked: " + err.Error()
		} else if len(effect.Changes) == 0 {
			return ""
		}
		paths := text.Clip(strings.Join(workspace.Paths(effect.Changes), ", "), 500)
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
