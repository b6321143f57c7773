package rules_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"ruleagent/rules"
)

func TestARuleAddedToABareFolderIsFoundAtOnce(t *testing.T) {
	for _, age := range []time.Duration{0, time.Hour} {
		root := t.TempDir()
		dir := filepath.Join(root, "a")
		if err := errors.Join(os.Mkdir(dir, 0o755), os.Chtimes(dir, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
		l := rules.Loader{Root: root}
		before := len(l.Load("a/x").Rules)
		if err := os.WriteFile(filepath.Join(dir, "AGENTS.md"), []byte("New."), 0o644); err != nil {
			t.Fatal(err)
		}
		if after := len(l.Load("a/x").Rules); after != before+1 {
			t.Errorf("with a folder of age %v, %d rules became %d", age, before, after)
		}
	}
}

func TestARuleAddedBelowAToolsFolderIsFoundAtOnce(t *testing.T) {
	l, earlier := files{"a/.claude/settings.json": "{}"}.loader(t), time.Now().Add(-time.Hour)
	must(t, os.Chtimes(filepath.Join(l.Root, "a"), earlier, earlier))
	equal(t, "before", paths(l.Load("a/x")), "built-in")
	files{"a/.claude/CLAUDE.md": "New."}.write(t, l) // which leaves the time of a as it was
	equal(t, "after", paths(l.Load("a/x")), "a/.claude/CLAUDE.md built-in")
}
