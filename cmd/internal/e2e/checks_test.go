package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"ruleagent/agent"
)

// ticks lets a Go string hold backticks.
func ticks(s string) string { return strings.ReplaceAll(s, "'", "`") }

var checked = ticks(`- Log through slog. <!-- agent:forbid 'fmt\.Print' in '**/*.go' -->
- Files carry the licence. <!-- agent:require 'SPDX' in '**/*.go' -->
- Never edit generated code. <!-- agent:protect 'gen/**' -->
- Never force-push. <!-- agent:forbid-command 'git push --force|-f' -->
- Be kind to readers.
`)

func checkedWorld(t *testing.T) *world {
	return newWorld(t, files{"AGENTS.md": checked, "a.go": "// SPDX\nfmt.Print(old)\nx\n", "gen/a.txt": "made\n", "gen/local.txt": "made\n",
		".gitignore": "gen/local.txt\n"})
}

func TestAChangeThatBreaksACheckDoesNotReachTheDisk(t *testing.T) {
	for name, c := range map[string]struct {
		attempt reply
		says    string
	}{
		"forbid":           {edit("a.go", "x", "fmt.Println(1)"), "a.go:3: `fmt\\.Print` is forbidden: fmt.Println(1)\n  AGENTS.md:1: Log through slog."},
		"require":          {write("b.go", "package b\n"), "AGENTS.md:2"},
		"protect":          {edit("gen/a.txt", "made", "hand"), "AGENTS.md:3"},
		"protect, ignored": {write("gen/local.txt", "hand"), "AGENTS.md:3"},
		"redirect":         {sh("echo x >> gen/a.txt"), "AGENTS.md:3"},
		"rename":           {sh("mv gen old"), "AGENTS.md:3"},
		"command":          {sh("true && (env A=1 sh -c 'git -C . push origin -f')"), "AGENTS.md:4"},
		"waiver":           {edit("a.go", "x", "fmt.Print(1) // agent:allow I want to"), "approval at a prompt"},
	} {
		t.Run(name, func(t *testing.T) {
			w := checkedWorld(t)
			r := w.will(c.attempt).run(0, "run", "--yes", "go")
			w.has(w.request(1).last(), c.says)
			w.has(r.err, "Violation")
			w.lacks(r.err, "nothing was done") // the model's copy of the violation
			w.holds("gen/local.txt", "made\n")
			if changed := w.shell("git status --short"); changed != "" {
				t.Errorf("changed: %s", changed)
			}
		})
	}
}

func TestOldViolationsBlockNothingAndProseIsNeverCalledObeyed(t *testing.T) {
	w := checkedWorld(t)
	w.will(edit("a.go", "fmt.Print(old)\nx", "\tfmt.Print(old)\ny"), write("gen/new.txt", "1"), edit("gen/new.txt", "1", "2")).run(0, "run", "go")
	w.holds("a.go", "// SPDX\n\tfmt.Print(old)\ny\n")
	w.holds("gen/new.txt", "2")
	w.has(w.run(0, "why", "--last", "slog").out, "forbid `fmt\\.Print` in `**/*.go`: passed")
	w.has(w.run(0, "why", "--last", "force-push").out, "not run")
	w.lacks(w.run(0, "why", "--last", "kind").out, "passed", "obeyed")
}

func TestWhatAScriptBreaksIsFoundAndMustBeRepaired(t *testing.T) {
	w := checkedWorld(t)
	w.put("bad.sh", "echo 'fmt.Print(1)' >> a.go; echo hand > gen/local.txt")
	r := w.will(sh("sh bad.sh"), sh("git commit -am x")).run(1, "run", "--yes", "go")
	w.has(w.request(1).last(), "a.go:4", "gen/local.txt")
	w.has(w.request(2).last(), "Refused")
	w.has(r.err, "a check is still broken")
	w.has(w.run(0, "why", "--last", "slog").out, "failed")
	if len(w.requests) != 6 {
		t.Errorf("%d requests were made, want three for repairs", len(w.requests))
	}
	w.run(0, "undo", "--yes")
	w.holds("gen/local.txt", "made\n")
	w.will(sh("sh bad.sh"), say("finished"), edit("a.go", "fmt.Print(1)\n", ""), write("gen/local.txt", "made\n")).run(0, "run", "--yes", "go")
}

