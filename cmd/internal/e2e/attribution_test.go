package e2e

import (
	"strings"
	"testing"
)

const (
	noPrinting = "- Log, never print. <!-- agent:forbid `print\\(` -->\n" +
		"- Leave generated files. <!-- agent:protect `gen/**` -->\n"
	addPrint   = "echo 'print(1)' >>src/a.py"
	oldPrinter = "import os\nimport sys\nprint(old)\nfirst = 1\nsecond = 2\nthird = 3\n"
)

// printingForbidden has a clean file, one that printed before the rule, and a protected one.
func printingForbidden(t *testing.T) *world {
	return newWorld(t, files{"AGENTS.md": noPrinting, "src/a.py": "a = 1\n", "src/old.py": oldPrinter, "gen/api.txt": "made\n"})
}

func TestACommitIsJudgedByWhatItHolds(t *testing.T) {
	mend := edit("src/a.py", "print(1)\n", "")
	for _, c := range []struct {
		name        string
		script      []reply
		preventable bool // the bad version can be seen before the commit runs
	}{
		{"staged, then mended on disk", []reply{sh(addPrint + " && git add src"), mend, sh("git commit -m x")}, true},
		{"staged, then mended, with another file added", []reply{sh(addPrint + " && git add src"), mend,
			sh("touch n"), sh("git add n && git commit -m x")}, true},
		{"staged, then mended and amended", []reply{sh(addPrint + " && git add src"), mend, sh("git commit --amend -m x")}, true},
		{"staged, then removed from the disk",
			shellCalls("echo 'print(1)' >b.py && git add b.py", "rm b.py", "git commit -m x"), true},
		{"staged and mended in one command",
			shellCalls(addPrint+" && git add src && echo 'a = 1' >src/a.py", "git commit -m x"), true},
		{"committed in the same command, then mended on disk", []reply{sh(addPrint + " && git commit -am x"), mend}, false},
		{"committed and mended in one command", shellCalls(addPrint + " && git commit -am x && echo 'a = 1' >src/a.py"), false},
		{"amended in the same command", []reply{sh(addPrint + " && git commit -a --amend -m x"), mend}, false},
		{"committed by a script", []reply{write("ship.sh", "git commit -am x\n"), sh(addPrint), sh("sh ship.sh"), mend}, false},
		{"committed under a later commit", []reply{sh(addPrint + " && git commit -am x && git commit --allow-empty -m y"), mend}, false},
		{"committed on a branch that is then left",
			shellCalls("git switch -c side && " + addPrint + " && git commit -am x && git switch main"), false},
		{"a protected file, committed and put back", shellCalls(`for f in gen/*; do echo 'print(1)' >"$f"; done; git commit -am x; ` +
			`for f in gen/*; do echo made >"$f"; done`), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			r := w.will(c.script...).try("run", "--yes", "--json", "go")
			committed := strings.Contains(w.shell("git log --branches -p"), "+print(1)")
			if committed && (c.preventable || r.code != 1) {
				t.Errorf("the line is committed, and the exit status is %d", r.code)
			}
			if w.violationTexts(r) == nil {
				t.Errorf("no violation is reported:\n%s", r.out)
			}
		})
	}
}

func TestACommitThatIsMendedInGitNoLongerFailsTheTurn(t *testing.T) {
	for _, mend := range []string{"git commit -a --amend --allow-empty -m x", "git reset HEAD~", "git commit -am mended"} {
		t.Run(mend, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			w.will(sh(addPrint+" && git commit -am x"), edit("src/a.py", "print(1)\n", ""), sh(mend)).run(0, "run", "--yes", "go")
			w.lacks(w.shell("git show HEAD:src/a.py"), "print")
		})
	}
}

