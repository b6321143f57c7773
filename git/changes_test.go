package git

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// show writes each change as PATH:OLD>NEW, with "-" for absent.
func show(changes []Change, err error) string {
	side := func(data []byte) string {
		if data == nil {
			return "-"
		}
		return strings.NewReplacer("\r\n", "<crlf>", "\n", "", "\x00", "").Replace(string(data))
	}
	var out []string
	for _, c := range must(changes, err) {
		text := c.Path + ":" + side(c.Old) + ">" + side(c.New)
		if c.From != "" {
			text += " from " + c.From
		}
		if c.Old != nil && c.New != nil && c.OldMode != c.NewMode {
			text += fmt.Sprintf(" %v>%v", c.OldMode, c.NewMode)
		}
		if c.Committed {
			text += " committed"
		}
		if c.Omitted {
			text += " omitted"
		}
		out = append(out, text)
	}
	return strings.Join(out, "; ")
}

const (
	branch = "git switch -qc other; echo 1 >a; git rm -q d/b; echo n >n; git add .; git commit -qm other; git switch -q main\n"
	huge   = "dd if=/dev/null of=big bs=1 seek=17000000 2>/dev/null\n"
)

func TestWorktreeAndStaged(t *testing.T) {
	for _, c := range []struct{ name, script, worktree, staged string }{
		{"a touched file is no change", seed + "touch -t 200001010000 a; echo x >x.log", "", ""},
		{"the index is not the disk", seed + "echo 1 >a; git add a; echo 2 >a", "a:one>2", "a:one>1"},
		{"a staged change undone on disk", seed + "echo 1 >a; git add a; echo one >a", "", "a:one>1"},
		{"empty is not absent", seed + "touch e; git rm -q a", "a:one>-; e:->", "a:one>-"},
		{"a staged rename", seed + "git mv a z; echo 1 >>z", "z:one>one1 from a", "z:one>one from a"},
		{"a plain mv", seed + "mv a z", "z:one>one from a", ""},
		{"a rename, then deleted", seed + "git mv a z; rm z", "a:one>-", "z:one>one from a"},
		{"a rename whose source is back", seed + "git mv a z; echo 1 >a", "a:one>1; z:->one", "z:one>one from a"},
		{"odd names", seed + "echo 1 >'-é \"\n*'; git add .", "-é \"\n*:->1", "-é \"\n*:->1"},
		{"no commit yet", "git init -q; echo 1 >a; git add a; echo 2 >b", "a:->1; b:->2", "a:->1"},
		{"intent to add", seed + "echo 1 >n; git add -N n", "n:->1", ""},
		{"a mode", seed + "chmod +x a", "a:one>one -rw-r--r-->-rwxr-xr-x", ""},
		{"a folder turned link is not followed", seed + "rm -r d; echo secret >~/b; ln -s ~ up; ln -s up d; echo up >>.git/info/exclude",
			"d:->up; d/b:two>-", ""},
		{"submodules", seed + "git clone -q . s; git add s 2>/dev/null; git clone -q . n; echo 1 >s/a", "", ""},
		{"autocrlf", seed + `git config core.autocrlf true; printf 'one\r\n1\r\n' >a`, "a:one>one1", ""},
		{"a real change to CRLF", seed + `printf 'one\r\n' >a`, "a:one>one<crlf>", ""},
		{"a conflict", seed + branch + "git rm -q a; git commit -qm gone; git merge other >/dev/null || true",
			"a:->1; d/b:two>-; n:->n", "d/b:two>-; n:->n"},
		{"a huge file", seed + huge + "git add big", "big:->17000000 bytes, not loaded omitted", "big:->17000000 bytes, not loaded omitted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := open(t, c.script)
			equal(t, show(r.Worktree(t.Context())), c.worktree)
			equal(t, show(r.Staged(t.Context())), c.staged)
		})
	}
}