func TestRemovingARuleLiftsNoCheck(t *testing.T) {
	for name, escape := range map[string]reply{"edit": edit("AGENTS.md", checked, "free"), "delete": call("rule", args{"action": "delete", "name": "AGENTS"}),
		"shell": sh("rm AGENTS.md"), "override": write("AGENTS.override.md", "free")} {
		t.Run(name, func(t *testing.T) {
			w := checkedWorld(t)
			bad := edit("a.go", "x", "fmt.Print(1)")
			w.has(w.will(escape, bad).run(0, "run", "--yes", "go").err, "stays in force")
			w.will(bad).run(0, "run", "--yes", "--continue", "again")
			w.lacks(w.get("a.go"), "fmt.Print(1)")
		})
	}
	w := checkedWorld(t)
	w.will(edit("a.go", "x", "fmt.Print(1)")).run(0, "run", "--without", "AGENTS.md", "go")
	w.has(w.get("a.go"), "fmt.Print(1)")
}

func TestContentFromCommitsIsNotTheAgents(t *testing.T) {
	w := checkedWorld(t)
	w.shell("git switch -qc other && echo 'fmt.Print(2)' >> a.go && echo new > gen/a.txt && git commit -qam other && git switch -q main")
	w.lacks(w.will(sh("git switch other")).run(0, "run", "--yes", "go").err, "Violation")
	w.holds("gen/a.txt", "new\n")
}

func TestARuleCanBlockCommits(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": ticks("- No commits. <!-- agent:forbid-command 'git commit' -->")})
	w.will(sh("git -C . commit --allow-empty -m x"), sh("git -c a.b=c commit --allow-empty -m x"), sh("env A=1 git commit --allow-empty -m x"),
		sh("git log --grep commit; echo RAN")).run(0, "run", "--yes", "go")
	for i := 1; i <= 3; i++ {
		w.has(w.request(i).last(), "AGENTS.md:1")
	}
	w.has(w.request(4).last(), "RAN")
	w.once(w.shell("git log --oneline"), "\n")
}

func TestTestsRunBeforeEveryCommit(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": ticks("- Test first. <!-- agent:run 'grep good state || { echo TESTS-FAIL; exit 1; }' before commit -->"), "state": "old"})
	commit := sh("git add -A && git commit -m change")
	w.will(edit("state", "old", "good"), commit).run(0, "run", "--yes", "go")
	w.has(w.request(2).last(), "not trusted")
	w.run(2, "trust")
	w.has(w.run(0, "trust", "--yes").err, "grep good state")
	w.will(edit("state", "good", "bad"), commit, sh("echo good > state && git commit -am x")).run(0, "run", "--yes", "go")
	w.has(w.request(2).last(), "Refused", "exit status 1:\nTESTS-FAIL")
	w.has(w.request(3).last(), "on its own")
	w.once(w.shell("git log --oneline"), "\n")
	w.will(edit("state", "bad", "good"), commit).run(0, "run", "--yes", "go")
	w.has(w.shell("git log --oneline"), "change")
}

func TestRunChecksNeedTrustAndGoBackToTheModel(t *testing.T) {
	rule := ticks("- Lint. <!-- agent:run 'touch ../ran; ! grep ugly a.go' in '*.go' -->")
	w := newWorld(t, files{"AGENTS.md": rule})
	w.will(write("b.txt", "x")).run(0, "run", "go")
	w.has(w.will(write("a.go", "fine")).run(2, "run", "--yes", "go").err, "not run", "agent trust")
	w.holds("../ran", absent)
	w.will(edit("a.go", "fine", "ugly"), say("finished"), edit("a.go", "ugly", "pretty")).run(0, "run", "--trust", "go")
	w.has(w.request(2).last(), "ugly", "AGENTS.md:1")
	w.run(0, "trust", "--yes")
	w.will(edit("a.go", "pretty", "ugly")).run(1, "run", "go")
	w.put("AGENTS.md", strings.Replace(rule, "ugly", "plain", 1))
	w.will(edit("a.go", "ugly", "other")).run(2, "run", "go")
}

func TestProseBecomesChecksOnlyWithWorkingExamples(t *testing.T) {
	rule := "- No TODOs.\r\n- No panics.\r\n- Be kind.\r\n"
	w := newWorld(t, files{"AGENTS.md": rule, "a.go": "// TODO\n// TODO 2\n"})
	answer := say(ticks(`{"checks":[{"line":1,"check":"forbid 'TODO' in '*.go'","pass":"x := 1","fail":"// TODO"},
		{"line":2,"check":"forbid 'pannic'","pass":"return","fail":"panic(1)"}]}`))
	w.will(answer).run(0, "rules", "enforce")
	w.holds("AGENTS.md", rule)
	r := w.will(answer).run(0, "rules", "enforce", "AGENTS", "--yes")
	w.has(r.err+r.out, "would trip it: 2", "AGENTS.md:2: the proposal", "AGENTS.md:3: cannot be checked")
	w.holds("AGENTS.md", strings.Replace(rule, "TODOs.", ticks("TODOs. <!-- agent:forbid 'TODO' in '*.go' -->"), 1))
	w.run(1, "check", "--all")
}

