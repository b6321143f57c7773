package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"ruleagent/git"
)

func TestUndoPutsEverythingBack(t *testing.T) {
	for _, c := range []struct{ name, before, command string }{
		{"edits, new files and deletions", "echo u >u", "echo x >>a; mkdir -p n/m; touch n/m/f; rm -r src u"},
		{"a folder that becomes a link", "echo mine >>src/b; echo u >src/u", "git mv src lib; ln -s lib src"},
		{"a folder that becomes a file", "echo u >src/u", "rm -r src; echo x >src"},
		{"a file that becomes a folder", "echo mine >config", "mv config tmp; mkdir config; mv tmp config/main"},
		{"a link that loops", "", "rm -r src; ln -s src src"},
		{"a loop that was there", "rm -r src; ln -s src src", "rm src"},
		{"a link out of the repository", "mkdir ~/out; echo theirs >~/out/b", "rm -r src; ln -s ~/out src"},
		{"a folder named ~", "echo real >~/.vimrc", `mkdir -p "~/" && cp ~/.vimrc "~/"; test -f ~/.vimrc`},
		{"a name in Latin-1", `echo u >"$(printf 'caf\351')" || true`, "rm caf*; touch n"},
		{"a name with a newline", `echo u >"$(printf 'x\ny')"; git add .; git commit -qm n`, "rm x*"},
		{"a private folder whose only file is renamed", "chmod 700 src", "mv src/b src/c"},
		{"empty folders that get files", "mkdir -p e/f", "mkdir e/f/g; touch e/f/g/n"},
		{"a private folder", "chmod 700 src", "rm -r src"},
		{"a private file in a commit", "chmod 600 a", "rm a"},
		{"a strict umask", "chmod 600 a src/b .gitignore; chmod 700 a; git commit -qam x", "rm a src/b"},
		{"a mode", "", "chmod +x a"},
		{"an index made under another umask", "chmod 600 .git/index", "rm a src/b"},
		{"a filter that keeps the size", `git config filter.r.clean 'tr 0-9 a-j'; git config filter.r.smudge 'tr a-j 0-9'
			echo 'a filter=r' >.gitattributes; touch -t 200001010000 a; git add .; git commit -qm f`, "echo 9 >>a"},
		{"converted line ends", "git config core.autocrlf true; rm a; git checkout -q a", "echo 9 >>a"},
		{"a file that status passes over", "git update-index --assume-unchanged a; echo mine >a", "echo x >a"},
		{"discarded work", "echo mine >>a; echo u >u", "git checkout -q .; git clean -fdq"},
		{"stashed work", "echo mine >>a; echo u >u", "git stash -qu"},
		{"a file from an old commit", "echo 9 >>a; git commit -qam 9", "git checkout HEAD^ -- a"},
		{"work that the agent committed", "", "echo 9 >>a; git commit -qam x"},
		{"no repository", "rm -rf .git", "echo 9 >>a; mv src lib"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed+c.before)
			const home = "find ~ -type f -exec cksum {} +"
			before := w.tree() + w.sh(home)
			w.turn(c.command)
			w.equal(w.undo().Conflicts, "[]")
			w.equal(w.tree()+w.sh(home), before)
			w.equal(must(w.Undo(t.Context())) == nil, "true")
		})
	}
}

func TestUndoKeepsWhatItRemoves(t *testing.T) {
	for _, command := range []string{
		`for f in *.log; do mv "$f" "${f%.log}.txt"; done`, "ls *.log | xargs -I% mv % run.txt", "cat *.log >>a; rm *.log",
	} {
		w := newWorld(t, seed+"echo precious >run.log")
		w.turn(command)
		w.sh("grep -rq precious " + w.undo().Kept)
	}
}

