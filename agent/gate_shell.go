package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
)

// ProbeSandbox returns nil if commands can be sandboxed on this system, and otherwise why not.
func ProbeSandbox() error { return sandbox.Probe() }

// online begins a stored approval that opens only the network, and leaves the files confined.
const online = "network: "

// approveCommand asks about a command that is dangerous, or that gets more than the sandbox gives.
func (g *gate) approveCommand(ctx context.Context, p *passage, danger string) error {
	c, visible := p.Command, p.command
	if danger == "" {
		danger = g.ledger.AtRisk(ctx, slices.Concat(visible.Written, visible.Restored), visible.Removed)
	}
	c.Network = c.Network || visible.Script.Online && g.options.prompts() // spares the try that would fail
	q, how := g.widening(p)
	if danger != "" {
		q.Title, q.Always = "Run this"+how+", although "+danger+"?", ""
	}
	if q.Title == "" {
		return nil
	}
	return g.approve(ctx, q)
}

// widening asks for what a command gets beyond the sandbox, which how names. With no title, that needs no approval.
func (g *gate) widening(p *passage) (q Question, how string) {
	c, script := p.Command, p.command.Script
	q = Question{Command: c.Line, Always: script.Prefix()}
	switch confined := g.policyFor(*c) != nil; {
	case confined && !c.Network:
	case confined:
		how, q.Reason = " with the network", "The sandbox has none otherwise. Files stay confined."
		if q.Always != "" {
			q.Always = online + q.Always
		}
		if c.Background { // it runs code that the model can change, so the model has the network through it anyway
			q.Reason += " While this job runs, commands that ask for the network get it too, so that they can reach it."
		}
		if !script.Approved(g.approvals(online)) && !slices.ContainsFunc(g.jobs.running(), (*job).online) {
			q.Title = "Run this with the network?"
		}
	default:
		how, q.Reason = " outside the sandbox", "It can then reach the network, and change any file of yours."
		if !script.Approved(g.approvals("")) && !g.onlyLooks(script) {
			q.Title = "Run this command, with no sandbox?"
		}
	}
	if c.Reason != "" {
		q.Reason += " The model says: " + text.Clip(text.OneLine(c.Reason), 300)
	}
	return q, how
}

// onlyLooks reports whether a command plainly changes nothing, and shows nothing from outside the repository.
func (g *gate) onlyLooks(script *shell.Script) bool {
	outside := func(path string) bool {
		_, err := g.w.Rel(path)
		return err != nil
	}
	return script.ReadOnly() && !script.Pries && !slices.ContainsFunc(script.Words, func(word string) bool {
		matches, _ := filepath.Glob(g.w.Locate(word))
		return strings.HasPrefix(word, "~") || slices.ContainsFunc(append(matches, word), outside)
	})
}

// policyFor returns the sandbox for a command, or nil if there is none, or it asks or is approved to run outside.
func (g *gate) policyFor(c tools.Command) *sandbox.Policy {
	box, root := g.options.Sandbox, g.w.Repo.Root
	script, err := shell.Parse(c.Line)
	if box == nil || c.Outside || err == nil && script.Approved(g.approvals("")) {
		return nil
	}
	err = sandbox.Probe()
	if _, outside := g.w.Rel(cmp.Or(g.w.Loader.Home, "/")); outside == nil {
		err = errors.New("the root holds your whole home folder")
	}
	if err != nil {
		g.out.noticeOnce("Commands run with no sandbox here, so all but the read-only ones need approval: " + err.Error())
		return nil
	}
	policy := &sandbox.Policy{Root: root, Network: c.Network,
		Writable: box.Writable, Hidden: box.Hidden, ReadOnly: box.ReadOnly}
	offline := pie.Filter(g.jobs.running(), func(one *job) bool { return one.policy != nil && !one.online() })
	if offline != nil && !c.Network { // the later ones share the loopback of the first
		policy.Join = offline[0].ID
	}
	return policy
}

func (s *session) optionsFor(line string, policy *sandbox.Policy) shell.Options {
	return shell.Options{Command: line, Dir: s.w.Abs(s.w.Base.Dir), Env: s.w.Repo.Env, Sandbox: policy}
}

func (g *gate) runCommand(ctx context.Context, p *passage) error {
	c, script := p.Command, p.command.Script
	o := g.optionsFor(c.Line, g.policyFor(*c))
	o.Timeout = cmp.Or(time.Duration(c.Timeout)*time.Second, 2*time.Minute)
	res, err := g.out.run(ctx, p.call.ID, o)
	p.result.Text = res.Output
	noFiles, noNetwork := sandbox.Blocked(res.Output)
	noNetwork = noNetwork && !c.Network
	blocked, failed := o.Sandbox != nil && (noFiles || noNetwork), res.Exit != 0 || res.TimedOut
	masked := len(script.Commands) > 1 && !script.ReadOnly() // the status is only that of its last part
	switch {
	case err != nil || !failed && (!blocked || !masked):
		return err
	case !blocked:
		return errors.New("the command " + res.Ending())
	case !failed || !g.options.prompts() || noNetwork && o.Sandbox.Join != 0: // the job may just not be listening yet
		return fmt.Errorf("the command %s, and the sandbox seems to have blocked a part of it. For the network, or "+
			"a port outside the sandbox, call again with network: true; to write elsewhere, with outside: true", res.Ending())
	}
	c.Network, c.Outside = c.Network || noNetwork, !noNetwork
	q, how := g.widening(p)
	q.Title = "The sandbox seems to have blocked this. Run it again" + how + "?" // half of it may have run
	if err := cmp.Or(g.approve(ctx, q), g.yield()); err != nil {
		return fmt.Errorf("the command %s in the sandbox, and about running it%s %s", res.Ending(), how, err.Error())
	}
	err = g.runCommand(ctx, p)
	p.result.Text = "[The sandbox blocked this, so the user had it run again" + how + ".]\n" + p.result.Text
	return err
}

// run runs a command to its end, and shows its output as it comes.
func (r *reporter) run(ctx context.Context, call string, o shell.Options) (shell.Result, error) {
	o.Progress = func(output string) { r.emit(Event{Type: EventOutput, Call: call, Text: output}) }
	return shell.Run(ctx, o)
}

// Shell runs a command of the user's own, with no sandbox and no check. The model sees it with the next prompt.
func (a *Agent) Shell(ctx context.Context, line string) error {
	s, e := a.s, Event{Type: EventStart, Call: "user", Tool: "shell", Text: line}
	s.out.emit(e)
	res, err := s.out.run(ctx, e.Call, s.optionsFor(line, nil))
	e.Type, e.Output, e.Status = EventTool, res.Output, "ok"
	if err != nil || res.Exit != 0 {
		e.Status = "error"
	}
	s.out.emit(e)
	a.Tell(fmt.Sprintf("The user ran `%s`, which %s. Its output:\n%s", line, res.Ending(), res.Output))
	return err
}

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