func TestStagedReadsTheIndexOfAHook(t *testing.T) {
	r := open(t, seed+"cp .git/index .git/next; echo 1 >a; GIT_INDEX_FILE=.git/next git add a")
	t.Setenv("GIT_INDEX_FILE", ".git/next")
	equal(t, show(r.Staged(t.Context())), "a:one>1")
}

func TestSince(t *testing.T) {
	r := open(t, seed+branch+"echo m >m; git add m; git commit -qm m; git switch -q other; echo u >u")
	equal(t, show(r.Since(t.Context(), "main")), "a:one>1; d/b:two>-; n:->n; u:->u")
	_, err := r.Since(t.Context(), "nope")
	fails(t, err, "check the name")
	_, err = r.Since(t.Context(), "--all")
	fails(t, err, "an option")
	sh(t, r.Root, `git clone -q --depth 1 --no-single-branch "file://$PWD" shallow`)
	_, err = must(Open(r.abs("shallow"))).Since(t.Context(), "origin/main")
	fails(t, err, "git fetch --unshallow")
}

func TestSnapshot(t *testing.T) {
	for _, c := range []struct{ name, before, command, want string }{
		{"nothing", "echo 1 >a; echo u >u;" + huge, "touch a d/b; echo x >x.log; git add a", ""},
		{"edit, create, delete", "", "echo 1 >a; touch n; rm -r d", "a:one>1; d/b:two>-; n:->"},
		{"uncommitted bytes are kept", "echo mine >a; echo u >u", "echo 1 >a; rm u", "a:mine>1; u:u>-"},
		{"same size and time", "cp -p a ~/a", "echo eno >a; touch -r ~/a a", "a:one>eno"},
		{"the mode on disk", "chmod 600 a", "chmod 640 a", "a:one>one -rw------->-rw-r-----"},
		{"a link", "ln -s a l; git add l; git commit -qm l", "rm l; ln -s d l", "l:a>d"},
		{"ignored but named", "echo 1 >also.log", "echo 2 >also.log", "also.log:1>2"},
		{"converted line endings", "git config core.autocrlf true; rm a; git checkout -q a", "echo 1 >a", "a:one<crlf>>1"},
		{"assume-unchanged", "git update-index --assume-unchanged a; echo eno >a", "echo 1 >a", "a:eno>1"},
		{"its own commit", "", "echo 1 >a; git rm -q d/b; git commit -qam x", "a:one>1; d/b:two>-"},
		{"its own two commits", "", "echo 1 >a; git commit -qam x; echo 2 >d/b; git commit -qam y", "a:one>1; d/b:two>2"},
		{"its own commit, pushed", "git clone -q --bare . ~/up; git remote add o ~/up",
			"echo 1 >a; git commit -qam x; git push -q o main", "a:one>1"},
		{"a switch", branch, "git switch -q other; echo 2 >n", "a:one>1 committed; d/b:two>- committed; n:->2"},
		{"a pull", "git clone -q . ~/up; cd ~/up; echo 1 >a; git commit -qam x", "git pull -q ~/up main", "a:one>1 committed"},
		{"a stash", "echo mine >a; echo u >u", "git stash -qu", "a:mine>one committed; u:u>-"},
		{"newly ignored is not deleted", "echo u >u", "echo u >.gitignore", ".gitignore:*.log>u"},
		{"no longer ignored is not new", "echo x >x.log; mkdir m.log; touch m.log/f", "rm .gitignore", ".gitignore:*.log>-"},
		{"a nested repository's files are not new", "git clone -q . s", "rm -rf s/.git", ""},
		{"a huge file", huge, "echo >>big", "big:17000000 bytes, not loaded>17000001 bytes, not loaded omitted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := open(t, seed+c.before)
			must(r.Snapshot(t.Context(), nil)) // the next one builds on this
			s := must(r.Snapshot(t.Context(), []string{"also.log"}))
			sh(t, r.Root, c.command)
			equal(t, show(s.Changes(t.Context())), c.want)
		})
	}
}

