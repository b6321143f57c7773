package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// buildReleased builds the commit that .ci/released names from this repository's history.
func buildReleased(t *testing.T) string {
	const root = "../../.."
	named, err := os.ReadFile(root + "/.ci/released")
	if err != nil {
		t.Fatal(err)
	}
	commit := strings.TrimSpace(string(named))
	if exec.Command("git", "-C", root, "cat-file", "-e", commit).Run() != nil {
		t.Skip("the released commit is not in this copy's history")
	}
	dir := t.TempDir()
	const script = `git -C "$1" archive "$2" | tar -x -C "$3" && cd "$3" && go build -buildvcs=false -o released ./cmd/agent`
	if out, err := exec.Command("sh", "-c", script, "sh", root, commit, dir).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, out)
	}
	return filepath.Join(dir, "released")
}

// release runs the released binary in a world.
type release struct {
	*world
	binary string
}

func (r release) command(arguments ...string) *exec.Cmd {
	cmd := r.world.command(arguments...)
	cmd.Path = r.binary
	return cmd
}

func (r release) run(code int, arguments ...string) {
	r.Helper()
	cmd := r.command(arguments...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code {
		r.Fatalf("the released agent %q: %v, want %d\n%s", arguments, cmd.ProcessState, code, out)
	}
}

func TestWhatTheReleasedBinaryStoredStillWorks(t *testing.T) {
	released := buildReleased(t)
	for claim, test := range map[string]func(func(files) (*world, release)){
		"a conversation is resumed with its rules":   releasedConversation,
		"a compacted conversation keeps its summary": releasedCompaction,
		"edits and commands are undone":              releasedUndo,
		"a deleted rule of the user's comes back":    releasedRuleUndo,
		"its uncommitted work can be committed":      releasedCommit,
		"a violation that it left still stands":      releasedViolation,
		"trust, approvals and settings hold":         releasedChoices,
	} {
		t.Run(claim, func(t *testing.T) {
			test(func(f files) (*world, release) {
				w := newWorld(t, f)
				return w, release{w, released}
			})
		})
	}
}

func releasedConversation(open func(files) (*world, release)) {
	w, old := open(files{"AGENTS.md": "- Indent with tabs.", "a.sql": "FILE-TEXT\n",
		".qoder/rules/sql.md": globRule("*.sql", "GLOB-RULE"), ".qoder/rules/m.md": manualRule("MANUAL-RULE")})
	w.will(read("a.sql"), say("FIRST-ANSWER"))
	old.run(0, "chat", "FIRST-PROMPT with @m")

	w.has(w.run(0, "sessions").out, "FIRST-PROMPT")
	w.has(w.run(0, "why", "--last", "indentation").out, "AGENTS.md:1")
	w.will().run(0, "chat", "--continue", "SECOND-PROMPT")
	w.will().run(0, "chat", "--continue", "THIRD-PROMPT") // the log now holds records of both
	w.once(w.request(0).text(), "FIRST-PROMPT", "FILE-TEXT", "GLOB-RULE", "MANUAL-RULE", "FIRST-ANSWER", "SECOND-PROMPT")
}

func releasedCompaction(open func(files) (*world, release)) {
	w, old := open(files{"a.sql": "FILE-TEXT\n", ".qoder/rules/sql.md": globRule("*.sql", "GLOB-RULE")})
	w.will(read("a.sql"), say("An answer."), say("THE-SUMMARY"))
	term := w.terminalOf(old.command("chat"))
	term.enter("read it", turnOver)
	term.enter("/compact", "Compacted")
	term.quit()

	w.will().run(0, "chat", "--continue", "go on")
	w.once(w.request(0).text(), "THE-SUMMARY", "GLOB-RULE")
	w.lacks(w.request(0).text(), "FILE-TEXT")
}

func releasedUndo(open func(files) (*world, release)) {
	w, old := open(files{"a": "1\n", "moved": "m\n", "dirty": "committed\n"})
	w.shell(`echo uncommitted >>dirty; printf 'only\0copy\377' >notes; echo run >tool; chmod 755 tool; ln -s a link`)
	w.will(edit("a", "1", "2"), write("dir/new", "n\n"))
	old.run(0, "run", "edit")
	w.will(sh("rm notes tool link; mv moved there; echo more >>dirty; echo 3 >a"))
	old.run(0, "run", "--yes", "--continue", "command")
	w.will(edit("a", "3", "4")).run(0, "run", "--continue", "today")

	w.run(0, "undo", "--yes")
	w.holds("a", "3\n")
	w.holds("notes", absent)
	w.run(0, "undo", "--yes")
	for path, want := range (files{"a": "2\n", "notes": "only\x00copy\xff", "moved": "m\n", "there": absent,
		"dirty": "committed\nuncommitted\n", "dir/new": "n\n"}) {
		w.holds(path, want)
	}
	w.shell(`test -x tool && test "$(readlink link)" = a`)
	w.run(0, "undo", "--yes")
	w.holds("a", "1\n")
	w.holds("dir/new", absent)
}

func releasedRuleUndo(open func(files) (*world, release)) {
	w, old := open(files{"~/.verdent/VERDENT.md": "- Mine.\n"})
	old.run(0, "rules", "rm", "--yes", "~/.verdent/VERDENT.md")
	w.holds("~/.verdent/VERDENT.md", absent)

	w.run(0, "undo", "--yes")
	w.holds("~/.verdent/VERDENT.md", "- Mine.\n")
}

func releasedCommit(open func(files) (*world, release)) {
	w, old := open(files{"a": "1\n", "mine": "1\n"})
	w.put("mine", "2\n")
	w.will(edit("a", "1", "2"), sh("echo n >new"))
	old.run(0, "run", "--yes", "go")

	term := w.will(say("Count on")).terminal("--continue")
	term.enter("/commit", "Count on", asked)
	term.enter("y", "2 files changed")
	term.quit()
	if got := w.shell("git status --short"); got != " M mine\n" {
		w.Errorf("git says %q", got)
	}
}

func releasedViolation(open func(files) (*world, release)) {
	w, old := open(files{"AGENTS.md": "- No marks. <!-- agent:forbid `XXX` -->", "a": "1\n"})
	w.will(sh("echo XXX >>a"))
	old.run(1, "run", "--yes", "go")

	w.will().run(1, "run", "--continue", "is it done?")
	w.will(edit("a", "XXX", "2")).run(0, "run", "--continue", "mend it")
}

func releasedChoices(open func(files) (*world, release)) {
	w, old := open(files{
		"AGENTS.md": "- Test. <!-- agent:run `touch ../checked` -->", "CLAUDE.md": "DISABLED-RULE",
		"~/.config/ruleagent/config.toml": "version = 1\nmax_steps = 47\n[sandbox]\nenabled = false\n",
	})
	w.run(2, "check", "--all")
	old.run(0, "trust", "--yes")
	old.run(0, "rules", "disable", "CLAUDE")
	w.will(sh("git status -s"))
	term := w.terminalOf(old.command())
	term.enter("go", asked)
	term.enter("a", turnOver)
	term.quit()

	w.has(w.run(0, "config").out, "47")
	w.run(0, "rules", "disable", "AGENTS") // today's binary rewrites the choices, and must keep the rest
	w.run(0, "rules", "enable", "AGENTS")
	w.holds("../checked", absent)
	w.run(0, "check", "--all")
	w.holds("../checked", "")
	w.will(sh("git status --branch"), sh("touch unapproved")).run(0, "run", "go")
	w.has(w.request(1).last(), "On branch main")
	w.holds("unapproved", absent)
	w.lacks(w.request(0).text(), "DISABLED-RULE")
}
