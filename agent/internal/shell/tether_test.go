//go:build unix

package shell

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"ruleagent/agent/internal/sandbox"
)

// TestMain stands in for the agent when a test needs one to kill.
func TestMain(m *testing.M) {
	o := Options{Command: os.Getenv("VICTIM_COMMAND")}
	if o.Command == "" {
		os.Exit(m.Run())
	}
	if root := os.Getenv("VICTIM_SANDBOX"); root != "" {
		o.Sandbox = &sandbox.Policy{Root: root}
	}
	fmt.Println(Run(context.Background(), o))
}

func TestNoChildOutlivesAKilledAgent(t *testing.T) {
	const child = "sh -c 'exec 3>held; sleep 0.1; echo >&3; exec sleep 60'"
	for _, c := range []struct {
		name, command string
		needsProc     bool
	}{
		{"the command", child, false},
		{"a background child", child + " & wait", false},
		{"a group of its own", "set -m; env -i PATH=\"$PATH\" " + child + " & wait", true},
		{"a session of its own", "(setsid " + child + " &); sleep 60", true},
	} {
		for _, confined := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/sandbox=%t", c.name, confined), func(t *testing.T) {
				if c.needsProc && runtime.GOOS != "linux" {
					t.Skip("other groups are found through /proc")
				}
				victim := exec.Command(os.Args[0])
				victim.Dir = t.TempDir()
				victim.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + victim.Dir, "VICTIM_COMMAND=" + c.command}
				victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				if confined {
					if err := sandbox.Probe(); err != nil {
						t.Skip(err)
					}
					victim.Env = append(victim.Env, "VICTIM_SANDBOX="+victim.Dir)
				}
				held := filepath.Join(victim.Dir, "held")
				if err := syscall.Mkfifo(held, 0o600); err != nil {
					t.Fatal(err)
				}
				if err := victim.Start(); err != nil {
					t.Fatal(err)
				}
				gone := make(chan error, 1)
				go func() { gone <- killOnceHeld(victim, held) }()
				select {
				case err := <-gone:
					if err != nil {
						t.Error(err)
					}
				case <-time.After(30 * time.Second):
					_ = victim.Process.Kill()
					t.Error("the child is still running, or never ran")
				}
			})
		}
	}
}

// killOnceHeld kills the victim's group when its child writes to the pipe, and returns once nothing holds that.
func killOnceHeld(victim *exec.Cmd, held string) error {
	pipe, err := os.Open(held)
	if err != nil {
		return err
	}
	defer pipe.Close()
	if _, err := pipe.Read(make([]byte, 1)); err != nil {
		return err
	}
	_ = syscall.Kill(-victim.Process.Pid, syscall.SIGKILL)
	_ = victim.Wait()
	_, err = io.Copy(io.Discard, pipe)
	return err
}
