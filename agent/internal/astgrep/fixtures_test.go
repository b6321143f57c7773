package astgrep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ruleagent/agent/internal/astgrep"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

func checker(t testing.TB) check.Checker {
	t.Helper()
	if _, err := astgrep.Find(); err != nil {
		t.Skip(err)
	}
	return astgrep.Checker(t.Context())
}

func judge(k check.Checker, checks []rules.Check, changes ...check.Change) check.Result {
	return k.Each(checks, len(changes), func(i int) check.Change { return changes[i] })
}

func parse(t testing.TB, texts ...string) (checks []rules.Check) {
	t.Helper()
	for _, text := range texts {
		c, err := rules.ParseCheck(text)
		if err != nil {
			t.Fatal(err)
		}
		checks = append(checks, c)
	}
	return checks
}

// namedChecks returns a check for each cell, in the styles of a language, by the word that fixtures use for it.
func namedChecks(extension string) map[string]string {
	variable, function := "camelCase", "camelCase"
	switch extension {
	case ".py", ".rs":
		variable, function = "snake_case", "snake_case"
	case ".cs":
		function = "PascalCase"
	}
	return map[string]string{
		"lines": "limit `function-lines 12`", "parameters": "limit `parameters 2`", "nesting": "limit `nesting 2`",
		"variable": "name `variable " + variable + "`", "function": "name `function " + function + "`",
		"type": "name `type PascalCase`", "interface": "name `interface /^I[A-Z]/`",
		"public": "doc `public`", "method": "doc `interface-method`",
	}
}

// A fixture marks each line that must be reported with "want" and the cells. Every other line must pass.
func TestEveryCellFlagsTheMarkedLinesAndNoOthers(t *testing.T) {
	k := checker(t)
	mark := regexp.MustCompile(` (?://|#) want ([a-z ]+)$`)
	for extension, fixtures := range map[string][]string{
		".go": {"go"}, ".py": {"py"}, ".cs": {"cs"}, ".java": {"java"}, ".rs": {"rs"},
		".js": {"js", "jsx"}, ".ts": {"js", "ts"}, ".tsx": {"js", "jsx", "ts"},
	} {
		t.Run(extension, func(t *testing.T) {
			var lines, want []string
			for _, fixture := range fixtures {
				content, err := os.ReadFile(filepath.Join("testdata", fixture+".txt"))
				if err != nil {
					t.Fatal(err)
				}
				lines = append(lines, strings.Split(string(content), "\n")...)
			}
			marked := map[string]bool{}
			for i, line := range lines {
				if m := mark.FindStringSubmatch(line); m != nil {
					lines[i] = strings.TrimSuffix(line, m[0])
					for cell := range strings.FieldsSeq(m[1]) {
						want = append(want, fmt.Sprint(i+1, " ", cell, ": ", lines[i]))
						marked[cell] = true
					}
				}
			}
			var checks []rules.Check
			for cell, text := range namedChecks(extension) {
				c := parse(t, text)[0]
				c.Text = cell
				checks = append(checks, c)
				if !marked[cell] && (extension != ".js" || cell != "interface" && cell != "method") {
					t.Errorf("no line fails %s", cell)
				}
			}
			for _, text := range []string{strings.Join(lines, "\n"), "\uFEFF" + strings.Join(lines, "\r\n")} {
				result := judge(k, checks, check.Change{Path: "a" + extension, New: []byte(text)})
				for _, v := range result.NotRun {
					t.Fatal(v.Rule, v.Message)
				}
				var got []string
				for _, v := range result.Violations {
					got = append(got, fmt.Sprint(v.Line, " ", v.Rule.Text, ": ", lines[v.Line-1]))
					if !slices.Contains(want, got[len(got)-1]) {
						t.Error("false alarm:", got[len(got)-1])
					}
				}
				for _, line := range want {
					if !slices.Contains(got, line) {
						t.Error("missed:", line)
					}
				}
				if t.Failed() {
					return
				}
			}
		})
	}
}
