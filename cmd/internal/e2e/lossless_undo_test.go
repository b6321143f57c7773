package e2e

import (
	"encoding/hex"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// workInProgress has committed, changed, untracked and ignored files, and then what setUp adds.
func workInProgress(t *testing.T, setUp string) *world {
	w := newWorld(t, files{".gitignore": "*.log\nbuild/\n", "src/clean.py": "clean\n", "src/dirty.py": "committed\n",
		"config": "setting\n", "empty.db": "blank\n", "~/.vimrc": "set number\n"})
	w.put("src/dirty.py", "uncommitted work\n")
	w.put("src/new.py", "untracked work\n")
	w.put("notes", "my notes\n")
	w.put("run.log", "the only log\n")
	w.shell(setUp)
	return w
}

func TestUndoPutsBackEveryPathKindAndMode(t *testing.T) {
	const (
		upperCase = `git config filter.up.clean 'tr a-z A-Z' && echo '*.txt filter=up' >.gitattributes && ` +
			`echo lower >f.txt && touch -t 202001010000 f.txt && git add f.txt .gitattributes && git commit -qm f`
		rot13 = `git config filter.r.clean 'tr a-z n-za-m' && git config filter.r.smudge 'tr a-z n-za-m' && ` +
			`echo '*.txt filter=r' >.git/info/attributes && echo plain >f.txt && touch -t 202001010000 f.txt && ` +
			`git add f.txt && git commit -qm f`
	)
	for _, c := range []struct {
		name, setUp string
		commands    []string
	}{
		{"a folder moved, with a link in its place", "", []string{"git mv src lib", "ln -s lib src"}},
		{"a folder moved and linked in one command", "", []string{"mv src lib && ln -s lib src"}},
		{"a folder moved and linked, then written through the link", "",
			[]string{"mv src lib && ln -s lib src", "echo more >>src/new.py"}},
		{"a file moved, with a link in its place", "", []string{"mv notes notes.md && ln -s notes.md notes"}},
		{"a link replaced by a copy of its folder", "ln -s src alias", []string{"rm alias && cp -R src alias"}},
		{"a link pointed elsewhere", "ln -s notes alias", []string{"ln -sf config alias"}},
		{"a link that points to itself", "", []string{"rm notes && ln -s notes notes"}},
		{"a file that becomes a folder", "", []string{"mv config tmp; mkdir config; mv tmp config/main"}},
		{"a file that becomes a folder in steps", "", []string{"mv notes tmp", "mkdir -p notes/a", "mv tmp notes/a/b"}},
		{"a folder that becomes a file", "", []string{"cat src/* >all && rm -r src && mv all src"}},
		{"two files swapped", "", []string{"mv notes t && mv config notes && mv t config"}},
		{"a name in Latin-1", `echo latin >"$(printf 'caf\351')"`, []string{"rm caf*"}},
		{"a folder's name in Latin-1", `d=$(printf 'd\351j\340') && mkdir $d && echo latin >$d/f`, []string{"rm -r d*j*"}},
		{"names that differ in an invalid byte", `echo 1 >"$(printf 'x\351')" && echo 2 >"$(printf 'x\350')"`,
			[]string{"rm x*"}},
		{"a link's target in Latin-1", `ln -s "$(printf 'caf\351')" alias`, []string{"rm alias"}},
		{"names with a line break, a quote, a backslash or a dash",
			`mkdir odd && cd odd && echo 1 >"$(printf 'a\nb')" && echo 2 >'"q' && echo 3 >'a\b' && echo 4 >./-r && echo 5 >':(x)*'`,
			[]string{"rm -r odd"}},
		{"a private folder", "mkdir -m 700 own && echo x >own/f", []string{"rm -r own"}},
		{"a private folder that is committed", "mkdir -p own/in && echo x >own/in/f && chmod 700 own && chmod 750 own/in && " +
			"git add own && git commit -qm own", []string{"rm -r own"}},
		{"a private folder whose only file is renamed", "mkdir -m 700 own && echo x >own/f", []string{"mv own/f own/g"}},
		{"an empty folder that gets a file", "mkdir uploads", []string{"echo x >uploads/f"}},
		{"a private file", "chmod 600 notes", []string{"rm notes"}},
		{"a private file that is committed", "chmod 600 config", []string{"rm config"}},
		{"a mode that changed", "", []string{"chmod +x config notes"}},
		{"an empty file", ": >blank", []string{"rm blank"}},
		{"a clean filter that keeps the size", upperCase, []string{"echo more >>f.txt"}},
		{"a filtered file changed by a script", upperCase, []string{`for f in *.txt; do echo more >>"$f"; done`}},
		{"a filter both ways, named outside the tree", rot13, []string{`for f in *.txt; do mv "$f" moved; done`}},
		{"line ends that git converts", `echo '*.txt text' >.gitattributes && printf 'a\r\nb\n' >f.txt && ` +
			`touch -t 202001010000 f.txt && git add f.txt .gitattributes && git commit -qm f`,
			[]string{`for f in *.txt; do echo more >>"$f"; done`}},
		{"a change that git is told to overlook", "git update-index --assume-unchanged config && echo mine >>config",
			[]string{"echo theirs >config"}},
		{"a change that git is told to skip", "git update-index --skip-worktree config && echo mine >>config",
			[]string{`for f in conf*; do echo theirs >"$f"; done`}},
		{"files that a command stops ignoring", "", []string{": >.gitignore"}},
		{"files that a command starts to ignore", "", []string{"echo notes >>.gitignore"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, "")
			if strings.Contains(c.name, "Latin-1") || strings.Contains(c.name, "invalid") {
				if err := os.WriteFile(w.abs("../\xe9"), nil, 0o600); err != nil {
					t.Skip(err)
				}
			}
			w.shell(c.setUp)
			before := w.treeAt(w.root)
			w.runCleanly(shellCalls(c.commands...)...)
			if maps.Equal(before, w.treeAt(w.root)) {
				t.Fatal("the commands changed nothing")
			}
			w.run(0, "undo", "--yes")
			w.isBackTo(before)
		})
	}
}

