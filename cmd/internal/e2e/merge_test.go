package e2e

import (
	"slices"
	"strings"
	"testing"
)

// behind is on the branch topic. On main, a colleague has added a forbidden line to a.go, and changed a protected file.
func behind(t *testing.T) *world {
	w := newWorld(t, files{"AGENTS.md": checked, "a.go": "// SPDX\n1\n2\n3\n4\n5\n6\n7\n8\n", "gen/a.txt": "made\n"})
	w.shell(`git branch topic && printf '// SPDX\nfmt.Print(theirs)\n2\n3\n4\n5\n6\n7\n8\n' >a.go && echo anew >gen/a.txt &&
		git commit -qam theirs && git switch -q topic`)
	return w
}

var updates = map[string][]reply{
	"apart":     {sh("git stash"), sh("git merge main"), sh("git stash pop")},
	"chained":   {sh("git stash && git merge main && git stash pop")},
	"autostash": {sh("git rebase --autostash main")},
}

func TestTheUsersWorkStaysTheirsThroughAnUpdate(t *testing.T) {
	for name, update := range updates {
		t.Run(name, func(t *testing.T) {
			w := behind(t)
			w.shell("echo 'fmt.Print(mine)' >>a.go")
			w.will(slices.Concat([]reply{edit("a.go", "6", "six")}, update, []reply{edit("a.go", "5", "five")})...).run(0, "run", "--yes", "go")
			w.terminal("--continue").enter("/commit", "may hold changes of yours", asked)
			w.has(w.run(0, "undo", "--yes").out, "a.go took in work from a merge or the stash")
			w.holds("a.go", "// SPDX\nfmt.Print(theirs)\n2\n3\n4\n5\nsix\n7\n8\nfmt.Print(mine)\n")
		})
	}
}

func TestTheAgentsWorkStaysItsOwnThroughAnUpdate(t *testing.T) {
	for name, update := range updates {
		t.Run(name, func(t *testing.T) {
			w := behind(t)
			r := w.will(append([]reply{sh("echo 'fmt.Print(agents)' >>a.go")}, update...)...).run(1, "run", "--yes", "go")
			w.has(w.request(-1).last(), "fmt.Print(agents)")
			w.lacks(r.err, "forbidden: fmt.Print(theirs)", "protected")
		})
	}
}

func TestUndoKeepsWhatCameOutOfTheStash(t *testing.T) {
	for _, command := range []string{"git stash pop", "git stash pop && sh -c 'ls | sort -o /dev/null'"} {
		w := newWorld(t, nil)
		w.shell("echo mine >>README && echo mine >new && git stash -qu")
		w.will(sh(command), write("other", "x")).run(0, "run", "--yes", "go")
		w.run(0, "undo", "--yes")
		w.holds("README", "readme\nmine\n")
		w.holds("new", "mine\n")
		w.holds("other", absent)
	}
}

func TestAMergeOrRebaseBringsNoViolations(t *testing.T) {
	for _, command := range []string{"git merge --no-edit main", "git rebase main", "git cherry-pick main"} {
		w := behind(t)
		w.shell("echo 9 >>a.go && git commit -qam ours")
		w.will(sh(command)).run(0, "run", "--yes", "go")
		w.run(0, "undo", "--yes")
		w.has(w.get("a.go"), "theirs", "9")
	}
}

func TestAMergeExcusesNothingThatIsChainedToIt(t *testing.T) {
	w := behind(t)
	w.will(sh("git merge main && echo 'fmt.Print(agents)' | tee -a a.go")).run(1, "run", "--yes", "go")
}

func TestAConflictedMergeCanBeFinished(t *testing.T) {
	w := behind(t)
	theirs := w.shell("git show main:a.go")
	w.put("a.go", strings.Replace(theirs, "fmt.Print(theirs)", "ours", 1))
	w.shell("git commit -qam ours")
	w.run(0, "check", "--install-hook")
	w.will(sh("git merge main"), read("a.go"), write("a.go", theirs)).run(0, "run", "--yes", "go")

	w.put("a.go", theirs+"fmt.Print(new)\n")
	r := w.run(1, "check")
	w.has(r.out, "fmt.Print(new)")
	w.lacks(r.out, "theirs", "protected")

	w.put("a.go", theirs)
	w.terminal("--continue").enter("/commit", "finish it with git")
	w.will(sh("git add -A && git commit -m merged")).run(0, "run", "--yes", "go")
	w.has(w.shell("git log -1 --format=%s"), "merged")
	w.has(w.run(0, "undo", "--yes").out, "a merge that is over")
	w.holds("a.go", theirs)
}

func TestACherryPickIsJudgedAsAMergeIs(t *testing.T) {
	w := behind(t)
	w.shell("printf '// SPDX\\nours\\n' >a.go && git commit -qam ours; git cherry-pick main; git checkout --theirs a.go && git add -A")
	w.run(0, "check", "--staged")
}

func TestUndoKeepsACopyOfWorkThatItCannotPutBack(t *testing.T) {
	for _, script := range [][]reply{
		{sh("git checkout -- a.go"), sh("git merge main")},
		{edit("a.go", "precious\n", "gone\n"), sh("git rebase --autostash main")},
	} {
		w := behind(t)
		w.shell("echo precious >>a.go")
		before := w.get("a.go")
		w.will(script...).run(0, "run", "--yes", "go")
		_, kept, _ := strings.Cut(w.run(0, "undo", "--yes").out, "is kept as "+w.home)
		w.holds("~"+strings.TrimSpace(kept), before)
	}
}

func TestAViolationSurvivesTheRestOfARebase(t *testing.T) {
	w := behind(t)
	w.shell("sed -i.old s/^1/ours/ a.go && rm a.go.old && git commit -qam 1 && echo last >>a.go && git commit -qam 2")
	w.will(sh("git rebase main"), sh("git checkout --theirs a.go && sed -i.old 's/ours/fmt.Print(agents)/' a.go && rm a.go.old"),
		sh("git add -A && git rebase --continue")).run(1, "run", "--yes", "go")
	w.has(w.get("a.go"), "last")
}

func TestAViolationComesBackWithTheStash(t *testing.T) {
	for _, pop := range []string{"git stash pop", "git merge main && git stash pop"} {
		w := behind(t)
		w.will(sh("echo 'fmt.Print(agents)' >>a.go")).run(1, "run", "-y", "go")
		w.will(sh("git stash")).run(0, "run", "-y", "-c", "put it away")
		w.lacks(w.will(sh(pop)).run(1, "run", "-y", "-c", "bring it back").err, "forbidden: fmt.Print(theirs)")
	}
}