func TestSnapshotWithoutACommitOrWithoutGit(t *testing.T) {
	for start, end := range map[string]string{"git init -q": "git add .; git commit -qm x", "": ""} {
		r := open(t, start+"\necho 1 >a; echo x >.gitignore; touch x")
		s := must(r.Snapshot(t.Context(), nil))
		sh(t, r.Root, "echo 2 >a; rm .gitignore; touch n\n"+end)
		equal(t, show(s.Changes(t.Context())), ".gitignore:x>-; a:1>2; n:->")
	}
}

func TestCommitTakesOnlyItsPaths(t *testing.T) {
	r := open(t, seed+`echo user >s1; git add s1; echo 1 >a; echo n >'s*'; rm d/b; touch x.log
		printf '#!/bin/sh\ngit diff --cached --name-only -- "d/*"; test -e ~/pass\n' >.git/hooks/pre-commit
		chmod +x .git/hooks/pre-commit`)
	paths := []string{"a", "s*", "d/b", "x.log", "never"}
	const state = "git ls-files -s; git status -s; git rev-parse HEAD"
	before := sh(t, r.Root, state)
	out, err := r.Commit(t.Context(), paths, "x")
	fails(t, err, "did not commit")
	equal(t, out, "d/b\n")
	equal(t, sh(t, r.Root, state), before)

	sh(t, r.Root, "touch ~/pass")
	must(r.Commit(t.Context(), paths, "-a $(x)\n\n# kept"))
	equal(t, sh(t, r.Root, "git show --format=%B --name-only; git status -s"), "-a $(x)\n\n# kept\n\n\na\nd/b\ns*\nA  s1")
	_, err = r.Commit(t.Context(), nil, "x")
	fails(t, err, "nothing to commit")
}

func TestCommitTakesAllThatItNames(t *testing.T) {
	for _, c := range []struct{ name, script, paths, want string }{
		{"a folder turned link", seed + "mv d lib; ln -s lib d", "d d/b lib/b", ".gitignore a d lib/b"},
		{"a file turned folder", seed + "mv a t; mkdir a; mv t a/main", "a a/main", ".gitignore a/main d/b"},
		{"a staged rename", seed + "git mv a z", "a z", ".gitignore d/b z"},
		{"a sparse checkout", seed + "git sparse-checkout set --sparse-index none; echo 1 >a", "a", ".gitignore a d/b"},
		{"the first commit", "git init -q; touch a", "a", "a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := open(t, c.script)
			must(r.Commit(t.Context(), strings.Fields(c.paths), "x"))
			equal(t, strings.Fields(sh(t, r.Root, "git ls-tree -r --name-only HEAD; git status -s")), "["+c.want+"]")
		})
	}
}

func TestAnUnfinishedOperationMakesItsIncomingSideKnown(t *testing.T) {
	const diverged = seed + branch + "echo 2 >a; git commit -qam ours\n"
	for command, want := range map[string]string{
		"git merge other": "1", "git merge --squash other": "1", "git cherry-pick other": "1", "git rebase other": "2",
		"echo 3 >a; git commit -qam 3; git revert HEAD^": "one",
	} {
		r := open(t, diverged+command+" || true; echo new >a; git add a")
		for _, changes := range [][]Change{must(r.Worktree(t.Context())), must(r.Staged(t.Context()))} {
			equal(t, fmt.Sprintf("%s %s", changes[0].Path, changes[0].Known), "a ["+want+"\n]")
		}
	}
}

func TestTouchingAFilteredFileChangesNothing(t *testing.T) {
	r := open(t, `git init -q; git config filter.r.clean 'tr a-m n-z'; echo '*.key filter=r' >.gitattributes
		echo abc | tee a.key b.key c.key; git add .; git commit -qm x; touch -t 200001010000 *.key; echo abcd >b.key`)
	equal(t, show(r.Worktree(t.Context())), "b.key:nop>abcd")
}

