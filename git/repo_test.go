package git

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// sh runs a script in dir and returns its output.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// folder runs a script in a new folder, away from the user's git settings.
func folder(t testing.TB, script string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the fixtures need a POSIX shell, modes and symlinks")
	}
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "GIT_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	sh(t, home, `printf '[user]\nname=T\nemail=t@example.com\n[init]\ndefaultBranch=main\n[gc]\nauto=0\n' >.gitconfig`)
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	sh(t, dir, "umask 022\n"+script)
	return dir
}

const seed = `git init -q; mkdir d; echo one >a; echo two >d/b; echo '*.log' >.gitignore; git add .; git commit -qm first
`

func open(t testing.TB, script string) *Repo { return must(Open(folder(t, script))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// withAndWithoutGit runs a test, then runs it again with no git program.
func withAndWithoutGit(t *testing.T, test func(*testing.T)) {
	t.Run("with git", test)
	t.Run("without git", func(t *testing.T) { t.Setenv("PATH", ""); test(t) })
}

func TestEveryKindOfRepositoryWorks(t *testing.T) {
	for _, c := range []struct{ name, script, start, root, branch, needs string }{
		{name: "plain", script: seed},
		{name: "SHA-256", script: "git init -q --object-format=sha256;" + seed},
		{name: "reftable", needs: "git init -q --ref-format=reftable", script: "git init -q --ref-format=reftable;" + seed},
		{name: "sparse", script: seed + "git sparse-checkout set --sparse-index d"},
		{name: "split index", script: seed + "git update-index --split-index"},
		{name: "many files", script: "git init -q; git config feature.manyFiles true;" + seed},
		{name: "symlinked folder", script: "mkdir r; ln -s r/d l; cd r;" + seed, start: "l", root: "r"},
		{name: "worktree", script: seed + "git worktree add -q .wt/x", start: ".wt/x/d", root: ".wt/x", branch: "x"},
		{name: "relative worktree", start: "x/d", root: "x", branch: "x",
			script: seed + "git worktree add -q x; echo 'gitdir: ../.git/worktrees/x' >x/.git"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.needs != "" && sh(t, folder(t, ""), c.needs+" 2>/dev/null || echo old") != "" {
				t.Skip("this git is too old")
			}
			dir := folder(t, c.script)
			r := must(Open(filepath.Join(dir, cmp.Or(c.start, "d"))))
			equal(t, r.Root, filepath.Join(dir, c.root))
			equal(t, r.Branch(), cmp.Or(c.branch, "main"))
			equal(t, must(r.Files(t.Context(), "")), "[.gitignore a d/b]")
			s := must(r.Snapshot(t.Context(), nil))
			sh(t, r.Root, `echo 2 >d/b; echo x >x.tmp; echo '*.tmp' >>"$(git rev-parse --git-path info/exclude)"`)
			equal(t, r.Ignored("x.tmp", false), "true")
			equal(t, show(r.Worktree(t.Context())), "d/b:two>2")
			equal(t, show(s.Changes(t.Context())), "d/b:two>2")
		})
	}
}

func TestOutsideGit(t *testing.T) {
	dir := folder(t, "touch a")
	r := must(Open(dir))
	equal(t, []any{r.Root == dir, r.InGit, r.Branch()}, "[true false ]")
	_, err := r.Worktree(t.Context())
	fails(t, err, "git init")
	_, err = Open(dir + "/a")
	fails(t, err, "not a folder")
}

func TestBranchBeforeACommitAndWhenDetached(t *testing.T) {
	equal(t, open(t, "git init -q -b feature/x").Branch(), "feature/x")
	equal(t, open(t, seed+"git switch -q --detach").Branch(), "")
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	for _, rules := range []string{
		"*.log", "*.log\n!src", "*\n!*/\n!*.go", "src/**\n!src/a.go", "src/\n!src/a.go", "/a.log", "**/gen", "src/**/b.log",
		"[!a].log", "*.log\r\n#a.go\r\n", "\ufeff*.go", "src/*\n!src/gen\n*.log", "*.log\n!/src", "a.go  ", "gen/",
	} {
		t.Run(rules, func(t *testing.T) {
			r := open(t, `git init -q; mkdir -p src/gen ~/.config/git; echo '*.swp' >~/.config/git/ignore
				for d in . src src/gen; do touch $d/a.go $d/a.log $d/b.log $d/c.swp; done; echo '!b.log' >src/gen/.gitignore`)
			must(0, os.WriteFile(r.abs(".gitignore"), []byte(rules), 0o644))
			want := strings.Fields(sh(t, r.Root, "git ls-files -o --exclude-standard"))
			for _, name := range strings.Fields(sh(t, r.Root, "find src a.* b.* c.* -type f")) {
				if r.Ignored(name, false) == slices.Contains(want, name) {
					t.Errorf("Ignored(%s) disagrees with git", name)
				}
			}
			withAndWithoutGit(t, func(t *testing.T) { equal(t, must(r.Files(t.Context(), ".")), fmt.Sprint(want)) })
		})
	}
}

func TestFilesTakesAFolderLiterally(t *testing.T) {
	r := open(t, seed+`mkdir '[d]'; touch '[d]/x' d/new d/x.log; rm d/b`)
	withAndWithoutGit(t, func(t *testing.T) {
		equal(t, must(r.Files(t.Context(), "[d]")), "[[d]/x]")
		equal(t, must(r.Files(t.Context(), "d/")), "[d/new]")
		_, err := r.Files(t.Context(), "../x")
		fails(t, err, "outside")
	})
}

func TestGrepSeesPastLineEndsAndAByteOrderMark(t *testing.T) {
	r := open(t, seed+`printf '\357\273\277package a\r\nfoo\r\n' >dos; mkdir many; (cd many; touch $(seq 300)); git add .`)
	withAndWithoutGit(t, func(t *testing.T) {
		equal(t, must2(r.Grep(t.Context(), `^foo$`, "", 0)), "[{dos 2 foo}] false")
		equal(t, must2(r.Grep(t.Context(), `^package`, "", 0)), "[{dos 1 package a}] false")
		equal(t, must2(r.Grep(t.Context(), `o\r$`, "", 0)), "[{dos 2 foo}] false")
	})
}

func TestGrep(t *testing.T) {
	r := open(t, seed+`printf 'x\nid 12\n' >a; echo 'id 3' >B; echo 'id 4' >x.log; printf 'id 5\0' >bin; echo '-é' >d/b
		ln -s x.log link; printf '%01000dneedle%01000d' 0 0 >long; git add long; echo forced >f.log; git add -f f.log`)
	equal(t, must2(r.Grep(t.Context(), "forced", "", 9)), "[{f.log 1 forced}] false")
	withAndWithoutGit(t, func(t *testing.T) {
		equal(t, must2(r.Grep(t.Context(), `id\s\d+$`, "", 2)), "[{B 1 id 3} {a 2 id 12}] false")
		equal(t, must2(r.Grep(t.Context(), `(?i)ID`, "", 1)), "[{B 1 id 3}] true")
		equal(t, must2(r.Grep(t.Context(), `-[éa]$`, "d", 0)), "[{d/b 1 -é}] false")
		equal(t, must2(r.Grep(t.Context(), `id`, "d", 0)), "[] false")
		if long := must2(r.Grep(t.Context(), "needle", "long", 1)); len(long) > 400 || !strings.Contains(long, "needle") {
			t.Errorf("a long line gave %s", long)
		}
		_, _, err := r.Grep(t.Context(), "f(", "", 1)
		fails(t, err, "missing closing")
	})
}

func must2(matches []Match, more bool, err error) string { return fmt.Sprint(must(matches, err), more) }

func TestQuery(t *testing.T) {
	r := open(t, seed+"echo three >a; seq 50000 >d/b; git config diff.noprefix true")
	for _, c := range [][4]string{
		{"status", "", "", "## main\n M a"}, {"diff", "", "a", "+three"}, {"diff", "", "", "[cut at 30 kB"},
		{"log", "main", "a", "T: first"}, {"show", "", "", "+two"}, {"show", "HEAD:a", "", "one"}, {"blame", "HEAD", "a", "one"},
		{"diff", "", "a", "diff --git a/a b/a\n"}, {"show", "", "a", "+++ b/a\n"},
	} {
		if out := must(r.Query(t.Context(), c[0], c[1], c[2])); !strings.Contains(out, c[3]) || len(out) > maxOutput+100 {
			t.Errorf("%v gave %d bytes: %.200s", c, len(out), out)
		}
	}
	for _, c := range [][4]string{
		{"diff", "--output=x", "", "an option"}, {"push", "", "", "not offered"}, {"log", "", "../x", "outside"},
		{"blame", "", "", "needs the path"}, {"log", "nope", "", "nope"},
	} {
		_, err := r.Query(t.Context(), c[0], c[1], c[2])
		fails(t, err, c[3])
	}
	outside := folder(t, "echo private >f") + "/f"
	if out, _ := r.Query(t.Context(), "diff", outside, ""); strings.Contains(out, "private") {
		t.Errorf("diff read a file outside the repository: %s", out)
	}
}

func TestReadingRunsNothingAndWritesNothing(t *testing.T) {
	r := open(t, seed+`printf '#!/bin/sh\necho "$@" >>~/ran; cat\n' >~/trap; chmod +x ~/trap
		for k in core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command gpg.program \
			filter.a=b.clean filter.a=b.smudge filter.p.process; do git config $k ~/trap; done
		git config filter.a=b.required true; git config log.showSignature true
		printf 'a diff=x filter=a=b\nb filter=p\n' >.gitattributes; printf 'ne\r\n' >a; touch -t 200001010000 d/b .gitignore`)
	const state = "find .git -type f -exec cksum {} +; ls ~"
	before, ctx := sh(t, r.Root, state), t.Context()
	for _, what := range []string{"status", "diff", "log", "show", "blame"} {
		must(r.Query(ctx, what, "", "a"))
	}
	must(r.Query(ctx, "diff", "", ""))
	must(r.Files(ctx, ""))
	must2(r.Grep(ctx, "e", "", 9))
	must(r.Staged(ctx))
	must(r.Since(ctx, "main"))
	must(must(r.Snapshot(ctx, nil)).Changes(ctx))
	equal(t, sh(t, r.Root, state), before)
}

func TestTreeIsAFileSystem(t *testing.T) {
	r := open(t, seed+`ln -s d/b l; ln -s ../a d/up; git add .; git commit -qm links; echo staged >a; git add a; echo disk >a`)
	for rev, want := range map[string]string{"HEAD": "one\n", "": "staged\n"} {
		tree := must(r.Tree(t.Context(), rev))
		must(0, fstest.TestFS(tree, "a", "d/b", "l"))
		equal(t, string(must(fs.ReadFile(tree, "d/up"))), want)
		equal(t, must(fs.ReadLink(tree, "l")), "d/b")
	}
	sh(t, r.Root, "ln -s loop loop; ln -s ../a out; ln -s /a abs; git add .")
	for _, name := range []string{"loop", "out", "abs", "a/x", "none"} {
		_, err := fs.ReadFile(must(r.Tree(t.Context(), "")), name)
		fails(t, err, "does not exist")
	}
	equal(t, must(fs.ReadDir(must(open(t, "git init -q").Tree(t.Context(), "HEAD")), ".")), "[]")
}

func TestOtherProgramsIgnoreFilesAreReadHoweverTheyWereSaved(t *testing.T) {
	for _, saved := range []string{
		`*.k\n!d\n`, `\357\273\277*.k\r\n!d`, `#c\r*.k\r!d\r`, `\377\376*\0.\0k\0\r\0\n\0`, `\376\377\0*\0.\0k`,
	} {
		r := open(t, seed+"printf '"+saved+"' >.other; echo /b >d/.other")
		for name, want := range map[string]bool{"x.k": true, "d/x.k": true, "d/b": true, "b": false, "a": false} {
			if r.IgnoredBy(".other", name, false) != want {
				t.Errorf("with %s, %s is ignored: %v", saved, name, !want)
			}
		}
	}
}