func TestUndoTakesNoPathInTheRepositoryForOneOutside(t *testing.T) {
	for _, c := range []struct{ name, setUp, command string }{
		{"a new folder named ~", "", `mkdir -p "~/" && cp ~/.vimrc "~/"`},
		{"a folder named ~ that is removed", `mkdir ./~ && echo inside >./~/.vimrc`, `rm -r ./~`},
		{"a file in a folder named ~ that is changed", `mkdir ./~ && echo inside >./~/.vimrc`, `cp ~/.vimrc "./~/.vimrc"`},
		{"a link to the home folder in a folder's place", `mkdir dots && echo inside >dots/.vimrc`, `rm -r dots && ln -s ~ dots`},
		{"a link to a file of the home folder in a file's place", "", `ln -sf ~/.vimrc notes`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, c.setUp)
			before := w.treeAt(w.root)
			w.runCleanly(sh(c.command))
			w.run(0, "undo", "--yes")
			w.holds("~/.vimrc", "set number\n")
			w.isBackTo(before)
		})
	}
}

func TestWhatACommandDestroysUnaskedComesBackOrIsKept(t *testing.T) {
	const (
		large     = "{ echo rows; head -c 17000000 /dev/zero; echo end; } >app.db"
		submodule = `git init -q ../dep && (cd ../dep && echo theirs >f && git add f && git commit -qm f) &&
			git -c protocol.file.allow=always submodule -q add ../dep dep && git commit -qm dep &&
			echo 'work in a submodule' >dep/f && echo 'new in a submodule' >dep/g`
		included = `printf '[include]\npath = ~/more\n' >>~/.gitconfig && printf '[core]\nexcludesFile = ~/skip\n' >~/more &&
			echo '*.local' >~/skip && echo 'local settings' >app.local`
	)
	for _, c := range []struct {
		name, setUp string
		commands    []string
	}{
		{"an ignored file renamed in a loop", "", []string{`for f in *.log; do mv "$f" "${f%.log}.txt"; done`}},
		{"an ignored file packed by gzip", "", []string{"gzip run.log"}},
		{"an ignored file renamed by xargs", "", []string{"ls *.log | xargs -I{} mv {} {}.txt"}},
		{"an ignored file renamed by find", "", []string{`find . -name '*.log' -exec mv {} src/out.txt \;`}},
		{"an ignored file renamed by a script", "echo 'mv run.log run.txt' >tidy.sh", []string{"sh tidy.sh"}},
		{"an ignored file renamed in a loop, then removed", "",
			[]string{`for f in *.log; do mv "$f" run.txt; done`, "rm run.txt"}},
		{"an ignored file renamed in a loop, then overwritten", "",
			[]string{`for f in *.log; do mv "$f" run.txt; done`, "echo other >run.txt"}},
		{"an ignored file moved over a tracked one", "", []string{`for f in *.log; do mv "$f" config; done`}},
		{"an ignored folder renamed", "mkdir build && echo built >build/out", []string{`d=build; mv "$d" dist`}},
		{"an ignored file overwritten", "", []string{"echo other >run.log"}},
		{"an ignored file overwritten by a copy into its folder", "mkdir build && echo built >build/config",
			[]string{"cp config build/"}},

		{"a submodule reset by foreach", submodule, []string{"git submodule foreach git reset --hard"}},
		{"a submodule cleaned by a quoted foreach", submodule, []string{"git submodule foreach --recursive 'git clean -fd'"}},
		{"a submodule checked out by foreach", submodule, []string{"git submodule foreach git checkout ."}},
		{"a submodule updated by force", submodule, []string{"git submodule update --force"}},
		{"a submodule updated with -f", submodule, []string{"git submodule --quiet update --init -f"}},
		{"a submodule restored from above", submodule, []string{"git restore --recurse-submodules ."}},
		{"a submodule checked out from above", submodule, []string{"git checkout --recurse-submodules HEAD -- ."}},
		{"a submodule restored because of a setting", submodule + " && git config submodule.recurse true",
			[]string{"git restore ."}},
		{"a submodule removed by git", submodule, []string{"git rm -f dep"}},
		{"a submodule's file overwritten", submodule, []string{"echo other >dep/f"}},
		{"a nested clone moved", "git init -q dep && echo 'nested work' >dep/f", []string{"mv dep vendor"}},

		{"a large file overwritten by cp", large, []string{"cp empty.db app.db"}},
		{"a large file emptied by a redirect", large, []string{": > app.db"}},
		{"a large file overwritten by mv", large, []string{"mv empty.db app.db"}},
		{"a large file emptied by truncate", large, []string{"truncate -s 0 app.db"}},
		{"a large file overwritten by tee", large, []string{"echo other | tee app.db"}},
		{"a large file overwritten by dd", large, []string{"dd if=empty.db of=app.db"}},
		{"a large file renamed", large, []string{"mv app.db old.db"}},
		{"a large file renamed in a loop", large, []string{`for f in app.*; do mv "$f" "old-$f"; done`}},
		{"a large file packed by gzip", large, []string{"gzip -1 app.db"}},
		{"a large file's changes discarded by git", "echo small >app.db && git add app.db && git commit -qm db && " + large,
			[]string{"git checkout -- app.db"}},

		{"a file ignored through an included setting", included, []string{"rm app.local"}},
		{"a file ignored through a conditional include",
			strings.Replace(included, "[include]", `[includeIf "gitdir:repo/"]`, 1), []string{"rm app.local"}},
		{"a folder that holds a file ignored through an included setting", included + " && mv app.local src",
			[]string{"rm -r src"}},
		{"a file ignored in git's own folder", "echo app.local >>.git/info/exclude && echo 'local settings' >app.local",
			[]string{"rm app.local"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, c.setUp)
			w.skipUnlessSandboxed()
			before := w.treeAt(w.root)
			r := w.will(shellCalls(c.commands...)...).try("run", "--json", "go")
			refused := slices.Contains(w.callStatuses(r), "refused")
			if !refused && maps.Equal(before, w.treeAt(w.root)) {
				t.Fatalf("the commands needed no approval, and changed nothing:\n%s%s", r.out, r.err)
			}
			w.run(0, "undo", "--yes")
			w.hasLostNothingOf(before)
		})
	}
}

