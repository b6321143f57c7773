package agent

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
)

// jobs are the commands that run in the background. A job's number is its place, from 1.
type jobs struct {
	mu  sync.Mutex // only Agent.Jobs reads from another goroutine
	all []*job
}

type job struct {
	*shell.Process
	line   string
	policy *sandbox.Policy
	told   bool // the model knows that it has ended
}

// online reports whether a job has the network in the sandbox, in place of the sandbox's loopback.
func (j *job) online() bool { return j.policy != nil && j.policy.Network }

func (j *jobs) running() []*job {
	return pie.Filter(j.all, func(one *job) bool { return one.Running() })
}

// Jobs returns the commands that are running in the background. Any goroutine may call it.
func (a *Agent) Jobs() (lines []string) {
	a.jobs.mu.Lock()
	defer a.jobs.mu.Unlock()
	return pie.Map(a.jobs.running(), func(one *job) string { return one.line })
}

func (j *job) stop() {
	j.Stop()
	<-j.Done
	j.told = true
}

// report returns how a job stands, with the output that the model has not had. It waits a little if there is none.
func (j *jobs) report(ctx context.Context, id int, stop bool) (string, error) {
	if id < 1 || id > len(j.all) {
		return "", fmt.Errorf("there is no job %d; jobs end with the agent, so start it again if you need it", id)
	}
	one := j.all[id-1]
	if stop && one.Running() {
		one.stop()
		return fmt.Sprintf("Job %d was stopped.\n%s", id, one.Unread()), nil
	}
	output := one.Unread()
	for tries := 0; output == "" && one.Running() && tries < 50 && ctx.Err() == nil; tries++ {
		time.Sleep(100 * time.Millisecond)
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
	for i, one := range s.jobs.all {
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
	const stay = "trap wait EXIT; " // or with a & the shell would end at once, and the job with it
	o := g.optionsFor(stay+p.Command.Line, g.policyFor(*p.Command))
	process, err := shell.Start(context.WithoutCancel(ctx), o)
	if err != nil {
		return err
	}
	g.jobs.mu.Lock()
	g.jobs.all = append(g.jobs.all, &job{Process: process, line: p.About, policy: o.Sandbox})
	g.jobs.mu.Unlock()
	time.Sleep(300 * time.Millisecond) // so that the same result can tell of a job that fails at once
	p.result.Text = fmt.Sprintf("Job %d has started.", len(g.jobs.all))
	return nil
}
