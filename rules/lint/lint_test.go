package lint_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"ruleagent/rules"
	"ruleagent/rules/lint"
)

func TestRun(t *testing.T) {
	type files = map[string]string
	const rule, manual = ".qoder/rules/r.md", "---\ntrigger: manual\n---\n"
	for _, tt := range []struct {
		name          string
		files         files
		want, message string
	}{
		{"clean rules", files{"AGENTS.md": "- Use tabs.", rule: "---\nglobs: *.go, *.c\n---\nWrap errors."}, "", ""},
		{"a dead glob", files{rule: "---\nglobs: src/*.go\n---\nx"}, rule + ":1 warning dead-glob", `"src/*.go"`},
		{"a dead check", files{"AGENTS.md": "\nx <!-- agent:protect `migration/**` -->"}, "AGENTS.md:2 warning dead-glob", "tests nothing"},
		{"a disabled rule", files{rule: "---\nglobs: src/*.go\nenabled: false\n---\nTry to be good."}, "", ""},
		{"one name twice", files{rule: manual + "a", ".cursor/rules/r.mdc": "b"}, rule + ":1 warning duplicate-name", ".cursor/rules/r.mdc"},
		{"copies under one name", files{rule: manual + "a", ".cursor/rules/r.mdc": "a"}, "", ""},
		{"one name that nobody asks for", files{"CLAUDE.md": "a", ".claude/CLAUDE.md": "b"}, "", ""},
		{"much always-on text", files{"AGENTS.md": strings.Repeat("word ", 5000)}, "AGENTS.md:1 warning always-on", "25000"},
		{"much text that waits", files{rule: manual + strings.Repeat("word ", 50000)}, "", ""},
		{"a budget overrun", files{"AGENTS.md": strings.Repeat("- A line.\n", 12000)}, "AGENTS.md:1 error budget", "100000"},
		{"a README", files{".qoder/rules/README.md": "x"}, ".qoder/rules/README.md:1 warning readme", "enabled: false"},
		{"an imported README", files{"AGENTS.md": "@README.md", "README.md": "Try to run it."}, "", ""},
		{"a skill's name", files{".agents/skills/A_b/SKILL.md": "x"}, ".agents/skills/A_b/SKILL.md:1 warning skill-name", "lower-case"},
		{"a skill's folder", files{".agents/skills/a/SKILL.md": "---\nname: b\n---\nx"}, ".agents/skills/a/SKILL.md:1 warning skill-name", "folder is a"},
		{"a skill's description", files{".agents/skills/a/SKILL.md": "---\ndescription: " + strings.Repeat("x", 1025) + "\n---\nx"},
			".agents/skills/a/SKILL.md:1 warning skill-description", "1025"},
		{"no standard", files{"AGENTS.md": "- Write good tests."}, "AGENTS.md:1 warning vague", `"Write good" names no standard`},
		{"optional", files{"AGENTS.md": "- Try to be brief."}, "AGENTS.md:1 warning vague", "optional"},
		{"no condition", files{"AGENTS.md": "- Add comments when necessary."}, "AGENTS.md:1 warning vague", "name the condition"},
		{"optional in German", files{"AGENTS.md": "- Versuche, kurze Funktionen zu schreiben."}, "AGENTS.md:1 warning vague", `"Versuche" makes`},
		{"no condition in German", files{"AGENTS.md": "- Füge Kommentare hinzu, wenn nötig."}, "AGENTS.md:1 warning vague", `"wenn nötig" leaves`},
		{"no standard in German", files{"AGENTS.md": "- Schreibe sauberen Code."}, "AGENTS.md:1 warning vague", "names no standard"},
		{"German that explains itself", files{"AGENTS.md": "- Formatiere mit gofmt, wenn nötig.\n- Versuchsdaten bleiben lokal."}, "", ""},
		{"an exception is no denial", files{"AGENTS.md": "Disable networking when not needed.", "CLAUDE.md": "Disable networking."}, "", ""},
		{"wording that explains itself", files{"AGENTS.md": "Write good tests: one row a case.\n```\nTry to\n```\n# Try to"}, "", ""},
		{"a condition that is named", files{"AGENTS.md": "Use a queue for slow jobs when needed."}, "", ""},
		{"two files disagree", files{"AGENTS.md": "Use 4-space indentation.", "CLAUDE.md": "\nIndent with tabs."},
			"CLAUDE.md:2 warning contradiction", `AGENTS.md:1 "Use 4-space indentation.", which wins`},
		{"one section disagrees", files{"AGENTS.md": "- Always use semicolons.\n- Never use semicolons."},
			"AGENTS.md:2 error contradiction", "neither wins"},
		{"two sections may each be right", files{"AGENTS.md": "# Old\nUse tabs.\n# New\nUse spaces."}, "AGENTS.md:4 warning contradiction", "AGENTS.md:2"},
		{"a clause cannot contradict itself", files{"AGENTS.md": "Function names: English"}, "", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tree := fstest.MapFS{"main.go": {}}
			for name, text := range tt.files {
				tree[name] = &fstest.MapFile{Data: []byte(text)}
			}
			found := lint.Run(rules.Resolve((&rules.Loader{FS: tree}).Load(), rules.Situation{}), slices.Collect(maps.Keys(tree)))
			got := ""
			for _, p := range found {
				got += fmt.Sprintf("%s:%d %s %s", p.Path, p.Line, p.Severity, p.Code)
			}
			if got != tt.want || !strings.Contains(fmt.Sprint(found), tt.message) {
				t.Errorf("got %v, want %q with %q", found, tt.want, tt.message)
			}
		})
	}
}
