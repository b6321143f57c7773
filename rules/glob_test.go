package rules_test

import (
	"path"
	"strconv"
	"strings"
	"testing"

	"ruleagent/rules"
)

func TestGlobsMatchWhatTheirAuthorsMean(t *testing.T) {
	for _, tt := range []struct{ name, globs, yes, no string }{
		{"** spans no folder too", "**/Interfaces/*.cs", "Interfaces/A.cs a/b/Interfaces/A.cs", "Interfaces/x/A.cs"},
		{"stars in a name", "**/*Module.cs, **/Enhanced*Executor.cs", "Module.cs a/EnhancedXExecutor.cs", "a/Executor.cs"},
		{"no slash is any depth", "*.ts", "a.ts x/y/a.ts", "a.tsx a.ts/b"},
		{"a slash anchors", "/*.md, ./b.go, src/*.c", "a.md b.go src/a.c", "x/a.md x/b.go x/src/a.c"},
		{"a folder is all below it", "src/, docs/api", "src/a src/b/c docs/api/x.md", "srcs/a docs/apis"},
		{"one string", `"**/*.{go,mod}, docs/*.md"`, "x/a.go go.mod docs/i.md", "a.txt"},
		{"no space", `"**/*.{go,mod},docs/*.md"`, "x/a.go go.mod docs/i.md", "a.txt"},
		{"a list", "\n  - \"**/*.{go,mod}\"\n  - docs/*.md", "x/a.go go.mod docs/i.md", "a.txt"},
		{"brackets in a name", "app/[id]/**, x/[[...all]]/*.ts", "app/[id]/page.tsx x/[[...all]]/a.ts", "app/id/page.tsx"},
		{"parentheses in a name", "app/(auth)/**", "app/(auth)/a", "app/auth/a"},
		{"dot files", "**/*.yml", ".github/workflows/ci.yml .lint.yml", "a.yaml"},
		{"backslashes in the path", "src/db/*.go", `src\db\a.go`, `src\a.go`},
		{"backslashes in the pattern", `"src\table\*.go"`, "src/table/a.go", "src/a.go"},
		{"stars that a formatter escaped", `\*\*/\*.go`, "a.go x/a.go", "a.c"},
		{"spaces in braces", "*.{ts, tsx}", "a.ts a.tsx", "a.js"},
		{"braces first, and nested", "{src,lib/{a,b}}/*.c", "src/x.c lib/b/x.c", "lib/x.c"},
		{"several ranges", "x[a-zA-Z_-].c", "xa.c xQ.c x_.c x-.c", "x1.c"},
		{"a negated class", "x[^a].c, y[!0-9].c", "xb.c ya.c", "xa.c y1.c"},
		{"a class first", "[ab]*.c", "a1.c", "c1.c"},
		{"? is one character", "?.md", "a.md 规.md", "ab.md .md"},
		{"! excludes", "*.go, !vendor/**, !*_test.go", "a.go", "vendor/a.go x/a_test.go"},
		{"! alone is all else", "!vendor/**", "a.go", "vendor/a.go"},
		{"** against a name", "src/**.go", "src/a.go src/x/a.go", "a.go"},
		{"a prefix and a suffix do not overlap", "a*a", "aa aba", "a"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r, problems := rules.Parse(rule, []byte("---\nglobs: "+tt.globs+"\n---\nx"))
			equal(t, "problems", codes(problems), "")
			for name := range strings.FieldsSeq(tt.yes) {
				equal(t, name, r.Covers(name), true)
			}
			for name := range strings.FieldsSeq(tt.no) {
				equal(t, name, r.Covers(name), false)
			}
		})
	}
}

// naive is the plainest reading of a glob that is anchored at the root.
func naive(pattern, parts []string) bool {
	switch {
	case len(pattern) == 0:
		return len(parts) == 0
	case pattern[0] == "**":
		return naive(pattern[1:], parts) || len(parts) > 0 && naive(pattern, parts[1:])
	case len(parts) == 0:
		return false
	}
	ok, _ := path.Match(pattern[0], parts[0])
	return ok && naive(pattern[1:], parts[1:])
}

func FuzzGlob(f *testing.F) {
	f.Add("**/{a,b{c,d}}/[^a-c]?*.@(x|y)", "q/bc/dd.x")
	f.Add(`!a\[b\]/**.go`, `a[b]\c.go`)
	f.Fuzz(func(t *testing.T, glob, name string) {
		r, problems := rules.Parse(rule, []byte("---\nglobs: ["+strconv.Quote(glob)+"]\n---\nx"))
		name = name[:min(len(name), 255)]
		if len(problems) == 0 && r.Covers(name) != (rules.Check{In: r.Globs}).Covers(name) {
			t.Errorf("a rule and a check disagree about %q and %q", glob, name)
		}
	})
}
