package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"ruleagent/agent/internal/sandbox"
	"ruleagent/agent/internal/text"
)

const keep = 15_000 // bytes kept from each end of the output

type Options struct {
	Command, Dir string
	Env          []string            // nil means ours, keys and all
	Timeout      time.Duration       // 0 means none
	Sandbox      *sandbox.Policy     // nil runs it unconfined
	Progress     func(output string) // if set, Run gives it the output as that comes
}

type Result struct {
	Output   string // standard output and error together: valid UTF-8, about 30 kB at most
	Exit     int    // 128 plus the signal, if one ended it
	TimedOut bool
}

// Ending says how the command ended, to follow "the command".
func (r Result) Ending() string {
	if r.TimedOut {
		return "timed out and was stopped"
	}
	return fmt.Sprintf("ended with exit status %d", r.Exit)
}

type Process struct {
	ID      int
	Stop    func()
	Running func() bool
	Done    <-chan struct{} // closed once it has ended, and all that it left running
	Result  Result          // from then on

	mu          sync.Mutex
	all, unread output
}

// Run runs a command to its end. If ctx ends, it returns the output so far with ctx's error.
func Run(ctx context.Context, o Options) (Result, error) {
	p, err := Start(ctx, o)
	for tick := time.Tick(100 * time.Millisecond); err == nil; {
		select {
		case <-p.Done:
			return p.Result, ctx.Err()
		case <-tick:
			if output := p.Unread(); output != "" && o.Progress != nil {
				o.Progress(output)
			}
		}
	}
	return Result{}, err
}

// Start starts a command with no terminal and no input. Whatever it leaves running ends with it, or that could change
// files after they were checked.
func Start(ctx context.Context, o Options) (*Process, error) {
	program, err := exec.LookPath("bash")
	if err != nil && runtime.GOOS == "windows" {
		return nil, errors.New("commands need bash on PATH; install Git for Windows and add its bin folder")
	} else if err != nil {
		program = "/bin/sh"
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(o.Timeout, math.MaxInt64))
	p := &Process{Stop: cancel}
	cmd := exec.CommandContext(ctx, program, "-c", "--", o.Command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = o.Dir, o.Env, p, p
	// An editor that succeeds lets `git rebase --continue` go on, while `git commit` stops at its empty message.
	cmd.Env = append(cmd.Environ(), "EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GIT_TERMINAL_PROMPT=0", "TERM=dumb", "NO_COLOR=1",
		"PYTHONUNBUFFERED=1", "GIT_CONFIG_PARAMETERS='gc.autoDetach=false'") // killed, git would leave its locks
	cmd.WaitDelay = 200 * time.Millisecond // how long a background child may hold the pipe
	if o.Sandbox != nil {
		cmd.Err = sandbox.Wrap(cmd, *o.Sandbox)
	}
	sweep, err := startTethered(cmd)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start the command: %w", err)
	}
	life, end := context.WithCancel(context.Background())
	p.ID, p.Done, p.Running = cmd.Process.Pid, life.Done(), func() bool { return life.Err() == nil }
	go func() {
		defer end()
		defer cancel()
		err := cmd.Wait()
		timedOut := err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
		p.Result = Result{Output: p.all.String(), Exit: sandbox.ExitStatus(cmd.ProcessState), TimedOut: timedOut}
		if sweep() && ctx.Err() == nil {
			p.Result.Output += "\n[background processes were stopped; to keep one, call shell with background: true]\n"
		}
	}()
	return p, nil
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all.add(data)
	p.unread.add(data)
	return len(data), nil
}

// Unread returns the output since it was last asked for.
func (p *Process) Unread() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	unread := p.unread
	p.unread = output{}
	return unread.String()
}

// output keeps the start and the end of what is added to it.
type output struct {
	head, tail []byte
	total      int
}

func (o *output) add(data []byte) {
	o.total += len(data)
	n := min(len(data), keep-len(o.head))
	o.head, o.tail = append(o.head, data[:n]...), append(o.tail, data[n:]...)
	o.tail = o.tail[max(0, len(o.tail)-keep):]
}

var overwritten = text.Lazy(`[^\n]*\r([^\r\n])`)
var binaryLine = text.Lazy(`[^\n]*\x00[^\n]*\n?`)

// String gives what a terminal would be left showing: no colour codes, and of a progress line its last state.
func (o output) String() string {
	gap := ""
	if left := o.total - len(o.head) - len(o.tail); left > 0 {
		gap = fmt.Sprintf("\n[%d of %d bytes left out; narrow the output with grep, head or tail]\n", left, o.total)
	}
	raw := string(o.head) + gap + string(o.tail)
	shown := binaryLine().ReplaceAllString(raw, "")
	if n := len(raw) - len(shown); n > 0 {
		shown = fmt.Sprintf("[%d bytes of binary lines left out; pipe them to `od -c` or `tr -d '\\0'`]\n", n) + shown
	}
	return overwritten().ReplaceAllString(ansi.Strip(strings.ToValidUTF8(shown, "?")), "$1") // one byte: the cap holds
}
