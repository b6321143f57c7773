package rules_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"ruleagent/rules"
)

func TestEachFormatIsReadInItsOwnDialect(t *testing.T) {
	const always, model, glob, manual = rules.AlwaysOn, rules.ModelDecision, rules.FileGlob, rules.Manual
	for _, tt := range []struct {
		format, path, header string
		want                 rules.Trigger
		problems             string
	}{
		{"qoder", rule, "", always, ""},
		{"qoder", ".qoder/rules/a/b.mdc", "trigger: Always-On", always, ""},
		{"qoder", rule, "trigger: model_decision\ndescription: d", model, ""},
		{"qoder", rule, "trigger: manual\nalwaysApply: true", manual, ""},
		{"qoder", rule, "alwaysApply: false\ndescription: d", manual, ""},
		{"qoder", rule, "type: \"Specific Files\"\nfiles: *.go", glob, ""},
		{"qoder", ".qoder/rules", "trigger: manual", manual, ""},
		{"agents", "AGENTS.md", "", always, ""},
		{"agents", "AGENTS.md", "globs: *.go", always, "scope-ignored:2"},
		{"agents", "AGENTS.override.md", "", always, ""},
		{"agents", "AGENTS.local.md", "", always, ""},
		{"verdent", "~/.verdent/VERDENT.md", "", always, ""},
		{"qoder", "~/.qoder/rules/a.md", "globs: *.go", glob, ""},
		{"claude", "CLAUDE.md", "", always, ""},
		{"claude", ".claude/CLAUDE.md", "", always, ""},
		{"claude", ".claude/rules/a.md", "paths: *.go", glob, ""},
		{"claude", ".claude/rules/a.md", "globs: *.go", always, "scope-ignored:2"},
		{"claude", ".claude/rules/a.md", "alwaysApply: false", always, "scope-ignored:2"},
		{"cursor", ".cursorrules", "", always, ""},
		{"cursor", ".cursor/rules/a.mdc", "alwaysApply: true\nglobs: *.go", always, ""},
		{"cursor", ".cursor/rules/a.mdc", "description: d\nglobs: *.go\nalwaysApply: false", glob, ""},
		{"cursor", ".cursor/rules/a.mdc", "description: d\nglobs:\nalwaysApply: false", model, ""},
		{"cursor", ".cursor/rules/a.md", "", manual, ""},
		{"windsurf", ".windsurfrules", "", always, ""},
		{"windsurf", ".windsurf/rules/a.md", "trigger: glob\nglobs: *.go", glob, ""},
		{"windsurf", ".devin/rules/a.md", "trigger: agent\ndescription: d", model, ""},
		{"copilot", ".github/copilot-instructions.md", "", always, ""},
		{"copilot", ".github/instructions/a.instructions.md", "applyTo: '**'", always, ""},
		{"copilot", ".github/instructions/a.instructions.md", "applyTo: '*.go'", glob, ""},
		{"copilot", ".github/instructions/a.instructions.md", "description: d", model, ""},
		{"copilot", ".github/instructions/a.instructions.md", "", manual, ""},
		{"cline", ".clinerules", "", always, ""},
		{"cline", ".clinerules/a.txt", "", always, ""},
		{"cline", ".cline/rules/a.md", "paths: [\"*.go\"]", glob, ""},
		{"kiro", ".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: '*.go'", glob, ""},
		{"kiro", ".kiro/steering/a.md", "inclusion: auto\ndescription: d", model, ""},
		{"kiro", ".kiro/steering/a.md", "inclusion: manual", manual, ""},
		{"roo", ".roo/rules/a", "", always, ""},
		{"roo", ".roo/rules-code/a.md", "", always, ""},
		{"roo", ".roo/rules-debug/a.md", "", manual, ""},
		{"roo", ".roorules-ask", "", always, ""},
		{"continue", ".continue/rules/a.md", "description: d", always, ""},
		{"continue", ".continue/rules/a.md", "description: d\nalwaysApply: false", model, ""},
		{"continue", ".continue/rules/a.md", "globs: *.go\nregex: x", glob, "scope-ignored:3"},
		{"continue", ".continue/rules/a.md", "invokable: true", manual, ""},
		{"augment", ".augment-guidelines", "", always, ""},
		{"augment", ".augment/rules/a.md", "type: agent_requested\ndescription: d", model, ""},
		{"trae", ".trae/rules/a.md", "alwaysApply: false\nglobs: *.go", glob, ""},
		{"trae", ".trae/rules/a.md", "alwaysApply: false", manual, ""},
		{"antigravity", ".agent/rules/a.md", "", always, ""},
		{"antigravity", ".agents/rules/a.md", "trigger: glob\nglob: *.go", glob, ""},
		{"gemini", "GEMINI.md", "", always, ""},
		{"skill", ".agents/skills/a/SKILL.md", "description: d", model, ""},
		{"skill", "~/.claude/skills/a/SKILL.md", "disable-model-invocation: true", manual, ""},
	} {
		t.Run(tt.path+" "+tt.header, func(t *testing.T) {
			text := "Text."
			if tt.header != "" {
				text = "---\n" + tt.header + "\n---\n" + text
			}
			l := files{tt.path: text}.loader(t)
			set, res := resolve(l, rules.Situation{})
			e := entry(t, res, tt.path)
			equal(t, "format", e.Format, tt.format)
			equal(t, "trigger", e.Trigger, tt.want)
			equal(t, "text", body(e.Rule), "Text.")
			equal(t, "problems", codes(set.Problems), tt.problems)
			equal(t, "rules, with the default", len(set.Rules), 2)
			equal(t, "is a rule file before it exists", new(rules.Set).IsRuleFile(tt.path) || tt.format == "verdent", true)
			l.FormatsOff = []string{tt.format}
			equal(t, "rules with the format off", len(l.Load().Rules), 1)
		})
	}
}

