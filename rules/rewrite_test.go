package rules_test

import (
	"strings"
	"testing"

	"ruleagent/rules"
)

func set(name string, value any) rules.Edit {
	return rules.Edit{Header: []rules.Key{{Name: name, Value: value}}}
}

func TestAnEditKeepsEveryOtherByte(t *testing.T) {
	for _, tt := range []struct {
		name       string
		edit       rules.Edit
		file, want string
	}{
		{"a new file", rules.Edit{Header: set("name", "go-style").Header, Body: "- A"}, "", "---\nname: go-style\n---\n- A\n"},
		{"a header is added", set("enabled", false), "\uFEFF# T\r\n", "\uFEFF---\r\nenabled: false\r\n---\r\n# T\r\n"},
		{"above a Markdown rule", set("name", "ab"), "---\nText", "---\nname: ab\n---\n---\nText"},
		{"a key is added", set("name", "ab"), "---\n  x: 1 # c\n---", "---\n  x: 1 # c\n  name: ab\n---"},
		{"to an unclosed header", set("name", "ab"), "---\nglobs: *.go", "---\nglobs: *.go\nname: ab\n---\n"},
		{"spelling and comments stay", set("trigger", "manual"), "---\nTrigger: glob  # c\n# d\nx: 1\n---\n",
			"---\nTrigger: manual  # c\n# d\nx: 1\n---\n"},
		{"a list is replaced", set("globs", []string{"*.c"}), "---\npaths: # c\n  - a\n  - b\nglobs:\n---\n",
			"---\npaths: [\"*.c\"] # c\nglobs:\n---\n"},
		{"an empty key is filled", set("globs", []string{"*.c"}), "---\nglob:\nx: 1\n---\nT", "---\nglob: [\"*.c\"]\nx: 1\n---\nT"},
		{"mixed line ends", set("name", "ab"), "---\r\nx: 1\rname: c\n---\r\n", "---\r\nx: 1\rname: ab\n---\r\n"},
		{"the body", rules.Edit{Body: "a\nb"}, "---\r\nx: 1\r\n---\r\n\r\nold", "---\r\nx: 1\r\n---\r\n\r\na\r\nb\r\n"},
		{"a piece", rules.Edit{Old: "30\nlines", New: "50\nlines"}, "a \r\n30\r\nlines", "a \r\n50\r\nlines"},
		{"a line's end", rules.Edit{Append: map[int]string{1: " x", 2: " y"}}, "a\r\nb", "a x\r\nb y"},
		{"a piece that occurs twice", rules.Edit{Old: "a"}, "a a", "the old text occurs 2 times; give a piece that occurs once"},
		{"a missing line", rules.Edit{Append: map[int]string{2: "x"}}, "a\n", "there is no line 2"},
		{"text that the encoding lacks", rules.Edit{Body: "规"}, "caf\xe9 au lait",
			"the new text does not fit the file's encoding; save it as UTF-8 first"},
	} {
		got, err := tt.edit.Apply([]byte(tt.file))
		if err != nil {
			got = []byte(err.Error())
		}
		equal(t, tt.name, string(got), tt.want)
	}
}

func TestPatternsAreWrittenAsEachFormatReadsThem(t *testing.T) {
	globs := []string{"*.{ts,tsx}", "docs/**"}
	const list = `["*.{ts,tsx}", "docs/**"]`
	for path, want := range map[string]string{
		".qoder/rules/a.md":                         "globs: " + list,
		"~/.qoder/rules/a.md":                       "globs: " + list,
		"api/.cursor/rules/a.mdc":                   "globs: *.{ts,tsx},docs/**",
		"~/.cursor/rules/a.mdc":                     "globs: *.{ts,tsx},docs/**",
		".github/instructions/a.instructions.md":    `applyTo: "*.{ts,tsx},docs/**"`,
		"~/.copilot/instructions/a.instructions.md": `applyTo: "*.{ts,tsx},docs/**"`,
		".claude/rules/a.md":                        "paths: " + list,
		".clinerules/a.md":                          "paths: " + list,
		".kiro/steering/a.md":                       "fileMatchPattern: " + list,
	} {
		data, err := rules.Edit{Header: []rules.Key{rules.GlobsKey(path, globs)}}.Apply([]byte("x\n"))
		must(t, err)
		equal(t, path, string(data), "---\n"+want+"\n---\nx\n")

		l := files{path: string(data)}.loader(t)
		l.UserFormats = rules.Formats()
		set, res := resolve(l, touching("api/a.go"))
		r := entry(t, res, path)
		equal(t, path, string(r.Trigger)+strings.Join(r.Globs, " ")+codes(set.Problems), "file_glob*.{ts,tsx} docs/**")
	}
	equal(t, "a file of no format", rules.GlobsKey("docs/a.md", globs).Name, "globs")
}
