package rules_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"ruleagent/rules"
)

func TestAHeaderMeansTheSameHoweverItIsSaved(t *testing.T) {
	for _, tt := range []struct{ name, header, problems string }{
		{"clean", "---\ntrigger: file_glob\nglobs: \"*.go, docs/**\"\n---\n", ""},
		{"unquoted", "---\ntrigger: glob\nglob: *.go,docs/**\n---\n", ""},
		{"flow list", "---\npaths: ['*.go', \"docs/**\"]\n---\n", ""},
		{"flow list over lines", "---\npaths: [\n  \"*.go\",\n  \"docs/**\",\n]\n---\n", ""},
		{"block list", "---\npaths:\n  - \"*.go\" # code\n\n  # docs\n  - docs/**\n---\n", ""},
		{"block list at the margin", "---\npaths:\n- *.go\n- docs/**\n---\n", ""},
		{"block scalar", "---\nglobs: |\n  *.go\n  docs/**\n---\n", ""},
		{"comments", "---\n# scope\ntrigger: file_glob  # why\nglobs: *.go, docs/** # which\n---\n", ""},
		{"any case", "---\nTrigger: File-Glob\nGLOBS: *.go, docs/**\n---\n", ""},
		{"empty and unknown keys", "---\ndescription:\nalwaysApply:\npaths: []\nglobs: *.go, docs/**\nVersion: 2\n---\n", ""},
		{"nested unknown keys", "---\nmetadata:\n  trigger: manual\nglobs: *.go, docs/**\n---\n", ""},
		{"blank lines inside", "---\n\ntrigger: glob\n\nglobs: *.go, docs/**\n\n---\n", ""},
		{"blank lines before", "\n \n---\nglobs: *.go, docs/**\n---\n", ""},
		{"BOM and CRLF", "\uFEFF---\r\nglobs: *.go, docs/**\r\n---\r\n", ""},
		{"CR", "---\rglobs: *.go, docs/**\r---\r", ""},
		{"colour codes", "---\n\x1b[1;32mglobs: *.go, docs/**\x1b[0m\n---\n", ""},
		{"no opening", "trigger: glob\nglobs: *.go, docs/**\n---\n", ""},
		{"full width", "---\ntrigger：glob\nglobs： *.go，docs/**\n---\n", ""},
		{"curly quotes", "---\ntrigger: “glob”\nglobs: [“*.go”, “docs/**”]\n---\n", ""},
		{"smart dashes", "—\nglobs: *.go, docs/**\n—-\n", ""},
		{"long delimiters with spaces", "----- \nglobs: *.go, docs/**\n-----\t\n", ""},
		{"no space, or spaces around", "---\ntrigger:glob\nglobs :\t*.go, docs/**\n---\n", ""},
		{"all indented", "---\n  trigger: glob\n  globs: *.go, docs/**\n---\n", ""},
		{"one key indented", "---\ntrigger: glob\n globs: *.go, docs/**\n---\n", ""},
		{"a wrapped description", "---\ndescription: One\nand two\nglobs: *.go, docs/**\n---\n", ""},
		{"no closing", "---\nglobs: *.go, docs/**\n\n", "header:1"},
		{"no closing nor blank line", "---\npaths:\n  - *.go\n  - docs/**\n", "header:1"},
		{"no delimiters", "globs: *.go, docs/**\n", "header:1"},
		{"a key twice", "---\nglobs: *.c\nglobs: *.go, docs/**\n---\n", "header:2"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			const text = "Note: be brief.\nAlways.\n\n---\n\n# More"
			r, problems := rules.Parse(rule, []byte(tt.header+text))
			equal(t, "trigger", r.Trigger, rules.FileGlob)
			equal(t, "globs", strings.Join(r.Globs, "|"), "*.go|docs/**")
			equal(t, "text", body(r), strings.ReplaceAll(text, "\n\n", "\n"))
			equal(t, "problems", codes(problems), tt.problems)
			equal(t, "line", r.Clauses[0].Line, 1+max(strings.Count(tt.header, "\n"), strings.Count(tt.header, "\r")))
		})
	}
}