func TestUndoLeavesAloneAndSaysWhy(t *testing.T) {
	const ahead = "git switch -qc other; sed -i.x s/^1/one/ a; rm a.x; git commit -qam o; git switch -q main\n"
	for _, c := range []struct{ name, before, command, later, why, check string }{
		{"a later save", "", "echo x >a", "echo mine >a", "a has changed since", "grep mine a"},
		{"a later file in its folder", "echo precious >c", "rm c; mkdir c; touch c/x", "touch c/mine", "kept as", "test -f c/mine"},
		{"a later link", "echo precious >src/u", "rm -r src", "mkdir ~/o; ln -s ~/o src", "something else in its place", "! test -e ~/o/u"},
		{"a large file", "dd if=/dev/null of=big bs=1 seek=17000000", "mv big huge", "", "too large", "test -f huge"},
		{"a popped stash", "echo mine >>a; git stash -q", "git stash pop", "", "a took in work", "grep mine a"},
		{"an autostash", ahead + "echo precious >>a", "git rebase --autostash other", "", "kept as", "grep one a; grep precious a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed+c.before)
			w.turn(c.command)
			w.sh(c.later)
			u := w.undo()
			w.has(u.Conflicts, c.why)
			w.sh(c.check)
			if strings.Contains(c.before, "precious") {
				w.sh("grep -rq precious " + u.Kept)
			}
		})
	}
}

func TestSmallFilesAreSavedBesideMuchData(t *testing.T) {
	w := newWorld(t, seed+"mkdir data; for i in $(seq 17); do dd if=/dev/null of=data/$i bs=1 seek=16777216; done; echo mine >notes")
	w.turn("rm notes")
	w.undo()
	w.equal(w.sh("cat notes"), "mine")
	w.has(w.AtRisk(t.Context(), nil, strings.Fields(w.sh("ls data/*"))), "more than undo can bring back")
}

func TestNamedAndCoveredFilesAreWatchedThoughIgnored(t *testing.T) {
	w := newWorld(t, seed+"echo 1 >x.log; echo 1 >src/y.log; echo 1 >src/z.log")
	before, turn := w.tree(), w.begin()
	covers := func(path string) bool { return path == "src/y.log" }
	watch := must(turn.Watch(t.Context(), Scope{Files: []string{"x.log", "n.log"}, Dirs: []string{"src"}, Covers: covers}))
	w.sh("echo 2 | tee x.log n.log src/y.log")
	w.equal(listed(must(watch.Done(t.Context())).Changes), "[n.log src/y.log x.log]")
	turn.Close()
	w.undo()
	w.equal(w.tree(), before)
}

func TestWhatCannotBeSavedIsAtRisk(t *testing.T) {
	w := newWorld(t, seed+`dd if=/dev/null of=app.db bs=1 seek=17000000; touch x.log notes.tmp src/y.log forced.log; git add -f forced.log
		git clone -q . ~/up; git submodule -q add ~/up sub; git init -q nested; touch nested/f
		echo '*.tmp' >~/ignore; git config -f ~/more core.excludesFile ~/ignore; git config --global include.path ~/more`)
	for _, c := range []struct{ written, removed, want string }{
		{"a x.log new src", "a forced.log gone", ""},
		{"app.db", "", "it overwrites app.db, which is too large"},
		{"", "app.db", "it removes app.db, which is too large"},
		{"", "notes.tmp", "it removes notes.tmp, which git ignores"},
		{"", "src", "it removes src/y.log, which git ignores"},
		{"", "sub/a", "work in sub, a repository of its own"},
		{"sub", "", "work in sub, a repository of its own"},
		{"", "nested/f", "work in nested, a repository of its own"},
	} {
		got := w.AtRisk(t.Context(), strings.Fields(c.written), strings.Fields(c.removed))
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%v gives %q", c, got)
		}
	}
}

func TestACheckoutOfAFolderIsAtRiskOnlyForChangesThatCannotBeSaved(t *testing.T) {
	w := newWorld(t, seed+"git clone -q . ~/up; git submodule -q add ~/up sub; git commit -qm sub; echo mine | tee -a a sub/a")
	w.equal(w.AtRisk(t.Context(), []string{"."}, nil), "")
	w.sh("git config submodule.recurse true; dd if=/dev/null of=src/big bs=1 seek=17000000")
	w.has(w.AtRisk(t.Context(), []string{"."}, nil), "work in sub")
	w.equal(w.AtRisk(t.Context(), []string{"src"}, nil), "")
	w.sh("mv src/big src/b")
	w.has(w.AtRisk(t.Context(), []string{"src"}, nil), "src/b, which is too large")
}

