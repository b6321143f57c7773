package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"ruleagent/rules"
)

func TestPastALimitOneRuleIsRefusedAndTheOthersLoad(t *testing.T) {
	chain := files{rule: "@0.md"}
	for i := range 12 {
		chain[fmt.Sprint(i, ".md")] = fmt.Sprintf("@%d.md", i+1)
	}
	laughs := "---\na0: &a0 [x, x]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, tt := range []struct {
		name    string
		files   files
		message string
	}{
		{"file size", files{rule: strings.Repeat("a", 2<<20+1)}, "larger than 2 MiB"},
		{"lines", files{rule: strings.Repeat("a\n", 50001)}, "more than 50000 lines"},
		{"header size", files{rule: "---\n" + strings.Repeat("globs: a\n", 10000) + "---\nx"}, "larger than 64 KiB"},
		{"aliases", files{rule: laughs + "globs: *a60\n---\nx"}, "alias"},
		{"braces", files{rule: scoped(strings.Repeat("{a,b}", 60), "x")}, "too much work"},
		{"stars", files{rule: scoped("*a*a*a*a*a*a*a*b*", "x")}, "too much work"},
		{"pattern length", files{rule: scoped(strings.Repeat("a", 1001), "x")}, "too much work"},
		{"import depth", chain, "more than 10 imports deep"},
		{"imports", files{rule: strings.Repeat("@a ", 1001)}, "the limit is 1000"},
		{"checks", files{rule: strings.Repeat("<!-- agent:run `x` -->", 1001)}, "first 1000 checks"},
		{"folder depth", files{".qoder/rules/" + strings.Repeat("a/", 20) + "r.md": "x"}, "nested too deeply"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.files["AGENTS.md"] = "other"
			set, res := tt.files.resolve(t, touching(strings.Repeat("a", 60)))
			contains(t, fmt.Sprint(set.Problems), tt.message)
			equal(t, "the other rule", entry(t, res, "AGENTS.md").Status, rules.Active)
		})
	}
}

func TestTooManyRulesStopOnlyTheFolders(t *testing.T) {
	tree := fstest.MapFS{"AGENTS.md": {Data: []byte("other")}}
	for i := range 20005 {
		tree[fmt.Sprintf(".qoder/rules/%d.md", i)] = &fstest.MapFile{Data: fmt.Append(nil, "Rule number ", i)}
	}
	set, res := resolve(&rules.Loader{FS: tree}, rules.Situation{})
	equal(t, "problems", codes(set.Problems), "too-many:1")
	equal(t, "rules", len(set.Rules), 20002)
	equal(t, "notes of cuts", strings.Count(request(res), "[The rule"), 50)
	contains(t, entry(t, res, "AGENTS.md").Reason, "always on")
}

// BenchmarkHostileFiles reads and sends files of the largest size, each made of one awkward piece.
func BenchmarkHostileFiles(b *testing.B) {
	for name, piece := range map[string][2]string{
		"backticks": {"@", "`"}, "spans": {"@ <!--", "` ``a"}, "keys": {"---\n", "globs: a\n"}, "list": {"---\npaths:\n", "- a\n"},
		"quotes": {"", "> "}, "nested": {"", strings.Repeat("> - ", 24) + "a\n"}, "items": {"", "- a\n"}, "blank": {"- a", "\n"},
		"lines": {"", "a\n"}, "brackets": {"@", "[a]("}, "imports": {"", "@[ @a.md "}, "links": {"", "#[[file: @[a]( @a "}, "comments": {"", "<!--"},
		"checks": {"", "<!-- agent:forbid `(` -->"}, "open checks": {"", "<!-- agent:\n"}, "agent": {"a ", "agent:\n"},
		"margin":    {"---\n" + strings.Repeat(" ", 1<<20) + "a: #\n", "- a\n"},
		"conflicts": {"", "- Use tabs.\n"}, "tags": {"", "< "},
	} {
		b.Run(name, func(b *testing.B) {
			n := (2<<20 - 20 - len(piece[0])) / len(piece[1])
			if strings.Contains(piece[1], "\n") {
				n = min(n, 49_990)
			}
			text := piece[0] + strings.Repeat(piece[1], n)
			for b.Loop() {
				_, res := resolve(&rules.Loader{FS: fstest.MapFS{rule: {Data: []byte(text)}}}, rules.Situation{})
				res.Prompt()
			}
		})
	}
}

// BenchmarkHostileGlobs matches the most work that a rule may ask for against a name of the longest length.
func BenchmarkHostileGlobs(b *testing.B) {
	for _, pattern := range []string{"*[ab]*[bc]" + strings.Repeat("{a,b}", 8) + "?", "*a*b*{a,b}{a,b}{a,b}?", "*a*a*b*", "*[ab]*[ab]*[bc]*"} {
		b.Run(pattern, func(b *testing.B) {
			r, problems := rules.Parse(rule, []byte(scoped(pattern, "x")))
			equal(b, "problems", codes(problems), "")
			for b.Loop() {
				r.Covers(strings.Repeat("a", 255))
			}
		})
	}
}
