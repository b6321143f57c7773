package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

// untilAskedOrIdle returns what is shown up to the next question or prompt, and whether it was a question.
func (t *terminal) untilAskedOrIdle() (shown string, question bool) {
	t.Helper()
	t.eventually("a question or the prompt", func() bool {
		t.lock.Lock()
		defer t.lock.Unlock()
		shown = ansi.Strip(string(t.seen))[t.from:]
		question = strings.Contains(shown, asked)
		return question || strings.Contains(shown, "agent>")
	})
	t.from += len(shown)
	return shown, question
}

// slashCommit runs /commit in the latest conversation. It approves the message, and gives answer to any other
// question. It returns the question that showed the message, and those others.
func (w *world) slashCommit(answer string) (final string, others []string) {
	w.Helper()
	term := w.will(say("THE-MESSAGE")).terminal("--continue")
	term.untilAskedOrIdle()
	term.enter("/commit")
	for {
		shown, question := term.untilAskedOrIdle()
		switch {
		case !question:
			term.quit()
			return final, others
		case strings.Contains(shown, "THE-MESSAGE"):
			final = shown
			term.enter("y")
		default:
			others = append(others, shown)
			term.enter(answer)
		}
	}
}

func TestCommitTakesAllOfALongConversationsWork(t *testing.T) {
	w := newWorld(t, nil)
	const turns = 105
	w.will().run(0, "run", "begin")
	for i := range turns {
		w.will(write(fmt.Sprint("f", i), fmt.Sprintln(i))).run(0, "run", "--continue", "go")
	}
	_, others := w.slashCommit("n")
	if left := w.shell("git status --short"); left != "" || others != nil {
		t.Errorf("it asked %q, and left out:\n%s", others, left)
	}
}

func TestCommitTakesWorkThatOtherConversationsHaveFollowed(t *testing.T) {
	w := newWorld(t, nil)
	events := w.events(w.will(write("early", "x\n")).run(0, "run", "--json", "go"))
	for i := range 105 {
		w.will(write(fmt.Sprint("other/f", i), "x\n")).run(0, "run", "go")
	}
	w.will(write("late", "x\n")).run(0, "run", "--resume", events[len(events)-1].Session, "go")
	w.slashCommit("n")
	if left := w.shell("git status --short"); left != "?? other/\n" {
		t.Errorf("git status says:\n%s", left)
	}
}

func TestCommitHoldsEveryPathThatItNames(t *testing.T) {
	for _, c := range []struct{ name, command, paths string }{
		{"a folder moved, with a link in its place", "mv src lib; ln -s lib src", "lib/a.py src src/a.py"},
		{"a file that becomes a folder", "mv config tmp; mkdir config; mv tmp config/main", "config config/main"},
		{"a folder that becomes a file", "mv src/a.py tmp; rmdir src; mv tmp src", "src src/a.py"},
		{"a move that is staged", "git mv src lib", "lib/a.py src/a.py"},
		{"a file removed by git", "git rm -q config", "config"},
		{"a mode alone", "chmod +x config", "config"},
		{"a name that is a pattern", "echo x >'*'", "*"},
		{"a folder named ~", "mkdir ./~ && echo x >./~/f", "~/f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files{"src/a.py": "a = 1\n", "config": "setting\n"})
			w.put("mine", "my notes\n")
			w.runCleanly(sh(c.command))
			final, others := w.slashCommit("n")
			want := strings.Fields(c.paths)
			w.has(final, want...)
			if got := strings.Fields(w.shell("git diff-tree -r --name-only HEAD | tail -n +2 | LC_ALL=C sort")); !slices.Equal(got, want) {
				t.Errorf("the commit holds %q, want %q", got, want)
			}
			if left := w.shell("git status --short"); left != "?? mine\n" || others != nil {
				t.Errorf("it asked %q, and git status says:\n%s", others, left)
			}
		})
	}
}

func TestCommitAsksBeforeItTakesTheUsersWorkUnderANewName(t *testing.T) {
	for name, commands := range map[string][]string{
		"an untracked file moved":             {"mv notes notes.md"},
		"an untracked file moved twice":       {"mv notes tmp", "mv tmp notes.md"},
		"an untracked file moved and changed": {"mv notes notes.md && echo more >>notes.md"},
		"an untracked file copied, then gone": {"cp notes notes.md", "rm notes"},
		"an untracked file moved over a file": {"mv notes README"},
		"a changed file moved by git":         {"git mv config settings"},
		"a folder moved":                      {"mv docs manual"},
		"an ignored file moved":               {"mv run.log run.txt"},
	} {
		for _, answer := range []string{"n", "y"} {
			t.Run(name+", answer "+answer, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, files{"config": "one\ntwo\nthree\nfour\n", "docs/index": "index\n", ".gitignore": "*.log\n"})
				w.shell("echo PRIVATE >>config; for f in notes docs/draft run.log; do seq -f \"PRIVATE $f %g\" 5 >$f; done")
				w.runCleanly(append(shellCalls(commands...), write("agents", "the agent's own\n"))...)
				_, others := w.slashCommit(answer)
				committed := w.shell("git log -p")
				w.has(committed, "+the agent's own")
				if taken := strings.Contains(committed, "PRIVATE"); others == nil || taken != (answer == "y") {
					t.Errorf("it asked %q, and the user's work is committed: %v", others, taken)
				}
			})
		}
	}
}
