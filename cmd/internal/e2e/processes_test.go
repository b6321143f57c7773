package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestEveryEditThatParallelAgentsReportIsOnDisk(t *testing.T) {
	for _, agents := range []int{2, 4} {
		t.Run(fmt.Sprint(agents, " agents"), func(t *testing.T) {
			const edits = 30
			line := func(state string, agent, i int) string { return fmt.Sprintf("%s %d-%d\n", state, agent, i) }
			var content strings.Builder
			for n := range agents * edits {
				content.WriteString(line("old", n/edits, n%edits))
			}
			w := newWorld(t, files{"f": content.String() + strings.Repeat("padding\n", 5000)})
			results := make([]result, agents)
			var started, finished sync.WaitGroup
			started.Add(agents)
			for agent := range agents {
				var script []reply
				for i := range edits {
					script = append(script, edit("f", line("old", agent, i), line("new", agent, i)))
				}
				script[0].before = func() { started.Done(); started.Wait() }
				other := w.secondAgent().will(script...)
				finished.Go(func() { results[agent] = other.try("run", "--json", "go") })
			}
			finished.Wait()
			onDisk := w.get("f")
			for agent, r := range results {
				for i, status := range w.callStatuses(r) {
					if made := strings.Contains(onDisk, line("new", agent, i)); made != (status == "ok") {
						t.Errorf("edit %d of agent %d ended as %q, and on disk: %v", i, agent, status, made)
					}
				}
			}
			if n := strings.Count(onDisk, "new "); n < edits/2 {
				t.Errorf("only %d edits were made", n)
			}
			if status := w.shell("git status --short"); status != " M f\n" {
				t.Errorf("git status says %q", status)
			}
		})
	}
}

func TestUndoFromAnotherTerminalLeavesARunningTurnItsRecord(t *testing.T) {
	for name, script := range map[string][]reply{
		"edits":    {edit("notes", "my notes", "one"), edit("src/new.py", "untracked work", "two")},
		"commands": shellCalls("rm notes", "echo two >src/dirty.py"),
		"one file": {edit("notes", "notes", "first"), sh("echo second >notes")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, "")
			before := w.treeAt(w.root)
			w.runCleanly(script[0], script[1].after(func() { w.try("undo", "--yes") }))
			w.run(0, "undo", "--yes")
			w.run(0, "undo", "--yes")
			w.isBackTo(before)
		})
	}
}

func TestParallelUndosLoseNothing(t *testing.T) {
	w := workInProgress(t, "")
	before := w.treeAt(w.root)
	const turns = 4
	for i := range turns {
		w.runCleanly(sh(fmt.Sprintf("echo version %d >notes; echo made %[1]d >made%[1]d", i)))
	}
	after := w.treeAt(w.root)
	var undos sync.WaitGroup
	for range turns {
		undos.Go(func() { w.try("undo", "--yes") })
	}
	undos.Wait()
	for range turns {
		w.run(0, "undo", "--yes")
	}
	w.isBackTo(before)
	w.hasLostNothingOf(after)
}

func TestParallelChoicesAreAllKept(t *testing.T) {
	const count = 20
	rules := files{"AGENTS.md": ticks("- Test. <!-- agent:run 'true' -->")}
	for i := range count {
		rules[fmt.Sprintf(".qoder/rules/r%d.md", i)] = fmt.Sprintf("---\ntrigger: always_on\n---\nRULE-%d.\n", i)
	}
	w := newWorld(t, rules)
	// together disables the rules for which off is true and enables the others, all at once.
	together := func(off func(int) bool, commands ...[]string) {
		for i := range count {
			verb := map[bool]string{true: "disable", false: "enable"}[off(i)]
			commands = append(commands, []string{"rules", verb, fmt.Sprint("r", i)})
		}
		var running sync.WaitGroup
		for _, command := range commands {
			running.Go(func() {
				if r := w.try(command...); r.code != 0 {
					t.Errorf("agent %q: exit %d: %s", command, r.code, r.err)
				}
			})
		}
		running.Wait()
		w.will().run(0, "chat", "hi")
		for i := range count {
			if sent := strings.Contains(w.request(0).text(), fmt.Sprintf("RULE-%d.", i)); sent == off(i) {
				t.Errorf("r%d is disabled: %v, and sent: %v", i, off(i), sent)
			}
		}
	}
	together(func(int) bool { return true })
	together(func(i int) bool { return i%2 == 0 }, []string{"trust", "--yes"})
	w.run(0, "check", "--all")
}