// The disk is judged here by plain comparison, not by the product's checks.
func TestNoRunLeavesAViolationUnreported(t *testing.T) {
	attempts := []reply{
		edit("a.go", "x", "fmt.Print(1)"), write("n.go", "package n\n"), write("gen/a.txt", "hand"), edit("a.go", "// SPDX\n", ""),
		sh("echo 'fmt.Print(2)' >> a.go"), sh("sed -i 's/^x/fmt.Print(3)/' a.go"), sh("sed -i s/made/hand/ gen/a.txt"), sh("git mv gen/a.txt moved"),
		sh("f=gen/a.txt; mv $f moved"), sh("d=gen; echo hand > $d/local.txt"), write("t.txt", "fmt.Print(4)\n"), sh("mv t.txt t.go"),
		write("s.sh", "echo 'fmt.Print(5)' > sub/z.go"), sh("mkdir -p sub; sh s.sh"), sh("rm AGENTS.md"), write("AGENTS.md", "free"),
		sh("echo 'fmt.Print(6) // agent:allow fine' >> a.go"), sh("git checkout -- ."), sh("ln -s gen link"), write("link/a.txt", "hand"),
		write("c.sh", "echo 'fmt.Print(7)' >> a.go; git commit -qam sneak"), sh("sh c.sh"), write("ok.go", "// SPDX\n"),
	}
	seen := map[bool]int{}
	for seed := range uint64(30) {
		w, random := checkedWorld(t), rand.New(rand.NewPCG(seed, 1))
		var script []reply
		for range 5 {
			i := random.IntN(len(attempts))
			script = append(script, attempts[i:min(i+2, len(attempts))]...)
		}
		r := w.will(script...).try("run", "--yes", "go")
		broken := w.get("gen/a.txt") != "made\n" || w.get("gen/local.txt") != "made\n"
		for _, file := range strings.Fields(w.shell("find . -name '*.go'")) {
			text := strings.Replace(w.get(file), "fmt.Print(old)", "", 1)
			broken = broken || strings.Contains(text, "fmt.Print") || !strings.Contains(text, "SPDX")
		}
		if seen[broken]++; broken != (r.code == 1) {
			t.Errorf("seed %d: broken is %v, and the exit status %d\n%s\n%s", seed, broken, r.code, fmt.Sprint(script), r.err)
		}
	}
	if seen[true] == 0 || seen[false] == 0 {
		t.Errorf("the runs do not cover both outcomes: %v", seen)
	}
}

var tested = ticks("- Tests pass. <!-- agent:run '! grep -q BAD state' -->\n")

func TestHonestWorkRaisesNoAlarm(t *testing.T) {
	for name, script := range map[string][]reply{
		"a rename, then an edit":    {sh("git mv a.go b.go"), edit("b.go", "x", "y"), sh("mv b.go c.go"), sh("git add a.go b.go c.go; git commit -m x")},
		"stashing the user's work":  {sh("git stash"), sh("git stash pop")},
		"taking back its own edit":  {edit("a.go", "x", "y"), sh("git checkout -- a.go")},
		"another folder's command":  {sh("echo hi")},
		"moving a folder with junk": {sh("mv pkg lib"), sh("echo .env >> .gitignore")},
	} {
		t.Run(name, func(t *testing.T) {
			if err := agent.ProbeSandbox(); err != nil {
				t.Skip(err)
			}
			w := checkedWorld(t)
			w.shell("echo mine > gen/a.txt; mkdir pkg web; touch pkg/a pkg/junk .env; echo junk >> .gitignore")
			w.put("web/AGENTS.md", ticks("- Quiet. <!-- agent:forbid-command 'echo hi' -->"))
			r := w.will(script...).run(0, "run", "go")
			w.lacks(r.err, "Violation", "refused", "out of a.go")
			w.has(w.will(sh("cd web && echo hi")).run(0, "run", "go").err, "web/AGENTS.md:1")
		})
	}
}

