package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (w *world) logFile() string {
	w.Helper()
	logs, _ := filepath.Glob(w.abs("~/.local/state/ruleagent/projects/*/sessions/*.jsonl"))
	if len(logs) != 1 {
		w.Fatalf("the logs are %v", logs)
	}
	return logs[0]
}

func TestConversationsAreListedShownAndResumed(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.run(2, "chat", "--continue", "hi").err, "no conversation")
	events := w.events(w.will(read("README"), say("FIRST-ANSWER")).run(0, "chat", "--json", "first"))
	id := events[len(events)-1].Session
	w.will().run(0, "chat", "second")
	w.will().run(0, "chat", "--continue", "more")
	w.has(w.request(0).text(), "second")
	w.lacks(w.request(0).text(), "FIRST-ANSWER")
	w.will().run(0, "chat", "--resume", id, "more")
	w.has(w.request(0).text(), "FIRST-ANSWER")
	w.has(w.run(0, "sessions").out, id, "first", "second")
	w.has(w.run(0, "sessions", id).out, "> first", "[read README: ok]", "FIRST-ANSWER", "Tokens used: ")
	w.has(w.run(2, "chat", "--resume", "../x", "hi").err, "agent sessions")
}

func TestEveryCallGetsOneResultAfterAnInterruptOrAKill(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		w := newWorld(t, nil)
		cmd := w.will(sh("touch started; sleep 20").and(write("second", "x"))).command("run", "--yes", "go")
		w.must(cmd.Start())
		w.eventually("the command", func() bool { return w.get("started") != absent })
		w.has(w.run(2, "run", "--continue", "too").err, "open in another process")
		w.must(cmd.Process.Signal(signal))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != code {
			t.Errorf("%v gives exit status %d", signal, cmd.ProcessState.ExitCode())
		}
		w.will().run(0, "run", "--continue", "and now?")
		w.holds("second", absent)
		if n := strings.Count(w.request(0).text(), "interrupted"); n != 2 {
			t.Errorf("%d results say interrupted:\n%s", n, w.request(0).text())
		}
	}
}

func TestAKillAtAnyMomentLeavesWholeFilesAndAUsableLog(t *testing.T) {
	version := func(i int) string { return strings.Repeat(fmt.Sprintln("version", i), 2000) }
	for seed := range uint64(20) {
		w, random := newWorld(t, files{"f": version(0)}), rand.New(rand.NewPCG(seed, 2))
		at, delay := random.IntN(5), time.Duration(random.IntN(20000))*time.Microsecond
		reached := make(chan struct{})
		var script []reply
		for i := range 6 {
			script = append(script, write("f", version(i+1)))
		}
		script[at].before = func() { close(reached) }
		cmd := w.will(append(script, reply{raw: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }})...).command("run", "--file", "f", "go")
		w.must(cmd.Start())
		<-reached
		time.Sleep(delay)
		w.must(cmd.Process.Kill())
		_ = cmd.Wait()
		var n int
		_, _ = fmt.Sscanf(w.get("f"), "version %d", &n)
		if w.get("f") != version(n) || n < at {
			t.Fatalf("seed %d: the file is not whole", seed)
		}
		w.will().run(0, "run", "--continue", "on")
		if got := strings.Count(w.request(-1).text(), "Wrote f."); got < at {
			t.Errorf("seed %d: %d of %d results were kept", seed, got, at)
		}
		w.run(0, "undo", "--yes")
		if changed := w.shell("git status --short"); changed != "" {
			t.Errorf("seed %d: undo leaves %s", seed, changed)
		}
	}
}

func TestDamagedLogs(t *testing.T) {
	w := newWorld(t, nil)
	w.will(say("KEPT")).run(0, "chat", "hi")
	whole, _ := os.ReadFile(w.logFile())
	w.must(os.WriteFile(w.logFile(), append(whole, `{"messages":[{"ro`...), 0o600))
	w.has(w.will().run(0, "chat", "--continue", "on").err, "cut short")
	w.has(w.request(0).text(), "KEPT")
	w.lacks(w.will().run(0, "chat", "--continue", "on").err, "cut short")

	w.must(os.WriteFile(w.logFile(), []byte(strings.Replace(string(whole), `"version":1`, `"version":99`, 1)), 0o600))
	w.has(w.run(2, "chat", "--continue", "on").err, "format version 99")
	w.must(os.WriteFile(w.logFile(), []byte(strings.Replace(string(whole), "\n", "\ngarbage\n", 1)), 0o600))
	w.has(w.run(2, "chat", "--continue", "on").err, ".jsonl:2 is damaged")
}