func TestUndoRemovesAFolderThatAnEarlierCommandOfTheTurnMade(t *testing.T) {
	w := newWorld(t, seed)
	before := w.tree()
	w.turn("mkdir n", "touch n/f")
	w.undo()
	w.equal(w.tree(), before)
}

func TestNothingRunsOrIsWrittenThatCannotBeSaved(t *testing.T) {
	w := newWorld(t, seed+"echo mine >notes; mkdir -p ../state/undo; touch ../state/undo/blobs")
	turn := w.begin()
	defer turn.Close()
	_, err := turn.Watch(t.Context(), Scope{})
	w.has(err, "cannot be saved")
	w.has(turn.Write(git.Change{Path: "notes", Old: []byte("mine\n")}), "cannot be saved")
	w.sh("grep mine notes")
}

func TestWriteStaysInsideAndChecksWhatItRead(t *testing.T) {
	w := newWorld(t, seed+"ln -s ~ out; chmod 750 src/b")
	turn := w.begin()
	for path, want := range map[string]string{
		"a": "changed in the meantime", "out/x": "not a folder", "../x": "inside the repository", "src": "not a regular file",
	} {
		w.has(turn.Write(git.Change{Path: path, New: []byte("x")}), want)
	}
	must(0, turn.Write(git.Change{Path: "src/b", Old: []byte("b\n"), New: []byte("x")}))
	must(0, turn.Write(git.Change{Path: "~/rules/r", New: []byte("home")}))
	must(0, turn.Write(git.Change{Path: "./~/rules/r", New: []byte("repo")}))
	w.equal(w.sh(`cat ~/rules/r "~/rules/r"; test -x src/b; ! test -e ~/x`), "homerepo")
	turn.Close()
	w.equal(listed(w.undo().Changes), "[./~/rules/r src/b ~/rules/r]")
}

func TestAKilledCommandIsStillUndoneAndStillTheAgents(t *testing.T) {
	w := newWorld(t, seed+"echo mine >notes")
	before, killed := w.tree(), w.begin()
	must(killed.Watch(t.Context(), Scope{}))
	w.sh("rm notes; echo BAD1 >>src/b; git commit -qam x; echo BAD2 >>a")
	kill(killed)

	next := w.process().Begin(About{Session: "s", Turn: 2})
	w.equal(must(next.Adopt(t.Context(), nil, 1)), "[a notes src/b]")
	w.equal(blamed(must(next.Work(t.Context()))), "[a:BAD2 src/b:BAD1]")
	w.equal(blamed(changesOf(must(next.Commits(t.Context())))), "[src/b:BAD1]")
	w.has(must(w.Uncommitted(t.Context(), "s"))[0].Doubt, "after the agent was stopped")
	next.Close()
	w.undo()
	w.equal(w.tree(), before)
}

func TestAfterAKillUndoStillKnowsWhichFoldersTheTurnMade(t *testing.T) {
	w := newWorld(t, seed+"mkdir old; mkdir -m 700 own; echo mine >own/f")
	before, killed := w.tree(), w.begin()
	w.run(killed, "mkdir made")
	must(killed.Watch(t.Context(), Scope{}))
	w.sh("touch old/f made/f; rm -r own")
	kill(killed)
	w.undo()
	w.equal(w.tree(), before)
}