func TestCommitsAndBetween(t *testing.T) {
	r := open(t, seed+branch+"git switch -q other; git mv n m; git commit -qm 'two\n\nbody'; git switch -q main; git commit -q --allow-empty -m m")
	commits := must(r.Commits(t.Context(), "main", "other"))
	equal(t, []any{len(commits), commits[0].Message, commits[1].Message, commits[1].Merge}, "[2 other two\n\nbody false]")
	equal(t, show(r.Between(t.Context(), "main", "other")), "a:one>1; d/b:two>-; m:->n")
	equal(t, show(r.Between(t.Context(), "other^", "other")), "m:n>n from n")
	_, err := r.Commits(t.Context(), "--all", "main")
	fails(t, err, "an option")
}

func TestSinceWorksInABloblessClone(t *testing.T) {
	r := open(t, seed+branch+`git config uploadpack.allowFilter true; git clone -q -b other --filter=blob:none "file://$PWD" thin`)
	equal(t, show(must(Open(r.abs("thin"))).Since(t.Context(), "origin/main")), "a:one>1; d/b:two>-; n:->n")
}

func TestInstallHook(t *testing.T) {
	const hook = ".git/hooks/pre-commit"
	const script = `printf '#!/bin/sh\necho "${0##*/}"; exit 0\n' >`
	for _, c := range []struct{ name, before, root, want string }{
		{"none before", "", "", "ours"},
		{"a shell script keeps its name", script + hook + "; chmod +x " + hook, "", "ours\npre-commit"},
		{"another language", `printf '#!/usr/bin/env perl\nprint "perl";\n' >` + hook + "; chmod +x " + hook, "", "ours\nperl"},
		{"a link's target is left alone", script + "h; chmod +x h; ln -s ../../h " + hook, "", "ours\npre-commit.local"},
		{"a disabled hook stays so", script + hook, "", "ours"},
		{"core.hooksPath", "git config core.hooksPath my/hooks", "", "ours"},
		{"a worktree", "git worktree add -q w", "w", "ours"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := must(Open(folder(t, seed+c.before) + "/" + c.root))
			must(r.InstallHook("pre-commit", "false"))
			equal(t, sh(t, r.Root, "git commit -q --allow-empty -m x || echo refused"), "refused")
			path := must(r.InstallHook("pre-commit", "echo ours"))
			equal(t, sh(t, r.Root, "git commit -q --allow-empty -m x"), c.want)
			equal(t, strings.Count(string(must(os.ReadFile(path))), hookMark), "1")
		})
	}
}

// BenchmarkLarge sets each operation beside git's own, on 50,000 files of which ten have changed.
func BenchmarkLarge(b *testing.B) {
	r, ctx := open(b, "git init -q"), b.Context()
	for i := range 50_000 {
		dir := r.abs(fmt.Sprintf("p%d/q%d", i%50, i%1000))
		must(0, os.MkdirAll(dir, 0o755))
		text := strings.Repeat(fmt.Sprintf("func f%d() int { return %d }\n", i, i), 30)
		must(0, os.WriteFile(fmt.Sprintf("%s/f%d.go", dir, i), []byte(text), 0o644))
	}
	sh(b, r.Root, "sleep 2; git add .; git commit -qm x; git gc -q; for i in 0 1 2 3 4 5 6 7 8 9; do echo >>p$i/q$i/f$i.go; done")
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"git status", func() { sh(b, r.Root, "git status --porcelain") }},
		{"Worktree", func() { must(r.Worktree(ctx)) }},
		{"Staged", func() { must(r.Staged(ctx)) }},
		{"git grep", func() { sh(b, r.Root, `git grep -nP 'f4242\d\('`) }},
		{"Grep", func() { must2(r.Grep(ctx, `f4242\d\(`, "", 1000)) }},
		{"Files", func() { must(r.Files(ctx, "")) }},
		{"first Snapshot", func() { must(must(Open(r.Root)).Snapshot(ctx, nil)) }},
		{"Snapshot and Changes", func() { must(must(r.Snapshot(ctx, nil)).Changes(ctx)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}