func paths(set *rules.Set) string {
	var out []string
	for _, r := range set.Rules {
		out = append(out, r.Path)
	}
	return strings.Join(out, " ")
}

func TestPrecedence(t *testing.T) {
	want := "a/b/CLAUDE.md a/.qoder/rules/r.md a/AGENTS.md .qoder/rules/r.md AGENTS.md CLAUDE.md .cursorrules " +
		"AGENTS.local.md ~/.qoder/rules/r.md ~/.verdent/VERDENT.md built-in .agents/skills/s/SKILL.md"
	f := files{}
	for name := range strings.FieldsSeq(want) {
		f[name] = name
	}
	equal(t, "order", paths(f.loader(t).Load("a/b/c.go")), want)
}

func TestWhatIsNotARule(t *testing.T) {
	l := files{
		".qoder/rules/.DS_Store": "x", ".qoder/rules/a.md~": "x", ".qoder/rules/a.png": "x", ".clinerules/hooks/a.md": "x",
		"Plan.md": "x", "docs/rules.md": "x", "node_modules/a/AGENTS.md": "x", "out/AGENTS.md": "x", "far/AGENTS.md": "x",
		"./~/AGENTS.md": "x", "../AGENTS.md": "x", "~/.claude/CLAUDE.md": "x",
	}.loader(t)
	l.Ignored = func(dir string) bool { return dir == "out" }
	touched := []string{"docs/a", "node_modules/a/a", "out/a", "~/a", "../a"}
	equal(t, "rules", paths(l.Load(touched...)), "built-in")
	files{".continue/config.yaml": ""}.write(t, l)
	l.UserFormats = []string{"claude"}
	equal(t, "with .continue and an opt-in", paths(l.Load(touched...)), "docs/rules.md ~/.claude/CLAUDE.md built-in")
}

func TestRulesLoadFromAnyFileSystem(t *testing.T) {
	l := rules.Loader{FS: fstest.MapFS{rule: {Data: []byte("@../../a.md")}, "a.md": {Data: []byte("x")}}}
	equal(t, "rules", paths(l.Load()), rule+" a.md built-in")
}

func TestEveryLoadSeesTheFilesAsTheyAre(t *testing.T) {
	l := files{rule: "ONE"}.loader(t)
	equal(t, "first", body(l.Load().Rules[0]), "ONE")
	files{rule: "TWO"}.write(t, l)
	equal(t, "edited", body(l.Load().Rules[0]), "TWO")
	must(t, os.Remove(l.Root+"/"+rule))
	equal(t, "deleted", paths(l.Load()), "built-in")
}

func TestPlanSettingsTakeSeveralShapes(t *testing.T) {
	const name = "~/.verdent/plan_settings.json"
	for text, want := range map[string]string{
		"- List risks.": "- List risks.", `"a\nb"`: "a\nb", "{\n\"rules\": \"a\"}": "a", `{"content": "a"}`: "a",
		"\uFEFF{\"plan_rules\": \"a\"}": "a", `{"x": 1}`: "plan-settings:1", `{"rules": `: "plan-settings:1",
		`[1]`: "plan-settings:1", "// c\n{\"rules\": \"a\"}": "plan-settings:1", "": "",
	} {
		set, res := files{name: text}.resolve(t, rules.Situation{Mode: "plan"})
		equal(t, text, body(entry(t, res, name).Rule)+codes(set.Problems), want)
	}
}