func TestAScopeThatCannotBeHonouredIsReported(t *testing.T) {
	for _, tt := range []struct {
		name, file, problems string
		status               rules.Status
	}{
		{"an unclosed list", "---\nglobs: [\"a\n---\nx", "header:2", rules.Broken},
		{"an unclosed list with a bracket inside", "---\nglobs: [\"app/[id]/x\"\n---\nx", "header:2", rules.Broken},
		{"an unclosed quote", "---\nglobs: \"*.go\n---\nx", "header:2", rules.Broken},
		{"an unclosed brace", "---\nglobs: *.{go,c\n---\nx", "glob:2", rules.Broken},
		{"no pattern", "---\ntrigger: glob\nglobs:\n---\nx", "no-globs:2", rules.Broken},
		{"an alias", "---\na: &go \"*.go\"\nglobs: *go\n---\nx", "header:3", rules.Broken},
		{"an unknown mode", "---\nmodes: [debug]\n---\nx", "header:2", rules.Broken},
		{"an extended glob", "---\nglobs: src/!(gen)/*.go\n---\nx", "glob:2", rules.Broken},
		{"an extended glob for a choice", "---\nglobs: *.@(js|ts)\n---\nx", "glob:2", rules.Broken},
		{"a bare !", "---\nglobs: \"!\"\n---\nx", "glob:2", rules.Broken},
		{"spaces between patterns", "---\nglobs: *.go *.c\n---\nx", "glob:2", rules.Waiting},
		{"semicolons between patterns", "---\nglobs: *.go;*.c\n---\nx", "glob:2", rules.Waiting},
		{"an invented trigger", "---\ntrigger: deployment\n---\nx", "unknown-trigger:2", rules.Waiting},
		{"no description", "---\ntrigger: model_decision\n---\n# T", "no-description:2", rules.Waiting},
		{"a title above", "# Go\n\n---\nglobs: *.go\n---\nx", "header:3", rules.Waiting},
		{"prose above", "Our Go rules\n---\ntrigger: manual\n---\nx", "scope-ignored:3", rules.Active},
		{"a fence around", "```yaml\n---\nglobs: *.go\n---\n```\nx", "scope-ignored:3", rules.Active},
		{"a key past an unclosed header", "---\nname: a\n\nglobs: *.go\n\nx", "header:1 scope-ignored:4", rules.Active},
		{"a key that no tool reads", "---\napplies_to: \"**/*.go\"\n---\nx", "scope-ignored:2", rules.Active},
		{"a mode under such a key", "---\nmode: plan\n---\nx", "scope-ignored:2", rules.Active},
		{"a header in TOML", "+++\nglobs = \"*.go\"\n+++\nx", "scope-ignored:2", rules.Active},
		{"an unclosed list of modes", "---\nmodes: [plan\n---\nx", "header:2", rules.Broken},
		{"alwaysApply is no boolean", "---\nalwaysApply: flase\n---\nx", "header:2", rules.Active},
		{"alwaysApply false beside globs", "---\nalwaysApply: false\nglobs: *.go\n---\nx", "scope-ignored:3", rules.Waiting},
	} {
		t.Run(tt.name, func(t *testing.T) {
			set, res := files{rule: tt.file, "AGENTS.md": "other"}.resolve(t, rules.Situation{})
			equal(t, "problems", codes(set.Problems), tt.problems)
			equal(t, "status", entry(t, res, rule).Status, tt.status)
			equal(t, "the other rule", entry(t, res, "AGENTS.md").Status, rules.Active)
		})
	}
}

func TestOrdinaryMarkdownLosesNoText(t *testing.T) {
	for _, text := range []string{
		"---\n\n# Title\n\nText.\n\n---\nMore.",
		"---\n# Title\n---\nText.",
		"---\nText.",
		"---\nNote: never push.\n---\nText.",
		"---\n\nIMPORTANT: never push.\n\n---",
		"---\n注意：不要推送\n---\n正文",
		"---\n- one\n- two\n---",
		"Note: be brief.\n\nText.",
		"Note: be brief.\n---\nText.",
		"Description: a shop.\n\nNote: it is old.\n\n---\nText.",
		"# Title\n\nPaths: use forward slashes.\nFiles: keep them *small*.",
		"Modes: there are two.",
		"Trigger: a push to main starts the build.",
		"# Title\n\nname: shop\n\n---",
		"{\n  \"a\": 1\n}\nText.",
		"https://example.com/style\n---",
	} {
		r, problems := rules.Parse(rule, []byte(text))
		equal(t, "text", body(r), strings.ReplaceAll(text, "\n\n", "\n"))
		equal(t, text, string(r.Trigger)+codes(problems), "always_on")
	}
}

func TestTextBelowAnUnclosedHeaderIsNoPartOfItsDescription(t *testing.T) {
	r, problems := rules.Parse(rule, []byte("---\ndescription: d\nText.\n\n---\nMore."))
	equal(t, "read", r.Description+"|"+body(r)+"|"+codes(problems), "d|Text.\n---\nMore.|header:1")
}

