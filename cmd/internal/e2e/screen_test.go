package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// screen is the binary in a private tmux, for claims about what a person sees.
type screen struct {
	*world
	socket string
}

func (w *world) screen(arguments ...string) *screen {
	if _, err := exec.LookPath("tmux"); err != nil {
		w.Skip("tmux is not installed")
	}
	dir, err := os.MkdirTemp("", "screen") // short, as a socket's path must be
	w.must(err)
	s := &screen{w, filepath.Join(dir, "s")}
	w.Cleanup(func() {
		s.tmux("kill-server")
		_ = os.RemoveAll(dir)
	})
	script := `"$0" "$@"; echo "exit $?"; read x`
	s.tmux(append([]string{"new", "-d", "-x", "100", "-y", "30", "sh", "-c", "trap : INT; " + script, binary}, arguments...)...)
	return s
}

func (s *screen) tmux(arguments ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", s.socket}, arguments...)...)
	cmd.Dir, cmd.Env = s.root, append([]string{"LANG=C.UTF-8"}, s.env...)
	out, _ := cmd.CombinedOutput() // a failure shows as text that never appears
	return string(out)
}

func (s *screen) all() string { return s.tmux("capture-pane", "-p", "-S", "-") }

// until waits for the screen and its scrollback to hold each text, or to lack one that begins with !.
func (s *screen) until(texts ...string) {
	s.Helper()
	for _, text := range texts {
		text, gone := strings.CutPrefix(text, "!")
		for end := time.Now().Add(time.Minute); strings.Contains(s.all(), text) == gone; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(end) {
				s.Fatalf("waited in vain on %q in:\n%s", text, s.all())
			}
		}
	}
}

func (s *screen) press(keys ...string) { s.tmux(append([]string{"send-keys"}, keys...)...) }

func (s *screen) enter(line string, texts ...string) {
	s.Helper()
	s.press("-l", line+"\r")
	s.until(texts...)
}

const (
	idle    = "· scripted ·"
	waiting = "seq 101 120; until [ -e go ]; do sleep 0.05; done; echo $((6*7))-end"
)

func TestACommandsOutputAppearsAsItComesAndCanBeExpanded(t *testing.T) {
	w := newWorld(t, files{".gitignore": "go\n"})
	s := w.will(sh(waiting)).screen("--yes")
	s.until(idle)
	s.enter("run it", "│ 116\n  │ 117\n  │ 118\n  │ 119\n  │ 120", "esc stops")
	w.lacks(s.all(), "│ 115", "42-end")
	w.put("go", "")
	s.until("… 16 earlier lines · ctrl+o shows all", "42-end", "no files changed")
	w.once(s.all(), "│ 120")
	s.press("C-o")
	s.until("│ 101\n  │ 102")
}

func TestOneTurnShowsOutputAsItComesAndEndsWithFacts(t *testing.T) {
	w := newWorld(t, files{".gitignore": "go\n"})
	s := w.will(sh(waiting), write("a.txt", "a\n")).screen("--yes", "run it")
	s.until("│ 119\n  │ 120")
	w.put("go", "")
	s.until("a.txt changed", "exit 0")
	w.once(s.all(), "│ 120")

	piped := w.will().run(0, "run", "do nothing")
	w.has(piped.err, "no files changed")
	if piped.out != "done\n" {
		t.Errorf("standard output holds %q", piped.out)
	}
}

func TestTheStatusLineShowsAJobUntilItEnds(t *testing.T) {
	w := newWorld(t, files{".gitignore": "go\n"})
	s := w.will(call("shell", args{"command": waiting, "background": true})).screen("--yes")
	s.until(idle)
	s.enter("start it", turnOver, "1 job: seq 101 120")
	w.put("go", "")
	s.until("!1 job")
}

func TestTheUsersOwnCommandIsShownWholeAndReachesTheModel(t *testing.T) {
	w := newWorld(t, nil)
	s := w.screen()
	s.until(idle)
	s.enter("!seq 101 120", "│ 101", "│ 120", "!esc stops")
	s.enter("what was that?", turnOver)
	w.has(w.request(0).text(), "seq 101 120", "119")
	s.enter("!echo $((6*7)); sleep 60", "│ 42")
	s.press("Escape")
	s.until("Stopped.")
	w.lacks(s.all(), "Error")
}

func TestAMessageJoinsTheTurnAndACommandWaitsForItsEnd(t *testing.T) {
	w := newWorld(t, files{".gitignore": "go\n"})
	s := w.will(sh(waiting).and(write("wrong.txt", "x")), say("CHANGED-COURSE"), say("SECOND-TURN")).screen("--yes")
	s.until(idle)
	s.enter("begin", "│ 120")
	s.enter("call it right.txt", "next: call it right.txt")
	s.enter("/new", "next: /new")
	s.enter("afresh", "next: afresh")
	w.put("go", "")
	s.until("› call it right.txt", "SECOND-TURN", "!next:")
	w.holds("wrong.txt", absent)
	w.has(w.request(1).last(), "call it right.txt")
	w.lacks(w.request(1).text(), "/new", "afresh")
	w.lacks(w.request(2).text(), "right.txt")
}

func TestAnApprovalSaysWhyAndRingsTheBell(t *testing.T) {
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[sandbox]\nenabled = false\n"})
	s := w.will(sh("touch x")).screen()
	s.until(idle)
	s.enter("go", "no sandbox?\n  It can then reach the network", asked)
	w.eventually("the bell", func() bool { return s.tmux("display", "-p", "#{window_bell_flag}") == "1\n" })
	s.enter("y", "→ yes", "x changed")
}

