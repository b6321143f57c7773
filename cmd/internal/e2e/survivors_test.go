package e2e

import (
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent"
)

// These helpers look at a world from outside, with the standard library and git, and share no code with the product.

// diskEntry is a file with its bytes, a link with its target, or a folder.
type diskEntry struct {
	mode    fs.FileMode
	content string
}

// diskTree maps relative paths to what is there.
type diskTree map[string]diskEntry

// treeAt reads all below a folder but git's own data, and follows no link.
func (w *world) treeAt(dir string) diskTree {
	tree := diskTree{}
	w.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil || path == dir:
			return err
		case info.Name() == ".git" && info.IsDir():
			return fs.SkipDir
		case info.Name() == ".git":
			return nil
		}
		entry := diskEntry{mode: info.Mode()}
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			entry.content = string(data)
		} else if info.Mode()&fs.ModeSymlink != 0 {
			entry.content, err = os.Readlink(path)
		}
		tree[strings.TrimPrefix(path, dir+"/")] = entry
		return err
	}))
	return tree
}

// filePaths returns the regular files in order.
func (tree diskTree) filePaths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(path string) bool { return !tree[path].mode.IsRegular() })
}

// isBackTo insists on the same paths, kinds, modes and bytes.
func (w *world) isBackTo(before diskTree) {
	w.Helper()
	now := w.treeAt(w.root)
	for path, want := range before {
		if got, ok := now[path]; !ok {
			w.Errorf("%q is not back", path)
		} else if got != want {
			w.Errorf("%q is %v %.80q, want %v %.80q", path, got.mode, got.content, want.mode, want.content)
		}
	}
	for path := range now {
		if _, ok := before[path]; !ok {
			w.Errorf("%q is left over", path)
		}
	}
}

// survivors returns the bytes of every file in the repository and of every kept copy, unpacked if gzip packed them.
func (w *world) survivors() (contents []string) {
	kept, _ := filepath.Glob(w.abs("~/.local/state/ruleagent/projects/*/kept"))
	undone, _ := filepath.Glob(w.abs("~/.local/state/ruleagent/projects/*/undone"))
	for _, dir := range slices.Concat(kept, undone, []string{w.root}) {
		tree := w.treeAt(dir)
		for _, path := range tree.filePaths() {
			contents = append(contents, tree[path].content)
			if packed, err := gzip.NewReader(strings.NewReader(tree[path].content)); err == nil {
				unpacked, _ := io.ReadAll(packed)
				contents = append(contents, string(unpacked))
			}
		}
	}
	return contents
}

// lostFrom returns the files of an earlier tree whose bytes are not in the repository, a kept copy, or what git can
// reach from a ref, a reflog or the index.
func (w *world) lostFrom(before diskTree) []string {
	survivors := w.survivors()
	survives := func(path string) bool {
		return slices.ContainsFunc(survivors, func(s string) bool { return strings.Contains(s, before[path].content) })
	}
	lost := slices.DeleteFunc(before.filePaths(), survives)
	if len(lost) == 0 {
		return nil
	}
	objects := w.shell("git rev-list --objects --no-object-names --all --reflog --indexed-objects | git cat-file --batch")
	survivors = []string{objects}
	return slices.DeleteFunc(lost, survives)
}

func (w *world) hasLostNothingOf(before diskTree) {
	w.Helper()
	if lost := w.lostFrom(before); len(lost) > 0 {
		w.Errorf("what these held is gone: %q", lost)
	}
}

// secondAgent returns the same repository and home, with a model of its own.
func (w *world) secondAgent() *world {
	other := &world{TB: w.TB, root: w.root, home: w.home, route: w.route}
	server := httptest.NewServer(other)
	w.Cleanup(server.Close)
	other.env = append(slices.Clone(w.env), "AGENT_BASE_URL="+server.URL+"/v1")
	return other
}

// skipUnlessSandboxed is for tests of what runs unasked: with no sandbox, nothing does.
func (w *world) skipUnlessSandboxed() {
	if err := agent.ProbeSandbox(); err != nil {
		w.Skip(err)
	}
}

// callStatuses returns how each call of a --json run ended.
func (w *world) callStatuses(r result) (statuses []string) {
	w.Helper()
	for _, e := range w.events(r) {
		if e.Type == "tool" {
			statuses = append(statuses, e.Status)
		}
	}
	return statuses
}

// violationTexts returns what a --json run reported as broken.
func (w *world) violationTexts(r result) (texts []string) {
	w.Helper()
	for _, e := range w.events(r) {
		if e.Type == "violation" {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

// runCleanly runs a turn with --yes, and insists that each call worked, so that a case cannot pass by doing nothing.
func (w *world) runCleanly(script ...reply) {
	w.Helper()
	r := w.will(script...).run(0, "run", "--yes", "--json", "go")
	if statuses := w.callStatuses(r); !slices.Equal(statuses, slices.Repeat([]string{"ok"}, len(script))) {
		w.Fatalf("the calls ended as %v:\n%s", statuses, r.out)
	}
}

// killDuring has the model run a command that then waits, and kills the agent while it does.
func (w *world) killDuring(command string, arguments ...string) {
	w.Helper()
	w.must(os.RemoveAll(w.abs("../waiting")))
	cmd := w.will(sh(command + "; touch ../waiting; sleep 5")).command(arguments...)
	w.must(cmd.Start())
	w.eventually("the command", func() bool { return w.get("../waiting") != absent })
	w.must(cmd.Process.Kill())
	_ = cmd.Wait()
}

func shellCalls(commands ...string) (script []reply) {
	for _, command := range commands {
		script = append(script, sh(command))
	}
	return script
}
