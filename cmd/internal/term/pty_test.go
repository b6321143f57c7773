//go:build unix

package term

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	xterm "golang.org/x/term"
)

// eventually polls look until it returns something that holds want.
func eventually(t *testing.T, want string, look func() string) {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); !strings.Contains(look(), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("never saw %q in:\n%s", want, look())
		}
	}
}

func environment(dir, script string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TERM=xterm-256color", "LANG=C.UTF-8", "FAKE_UI=" + script,
		"FAKE_GATE=" + filepath.Join(dir, "gate"), "FAKE_HISTORY=" + filepath.Join(dir, "history"),
	}
}

// terminal is the scripted program on a pseudo-terminal.
type terminal struct {
	*testing.T
	cmd      *exec.Cmd
	dir      string
	pty, tty *os.File
	before   *xterm.State

	mu  sync.Mutex
	out []byte
}

func launch(t *testing.T, script string, env ...string) *terminal {
	p := &terminal{T: t, dir: t.TempDir(), cmd: exec.Command(os.Args[0])}
	var err error
	if p.pty, p.tty, err = pty.Open(); err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	_ = pty.Setsize(p.pty, &pty.Winsize{Cols: 80, Rows: 24})
	p.before, _ = xterm.GetState(int(p.pty.Fd()))
	p.cmd.Env = append(environment(p.dir, script), env...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = p.tty, p.tty, p.tty
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _, _ = p.cmd.Process.Kill(), p.cmd.Wait(), p.tty.Close(), p.pty.Close() })
	go func() {
		buf := make([]byte, 4096)
		for n, err := p.pty.Read(buf); err == nil; n, err = p.pty.Read(buf) {
			p.mu.Lock()
			p.out = append(p.out, buf[:n]...)
			p.mu.Unlock()
		}
	}()
	return p
}

func (p *terminal) raw() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.out)
}

// play runs steps: "<text" waits for output, "!" opens the gate, and all else is typed.
func (p *terminal) play(steps ...string) {
	p.Helper()
	for _, step := range steps {
		if want, ok := strings.CutPrefix(step, "<"); ok {
			eventually(p.T, want, func() string { return ansi.Strip(p.raw()) })
		} else if step == "!" {
			_ = os.WriteFile(filepath.Join(p.dir, "gate"), nil, 0o600)
		} else {
			_, _ = p.pty.WriteString(step)
		}
	}
}

const (
	ready = "<test-model"
	asked = "<yes, once"
	up    = "\x1b[A"
	down  = "\x1b[B"
)

func TestKeys(t *testing.T) {
	for claim, steps := range map[string][]string{
		"a paste is one message":               {"\x1b[200~a\r\tb\r\nc\n\x1b[201~", "d\r", `<got "a\n\tb\nc\nd"`},
		"four ways add a line":                 {"a\x1b\rb\nc\x1b[13;2ud\\\re\r", `<got "a\nb\nc\nd\ne"`},
		"Up recalls":                           {"/rules\rb\r", `<got "b"`, up + up + "x\r", `<got "/rulesx"`},
		"Down restores the draft":              {"a\r", `<got "a"`, "b" + up + down + "c\r", `<got "bc"`},
		"Tab completes":                        {"see @m\t", "<ain.go", "x\r", `<got "see @main.go x"`},
		"the menu can be walked":               {"/r", "<run it", down + "\r\r", `<got "/run "`},
		"Shift+Tab switches mode":              {"\x1b[Z", "<plan rules changed"},
		"Ctrl+G edits":                         {"a\x07", "<edited", "\r", `<got "aedited"`},
		"Esc stops only the turn":              {"wait\r", "<Half a thought", "\x1b", "<Stopped.", "a\r", `<got "a"`},
		"so do two quick Escs":                 {"wait\r", "<Half a thought", "\x1b\x1b", "<Stopped."},
		"Backspace takes a folded paste whole": {"a\x1b[200~" + strings.Repeat("x\r", 70) + "\x1b[201~", "<70 lines]", "\x7fb\r", `<got "ab"`},
		"Ctrl-C stops only the turn":           {"wait\r", "<Half a thought", "\x03", "<Stopped.", "a\r", `<got "a"`},
		"idle Ctrl-C clears":                   {"a\x03b\r", `<got "b"`},
		"a message waits for its turn":         {"wait\ra\r", "<next: a", "!", "<waited: <nil>", `<got "a"`},
		"a retry counts down":                  {"retry\r", "<Retrying in"},
		"y approves the exact command":         {"ask\r", "<go test <U+202E>./...<U+001B>[2K", asked, "y\r", "<{true false }"},
		"a approves the prefix":                {"ask\r", asked, "a\r", "<{true true }"},
		"n takes a reason":                     {"ask\r", asked, "n yes later\r", "<{false false yes later}"},
		"a key alone approves nothing":         {"ask\r", asked, "a", "<› a", "\x03", "<{false false }"},
		"Enter alone is no answer":             {"ask\r", asked, "\r\rnot yet\r", "<{false false not yet}"},
		"a paste approves nothing":             {"ask\r", asked, "\x1b[200~y\r\x1b[201~", "\x03", "<{false false }"},
		"typing ahead approves nothing": {
			"gate ask\ry", "<esc stops", "!", asked, "and so\r", "<{false false and so}", "\r", `<got "y"`,
		},
	} {
		t.Run(claim, func(t *testing.T) {
			t.Parallel()
			launch(t, "interact", "VISUAL=printf edited >>").play(append([]string{ready}, steps...)...)
		})
	}
}

