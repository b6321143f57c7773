// Package testrepo makes real repositories for the tests of the agent's packages.
package testrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"ruleagent/agent/internal/workspace"
)

// New commits files, with a home and a state folder of their own, and opens the workspace.
func New(t *testing.T, files map[string]string) *workspace.Workspace {
	t.Helper()
	home, root := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for path, content := range files {
		file := filepath.Join(root, path)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(content), 0o644))
	}
	Shell(t, root, "git init -qb main && git config user.name T && git config user.email t@example.com && "+
		"git add -A && git commit -q --allow-empty -m start")
	w, err := workspace.Open(root, home, filepath.Join(home, "state"))
	must(t, err)
	return w
}

// Shell runs a command line in a folder, and stops the test if that fails.
func Shell(t *testing.T, dir, line string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
