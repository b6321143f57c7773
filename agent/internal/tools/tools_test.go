package tools

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"ruleagent/agent/internal/testdata/testrepo"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

// bench lets a test call tools as the gate does, except that it writes nothing.
type bench struct {
	*testing.T
	w    *workspace.Workspace
	view *View
	seen map[string]string
}

func newBench(t *testing.T, files map[string]string) *bench {
	b := &bench{T: t, w: testrepo.New(t, files), seen: map[string]string{}}
	resolve := func(pending ...rules.Use) workspace.View { return b.w.Resolve(rules.Situation{Uses: pending}) }
	b.view = &View{
		Workspace: b.w, Rules: resolve, Sent: resolve().Resolution, Limit: 40_000,
		Seen:  func(path string) string { return b.seen[path] },
		Fresh: func(string) bool { return false },
		Shown: func(text string) string { return strings.ReplaceAll(text, "sk-key", "[hidden]") },
	}
	return b
}

func (b *bench) call(name, arguments string) (Action, error) {
	all := Builtin(true)
	act, err := all[slices.IndexFunc(all, func(t Tool) bool { return t.Name == name })].Prepare(b.Context(), b.view, arguments)
	if err != nil || act.Run == nil {
		return act, err
	}
	result, err := act.Run(b.Context())
	if act.Change == nil {
		maps.Copy(b.seen, result.Seen)
	}
	return act, err
}

func TestWriteReplacesOnlyWhatWasSeenWhole(t *testing.T) {
	const lines = "1\n2\n3\n4\n"
	for name, c := range map[string]struct {
		content string
		reads   []string
		says    string
	}{
		"never read":      {lines, nil, "have not read"},
		"read whole":      {lines, []string{``}, ""},
		"its start":       {lines, []string{`,"limit":2`}, "from line 3"},
		"its end":         {lines, []string{`,"offset":3`}, "from line 1"},
		"page by page":    {lines, []string{`,"limit":2`, `,"offset":3`}, ""},
		"with a gap":      {lines, []string{`,"limit":1`, `,"offset":3`}, "from line 2"},
		"a part, again":   {lines, []string{``, `,"limit":1`}, ""},
		"a secret hidden": {"sk-key\n", []string{``}, "hidden from you"},
		"empty":           {"", nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, map[string]string{"f": c.content})
			for _, more := range c.reads {
				if _, err := b.call("read", `{"path":"f"`+more+`}`); err != nil {
					t.Fatal(err)
				}
			}
			act, err := b.call("write", `{"path":"f","content":"new"}`)
			if err != nil || (act.Blind == nil) != (c.says == "") || act.Blind != nil && !strings.Contains(act.Blind.Error(), c.says) {
				t.Errorf("blind: %v, error: %v; want %q", act.Blind, err, c.says)
			}
		})
	}
}

func TestNoToolWrites(t *testing.T) {
	b := newBench(t, map[string]string{"f": "old"})
	for name, arguments := range map[string]string{
		"edit": `{"path":"f","old":"old","new":"new"}`, "write": `{"path":"g","content":"new"}`,
		"rule": `{"action":"create","name":"r","body":"Be brief."}`, "shell": `{"command":"touch h"}`,
	} {
		if act, err := b.call(name, arguments); err != nil || act.Change == nil && act.Command == nil {
			t.Errorf("%s: %+v, %v", name, act, err)
		}
	}
	testrepo.Shell(t, b.w.Repo.Root, `test -z "$(git status --short)"`)
}

func TestArgumentsThatDoNotFitAreNamed(t *testing.T) {
	b := newBench(t, map[string]string{"f": "1\n"})
	for _, c := range []struct{ tool, arguments, says string }{
		{"edit", `{"path":"f","old":"1","new":null}`, `missing properties: ["new"]`},
		{"edit", `{"path":"f"}`, "path, old, new"},
		{"read", `{"path":"f","lines":3}`, `"lines"`},
		{"read", `{"path":"f","offset":1.5}`, "offset"},
		{"job", `{"id":1,"action":"kill"}`, "[output stop]"},
	} {
		if _, err := b.call(c.tool, c.arguments); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %s: %v", c.tool, c.arguments, err)
		}
	}
}