func TestCtrlCAtAQuestionEndsASingleTurn(t *testing.T) {
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[sandbox]\nenabled = false\n"})
	s := w.will(sh("touch x")).screen("go")
	s.until(asked)
	s.press("y", "C-c")
	s.until("exit 130")
	w.holds("x", absent)
}

func TestAConversationIsPickedFromAListAndItsEndShown(t *testing.T) {
	w := newWorld(t, nil)
	w.will(say("ABOUT-APPLES")).run(0, "chat", "first apples")
	w.will(read("README"), say("MORE-APPLES")).run(0, "chat", "-c", "and then?")
	w.will(say("ABOUT-PEARS")).run(0, "chat", "second pears")
	s := w.screen("--resume", "--yes")
	s.until("first apples", "second pears", "2 of 2")
	s.enter("APP", "Resumed", "› first apples", "ABOUT-APPLES", "› and then?", "MORE-APPLES", "!second pears")
	w.will()
	s.enter("go on", turnOver)
	w.has(w.request(0).text(), "MORE-APPLES")

	s.enter("/resume", "2 of 2")
	s.press("Down", "Enter")
	s.until("ABOUT-PEARS")
	s.enter("/clear", "This is a new conversation")
	w.lacks(s.tmux("capture-pane", "-p"), "PEARS")
	w.will(say("AFRESH"))
	s.enter("hello", "AFRESH")
	w.lacks(w.request(0).text(), "PEARS")
}

func TestWithNoScreenConversationsAreListed(t *testing.T) {
	w := newWorld(t, nil)
	events := w.events(w.will(say("ABOUT-APPLES")).run(0, "chat", "--json", "first apples"))
	id := events[len(events)-1].Session
	for _, line := range [][]string{{"--resume"}, {"chat", "hello", "--resume"}, {"run", "--resume", "--yes", "hello"}} {
		r := w.run(2, line...)
		w.has(r.out, id, "first apples")
		w.has(r.err, "--resume ID")
	}
	for _, line := range [][]string{{"--resume", id, "more"}, {"--resume=" + id, "more"}, {"chat", "more", "--resume", id}} {
		w.will().run(0, line...)
		w.has(w.request(0).text(), "ABOUT-APPLES")
	}
	w.will().run(0, "chat", "--", "what is", "--resume")
	w.has(w.request(0).last(), "what is --resume")
	w.lacks(w.request(0).last(), "--resume ?")

	plain := w.terminal("--resume")
	plain.expect("/resume "+id[len(id)-4:], "first apples")
	plain.enter("/resume "+id[len(id)-4:], "Resumed", "more", "done", "agent>")
}

func TestHistoryIsSearchedByWords(t *testing.T) {
	w := newWorld(t, files{"~/.local/state/ruleagent/history-v1": `"fix the Parser\nand test"` + "\n\"other\"\n\"parser docs\"\n"})
	s := w.screen()
	s.until(idle)
	s.press("C-r", "pars")
	s.until("▸ parser docs", "2 of 3", "!other")
	s.press("C-r", "Tab")
	s.until("› fix the Parser\n  and test", idle)
	s.press("C-c", "C-r", "nothing", "Enter", "Escape")
	s.until("› nothing", idle)
	s.press("C-u", "C-r", "docs pars", "Enter")
	s.until(turnOver)
	w.has(w.request(0).last(), "parser docs")
}

func TestADroppedPathIsAMessage(t *testing.T) {
	w := newWorld(t, nil)
	term := w.terminal()
	for _, line := range []string{"/tmp", "/tmp is full", `/My\ Files/a`, "'/tmp/a b.txt'", `"/tmp/a b"`, "file:///tmp/a%20b"} {
		w.will()
		term.enter(line, turnOver)
		w.has(w.request(0).last(), line)
	}
}

func TestDoCarriesOutThePlanAndNotAnAnswerAboutIt(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/py.md": globRule("'*.py'", "PY-RULE")})
	term := w.will(say("OLD-PLAN")).terminal("plan")
	term.enter("plan something", turnOver)
	term.enter("/do", turnOver)
	w.will(say("1. Change a.py."), say("1. Change a.py, as the rule asks."), say("About an hour."))
	term.enter("/plan another", "as the rule asks", turnOver)
	term.enter("how long will it take?", "About an hour.", turnOver)
	term.enter("/do", turnOver)
	w.has(w.request(-1).last(), "the plan that this conversation arrived at", "as the rule asks")
	w.lacks(w.request(-1).last(), "OLD-PLAN")
	w.has(w.request(-1).text(), "PY-RULE")
}

func TestCtrlCInTheEditorKeepsThePromptAndTheDraft(t *testing.T) {
	w := newWorld(t, nil)
	w.env = append(w.env, "VISUAL=echo opened; exec sleep 60 #")
	s := w.will(say("ANSWERED")).screen()
	s.until("/help")
	s.press("a", "C-g")
	s.until("opened")
	s.press("C-c")
	s.until("The editor failed")
	s.press("b", "Enter")
	s.until("ANSWERED")
	w.has(w.request(0).last(), "ab")
}

func TestWhichRuleIsAnsweredFromTheRecordInALaterTurnToo(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Use 4-space indentation.\n"})
	s := w.will(say("FIRST"), say("SECOND")).screen()
	s.until("/help")
	s.press("hello", "Enter")
	s.until("FIRST")
	s.press("Which rule are you following for indentation?", "Enter")
	s.until("AGENTS.md:1  Use 4-space")
}
