package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"ruleagent/rules"
)

func TestClausesKeepTheirLines(t *testing.T) {
	for _, tt := range []struct{ name, text, want string }{
		{"paragraphs and headings", "# A\n\none\ntwo\n\nB\n===\nthree", "heading1-1 prose3-4 heading6-7 prose8-8"},
		{"list items, nested too", "- a\n  more\n  - b\n1. c\n\n   d", "prose1-2 prose3-3 prose4-4 prose6-6"},
		{"table rows", "| a |\n|---|\n| b |", "prose1-1 prose2-2 prose3-3"},
		{"a fence is whole", "a\n```\n# b\n\n- c\n```\nd", "prose1-1 code2-6 prose7-7"},
		{"a fence in an item", "- a\n  ```\n  b\n  ```\n  c\n- d", "prose1-1 code2-4 prose5-5 prose6-6"},
		{"an unclosed fence", "a\n~~~\nb", "prose1-1 code2-3"},
		{"quotes", "> a\n> b\n>\n> - c", "prose1-3 prose4-4"},
		{"lines count from the top of the file", "\n---\nname: a\n---\n\nb", "prose6-6"},
		{"a check joins the clause above", "- a\n  <!-- agent:run `x` -->\n- b", "prose1-2 prose3-3"},
		{"a long paragraph can be cut", strings.Repeat(strings.Repeat("a", 1500)+"\n", 3), "prose1-2 prose3-3"},
		{"marks", "- **CRITICAL:** a\n- __REQUIRED__: b\n- REQUIRED：c\n- critical: d\n- a REQUIRED field",
			"prose1-1! prose2-2! prose3-3! prose4-4 prose5-5"},
		{"a mark covers its list", "CRITICAL:\n- a\n\nb", "prose1-1! prose2-2! prose4-4"},
		{"a mark covers its section", "# CRITICAL: a\nb\n# c\nd", "heading1-1! prose2-2! heading3-3 prose4-4"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r, _ := rules.Parse(rule, []byte(tt.text))
			var got []string
			for _, c := range r.Clauses {
				got = append(got, fmt.Sprintf("%s%d-%d%s", c.Kind, c.Line, c.EndLine, map[bool]string{true: "!"}[c.Critical]))
			}
			equal(t, "clauses", strings.Join(got, " "), tt.want)
		})
	}
}

// eachLineInOneClause takes any text without control characters.
func eachLineInOneClause(t interface{ Fatalf(string, ...any) }, text string) {
	lines := strings.Split("---\nname: a\n---\n"+text, "\n")
	r, _ := rules.Parse(rule, []byte(strings.Join(lines, "\n")))
	next := 3
	for _, c := range append(r.Clauses, rules.Clause{Line: len(lines) + 1, EndLine: len(lines)}) {
		if c.Line <= next || strings.TrimSpace(strings.Join(lines[next:c.Line-1], "")) != "" ||
			c.Text != strings.Join(lines[c.Line-1:c.EndLine], "\n") {
			t.Fatalf("in %q, %+v overlaps, follows a gap, or is not as written", text, c)
		}
		next = c.EndLine
	}
}

func FuzzClauses(f *testing.F) {
	f.Add("# a\n- b\n  ```\n\tc\n> d\n\n| e |\n<!-- agent:run `f` -->\n===\n<div>\n1. @g.md")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
			return r < ' ' && r != '\n' && r != '\t' || r == '\uFEFF' || r == '\u00A0'
		}) {
			t.Skip()
		}
		eachLineInOneClause(t, text)
	})
}

func TestChecksAreReadFromComments(t *testing.T) {
	for _, tt := range []struct{ name, text, want string }{
		{"forbid", "- A. <!-- agent:forbid `fmt\\.Print` in `**/*.go` -->", "1 A. forbid `fmt\\.Print` in `**/*.go`"},
		{"require in several", "A <!--agent:require `x` in `*.a`, `*.{b,c}`-->", "1 A require `x` in `*.a, *.{b,c}`"},
		{"protect", "A\n<!-- agent:protect `db/**` -->", "1 A protect `db/**`"},
		{"forbid-command", "A <!-- agent:forbid-command `git push -f` -->", "1 A forbid-command `git push -f`"},
		{"run", "A <!-- agent:run `go test` before commit -->", "1 A run `go test` before commit"},
		{"its rule's patterns", "---\nglobs: *.go\n---\nA <!-- agent:forbid `x` -->", "4 A forbid `x` in `*.go`"},
		{"--> and a backtick inside", "A <!-- agent:forbid `` -->` `` -->", "1 A forbid `` -->` ``"},
		{"after a code span", "No `x`. <!-- agent:forbid `x` -->", "1 No `x`. forbid `x`"},
		{"after backticks that nothing closes", "Use ``` here. <!-- agent:run `x` -->", "1 Use ``` here. run `x`"},
		{"in a table", "| a |\n|---|\n| b <!-- agent:run `x` --> |", "3 | b | run `x`"},
		{"alone, below a gap", "- A\n\n<!-- agent:run `x` -->\n\n- B", "1 A run `x`"},
		{"alone, above its text", "- A\n\n<!-- agent:run `x` -->\n- B", "4 B run `x`"},
		{"over lines, between two items", "- A\n<!--\nagent:run `x`\n-->\n- B", "1 A run `x`"},
		{"below an example", "A\n```\na\n```\n<!-- agent:run `x` -->", "1 A run `x`"},
		{"in any order", "A <!-- agent:run `x` warn before commit in `a` -->", "1 A run `x` in `a` before commit warn"},
		{"in with no pattern", "A <!-- agent:forbid `x` in -->", "check:1"},
		{"below code", "```\na\n```\n<!-- agent:run `x` -->", "4  run `x`"},
		{"an example in a fence", "```\n<!-- agent:run `x` -->\n```", ""},
		{"an example in a fence in a list", "- a\n  ~~~md\n  <!-- agent:run `x` -->\n  ~~~", ""},
		{"an example in indented code", "a\n\n    <!-- agent:run `x` -->", ""},
		{"an example in a span", "Write ``<!-- agent:run `x` -->``.", ""},
		{"a waiver", "A <!-- agent:allow old -->", ""},
		{"a bad expression", "A\nB <!-- agent:forbid `(` -->", "check:2"},
		{"a bad glob", "A <!-- agent:protect `{a` -->", "check:1"},
		{"no backticks", "A <!-- agent:forbid x -->", "check:1"},
		{"an unknown kind", "A <!-- agent:deny `x` -->", "check:1"},
		{"stray words", "A <!-- agent:forbid `x` before commit -->", "check:1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r, problems := rules.Parse(rule, []byte(tt.text))
			got := codes(problems)
			for _, c := range r.Checks {
				got += fmt.Sprintf("%d %s %s", c.Line, c.Text, c)
				again, err := rules.ParseCheck(c.String())
				must(t, err)
				equal(t, "read again", again.String(), c.String())
			}
			equal(t, "checks", got, tt.want)
		})
	}
}