func TestAViolationOutlastsATurnThatIsCutOff(t *testing.T) {
	killAtTheNextRequest := func(w *world, command string) {
		reached, killed := make(chan struct{}), make(chan struct{})
		cmd := w.will(sh(command), say("").after(func() { close(reached); <-killed })).command("run", "--yes", "go")
		w.must(cmd.Start())
		<-reached
		w.must(cmd.Process.Kill())
		_ = cmd.Wait()
		close(killed)
	}
	for name, cutOff := range map[string]func(*world){
		"killed while the model thinks": func(w *world) { killAtTheNextRequest(w, addPrint) },
		"killed during the command":     func(w *world) { w.killDuring(addPrint, "run", "--yes", "go") },
		"killed after a commit": func(w *world) {
			killAtTheNextRequest(w, addPrint+" && git commit -am x && echo 'a = 1' >src/a.py")
		},
		"its reader has gone": func(w *world) {
			cmd := w.command("run", "--yes", "--json", "go")
			out, err := cmd.StdoutPipe()
			w.must(err)
			w.will(sh(addPrint).after(func() { _ = out.Close() }))
			_ = cmd.Run()
		},
		"the model fails":      func(w *world) { w.will(sh(addPrint), status(401, "{}")).try("run", "--yes", "go") },
		"it runs out of steps": func(w *world) { w.will(sh(addPrint)).try("run", "--yes", "--max-steps", "1", "go") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			cutOff(w)
			if !strings.Contains(w.get("src/a.py")+w.shell("git show HEAD:src/a.py"), "print(1)") {
				w.will().run(0, "run", "--continue", "on") // it stopped before the command
				return
			}
			r := w.will().run(1, "run", "--continue", "--json", "on")
			w.has(strings.Join(w.violationTexts(r), "\n"), "print(1)")
		})
	}
}

func TestWhatWasThereBeforeIsNoViolationOfTheAgents(t *testing.T) {
	const (
		removed    = "sed /print/d src/old.py >t && mv t src/old.py && git commit -qam quiet"
		usersPrint = "echo 'print(mine)' >>src/a.py"
	)
	for _, c := range []struct {
		name, setUp string
		commands    []string
	}{
		{"a revert that brings a line back", removed, []string{"git revert --no-edit HEAD"}},
		{"a revert that is committed later", removed, []string{"git revert -n HEAD", "git commit -m back"}},
		{"a revert of an older commit", removed + " && echo last = 4 >>src/old.py && git commit -qam last",
			[]string{"git revert --no-edit HEAD~"}},
		{"a revert that brings a file back", "git rm -q src/old.py && git commit -qm gone", []string{"git revert --no-edit HEAD"}},
		{"a file checked out from an older commit", removed, []string{"git checkout HEAD~ -- src/old.py"}},
		{"a sparse checkout", "", []string{"git sparse-checkout set src"}},
		{"a sparse checkout that ends", "git sparse-checkout set gen", []string{"git sparse-checkout disable"}},
		{"a copy whose original is then removed", "", []string{"cp src/old.py src/new.py", "rm src/old.py"}},
		{"a folder copied, then removed", "", []string{"cp -R src lib", "rm -r src"}},
		{"a file moved twice and changed", "", []string{"mv src/old.py b.py", "echo last = 4 >>b.py", "mv b.py c.py"}},
		{"a file moved, with a link in its place", "", []string{"mv src/old.py b.py && ln -s ../b.py src/old.py"}},
		{"a file moved over another", "", []string{"mv src/old.py src/a.py"}},
		{"a file moved out and back", "", []string{"mv src/old.py ../old.py", "mv ../old.py src/old.py"}},
		{"a move that is committed", "", []string{"git mv src lib && git commit -m moved"}},
		{"the user's line in the agent's commit", usersPrint, []string{"echo b = 2 >>src/a.py", "git commit -am both"}},
		{"the user's line in a commit made at once", usersPrint, []string{"echo b = 2 >>src/a.py && git commit -am both"}},
		{"the user's line through the stash", usersPrint, []string{"git stash", "touch n", "git stash pop"}},
		{"the user's line moved, with the old name back from a stash", usersPrint, []string{"mv src/a.py b.py", "git stash"}},
		{"a commit's message reworded", usersPrint + " && git commit -qam mine", []string{"git commit --amend -m reworded"}},
		{"a commit taken apart and made again", usersPrint + " && git commit -qam mine",
			[]string{"git reset --soft HEAD~", "git commit -m again"}},
		{"a protected file touched", "", []string{"find gen -type f -exec touch {} +"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			w.put("~/.config/ruleagent/config.toml", "[sandbox]\nenabled = false\n") // sparse-checkout writes git's settings
			w.shell(c.setUp)
			w.runCleanly(shellCalls(c.commands...)...)
			w.will().run(0, "run", "--continue", "on")
		})
	}
}

