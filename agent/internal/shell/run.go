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
	"syscall"
	"time"

	"ruleagent/agent/internal/sandbox"
)

const keep = 15_000 // bytes kept from each end of the output

// Options describes a command to run.
type Options struct {
	Command, Dir string
	Env          []string        // nil means ours, keys and all
	Timeout      time.Duration   // 0 means none
	Sandbox      *sandbox.Policy // nil runs it unconfined
}

// Result is how a command ended.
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

// Run runs a command with no terminal and no input, and ends whatever it leaves running, which could otherwise
// change files after they were checked. If ctx ends, it returns the output so far with ctx's error.
func Run(ctx context.Context, o Options) (Result, error) {
	program, err := exec.LookPath("bash")
	if err != nil && runtime.GOOS == "windows" {
		return Result{}, errors.New("commands need bash on PATH; install Git for Windows and add its bin folder")
	} else if err != nil {
		program = "/bin/sh"
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(o.Timeout, math.MaxInt64))
	defer cancel()
	var out output
	cmd := exec.CommandContext(limited, program, "-c", "--", o.Command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = o.Dir, o.Env, &out, &out
	// An editor that succeeds lets `git rebase --continue` go on, while `git commit` stops at its empty message.
	cmd.Env = append(cmd.Environ(), "EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GIT_TERMINAL_PROMPT=0", "TERM=dumb", "NO_COLOR=1")
	cmd.WaitDelay = 200 * time.Millisecond // how long a background child may hold the pipe
	detach(cmd)
	cmd.Cancel = func() error { stop(cmd.Process); return nil }
	if o.Sandbox != nil {
		if err := sandbox.Wrap(cmd, *o.Sandbox); err != nil {
			return Result{}, fmt.Errorf("start the sandbox: %w", err)
		}
	}
	err = runTethered(cmd)
	if cmd.ProcessState == nil {
		return Result{}, fmt.Errorf("start the command: %w", err)
	}
	result := Result{Output: out.String(), Exit: cmd.ProcessState.ExitCode()}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Exit = 128 + int(status.Signal())
	}
	result.TimedOut = err != nil && limited.Err() != nil && ctx.Err() == nil
	if stop(cmd.Process) && errors.Is(err, exec.ErrWaitDelay) {
		result.Output += "\n[background processes were stopped; start a server and use it in one command]\n"
	}
	return result, ctx.Err()
}

// output keeps the start and the end of what is written to it.
type output struct {
	head, tail []byte
	total      int
}

func (o *output) Write(p []byte) (int, error) {
	o.total += len(p)
	n := min(len(p), keep-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	o.tail = o.tail[max(0, len(o.tail)-keep):]
	return len(p), nil
}

func (o *output) String() string {
	gap := ""
	if left := o.total - len(o.head) - len(o.tail); left > 0 {
		gap = fmt.Sprintf("\n[%d of %d bytes left out; narrow the output with grep, head or tail]\n", left, o.total)
	}
	text := string(o.head) + gap + string(o.tail)
	if strings.Contains(text, "\x00") {
		return fmt.Sprintf("[%d bytes of binary output left out; pipe it through `od -c` or `tr -d '\\0'`]\n", o.total)
	}
	return strings.ToValidUTF8(text, "?") // one byte, so that the cap holds
}