func TestFindTakesANameAFileNameOrAPath(t *testing.T) {
	set := files{
		".qoder/rules/a.md": "---\nname: Alpha\n---\na", ".qoder/rules/b.md": "one", ".cursor/rules/b.mdc": "two",
		".qoder/rules/c.md": "same", ".cursor/rules/c.mdc": "same", ".agents/skills/c/SKILL.md": "skill",
	}.loader(t).Load()
	for name, want := range map[string]string{
		"alpha": ".qoder/rules/a.md", "a": ".qoder/rules/a.md", "a.md": ".qoder/rules/a.md", "c": ".qoder/rules/c.md",
		"./.cursor/rules/b.mdc": ".cursor/rules/b.mdc", "types/node": "",
		"b": `"b" names 2 rules; use a path: .qoder/rules/b.md, .cursor/rules/b.mdc`,
	} {
		got := ""
		if r, err := set.Find(name); err != nil {
			got = err.Error()
		} else if r != nil {
			got = r.Path
		}
		equal(t, name, got, want)
	}
}

func TestSkillsAreOfferedButNotRouted(t *testing.T) {
	const ship = ".agents/skills/ship/SKILL.md"
	l := files{
		ship:                             "---\ndescription: Ships it\n---\nSTEPS <!-- agent:run `x` -->",
		"~/" + ship:                      "---\ndescription: Mine\n---\nMINE",
		".claude/skills/quiet/SKILL.md":  "---\ndescription: SECRET\ndisable-model-invocation: true\n---\nq",
		".claude/skills/helper/SKILL.md": "---\ndescription: Helps\nuser-invocable: false\n---\nh",
		".claude/skills/helper/notes.md": "n",
	}.loader(t)
	set, res := resolve(l, rules.Situation{})
	equal(t, "startable", paths(&rules.Set{Rules: set.Skills()}), ship+" .claude/skills/quiet/SKILL.md")
	equal(t, "candidates", len(res.Candidates()), 0)
	equal(t, "the user's of the same name", entry(t, res, "~/"+ship).Status, rules.Duplicate)
	_, offers, _ := strings.Cut(request(res), "needs them:\n")
	equal(t, "offers", offers, "- ship: Ships it\n- helper: Helps")

	_, res = resolve(l, rules.Situation{Uses: []rules.Use{{Kind: rules.Named, Target: ship, At: 1}}})
	contains(t, res.Prompt()[1], "scope=\"skill\">\n4: STEPS")
	equal(t, "checks", len(res.Checks()), 0)
}

func TestASkillWithPathsIsOfferedOnceAMatchingFileIsUsed(t *testing.T) {
	set, res := files{".claude/skills/sql/SKILL.md": "---\ndescription: Migrates\npaths: db/**\n---\nx"}.
		resolve(t, touching("a.go", "db/1.sql"))
	equal(t, "offered earlier", strings.Contains(res.Prompt()[0]+res.Prompt()[1], "Migrates"), false)
	contains(t, res.Prompt()[2], "- sql: Migrates")
	equal(t, "status", entry(t, res, ".claude/skills/sql/SKILL.md").Status, rules.Waiting)
	equal(t, "the user can always start it", len(set.Skills()), 1)
}

// TestCorpus reads real rule files, which are kept outside the repository because they are other people's.
func TestCorpus(t *testing.T) {
	const dir = "../../shared/corpus/"
	expected, err := os.ReadFile(dir + "expected.tsv")
	if err != nil {
		t.Skip("there is no corpus beside the repository")
	}
	all := untar(t, dir+"rules.tar.gz")
	root := all.loader(t).Root
	for _, row := range strings.Split(strings.TrimSpace(string(expected)), "\n")[1:] {
		cols := append(strings.Split(row, "\t"), "")
		set := (&rules.Loader{Root: root + "/" + cols[0]}).Load(cols[1])
		i := slices.IndexFunc(set.Rules, func(r *rules.Rule) bool { return r.Path == cols[1] })
		if i < 0 {
			t.Errorf("not found: %s", row)
			continue
		}
		if r := set.Rules[i]; cols[2] != "?" {
			equal(t, row, string(r.Trigger)+" "+strings.Join(r.Globs, " | "), cols[2]+" "+cols[3])
		}
		if e := rules.Resolve(set, rules.Situation{}).Entries[i]; e.Status == rules.Broken {
			t.Errorf("%s: %s", row, e.Reason)
		}
	}
}

func untar(t *testing.T, name string) files {
	f, err := os.Open(name)
	must(t, err)
	defer f.Close()
	z, err := gzip.NewReader(f)
	must(t, err)
	all := files{}
	for r := tar.NewReader(z); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		data, err := io.ReadAll(r)
		must(t, err)
		switch name := path.Clean("/" + h.Name); h.Typeflag {
		case tar.TypeSymlink:
			all[name] = "-> " + h.Linkname
		case tar.TypeReg:
			all[name] = string(data)
		}
	}
}