func TestAFullDiskLosesNothing(t *testing.T) {
	w := newWorld(t, files{"f": "old"})
	w.will(say("KEPT")).run(0, "run", "hi")
	w.will(write("f", strings.Repeat("x", 100_000)))
	w.has(w.shell("trap '' XFSZ; ulimit -f 40; agent run --continue go </dev/null 2>&1; echo status $?"), "cannot be saved", "status 2")
	w.holds("f", "old")
	w.will().run(0, "run", "--continue", "on")
	w.has(w.request(0).text(), "KEPT")
}

func TestUndoLeavesTheUsersWorkAlone(t *testing.T) {
	w := newWorld(t, files{"a": "a", "b": "b", "c": "c", "d": "d", "run": "x"})
	w.shell("chmod 755 run; echo dirty > d; echo staged > s; git add s")
	w.will(edit("a", "a", "A"), edit("b", "b", "B")).run(0, "run", "first")
	w.will(write("new/deep/f", "f"), sh("rm d run; echo made > e; ln -s a l")).run(0, "run", "--yes", "second")
	w.put("b", "mine")
	w.put("c", "mine")
	index := w.get(".git/index")
	w.has(w.run(2, "undo").err, "second", "+dirty", "--yes")
	w.holds("e", "made\n")
	w.run(0, "undo", "--yes")
	w.holds("d", "dirty\n")
	w.holds("a", "A")
	w.shell("test -x run && ! test -e new && ! test -e e && ! test -L l")
	w.has(w.run(0, "undo", "--yes").out, "Restored a", "b has changed since")
	w.holds("a", "a")
	w.holds("b", "mine")
	w.holds("c", "mine")
	w.holds(".git/index", index)
	w.has(w.run(0, "undo", "--yes").out, "nothing to undo")
}

func TestRulesComeThroughCompactionWordForWord(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "ROOT-RULE", ".qoder/rules/sql.md": globRule("*.sql", "SQL-RULE"), "q.sql": "1 OLD-CONTENT",
		".qoder/rules/t.md": decisionRule("Tests", "TEST-RULE")})
	w.route = say(`{"rules":[{"name":"t"}]}`)
	w.will(read("q.sql")).run(0, "run", "first")
	w.route = say(`{"rules":[]}`)
	overflow := status(400, `{"error":{"code":"context_length_exceeded","message":"too long"}}`)
	r := w.will(read("README"), overflow, say("SUMMARY"), edit("q.sql", "1", "2")).run(0, "run", "--continue", "THE-TASK")
	w.has(r.err, "Compacted")
	w.lacks(w.request(2).text(), "ROOT-RULE", "SQL-RULE")
	w.once(w.request(3).text(), "ROOT-RULE", "SQL-RULE", "SUMMARY", "THE-TASK", "readme", "TEST-RULE")
	w.lacks(w.request(3).text(), "OLD-CONTENT")
	w.will(edit("q.sql", "2", "3")).run(0, "run", "--continue", "again")
	w.once(w.request(0).text(), "ROOT-RULE", "SQL-RULE", "SUMMARY")
	w.lacks(w.request(0).text(), "TEST-RULE")
	w.holds("q.sql", "3 OLD-CONTENT")
	if len(w.routed) != 1 {
		t.Error("the chosen rule did not go back to the router")
	}
}

func TestASmallWindowCutsRulesOpenlyAndCompactsByItself(t *testing.T) {
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "context_window = 4096\n", "big": strings.Repeat("some words here\n", 5000),
		"AGENTS.md": strings.Repeat("- A rule that takes up some room in the window.\n", 1000)})
	r := w.will(read("big"), call("read", args{"path": "big", "offset": 500}), say("SUMMARY")).run(0, "run", "go")
	w.has(r.err, "AGENTS.md was truncated", "Compacted")
	for i := range w.requests {
		if n := len(w.request(i).body); n > 4096*4 {
			t.Errorf("request %d has %d bytes", i, n)
		}
	}
}