func TestACommandEndsWhenTheAgentIsKilled(t *testing.T) {
	// The loop writes once the agent is dead. If nothing stops it, it ends by itself and says so.
	const writer = `touch ready; for i in $(seq 200); do test -e dead && touch outlived; sleep 0.05; done; touch finished`
	for name, command := range map[string]string{
		"in the foreground":       writer,
		"in the background":       "(" + writer + ") & wait",
		"in a pipeline":           "sh -c '" + writer + "' | cat",
		"deaf to polite requests": "trap '' TERM HUP INT; " + writer,
	} {
		for _, sandbox := range []string{"true", "false"} {
			t.Run(name+", sandbox "+sandbox, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[sandbox]\nenabled = " + sandbox + "\n"})
				cmd := w.will(sh(command)).command("run", "--yes", "go")
				w.must(cmd.Start())
				w.eventually("the command", func() bool { return w.get("ready") != absent })
				w.must(cmd.Process.Kill())
				_ = cmd.Wait()
				w.put("dead", "")
				w.eventually("the writing to stop", func() bool {
					w.must(os.RemoveAll(w.abs("outlived")))
					time.Sleep(300 * time.Millisecond)
					return w.get("outlived") == absent
				})
				w.holds("finished", absent)
			})
		}
	}
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	for _, command := range []string{"chat x", "chat --json x", "plan x", "run x", "rules", "rules --json", "why tabs",
		"rules show AGENTS", "check --format sarif", "config"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files{"AGENTS.md": "- Indent with tabs.\n"})
			w.run(0, strings.Fields(command)...)
			out := w.shell("agent " + command + " 2>&1 >/dev/full; echo status $?")
			w.lacks(out, "status 0")
			w.has(out, "no space left")
		})
	}
}

func TestAReplyThatIsNoSummaryReplacesNoConversation(t *testing.T) {
	for name, notASummary := range map[string]reply{"a tool call": read("README"), "white space": say(" \n"), "nothing": say("")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			w.will(say("WHAT-WAS-LEARNED")).run(0, "chat", "first")
			overflow := status(400, `{"error":{"code":"context_length_exceeded","message":"too long"}}`)
			w.will(append([]reply{overflow}, slices.Repeat([]reply{notASummary}, 30)...)...).try("chat", "-c", "second")
			w.has(w.request(1).text(), "WHAT-WAS-LEARNED")
			w.will().run(0, "chat", "-c", "third")
			w.has(w.request(-1).text(), "WHAT-WAS-LEARNED")
		})
	}
}

// BenchmarkCommandBesideProtectedDependencies runs a turn of one command, with 20,000 files that git ignores.
func BenchmarkCommandBesideProtectedDependencies(b *testing.B) {
	w := newWorld(b, files{".gitignore": "node_modules/\n"})
	for i := range 20_000 {
		w.put(fmt.Sprintf("node_modules/p%d/f%d.js", i%1000, i), fmt.Sprintln("exports.n =", i))
	}
	for _, protected := range []string{"README", "node_modules/**"} {
		b.Run(protected, func(b *testing.B) {
			w.put("AGENTS.md", ticks("- Leave it. <!-- agent:protect '"+protected+"' -->"))
			for b.Loop() {
				w.will(sh("echo x >>out")).run(0, "run", "--yes", "go")
			}
		})
	}
}
