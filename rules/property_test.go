package rules_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	"ruleagent/rules"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may override these
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func joined(least, most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), least, most), func(s []string) string { return strings.Join(s, "") })
}

func TestEveryLineIsInExactlyOneClause(t *testing.T) {
	text := joined(0, 40, "\n", "\n", "\n\n", "- ", "1. ", "> ", "# ", "  ", "\t", "```", "---", "===", "| a |", "word", "规",
		"<!-- agent:run `x` -->", "<div>", "<!--", "[a]: b")
	rapid.Check(t, func(t *rapid.T) { eachLineInOneClause(t, text.Draw(t, "text")) })
}

func TestGlobsAgreeWithANaiveMatcher(t *testing.T) {
	segment := rapid.OneOf(rapid.Just("**"), joined(1, 3, "a", "b", "é", "a*", "?", "*b", "[ab]", "[^a]", "[a-b]"))
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SliceOfN(segment, 1, 3).Draw(t, "pattern")
		c := rules.Check{In: []string{"/" + strings.Join(pattern, "/")}}
		if slices.ContainsFunc(pattern, func(s string) bool { return s != "**" && strings.Contains(s, "**") }) {
			t.Skip()
		}
		if !strings.ContainsAny(pattern[len(pattern)-1], "*?") {
			pattern = append(pattern, "**") // it may name a folder
		}
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(joined(1, 3, "a", "b", "é"), 1, 4), 20, 20).Draw(t, "paths") {
			if got := c.Covers(strings.Join(parts, "/")); got != naive(pattern, parts) {
				t.Fatalf("%q against %q gives %v", c.In, parts, got)
			}
		}
	})
}

func TestAnyDescriptionOrGlobReadsBackAsGiven(t *testing.T) {
	odd := []string{"a", "规", " #", ": ", `"`, "'", `\t`, "[", "]", "!", "&", "*", "“", "，", "- ", "null", "~", "|", "{a,b}", "\u3000x"}
	rapid.Check(t, func(t *rapid.T) {
		description := rapid.OneOf(rapid.String(), joined(0, 6, append(odd, "\n---\n", " ")...)).Draw(t, "description")
		globs := rapid.SliceOfN(rapid.Map(joined(1, 5, odd...), strings.TrimSpace), 1, 3).Draw(t, "globs")
		data, err := rules.Edit{Header: []rules.Key{{Name: "description", Value: description}, {Name: "globs", Value: globs}},
			Body: "x"}.Apply(nil)
		r, _ := rules.Parse(rule, data)
		if err != nil || r.Description != description || !slices.Equal(r.Globs, globs) {
			t.Fatalf("%s reads back as %q and %q (%v)", data, r.Description, r.Globs, err)
		}
		var other struct {
			Description string
			Globs       []string
		}
		if err := yaml.Unmarshal(data, &other); err != nil || other.Description != description || !slices.Equal(other.Globs, globs) {
			t.Fatalf("YAML reads %s as %q (%v)", data, other, err)
		}
	})
}

// conversation draws a repository whose rules copy and import one another, and uses of it, one in each message.
func conversation(t *rapid.T) (*rules.Loader, []rules.Use) {
	names := []string{"AGENTS.md", "CLAUDE.md", rule, ".qoder/rules/s.md", "a/AGENTS.md", "a/" + rule, "b/AGENTS.md", "x.md", "y.md"}
	header := rapid.SampledFrom([]string{"", scoped("*.go", ""), scoped("*.c", ""), "---\ntrigger: manual\n---\n",
		"---\ntrigger: model_decision\ndescription: d\n---\n"})
	tree := fstest.MapFS{}
	for _, name := range names {
		text := joined(0, 3, "- one\n", "- CRITICAL: 二\n", "- @x.md\n", "- @y.md\n", "- @../x.md\n").Draw(t, "text")
		tree[name] = &fstest.MapFile{Data: []byte(header.Draw(t, "header") + text)}
	}
	var uses []rules.Use
	for at := range rapid.IntRange(1, 6).Draw(t, "uses") {
		u := rules.Use{At: at + 1, Kind: rapid.SampledFrom([]rules.UseKind{rules.Touched, rules.Written, rules.Named, rules.Chosen}).Draw(t, "kind")}
		if u.Target = rapid.SampledFrom(names).Draw(t, "rule"); u.Kind == rules.Touched || u.Kind == rules.Written {
			u.Target = rapid.SampledFrom([]string{"m.go", "m.c", "a/m.go", "b/m.c"}).Draw(t, "file")
		}
		uses = append(uses, u)
	}
	return &rules.Loader{FS: tree}, uses
}

func TestAUseNeverChangesEarlierMessages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, uses := conversation(t)
		_, before := resolve(l, using(uses[:len(uses)-1]...))
		_, after := resolve(l, using(uses...))
		for at := range uses {
			if was, is := before.Prompt()[at], after.Prompt()[at]; was != is {
				t.Fatalf("message %d was\n%s\nand is\n%s", at, was, is)
			}
		}
	})
}

func TestTheBudgetHoldsAndEveryCutIsReported(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, uses := conversation(t)
		_, res := resolve(l, rules.Situation{Uses: uses, Budget: rapid.IntRange(1, 300).Draw(t, "budget")})
		sent := 0
		for _, e := range res.Entries {
			for _, c := range e.Sent {
				sent += len([]rune(c.Text))
			}
			if e.Status == rules.Active && len(e.Sent) != len(e.Clauses) || !e.InForce() && len(e.Sent) > 0 || e.Reason == "" {
				t.Fatalf("%s is %s (%s) with %d of %d clauses sent", e.Path, e.Status, e.Reason, len(e.Sent), len(e.Clauses))
			}
		}
		if sent != res.Used || sent > res.Limit {
			t.Fatalf("%d sent, %d counted, limit %d", sent, res.Used, res.Limit)
		}
	})
}

func manyRules(n int) files {
	f := files{}
	for i := range n {
		header := []string{"trigger: always_on", "trigger: model_decision\ndescription: When the task is about topic N",
			"trigger: file_glob\nglobs: \"dirN/**/*.go, **/*_N.{ts,tsx}\"", "trigger: manual"}[i%4]
		f[fmt.Sprintf(".qoder/rules/rule%d.md", i)] = strings.ReplaceAll("---\n"+header+"\n---\n# Topic N\n\n"+
			strings.Repeat("- Keep every function about N short, and test it.\n", 6), "N", fmt.Sprint(i))
	}
	return f
}

func BenchmarkColdLoad(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			root := manyRules(n).loader(b).Root
			for b.Loop() {
				_, res := resolve(&rules.Loader{Root: root}, touching("dir2/a.go"))
				res.Prompt()
			}
		})
	}
}

// BenchmarkBeforeEachModelCall has 15 rules, and 200 uses in as many folders.
func BenchmarkBeforeEachModelCall(b *testing.B) {
	f := manyRules(15)
	var touched []string
	for i := range 200 {
		touched = append(touched, fmt.Sprintf("dir%d/sub%d/file.go", i%20, i))
		f[touched[i]] = ""
	}
	l, s := f.loader(b), touching(touched...)
	for _, file := range touched { // a folder that has just changed is listed every time
		dir, earlier := filepath.Join(l.Root, file, ".."), time.Now().Add(-time.Hour)
		must(b, errors.Join(os.Chtimes(dir, earlier, earlier), os.Chtimes(filepath.Dir(dir), earlier, earlier)))
	}
	for b.Loop() {
		_, res := resolve(l, s)
		res.Prompt()
	}
}