func TestTwoWritersLoseNoEdit(t *testing.T) {
	w := newWorld(t, seed+": >list")
	var group sync.WaitGroup
	for writer := range 4 {
		turn := w.process().Begin(About{Session: fmt.Sprint(writer)})
		group.Go(func() {
			defer turn.Close()
			for done := 0; done < 15; {
				old := must(os.ReadFile(w.abs("list")))
				err := turn.Write(git.Change{Path: "list", Old: old, New: fmt.Appendf(nil, "%s%d %d\n", old, writer, done)})
				if err == nil {
					done++
				} else if !strings.Contains(err.Error(), "changed in the meantime") {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	w.equal(w.sh("sort -u list | wc -l"), "60")
}

func TestUndoWaitsForOtherProcesses(t *testing.T) {
	w := newWorld(t, seed)
	w.turn("touch first")
	planned := must(w.Undo(t.Context()))
	turn := w.begin()
	w.run(turn, "touch second")
	_, err := w.process().Undo(t.Context())
	w.has(err, `"turn 2" is still running`)
	w.has(planned.Apply(), "still running")
	turn.Close()
	w.has(planned.Apply(), "came in between")
	twice := must(w.Undo(t.Context()))
	w.undo()
	w.has(twice.Apply(), "came in between")
	w.sh("test -e first; ! test -e second")
}

func TestAWatchBetweenTurnsDoesNotHoldUpUndo(t *testing.T) {
	w := newWorld(t, seed)
	w.turn("touch first")
	idle := w.Begin(About{})
	defer idle.Close()
	must(idle.Watch(t.Context(), Scope{}))
	w.equal(listed(w.undo().Changes), "[first]")
}

func TestAnEditDuringACommandIsRecordedOnce(t *testing.T) {
	w := newWorld(t, seed)
	before, turn := w.tree(), w.begin()
	watch := must(turn.Watch(t.Context(), Scope{}))
	must(0, turn.Write(git.Change{Path: "src/b", Old: []byte("b\n"), New: []byte("edit\n")}))
	must(0, turn.Write(git.Change{Path: "n", New: []byte("edit\n")}))
	w.sh("echo job >>n")
	w.equal(listed(must(watch.Done(t.Context())).Changes), "[n]")
	turn.Close()
	w.equal(w.undo().Conflicts, "[]")
	w.equal(w.tree(), before)
}

func TestWatchesThatOverlapRecordEachThingOnce(t *testing.T) {
	w := newWorld(t, seed+"echo BAD-user >>src/b")
	before, turn := w.tree(), w.begin()
	job := must(turn.Watch(t.Context(), Scope{}))
	for _, command := range []string{"git stash", typed + "; git commit -qam x", "git stash apply"} {
		w.run(turn, command)
	}
	w.sh("mkdir out; echo BAD-job >out/n")
	next := must(turn.Watch(t.Context(), Scope{}))
	effect := must(job.Done(t.Context()))
	w.equal([]any{listed(effect.Changes), len(effect.Commits), len(turn.history.commits)}, "[[out/n] 0 2]")
	w.equal(listed(must(next.Done(t.Context())).Changes), "[]")
	w.equal(blamed(must(turn.Work(t.Context()))), "[a:BAD-agent out/n:BAD-job]")
	turn.Close()
	w.equal(w.undo().Conflicts, "[]")
	w.equal(w.tree(), before)
}

func TestPruningForgetsContentsButNoPath(t *testing.T) {
	w := newWorld(t, seed)
	for i := range maxTurns + 5 {
		turn := w.begin()
		must(0, turn.Write(git.Change{Path: fmt.Sprint("f", i), New: fmt.Appendf(nil, "%d", i)}))
		turn.Close()
		must(0, os.Chtimes(w.blobs.path(digest(fmt.Append(nil, i))), time.Time{}, time.Now().Add(-2*spareFor)))
	}
	w.equal([]int{len(w.list("", journalEnding)), len(w.list("blobs", ""))}, "[100 100]")
	pending := must(w.Uncommitted(t.Context(), "s"))
	w.equal([]any{len(pending), pending[0].Doubt, len(must(must(w.Session("s")).Work(t.Context())))}, "[105  105]")
}

// Each sample is one turn that changed f from old to new.
func TestStoredRecordsOfEveryVersionAreReadAndUndone(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		sample := must(filepath.Abs("../../../testdata/stored/" + version + "/project"))
		w := newWorld(t, fmt.Sprintf("git init -q; echo new >f; cp -R %q ../state", sample))
		work := must(must(w.Session("20261225-062647-w5pe")).Work(t.Context()))
		w.equal(string(work[0].Old)+string(work[0].New), "old\nnew\n")
		w.equal(w.undo().Title, "change f")
		w.equal(w.sh("cat f"), "old")
	}
}

func TestALaterOrDamagedRecordIsRefused(t *testing.T) {
	for edit, want := range map[string]string{`s/"version":2/"version":3/`: "format version 3", `2s/"bytes":"/&!/`: ":2 is damaged"} {
		w := newWorld(t, seed)
		w.turn("rm a")
		w.sh(fmt.Sprintf("sed -i.x '%s' ../state/undo/*.jsonl", edit))
		_, err := w.Undo(t.Context())
		w.has(err, want)
	}
}