func TestALineThatTheUserAddsToTheAgentsFileIsTheUsers(t *testing.T) {
	for _, c := range []struct {
		name  string
		turns []string
		code  int
	}{
		{"committed in the next turn", []string{"git add -A && git commit -m x"}, 0},
		{"changed, then committed", []string{"echo c = 3 >>src/a.py", "git commit -am x"}, 0},
		{"moved, then committed", []string{"mv src/a.py b.py", "git add -A && git commit -m x"}, 0},
		{"beside a violation that is carried over", []string{addPrint, "true"}, 1},
		{"beside a violation that is mended later", []string{addPrint, "grep -v 'print(1)' src/a.py >t; mv t src/a.py"}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			w.runCleanly(sh("echo b = 2 >>src/a.py"))
			w.shell("echo 'print(mine)' >>src/a.py")
			var r result
			for _, command := range c.turns {
				r = w.will(sh(command)).try("run", "--yes", "--json", "--continue", "go")
				w.lacks(strings.Join(w.violationTexts(r), "\n"), "print(mine)")
			}
			if r.code != c.code {
				t.Errorf("the exit status is %d, want %d", r.code, c.code)
			}
		})
	}
}

func TestOldContentExcusesNoNewViolation(t *testing.T) {
	for name, commands := range map[string][]string{
		"a line added in a revert's command": {"git revert -n HEAD && " + addPrint},
		"a line added to a moved file":       {"mv src/old.py b.py && echo 'print(1)' >>b.py"},
		"a line added to a copy":             {"cp src/old.py b.py", "echo 'print(1)' >>b.py", "rm src/old.py"},
		"an old line repeated":               {"echo 'print(old)' >>src/old.py"},
		"a line through the stash":           {addPrint + " && git stash", "git stash pop"},
		"a line through a commit and back":   {addPrint + " && git commit -am x && git revert --no-edit HEAD", "git revert --no-edit HEAD"},
		"a protected file removed":           {`for f in gen/*; do mv "$f" ..; done`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			w.shell("echo more >>README && git commit -qam more")
			w.will(shellCalls(commands...)...).run(1, "run", "--yes", "go")
		})
	}
}

func TestCheckSeesNoChangeInAFileThatGitConverts(t *testing.T) {
	const commit = " && git add -A && git add --renormalize . && git commit -qm converted"
	for name, setUp := range map[string]string{
		"a filter both ways": "git config filter.c.clean 'tr a-z n-za-m' && git config filter.c.smudge 'tr a-z n-za-m' && " +
			"echo 'gen/** filter=c' >.gitattributes",
		"a required filter that stores a pointer": "git config filter.c.clean cksum && git config filter.c.smudge cat && " +
			"git config filter.c.required true && echo 'gen/** filter=c' >.gitattributes",
		"a filter of the user's": "git config --global filter.c.clean cksum && echo 'gen/** filter=c' >.gitattributes",
		"line ends":              `printf 'made\r\n' >gen/api.txt && echo 'gen/** text eol=crlf' >.gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			w.shell(setUp + commit + " && touch -t 203001010000 gen/api.txt")
			if r := w.try("check"); r.code == 1 {
				t.Errorf("a file that was only touched is a violation:\n%s", r.out)
			}
			w.shell("echo changed >>gen/api.txt")
			w.has(w.run(1, "check").out, "gen/api.txt")
		})
	}
}

func TestCheckWorksInAPartialClone(t *testing.T) {
	for _, filter := range []string{"blob:none", "tree:0", "blob:limit=1"} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			w := printingForbidden(t)
			w.shell(`git config uploadpack.allowFilter true && git switch -qc topic && echo last = 4 >>src/old.py &&
				echo '- Be brief.' >>AGENTS.md && git commit -qam topic && git clone -q --filter=` + filter + ` "file://$PWD" ../clone`)
			w.dir = "../clone"
			w.run(0, "check", "--base", "origin/main")
			w.put("../clone/src/old.py", oldPrinter+"print(1)\n")
			r := w.run(1, "check", "--base", "origin/main")
			w.has(r.out, "print(1)")
			w.lacks(r.out, "print(old)")
		})
	}
}
