package workspace_test

import (
	"testing"

	"ruleagent/agent/internal/testdata/testrepo"
)

func TestOtherToolsIgnoreFilesMakeFilesPrivate(t *testing.T) {
	w := testrepo.New(t, map[string]string{
		".cursorignore":  "# ours\r\nprivate/\r\n*.csv\r\n!public.csv\r\n",
		".aiderignore":   "\xff\xfe/\x00k\x00\r\x00\n\x00",
		".rooignore":     "!private/\n",
		"api/.aiexclude": "/dump.sql\n",
		".gitignore":     "out/\n",
		"shared":         "linked.txt\n",
		"private/a.txt":  "",
	})
	testrepo.Shell(t, w.Repo.Root, "ln -s shared .qoderignore")
	for path, want := range map[string]bool{
		"private": true, "private/a.txt": true, "./private/new.txt": true, "private/public.csv": true,
		w.Abs("private/a.txt"): true, "src/a.csv": true, "k": true, "api/dump.sql": true, "linked.txt": true,
		".env": true, "/elsewhere/.env": true,
		"public.csv": false, "dump.sql": false, "src/k": false, "out/a": false, ".git/HEAD": false, "": false,
		".": false, "/elsewhere/a.csv": false, "~/a.csv": false, "../a.csv": false,
	} {
		if got := w.Private(path); got != want {
			t.Errorf("Private(%q) = %v", path, got)
		}
	}
}