// Each folder of testdata/stored holds what a released version wrote after one turn that changed f from old to new.
func TestStoredDataOfEveryVersionOpensWhole(t *testing.T) {
	samples, _ := filepath.Glob("../../../testdata/stored/*")
	if len(samples) == 0 {
		t.Fatal("there are no samples")
	}
	for _, sample := range samples {
		sample, _ = filepath.Abs(sample)
		w := newWorld(t, files{"f": "new\n", "AGENTS.md": ticks("- Indent well. <!-- agent:run 'true' -->"), "CLAUDE.md": "OFF"})
		w.run(0, "rules", "enable", "CLAUDE") // makes the project's folder
		w.shell(fmt.Sprintf(`cp -R %[1]q/project/. ~/.local/state/ruleagent/projects/*/; mkdir -p ~/.config/ruleagent; cp %[1]q/config.toml ~/.config/ruleagent`, sample))
		w.has(w.run(0, "why", "--last", "indentation").out, "AGENTS.md:1  Use 4-space indentation", "passed")
		w.has(w.run(0, "config").out, "40")
		w.run(0, "check", "--all")
		w.run(0, "chat", "--continue", "on")
		w.has(w.request(0).text(), "change f", "Edited f.")
		w.lacks(w.request(0).text(), "OFF")
		w.run(0, "undo", "--yes")
		w.holds("f", "old\n")
	}
}

func BenchmarkResume1000Turns(b *testing.B) {
	w := newWorld(b, files{"AGENTS.md": checked})
	w.will(read("README"), say(strings.Repeat("An answer of some length. ", 40))).run(0, "chat", "a question")
	log, _ := os.ReadFile(w.logFile())
	header, turn, _ := strings.Cut(string(log), "\n")
	for b.Loop() {
		b.StopTimer()
		w.must(os.WriteFile(w.logFile(), []byte(header+"\n"+strings.Repeat(turn, 1000)), 0o600))
		b.StartTimer()
		w.will().run(0, "chat", "--continue", "more")
	}
}

func TestUndoCoversIgnoredTargetsButNotPulledCommits(t *testing.T) {
	w := newWorld(t, files{"a": "a", ".gitignore": "local.yml", "local.yml": "mine"})
	w.shell("git switch -qc other && echo theirs > a && touch n && git add -A && git commit -qm x && git switch -q main")
	w.will(sh("git merge -q other"), sh("cp README local.yml")).run(0, "run", "--yes", "go")
	w.holds("local.yml", "readme\n")
	w.run(0, "undo", "--yes")
	w.holds("local.yml", "mine")
	w.holds("a", "theirs\n")
	w.holds("n", "")
}

func TestUndoStopsAtTheUsersSave(t *testing.T) {
	w := newWorld(t, files{"a": "one two"})
	w.will(edit("a", "one", "1"), edit("a", "two", "2").after(func() { w.put("a", "1 two mine") })).run(0, "run", "go")
	w.has(w.run(0, "undo", "--yes").out, "saved during the turn")
	w.holds("a", "1 two mine")
}

func TestAnUnansweredRequestIsNotClaimedAsSent(t *testing.T) {
	w := newWorld(t, indentation)
	w.will(status(401, "{}")).run(3, "chat", "hi")
	w.has(w.run(0, "why", "--last", "indentation").out, "got no reply")
	w.will().run(0, "chat", "--continue", "hi")
	w.lacks(w.run(0, "why", "--last", "indentation").out, "got no reply")
}

func TestAMessageThatIsTooLargeBlocksNoOther(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": strings.Repeat("- A rule.\n", 100) + "- LAST-RULE"})
	overflow := status(400, `{"error":{"code":"context_length_exceeded"}}`)
	w.will(overflow, overflow, overflow, overflow).run(3, "chat", "HUGE")
	w.will(overflow, say("SUMMARY")).run(0, "chat", "--continue", "hi")
	w.has(w.request(-1).text(), "SUMMARY", "LAST-RULE")
	w.lacks(w.request(-1).text(), "HUGE")
}

func TestAFailedCompactionSaysWhy(t *testing.T) {
	w := newWorld(t, nil)
	w.will().run(0, "chat", "one")
	overflow := status(400, `{"error":{"code":"context_length_exceeded","message":"too long"}}`)
	w.has(w.will(overflow, status(401, "{}"), overflow).run(3, "chat", "-c", "two").err, "while compacting", "401")
}
