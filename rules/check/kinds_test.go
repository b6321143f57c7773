package check_test

import (
	"fmt"
	"strings"
	"testing"

	"ruleagent/rules"
	"ruleagent/rules/check"
)

func TestKindsThatNeedNoSyntaxTellTheirExamplesApart(t *testing.T) {
	for _, tt := range []struct {
		check         string
		subject       check.Subject
		passes, trips string // apart by bars
	}{
		{"limit `file-lines 2`", check.Lines, "|a\nb|a\r\nb\r\n|# agent:allow a table\nb\nc", "a\nb\nc|\n\n\n"},
		{"limit `line-length 3` in `*.md`", check.Lines, "\uFEFFabc\r\n|äöü|\tab", "abcd|a\n    "},
		{"name `file kebab-case`", check.NewPaths, "A/a-b.test.ts|README.md|.gitIgnore|[userId].tsx|a_test.go|404.html", "aB.ts|a_b.ts"},
		{"name `file PascalCase` in `ui/**`", check.NewPaths, "ui/Card.tsx|ui/index.ts|card.tsx", "ui/card.tsx"},
		{"name `file snake_case`", check.NewPaths, "__init__.py|0001_first.py|Makefile", "myFile.py|my-file.py"},
		{"name `file /^test_.*\\.py$/`", check.NewPaths, "test_a.py", "a_test.py|README.md"},
		{"forbid-path `src/**/*.test.ts`", check.NewPaths, "tests/a.test.ts|src/a.ts", "src/b/a.test.ts"},
		{"together `CHANGELOG.md, news/*` in `src/**`", check.Sets, "|docs/a|src/a, CHANGELOG.md|news/1\nsrc/a", "src/a|docs/a src/b"},
		{"message `^(feat)?fix: .{1,9}$`", check.Messages, "fix: a|fix: a\r\n\r\nA long body.", "|Fix it\n\nfix: a|fix: far too long"},
		{"message `(?m)^Signed-off-by: `", check.Messages, "A\n\nSigned-off-by: B", "A"},
	} {
		c := parse(t, tt.check)[0]
		if got := check.SubjectOf(c); got != tt.subject {
			t.Errorf("%s: subject %q, want %q", c, got, tt.subject)
		}
		for examples, want := range map[string]bool{tt.passes: false, tt.trips: true} {
			for example := range strings.SplitSeq(examples, "|") {
				if got, err := (check.Checker{}).Example(c, example); got != want || err != nil {
					t.Errorf("%s on %q: got %v, %v; want %v", c, example, got, err, want)
				}
			}
		}
	}
}

func TestOldSizesAndPathsStand(t *testing.T) {
	const lines, length, banned, named = "limit `file-lines 1`", "limit `line-length 9`", "forbid-path `*.go`", "name `file camelCase`"
	renamed := func(from, to string) check.Change {
		return check.Change{From: from, Path: to, Old: []byte("a\nb"), New: []byte("a\nb")}
	}
	for _, tt := range []struct {
		name, check string
		change      check.Change
		want        int
	}{
		{"a long file edited", lines, edit("a\nb\nc", "d\ne\nf"), 0},
		{"grown", lines, edit("a\nb", "a\nb\nc"), 1},
		{"renamed", lines, renamed("a.go", "b.go"), 0},
		{"moved into scope", lines + " in `b.go`", renamed("a.go", "b.go"), 1},
		{"deleted", lines, edit("a\nb", absent), 0},
		{"data, unasked", lines, check.Change{Path: "package-lock.json", New: []byte("a\nb")}, 0},
		{"a long line edited", length, edit("one two three", "one two 3"+"4"), 0},
		{"lengthened", length, edit("one two three", "one two three 4"), 1},
		{"another in its place", length, edit("one two three", "four five 6"), 1},
		{"an old file where none may be", banned, edit("a", "b"), 0},
		{"removed from there", banned, edit("a", absent), 0},
		{"renamed there", banned, renamed("a.go", "b.go"), 0},
		{"moved there", banned, renamed("a.txt", "b.go"), 1},
		{"a bad name moved", named, renamed("a_b.go", "c/a_b.go"), 0},
		{"a bad name given", named, renamed("a.go", "a_b.go"), 1},
	} {
		if r := check.Files(parse(t, tt.check), tt.change); len(r.Violations) != tt.want || len(r.NotRun) > 0 {
			t.Errorf("%s: %v", tt.name, r)
		}
	}
}

func TestTogetherReadsBothPatternsFromItsRulesFolder(t *testing.T) {
	checks := parse(t, "together `docs/**` in `src/**`")
	checks[0].Dir = "web/"
	if got := check.Whole(checks, []string{"docs/a", "web/src/a"}); len(got) != 1 || got[0].Path != "web/src/a" {
		t.Errorf("got %v", got)
	}
	if got := check.Whole(checks, []string{"web/docs/a", "web/src/a"}); len(got) != 0 {
		t.Errorf("got %v", got)
	}
}

func TestACheckThatCannotFireIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"forbid `a\\nb`": "one line", "forbid `a\\r?\\n|(b[\\r\\n]+)`": "one line",
		"limit `lines 3`": "not a measure", "limit `nesting`": "whole number", "limit `nesting -1`": "whole number",
		"name `class PascalCase`": "use variable", "name `type Pascal`": "not a style", "name `type /(/`": "closing )",
		"doc `private`": "use public", "message `(`": "closing )", "forbid-command `a` in `b`": "cannot follow",
		"forbid-code `console.log($$$`": "pair up", "forbid-code `if ($A) { $$$`": "pair up",
		"together `{a`": "{a", "forbid-path `a` in `b`": "cannot follow", "forbid `a` warning": "cannot follow",
	} {
		if _, err := rules.ParseCheck(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	parse(t, "forbid-code `f(\"(\")`", "forbid-code `f(':)')`", "forbid-code `$A.split(/[(]/)`")
	parse(t, "forbid `a\\n?`", "forbid `a[^\\n]*b`", "forbid `a\\s+b|\\n`", "forbid `\\\\n`", "require `a\\nb`")
}

func TestWarnEndsAnyCheck(t *testing.T) {
	for _, text := range []string{"forbid `a` in `b` warn", "protect `a` warn", "run `a` before commit warn", "message `a` warn"} {
		checks := parse(t, text, strings.TrimSuffix(text, " warn"))
		if !checks[0].Warn || checks[0].String() != text || checks[1].Warn || check.Same(checks[0], checks[1]) {
			t.Errorf("%s: got %+v", text, checks)
		}
	}
}