func TestOnlyADeliberateAnswerApproves(t *testing.T) {
	type prompt struct {
		script, env string
		start       []string
		asked       string
	}
	for name, p := range map[string]prompt{
		"full screen": {"interact", "A=", []string{ready, "gate ask\r", "<esc stops"}, asked},
		"dumb":        {"interact", "TERM=dumb", []string{"<agent> ", "gate ask\r", "<› gate ask"}, "<then Enter"},
		"one turn":    {"gate ask", "A=", []string{"<gate"}, "<then Enter"},
	} {
		for _, c := range []struct{ early, answer, want string }{
			{"", "actually no\r", "{false false actually no}"},
			{"", "yes but wait\r", "{false false yes but wait}"},
			{"", "any idea\r", "{false false any idea}"},
			{"", "y\rand a second pasted line\r", "{false false y"},
			{"", " Yes \r", "{true false }"},
			{"", "always\r", "{true true }"},
			{"always", "\rn\r", "{false false "},
			{"half a message", "y\r", "{true false }"},
		} {
			t.Run(name+"/"+c.early+"/"+c.answer, func(t *testing.T) {
				t.Parallel()
				term := launch(t, p.script, p.env)
				term.play(p.start...)
				if name == "full screen" { // a frame may fall anywhere in the echo, so wait for one last character
					term.play(c.early+"¶", "<¶", "\x7f")
				} else {
					term.play(c.early, "<"+c.early)
				}
				term.play("!", p.asked, c.answer, "<answer "+c.want)
				if c.early != "" && name != "one turn" {
					term.play("\r", fmt.Sprintf("<got %q", c.early))
				}
			})
		}
	}
}

func TestAnEditorThatFailsKeepsTheDraft(t *testing.T) {
	launch(t, "interact", "VISUAL=false").play(ready, "a\x07", "<The editor failed", "b\r", `<got "ab"`)
}

func TestEveryExitRestoresTheTerminal(t *testing.T) {
	for name, c := range map[string]struct {
		keys   string
		signal os.Signal
		want   string
	}{
		"Ctrl-D":       {keys: "\x04", want: "ended: <nil>"},
		"Ctrl-C twice": {keys: "\x03\x03", want: "ended: <nil>"},
		"a command":    {keys: "/quit\r", want: "ended: <nil>"},
		"a panic":      {keys: "panic\r", want: "panic: scripted"},
		"SIGTERM":      {signal: syscall.SIGTERM, want: "ended: context canceled"},
		"SIGHUP":       {signal: syscall.SIGHUP, want: "ended: context canceled"},
		"SIGINT":       {signal: syscall.SIGINT, want: "ended: context canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := launch(t, "interact")
			if p.play(ready, c.keys); c.signal != nil {
				p.play("wait\r", "<Half a thought")
				_ = p.cmd.Process.Signal(c.signal)
				p.play("<waited: context canceled")
			}
			p.play("<" + c.want)
			if after, _ := xterm.GetState(int(p.pty.Fd())); !reflect.DeepEqual(after, p.before) {
				t.Error("the terminal's settings differ")
			}
			out := p.raw()
			for on, off := range map[string]string{"\x1b[?2004h": "\x1b[?2004l", "\x1b[?25l": "\x1b[?25h"} {
				if strings.LastIndex(out, on) > strings.LastIndex(out, off) {
					t.Errorf("%q is left on", on)
				}
			}
		})
	}
}