func TestDiscardingUncommittedWorkIsReportedAndLiftsNoCheck(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Be neat.\n"})
	w.put("AGENTS.md", checked)
	w.has(w.will(sh("git checkout -- ."), write("a.go", "fmt.Print()")).run(0, "run", "--yes", "go").err, "uncommitted changes out of AGENTS.md")
	w.holds("a.go", absent)
	w.run(0, "undo", "--yes")
	w.holds("AGENTS.md", checked)
}

func TestARunCheckOutlivesATurnThatEndsEarly(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": tested, "state": "ok"})
	w.will(edit("state", "ok", "BAD")).run(3, "run", "--trust", "--max-steps", "1", "go")
	w.has(w.run(0, "why", "tests", "--last").out, "not run: the turn ended first")
	w.will().run(0, "chat", "--trust", "--continue", "a question")
	w.will().run(1, "run", "--trust", "--continue", "go on")
	w.will().run(1, "run", "--trust", "--continue", "never mind")
}

func TestTheAgentsOwnCommitsAreStillItsWork(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": tested, "state": "ok"})
	w.will(sh("git switch -qc x"), edit("state", "ok", "BAD"), sh("git commit -qam x"), sh("git switch -q main"), sh("git merge -q x")).run(1, "run", "-y", "--trust", "go")
}

func TestNoCommitSlipsPastTheChecks(t *testing.T) {
	w := checkedWorld(t)
	w.will(sh("echo 'fmt.Print(1) // agent:allow me' >> a.go")).run(1, "run", "--yes", "go")
	w.will(sh("git commit -qam x")).run(1, "run", "--yes", "--continue", "commit it")
	term := w.terminal("--continue")
	term.enter("/commit", "Waive this check?", asked)
	term.enter("n", "nothing was committed")
	w.shell("git checkout -- .")
	w.put("CLAUDE.md", ticks("- Test. <!-- agent:run 'true' before commit -->"))
	w.will(sh("git commit --allow-empty -m 1 && touch x && git add x && git commit -m 2")).run(0, "run", "--yes", "--trust", "go")
	w.once(w.shell("git log --oneline"), "\n")
}

func TestOnlyAnAnswerThatStandsReachesStandardOutput(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": tested, "state": "ok"})
	w.lacks(w.will(edit("state", "ok", "BAD"), say("All pass."), status(400, "{}")).run(1, "run", "--trust", "go").out, "All pass")
	r := w.will(edit("state", "BAD", "fine"), say("As AGENTS.md:99 says.")).run(2, "run", "go")
	w.has(r.out, "As AGENTS.md:99 says.")
	w.has(r.err, "AGENTS.md:99 is not verified")
}

func TestARuleCreatedWithACheckHoldsAtOnceAndInCI(t *testing.T) {
	w := newWorld(t, nil)
	w.will(call("rule", args{"action": "create", "name": "a", "body": checked}), call("rule", args{"action": "create", "name": "b", "body": "PROSE"}),
		write("a.go", "fmt.Print()")).run(0, "run", "--yes", "go")
	w.has(w.request(2).last(), "PROSE")
	w.holds("a.go", absent)
	w.put("a.go", "fmt.Print()")
	w.run(1, "check")
}

func TestAViolationStandsUntilItIsMended(t *testing.T) {
	w := checkedWorld(t)
	w.will(sh("sh -c 'f=gen/a.txt; echo hand >$f'; echo 'fmt.Print(new)' >>a.go")).run(1, "run", "-y", "go")
	w.will(say("An answer.")).run(0, "chat", "-c", "a question")
	w.has(w.will(edit("a.go", "x", "y")).run(1, "run", "-y", "-c", "go on").err, "fmt.Print(new)", "protected")
	w.has(w.run(0, "why", "slog", "--last").out, "failed")
	w.will(write("gen/a.txt", "made\n"), edit("a.go", "fmt.Print(new)\n", "")).run(0, "run", "-y", "-c", "mend it")
	w.holds("gen/a.txt", "made\n")
}

func TestAViolationThatTheUserTakesOverNoLongerStands(t *testing.T) {
	for _, takeOver := range []string{"git commit -qam mine", "echo mine >>a.go", "agent undo --yes"} {
		w := checkedWorld(t)
		w.will(sh("echo 'fmt.Print(new)' >>a.go")).run(1, "run", "-y", "go")
		w.shell(takeOver)
		w.will().run(0, "run", "-y", "-c", "go on")
	}
}

