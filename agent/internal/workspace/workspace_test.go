package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"ruleagent/agent/internal/testdata/testrepo"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

func TestATypedPathIsFollowedToItsRealPlaceInside(t *testing.T) {
	w := testrepo.New(t, map[string]string{"src/a.go": "a"})
	testrepo.Shell(t, w.Repo.Root, "ln -s src link; ln -s src/new dangling; ln -s .. out; mkdir '~'")
	for typed, want := range map[string]string{
		"link/a.go": "src/a.go", "dangling": "src/new", `src\b.go`: "src/b.go", w.Abs("src"): "src", "./~/x": "./~/x",
		"out/x": "", "../x": "", "~/x": "",
	} {
		got, err := w.Rel(typed)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q, %v; want %q", typed, got, err, want)
		}
	}
	if got := w.Abs("./~/x"); got != filepath.Join(w.Repo.Root, "~", "x") {
		t.Errorf("the repository's own ~ is at %s", got)
	}
}

func TestALinkMadeAfterAPathWasResolvedLeadsNowhere(t *testing.T) {
	w := testrepo.New(t, map[string]string{"src/a": "inside"})
	if err := os.WriteFile(w.Abs("~/a"), []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	testrepo.Shell(t, w.Repo.Root, `rm -r src; ln -s "$HOME" src`)
	if data, _, err := w.Read("src/a"); err == nil {
		t.Errorf("read %q", data)
	}
}

func TestChoicesMadeAtOnceAreAllKept(t *testing.T) {
	w := testrepo.New(t, nil)
	var group sync.WaitGroup
	for i := range 20 {
		own := *w
		group.Go(func() {
			if err := own.Choose(func(c *workspace.Choices) { c.Disabled = append(c.Disabled, fmt.Sprint(i)) }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if c, err := w.Choices(); err != nil || len(c.Disabled) != 20 {
		t.Errorf("%v, %v", c.Disabled, err)
	}
}

func TestPreparingARuleChangesNothing(t *testing.T) {
	w := testrepo.New(t, nil)
	const path = ".qoder/rules/tidy.md"
	if err := w.Choose(func(c *workspace.Choices) { c.Disabled = []string{path} }); err != nil {
		t.Fatal(err)
	}
	c, err := w.PrepareRule(t.Context(), workspace.RuleChange{Action: "create", Name: "tidy", Body: "Be tidy.", Globs: []string{"*.go"}})
	if err != nil || c.Path != path || !strings.Contains(string(c.New), "trigger: file_glob") {
		t.Fatalf("%+v, %v", c, err)
	}
	if choices, _ := w.Choices(); w.Exists(path) || len(choices.Disabled) != 1 {
		t.Errorf("the file exists: %v; disabled: %v", w.Exists(path), choices.Disabled)
	}
	if err := w.Created(path); err != nil || len(w.Base.Disabled) != 0 {
		t.Errorf("once created, %v is disabled: %v", w.Base.Disabled, err)
	}
}

func TestResolvingLeavesNoTrace(t *testing.T) {
	w := testrepo.New(t, map[string]string{"web/AGENTS.md": "- Be brief.\n"})
	sent := func(v workspace.View) bool {
		return slices.ContainsFunc(v.Entries, func(e rules.Entry) bool { return e.Path == "web/AGENTS.md" && e.InForce() })
	}
	with := w.Resolve(rules.Situation{Uses: workspace.UsesOf(rules.Touched, []string{"web/a.ts"})})
	without := w.Resolve(rules.Situation{})
	if !sent(with) || sent(without) || !with.Guarded("web/AGENTS.md") || with.Guarded("web/a.ts") {
		t.Errorf("with the use: %v; without: %v", with.Entries, without.Entries)
	}
}
