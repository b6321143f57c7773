//go:build unix

package shell

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"ruleagent/agent/internal/sandbox"
)

func TestRun(t *testing.T) {
	const commit = "git init -q; touch a; git add a; git -c user.name=T -c user.email=t@example.com commit"
	for _, c := range []struct {
		name, command, want string
		exit                int
	}{
		{"both streams and the status", "echo a; echo b >&2; exit 3", "a\nb\n", 3},
		{"only the given environment", "echo ${GIVEN}${KEY}.", "yes.", 0},
		{"a signal", "kill -TERM $$", "", 143},
		{"a background child", "sleep 300 & echo ok", "ok\n\n[background processes were stopped", 0},
		{"no input", "read x", "", 1},
		{"no terminal", "(: </dev/tty) 2>/dev/null || echo none", "none", 0},
		{"no editor", commit, "empty commit message", 1},
		{"one huge line", "printf start; yes 规 | tr -d '\n' | head -c 20000000; echo end", "of 20000009 bytes left out", 0},
		{"the end is kept", "seq 100000", "99999\n100000\n", 0},
		{"binary", `printf 'a\0b'`, "3 bytes of binary", 0},
		{"text around binary lines", `printf 'FAIL x\na\0b\nbetween\n\0\n3 failed\n'`, "]\nFAIL x\nbetween\n3 failed\n", 0},
		{"git tidies up before it ends", "git config gc.autoDetach", "false", 0},
		{"Latin-1", `printf 'caf\351'`, "caf?", 0},
	} {
		for _, confined := range []bool{false, true} {
			t.Run(c.name, func(t *testing.T) {
				t.Setenv("KEY", "secret")
				dir := t.TempDir()
				o := Options{Command: c.command, Dir: dir, Timeout: time.Minute}
				o.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "EDITOR=vi", "GIVEN=yes"}
				if confined {
					if err := sandbox.Probe(); err != nil {
						t.Skip(err)
					}
					o.Sandbox = &sandbox.Policy{Root: dir}
				}
				got, err := Run(t.Context(), o)
				if err != nil || got.Exit != c.exit || got.TimedOut || !strings.Contains(got.Output, c.want) ||
					len(got.Output) > 2*keep+200 || !utf8.ValidString(got.Output) {
					t.Errorf("exit %d, %v, %d bytes: %.200s", got.Exit, err, len(got.Output), got.Output)
				}
			})
		}
	}
}

func TestNoChildOutlivesItsCommand(t *testing.T) {
	for _, c := range []struct{ name, command string }{
		{"timeout", "sleep 300 >held & wait"}, {"cancel", "sleep 300 >held & wait"},
		{"exit", "exec 3>held; sleep 300 &"}, {"own group", "set -m; exec 3>held; sleep 300 &"},
		{"own session", "exec 3>held; setsid -f sleep 300 >/dev/null 2>&1; sleep 0.1"},
		{"timeout", "setsid sleep 300 >held & sleep 300"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := os.Stat("/proc/self"); err != nil && (c.name == "own group" || strings.Contains(c.command, "setsid")) {
				t.Skip("other groups are found through /proc")
			}
			o := Options{Command: c.command, Dir: t.TempDir()}
			held := filepath.Join(o.Dir, "held")
			if err := syscall.Mkfifo(held, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			gone := make(chan bool)
			go func() { // reading the pipe ends only when no process holds it
				defer close(gone)
				pipe, _ := os.Open(held)
				defer pipe.Close()
				if c.name == "cancel" {
					cancel()
				}
				_, _ = pipe.Read(make([]byte, 1))
			}()
			if c.name == "timeout" {
				o.Timeout = time.Second
			}
			got, err := Run(ctx, o)
			if got.TimedOut != (c.name == "timeout") || errors.Is(err, context.Canceled) != (c.name == "cancel") {
				t.Errorf("got %+v, %v", got, err)
			}
			if told := strings.Contains(got.Output, "were stopped"); told != (c.name != "timeout" && c.name != "cancel") {
				t.Errorf("the output is %q", got.Output)
			}
			select {
			case <-gone:
			case <-time.After(30 * time.Second):
				t.Error("the child is still running")
			}
		})
	}
}