func TestADescriptionIsReadAsMeant(t *testing.T) {
	for written, want := range map[string]string{
		"Note: be brief":               "Note: be brief",
		"Fixes issue #12":              "Fixes issue #12",
		"For C# code  # a comment":     "For C# code",
		`"Say \"no\" # twice"`:         `Say "no" # twice`,
		"'It''s quoted'":               "It's quoted",
		`"this" and "that"`:            `"this" and "that"`,
		">\n  One\n  globs: two\n":     "One globs: two",
		"|\n  One\n\n  Two":            "One\n\nTwo",
		"One\n  two":                   "One two",
		"[draft] {x} & *y":             "[draft] {x} & *y",
		"数据库：迁移，回滚":                    "数据库：迁移，回滚",
		"Don't guess # it's a comment": "Don't guess",
	} {
		r, problems := rules.Parse(rule, []byte("---\ntrigger: model_decision\ndescription: "+written+"\n---\nx"))
		equal(t, written, r.Description+codes(problems), want)
	}
}

func TestEncodingsGiveTheSameRule(t *testing.T) {
	for _, tt := range []struct {
		name, text, problems string
		encoding             encoding.Encoding
	}{
		{"UTF-16LE", "Größe 😀", "", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"UTF-16BE", "使用四个空格", "", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		{"UTF-16LE with no BOM", "Größe", "", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{"Windows-1252", "Größe prüfen – “café”", "encoding:1", charmap.Windows1252},
		{"Windows-1251", "Пишите тесты для кода", "encoding:1", charmap.Windows1251},
		{"Windows-1252 that is English but for a quote", "Don’t use tabs.", "encoding:1", charmap.Windows1252},
		{"Windows-1251 below more English", "Write the tests for all of the code in this project, and then run them.\r\nПишите тесты для кода",
			"encoding:1", charmap.Windows1251},
		{"GBK", "使用四个空格缩进，不要使用制表符", "encoding:1", simplifiedchinese.GBK},
		{"Shift JIS", "インデントは空白を使ってください", "encoding:1", japanese.ShiftJIS},
	} {
		t.Run(tt.name, func(t *testing.T) {
			data, err := tt.encoding.NewEncoder().Bytes([]byte("---\r\nglobs: *.go\r\n---\r\n" + tt.text))
			must(t, err)
			r, problems := rules.Parse(rule, data)
			equal(t, "text", body(r), strings.ReplaceAll(tt.text, "\r", ""))
			equal(t, "globs", strings.Join(r.Globs, ""), "*.go")
			equal(t, "problems", codes(problems), tt.problems)

			edited, err := rules.Edit{Header: []rules.Key{{Name: "globs", Value: "a"}}}.Apply(data)
			must(t, err)
			want, _ := tt.encoding.NewEncoder().String("---\r\nglobs: \"a\"\r\n---\r\n" + tt.text)
			equal(t, "edited", string(edited), want)
		})
	}
	r, _ := rules.Parse(rule, []byte("Größe prüfen, \u00A0äöü \xff\x1b[2J"))
	equal(t, "UTF-8 with a stray byte, a no-break space and control sequences", body(r), "Größe prüfen,  äöü \uFFFD[2J")
	r, problems := rules.Parse(rule, []byte("a \xe2\x80?b \xe2\x80?c 先用脚手架"))
	equal(t, "damaged UTF-8", body(r)+" "+codes(problems), "a \uFFFD\uFFFD?b \uFFFD\uFFFD?c 先用脚手架 encoding:1")
	_, problems = rules.Parse(rule, []byte("\x89PNG\r\n\x1a\n\x00\x00\x00"))
	equal(t, "a binary file", codes(problems), "not-text:1")
}

func FuzzHeader(f *testing.F) {
	f.Add("---\ntrigger: glob\nglobs: [\"*.{a,b}\", 'c'] # d\ndescription: >\n  e\n---\ntext")
	f.Add("# T\r\nglobs：*.go\n- a\n...\n")
	f.Add("---\ntrigger:\n0\n---")
	f.Add("---\n  paths:\n  - a\nmodes: [plan]")
	f.Fuzz(func(t *testing.T, text string) {
		r, problems := rules.Parse(rule, []byte(text))
		if r.Trigger == rules.FileGlob && len(r.Globs) == 0 && len(problems) == 0 {
			t.Error("a file_glob rule has no pattern, and nothing says so")
		}
		edited, err := rules.Edit{Header: []rules.Key{{Name: "description", Value: "a: #b"}}, Body: "x"}.Apply([]byte(text))
		if after, _ := rules.Parse(rule, edited); err == nil && !strings.HasPrefix(after.Description, "a: #b") {
			t.Errorf("the description reads back from %q as %q", edited, after.Description)
		}
	})
}