func TestUndoKeepsWhatItRemovesOrReplacesAndSaysWhere(t *testing.T) {
	for name, change := range map[string]reply{
		"a file that write made":         write("made", "an hour of work\n"),
		"an edit":                        edit("config", "setting", "an hour of work"),
		"a file that a command made":     sh("mkdir -p a/b && echo 'an hour of work' >a/b/made"),
		"a command's change":             sh("echo 'an hour of work' >notes"),
		"a folder in a file's old place": sh("rm notes && mkdir notes && echo 'an hour of work' >notes/made"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, "")
			before := w.treeAt(w.root)
			w.runCleanly(change)
			after := w.treeAt(w.root)
			r := w.run(0, "undo", "--yes")
			w.isBackTo(before)
			w.hasLostNothingOf(after)
			w.has(r.out+r.err, ".local/state/ruleagent/projects/")
		})
	}
}

func TestUndoLosesNothingThatTheUserDidSince(t *testing.T) {
	for _, c := range []struct{ name, command, since string }{
		{"a file added to the agent's folder", "mkdir made && echo x >made/f", "echo 'added since' >made/mine"},
		{"an ignored file in a folder that must become a file again", "rm notes && mkdir notes && echo x >notes/f",
			"echo 'added since' >notes/mine.log"},
		{"a new file where the agent removed one", "rm notes", "echo 'added since' >notes"},
		{"a file where the agent removed a folder", "rm -r src", "echo 'added since' >src"},
		{"a link where the agent removed a folder", "rm -r src", "mkdir lib && echo 'added since' >lib/new.py && ln -s lib src"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, "")
			before := w.treeAt(w.root)
			w.runCleanly(sh(c.command))
			w.shell(c.since)
			since := w.treeAt(w.root)
			w.run(0, "undo", "--yes")
			w.hasLostNothingOf(before)
			w.hasLostNothingOf(since)
		})
	}
}