func TestPlainerTerminals(t *testing.T) {
	for _, c := range []struct {
		claim, script, env, never string
		steps                     []string
	}{
		{"NO_COLOR", "interact", "NO_COLOR=1", `\x1b\[[0-9;]*[1-9]m`, []string{ready, "tour\r", "<~800 rules"}},
		{"a dumb terminal gets no sequences", "interact", "TERM=dumb", `\x1b`,
			[]string{"<agent> ", "tour\r", "<~800 rules", "retry\r", "<Retrying", "\x03", "a\r", `<got "a"`, "\x04", "<ended"}},
		{"a dumb terminal joins lines at a backslash", "interact", "TERM=dumb", `late"`,
			[]string{"<agent> ", "a\\\rb\r\r/quit\rlate\r", `<got "a\nb"`, "<ended: <nil>"}},
		{"one turn asks the terminal nothing", "tour", "A=", `\x1b[^\[]|\x1b\[[0-9;]*[^0-9;mKA]`, []string{"<ended"}},
		{"one turn drops keys typed ahead", "gate ask", "A=", `\{true`,
			[]string{"<gate", "y\ny", "<y\r\n", "!", "<then Enter", "n too soon\n", "<{false false too soon}"}},
		{"one turn can be approved", "ask", "A=", `\{false`, []string{"<then Enter", "a\n", "<{true true }"}},
	} {
		t.Run(c.claim, func(t *testing.T) {
			t.Parallel()
			p := launch(t, c.script, c.env)
			p.play(c.steps...)
			if found := regexp.MustCompile(c.never).FindString(p.raw()); found != "" {
				t.Errorf("the output holds %q", found)
			}
		})
	}
}

// screen runs the scripted program in a private tmux, for claims about what ends up on a real screen.
func screen(t *testing.T, script string, width int) (dir string, tmux func(...string) string, see func(string)) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	dir, err := os.MkdirTemp("", "term") // short, as a socket's path must be
	if err != nil {
		t.Fatal(err)
	}
	tmux = func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(dir, "s")}, args...)...)
		cmd.Env = append(environment(dir, script), "FAKE_PACE=2ms")
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	t.Cleanup(func() { tmux("kill-server"); _ = os.RemoveAll(dir) })
	tmux("new", "-d", "-x", fmt.Sprint(width), "-y", "12", "sh", "-c", `"$0"; read x`, os.Args[0])
	return dir, tmux, func(want string) {
		t.Helper()
		eventually(t, want, func() string {
			return tmux("capture-pane", "-p", "-S", "-", ";", "display", "-p", "cursor #{cursor_x},#{cursor_y}")
		})
	}
}

func TestWideCharactersAreEditedWholeAndWrapByCell(t *testing.T) {
	_, tmux, see := screen(t, "interact", 20)
	see("Welcome\n\n›\n  agent")
	see("cursor 2,2")
	tmux("send-keys", "规则ab检查", "Left", "BSpace")
	see("› 规则ab查\n")
	see("cursor 8,2")
	tmux("send-keys", "一二三四五六七")
	see("› 规则ab一二三四五\n  六七查\n")
	see("cursor 6,3")
	tmux("resize-window", "-x", "60")
	see("Welcome\n\n› 规则ab一二三四五六七查\n  agent")
	tmux("send-keys", "Enter")
	see(`got "规则ab一二三四五六七查"`)
}

func TestNarrowingLeavesNoCopyOfTheLiveLines(t *testing.T) {
	_, tmux, see := screen(t, "interact", 70)
	see("Welcome")
	tmux("send-keys", "tour", "Enter") // fills the screen: at its top, tmux would move live lines to the scrollback
	see("~800 rules")
	tmux("send-keys", "one two three four five six seven eight nine ten")
	see("nine ten")
	tmux("resize-window", "-x", "26")
	see("~800 rule\ns\n\n› one two three four\n  five six seven eight\n  nine ten\n  agent")
}

func TestATinyScreenShowsEveryChoice(t *testing.T) {
	_, tmux, see := screen(t, "interact", 30)
	see("Welcome")
	tmux("resize-window", "-y", "8", ";", "send-keys", "ask", "Enter")
	see("  y yes, once\n  a always for `go test` in")
	see("  n no, with a reason")
}

func TestTheScrollbackHoldsEachLineOnceAndInOrder(t *testing.T) {
	for _, script := range []string{"interact", "long"} {
		t.Run(script, func(t *testing.T) {
			dir, tmux, see := screen(t, script, 40)
			if script == "interact" {
				see("Welcome")
				tmux("send-keys", "long", "Enter")
			}
			code := "• " + numbered("  line %d\n", 100)[2:]
			see(code) // while the block is still open
			_ = os.WriteFile(filepath.Join(dir, "gate"), nil, 0o600)
			see(code + "\n" + strings.TrimPrefix(numbered("! line %d\n", 200), numbered("! line %d\n", 100)))
			if all := tmux("capture-pane", "-p", "-S", "-"); strings.Count(all, "line") != 200 || strings.Contains(all, "gate") {
				t.Errorf("live lines were left behind:\n%s", all)
			}
		})
	}
}