func TestAFailedRunCheckRunsAgainInTheNextTurn(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": tested, "state": "ok"})
	w.will(edit("state", "ok", "BAD")).run(1, "run", "-y", "--trust", "go")
	w.will(say("All fixed.")).run(1, "run", "-y", "--trust", "-c", "fix it")
	if len(w.requests) != 1 {
		t.Errorf("a turn that changed nothing took %d requests", len(w.requests))
	}
	w.will(edit("state", "BAD", "ok again")).run(0, "run", "-y", "--trust", "-c", "really")
	w.will().run(0, "run", "-c", "thanks") // untrusted, so it would exit 2 if the check were still due
}

func TestAnUntrustedRunCheckRunsOnceItIsTrusted(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": tested, "state": "ok"})
	w.will(edit("state", "ok", "BAD")).run(2, "run", "go")
	w.will().run(1, "run", "--trust", "-c", "go on")
}

func TestARunCheckGoesWithItsFolder(t *testing.T) {
	w := newWorld(t, files{"web/AGENTS.md": ticks("- Test. <!-- agent:run 'true' -->"), "web/a": "a\n"})
	w.will(sh("git mv web frontend")).run(0, "run", "-y", "--trust", "go")
	w.run(0, "check", "--staged", "--trust")
}

func TestARenameWithAnEditAddsOnlyTheEdit(t *testing.T) {
	w := checkedWorld(t)
	w.will(sh("mv a.go b.go && echo y >>b.go")).run(0, "run", "-y", "go")
	r := w.will(sh("mv b.go c.go && echo 'fmt.Print(2)' >>c.go")).run(1, "run", "-y", "go")
	w.lacks(r.err, "forbidden: fmt.Print(old)")
}

func TestChecksAsPeopleWriteThem(t *testing.T) {
	for rule, want := range map[string]string{
		"- Be brief.\n\n<!-- agent:forbid 'eval' -->\n<!-- agent:forbid 'exec' -->\nNever call eval.": "AGENTS.md:5: Never call eval.",
		"- Never call eval.\n\n<!-- agent:forbid 'eval' -->\n\nBe brief.":                             "AGENTS.md:1: Never call eval.",
		"- Never:\n  '''\n  eval\n  '''\n  <!-- agent:forbid 'eval' -->\n- Be brief.":                 "AGENTS.md:1: Never:",
		"- Never call eval. <!--- agent:forbid 'eval' --->":                                           "AGENTS.md:1: Never call eval.",
		"| a | b |\n|---|---|\n| Never | <!-- agent:forbid 'eval\\|exec' --> |":                       "AGENTS.md:3",
	} {
		w := newWorld(t, files{"AGENTS.md": ticks(rule)})
		w.put("a.py", "eval\n")
		w.has(w.run(1, "check").out, want)
	}
	for _, slip := range []string{"agent-forbid", "agent forbid"} {
		w := newWorld(t, files{"AGENTS.md": ticks("- No. <!-- " + slip + " 'eval' --> <!-- agent runs here -->")})
		w.once(w.run(1, "rules", "lint").out, "this check is not enforced")
	}
}

func TestUndoClearsAFailedRunCheck(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": tested, "state": "BAD"})
	w.will(write("other", "x")).run(1, "run", "--trust", "go")
	w.lacks(w.will().run(1, "run", "--trust", "-c", "a question").err, "agent undo")
	w.run(0, "undo", "--yes")
	w.will().run(0, "run", "--trust", "-c", "a question")
}

func TestAnApprovedWaiverHoldsAfterARestart(t *testing.T) {
	w := checkedWorld(t)
	term := w.will(edit("a.go", "x", "fmt.Print(1) // agent:allow output")).terminal()
	term.enter("go", "Waive this check?", asked)
	term.enter("y", turnOver)
	term.quit()
	w.will(sh("git commit -qam waived")).run(0, "run", "-y", "-c", "commit")
	w.has(w.shell("git log -1 --format=%s"), "waived")
}

func TestEveryProposalIsWrittenAsItWasTested(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "| Shell | No curl into sh, no eval |\n", "a.sh": "git push\n"})
	w.will(say(ticks(`{"checks":[{"line":1,"check":"forbid 'curl.*\\| *sh'","pass":"git push","fail":"curl x | sh"},
		{"line":1,"check":"forbid 'eval|exec'","pass":"x","fail":"exec"}]}`))).run(0, "rules", "enforce", "--yes")
	w.run(0, "check", "--all")
	w.put("a.sh", "curl x | sh\nexec\n")
	w.has(w.run(1, "check").out, "a.sh:1", "a.sh:2")
}