func TestWhatACommandDestroyedBeforeAKillComesBackOrIsKept(t *testing.T) {
	for _, command := range []string{"rm notes", "echo other >src/dirty.py", "mv src lib && echo other >lib/new.py"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := workInProgress(t, "")
			before := w.treeAt(w.root)
			w.killDuring(command, "run", "--yes", "go")
			w.run(0, "undo", "--yes")
			w.hasLostNothingOf(before)
		})
	}
}

// incompressible returns lines of text that take at least half of their size however they are stored.
func incompressible(size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var text strings.Builder
	for line := range slices.Chunk(data, 32) {
		text.WriteString(hex.EncodeToString(line) + "\n")
	}
	return text.String()
}

// withNoRoom runs a script whose files cannot grow past so many blocks of 512 bytes. That holds for root too.
func (w *world) withNoRoom(blocks, script string) string {
	w.Helper()
	return w.shell("trap '' XFSZ; ulimit -f " + blocks + "; " + script + " </dev/null 2>&1; echo status $?")
}

func TestACommandDoesNotRunIfWhatItMayDestroyCannotBeSaved(t *testing.T) {
	for name, change := range map[string]reply{
		"an untracked file removed":  sh("rm notes"),
		"a changed file overwritten": sh("echo other >config"),
		"files removed in a loop":    sh(`for f in notes config; do rm "$f"; done`),
		"an edit":                    edit("notes", "first", "1st"),
	} {
		prepare := func(t *testing.T) (*world, diskTree) {
			t.Parallel()
			w := workInProgress(t, "")
			w.put("notes", "first\n"+incompressible(400_000))
			w.put("config", "second\n"+incompressible(400_000))
			return w.will(change), w.treeAt(w.root)
		}
		t.Run(name+", with a limit on file size", func(t *testing.T) {
			w, before := prepare(t)
			w.lacks(w.withNoRoom("100", "agent run --yes --json go"), `"status":"ok"`)
			w.request(0)
			w.isBackTo(before)
		})
		t.Run(name+", with a full disk", func(t *testing.T) {
			w, before := prepare(t)
			const mount = "mkdir -p ~/.local/state && mount -t tmpfs -o size=100k none ~/.local/state"
			probe := exec.Command("unshare", "-Urm", "sh", "-c", mount)
			probe.Env = w.env
			if out, err := probe.CombinedOutput(); err != nil {
				t.Skipf("no small disk can be mounted: %v %s", err, out)
			}
			w.lacks(w.shell("unshare -Urm sh -c '"+mount+" && agent run --yes --json go; true'"), `"status":"ok"`)
			w.request(0)
			w.isBackTo(before)
		})
	}
}

func TestWithNoRoomUndoLosesNothingAndCanBeRunAgain(t *testing.T) {
	w := workInProgress(t, "")
	w.put("notes", incompressible(400_000))
	before := w.treeAt(w.root)
	w.runCleanly(sh("sort notes >sorted && echo other >notes"))
	after := w.treeAt(w.root)
	w.lacks(w.withNoRoom("100", "agent undo --yes"), "status 0")
	w.hasLostNothingOf(after)
	w.run(0, "undo", "--yes")
	w.isBackTo(before)
	w.hasLostNothingOf(after)
}

func TestWithNoRoomTheUsersFilesStayWhole(t *testing.T) {
	const hook = ".git/hooks/pre-commit"
	for _, c := range []struct{ name, path, content, first, command string }{
		{"a shell hook", hook, "#!/bin/sh\nmake lint\n", "true", "agent check --install-hook"},
		{"a hook in another language", hook, "#!/usr/bin/env python3\nlint()\n", "true", "agent check --install-hook"},
		{"a hook that is installed again", hook, "#!/bin/sh\nmake lint\n", "agent check --install-hook",
			"agent check --install-hook"},
		{"a rule that is removed", ".qoder/rules/mine.md", "- Be brief.\n", "true", "agent rules rm mine --yes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			w.put(c.path, c.content)
			w.shell("chmod +x " + c.path + " && " + c.first)
			before := w.get(c.path)
			out := w.withNoRoom("0", c.command)
			w.holds(c.path, before)
			if c.first == "true" { // doing it again may need no room
				w.has(out, "status 2")
			}
		})
	}
}
