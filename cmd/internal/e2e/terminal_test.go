package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

// terminal is the binary at a pseudo-terminal, with the plain prompt.
type terminal struct {
	*world
	cmd  *exec.Cmd
	tty  *os.File
	lock sync.Mutex
	seen []byte
	from int
}

func (w *world) terminal(arguments ...string) *terminal {
	return w.terminalOf(w.command(arguments...))
}

func (w *world) terminalOf(cmd *exec.Cmd) *terminal {
	t := &terminal{world: w, cmd: cmd}
	t.cmd.Env = append(t.cmd.Env, "TERM=dumb")
	var err error
	if t.tty, err = pty.StartWithSize(t.cmd, &pty.Winsize{Rows: 40, Cols: 200}); err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _, _, _ = t.cmd.Process.Kill(), t.cmd.Wait(), t.tty.Close() })
	go func() { _, _ = io.Copy(t, t.tty) }()
	t.expect("/help")
	return t
}

func (t *terminal) Write(data []byte) (int, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.seen = append(t.seen, data...)
	return len(data), nil
}

// expect waits for each text in turn.
func (t *terminal) expect(texts ...string) {
	t.Helper()
	for _, text := range texts {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			t.lock.Lock()
			screen := ansi.Strip(string(t.seen))
			t.lock.Unlock()
			if i := strings.Index(screen[t.from:], text); i >= 0 {
				t.from += i + len(text)
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%q did not appear after byte %d of:\n%s", text, t.from, screen)
			}
		}
	}
}

func (t *terminal) enter(line string, expect ...string) {
	t.Helper()
	_, _ = io.WriteString(t.tty, line+"\n")
	t.expect(expect...)
}

func (t *terminal) quit() {
	t.Helper()
	t.enter("/quit")
	t.must(t.cmd.Wait())
}

const (
	asked    = "no, with a reason"
	turnOver = "tokens:"
)

func TestAConversationThroughItsModes(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Indent with tabs.", "~/.verdent/Plan.md": "PLAN-RULE", ".qoder/rules/m.md": manualRule("MANUAL"), "f": "old\n"})
	term := w.will(say("THE-PLAN")).terminal("plan")
	term.enter("plan with @m", "THE-PLAN", turnOver)
	w.has(w.request(0).text(), "PLAN-RULE", "MANUAL")
	term.enter("/why indentation", "AGENTS.md:1")
	term.enter("/rules drop m", "dropped by /rules drop")
	w.will(edit("f", "old", "new"))
	term.enter("/do", "+new", turnOver)
	w.has(w.request(0).last(), "THE-PLAN")
	w.lacks(w.request(0).text(), "PLAN-RULE", "MANUAL")
	term.enter("/diff", "-old", "+new")
	term.enter("/undo", "+old", asked)
	term.enter("y", "Restored f")
	w.holds("f", "old\n")
	w.will(say("SUMMARY"))
	term.enter("/compact", "Compacted")
	term.enter("/model other", "The model is other")
	term.enter("/nope", "not a skill or a command")
	term.enter("/chat hello", turnOver)
	w.has(w.request(1).body, `"model":"other"`, "SUMMARY", "Indent with tabs", "ran undo")
	term.enter("/new", "new conversation")
	term.enter("afresh", turnOver)
	w.lacks(w.request(2).text(), "SUMMARY")
	term.quit()
}

func TestAPrefixApprovesNothingChainedToIt(t *testing.T) {
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[sandbox]\nenabled = false\n"})
	term := w.will(sh("git add -n .")).terminal()
	term.enter("go", "git add -n .", "always for `git add`", asked)
	term.enter("a", turnOver)
	w.will(sh("touch x"))
	term.enter("go", asked)
	term.enter("n use the write tool", turnOver)
	w.has(w.request(1).last(), "use the write tool")

	script := []reply{sh("git add -v README --renormalize")}
	for _, tail := range []string{" && touch x", "; touch x", "\ntouch x", " $(touch x)", " > x"} {
		script = append(script, sh("git add"+tail))
	}
	w.will(script...).run(0, "run", "go")
	w.lacks(w.request(1).last(), "Refused")
	w.holds("x", absent)
}