func TestEveryArgumentHasOneType(t *testing.T) {
	for _, tool := range Builtin(true) {
		if strings.Contains(string(tool.Schema), `"type":[`) {
			t.Errorf("%s: %s", tool.Name, tool.Schema)
		}
	}
}

func TestANullOrNegativeArgumentIsAsGoodAsNone(t *testing.T) {
	b := newBench(t, map[string]string{"f": "one\n"})
	for tool, arguments := range map[string]string{
		"read": `{"path":"f","offset":-1,"limit":null,"skip":-1}`, "grep": `{"pattern":"one","glob":null,"context":-1}`,
	} {
		act, err := b.call(tool, arguments)
		if err != nil {
			t.Fatal(err)
		}
		if result, _ := act.Run(t.Context()); !strings.HasSuffix(result.Text, "one\n") {
			t.Errorf("%s gives %q", tool, result.Text)
		}
	}
}

func TestEveryKindOfDiffLeavesSecretsOut(t *testing.T) {
	for _, header := range []string{"--git a/.env b/.env", "--git .env .env", "--cc .env", "--combined a dir/.env", "--git a/.env b/notes", `--git "a/\303/.env" "b/\303/.env"`} {
		got, _ := readDiff("diff "+header+"\n+HUSH\ndiff --git a/f b/f\n+open\n", rules.Secret)
		if strings.Contains(got, "HUSH") || !strings.Contains(got, "+open") {
			t.Errorf("%s gives %q", header, got)
		}
	}
}

func TestAHeldWriteIsNotEmptiedByBlankContent(t *testing.T) {
	b := newBench(t, nil)
	b.view.Held = map[string][]byte{"f": []byte("kept")}
	if act, err := b.call("write", `{"path":"f","content":"","held":true}`); err != nil || string(act.Change.New) != "kept" {
		t.Errorf("%+v, %v", act.Change, err)
	}
	if _, err := b.call("write", `{"path":"g","content":"","held":true}`); err == nil {
		t.Error("a write that was never held gives an empty file")
	}
	if act, err := b.call("write", `{"path":"f","content":"","held":false}`); err != nil || len(act.Change.New) != 0 {
		t.Errorf("an empty file cannot be written: %+v, %v", act.Change, err)
	}
}

func TestALeadingSlashIsRefusedWithWhatToChange(t *testing.T) {
	b := newBench(t, map[string]string{"src/a.go": "a\n"})
	testrepo.Shell(t, b.w.Repo.Root, `echo mine > "$HOME/notes"`)
	for _, path := range []string{"/src/a.go", "/", "/~/notes", b.w.Abs("~/notes")} {
		for _, tool := range []string{"read", "list"} {
			if _, err := b.call(tool, `{"path":"`+path+`"}`); err == nil || !strings.Contains(err.Error(), "no leading slash") {
				t.Errorf("%s %s: %v", tool, path, err)
			}
		}
	}
}

func TestAFailedEditShowsALastLineThatHasNoEnd(t *testing.T) {
	b := newBench(t, map[string]string{"f": "one\ntwo"})
	if _, err := b.call("edit", `{"path":"f","old":"one two","new":""}`); err == nil || !strings.HasSuffix(err.Error(), "one\ntwo") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkBuiltin(b *testing.B) {
	for b.Loop() {
		Builtin(true)
	}
}

func TestArgumentsAreTakenAsModelsGiveThem(t *testing.T) {
	b := newBench(t, map[string]string{"f": "1\n1\n"})
	act, err := b.call("edit", `{"path":"f","old":1,"new":2,"all":"True"}`)
	if err != nil || string(act.Change.New) != "2\n2\n" {
		t.Errorf("%+v, %v", act.Change, err)
	}
}