func TestOnlyAPersonCanWaiveOrRemoveACheck(t *testing.T) {
	w := checkedWorld(t)
	term := w.will(edit("a.go", "x", "fmt.Print(1) // agent:allow it is the usage text")).terminal()
	term.enter("go", "Waive this check?", asked)
	term.enter("y", "waived: it is the usage text", turnOver)
	w.will(read("AGENTS.md"), write("AGENTS.md", "free\n"), write("b.go", "fmt.Print(2)"))
	term.enter("go", "-- Log through slog.", asked)
	term.enter("y", turnOver)
	w.holds("b.go", "fmt.Print(2)")
}

func TestARuleMadeByTalkingEndsWithAWorkingCheck(t *testing.T) {
	w := newWorld(t, nil)
	term := w.will(call("rule", args{"action": "create", "name": "tests", "trigger": "always_on", "body": "- Run the tests before every commit."}),
		call("rule", args{"action": "update", "name": "tests", "old": "- Run the tests before every commit.", "new": ticks("- Test. <!-- agent:run 'false' before commit -->")})).terminal("chat")
	term.enter("create a rule: run the tests before every commit", asked)
	term.enter("y", asked)
	w.has(w.request(0).body, "before commit")
	term.enter("y", "Trust this check's command", asked)
	term.enter("y", turnOver)
	w.will(sh("git commit --allow-empty -m x")).run(0, "run", "--yes", "commit")
	w.has(w.request(1).last(), "`false` ended with exit status 1")
}

func TestCommitTakesOnlyTheAgentsChanges(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- COMMIT-STYLE", "a": "a\n", "shared": "1\n", "mine": "m\n"})
	w.shell("echo 2 >> shared; echo staged >> mine; git add mine; printf '#!/bin/sh\\ntouch ../hooked' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
	w.will(edit("a", "a", "A"), write("new", "n\n"), edit("shared", "1", "one"), sh("git stash"), sh("git stash pop --index")).run(0, "run", "--yes", "go")
	term := w.will(say("```\nfeat: $(the) message\n```")).terminal("--continue")
	term.enter("/commit", "shared also holds changes of yours", asked)
	term.enter("n", "feat: $(the) message", asked)
	w.once(w.shell("git log --oneline"), "\n")
	term.enter("y", "2 files changed")
	w.has(w.request(-1).text(), "COMMIT-STYLE", "+A")
	w.holds("../hooked", "")
	if got := w.shell("git show --name-only --format=%s; git status --short"); got != "feat: $(the) message\n\na\nnew\nM  mine\n M shared\n" {
		t.Errorf("git says %q", got)
	}
	w.will(edit("a", "A", "B"), say("done"), say("second"))
	term.enter("again", turnOver)
	term.enter("/commit", "shared also holds", asked)
	term.enter("n", "Commit a with", asked)
}

func TestASavedPlanIsNotReplacedUnasked(t *testing.T) {
	w := newWorld(t, nil)
	term := w.will(say("1. Step."), say("You are welcome.")).terminal("plan", "-o", "plan.md")
	term.enter("plan it", turnOver, "plan>")
	w.put("plan.md", "MY-EDIT")
	term.enter("thanks", "-MY-EDIT", asked)
	term.enter("n", "plan>")
	term.enter("/do", turnOver)
	w.has(w.request(-1).last(), "MY-EDIT")
}

func TestCommitShowsWhyAHookRefusedAndAsksAboutAStagedVersion(t *testing.T) {
	w := newWorld(t, files{"a": "a\n"})
	w.shell(`echo staged >>a && git add a && echo a >a && printf '#!/bin/sh\necho HOOK-SAYS-NO; exit 1' >.git/hooks/commit-msg &&
		chmod +x .git/hooks/commit-msg`)
	w.will(edit("a", "a", "A")).run(0, "run", "go")
	term := w.will(say("Change a")).terminal("--continue")
	term.enter("/commit", "a is staged in another version", asked)
	term.enter("y", "Commit a with", asked)
	term.enter("y", "HOOK-SAYS-NO", "git did not commit")
}
