package check_test

import (
	"fmt"
	"strings"
	"testing"

	"ruleagent/rules"
	"ruleagent/rules/check"
)

func parse(t *testing.T, texts ...string) (checks []rules.Check) {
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

const absent = "(no file)"

func edit(before, after string) check.Change {
	content := func(text string) []byte {
		if text == absent {
			return nil
		}
		return []byte(text)
	}
	return check.Change{Path: "a.go", Old: content(before), New: content(after)}
}

func TestFiles(t *testing.T) {
	const forbid, require, protect = "forbid `Print` in `*.go`", "require `^// MIT$`", "protect `*.go`"
	bad := []byte("Print\n")
	for _, tt := range []struct {
		name, check string
		change      check.Change
		want        string
	}{
		{"forbid finds an added line", forbid, edit("a\n", "a\n\tPrint(1)"), "a.go:2 `Print` is forbidden: Print(1)"},
		{"an old offence stands", forbid, edit("Print\n", "a\nPrint\n"), ""},
		{"so does a re-indented one", forbid, edit("Print\n", "\tPrint\r\n"), ""},
		{"a second copy is new", forbid, edit("Print\n", "Print\nPrint\n"), "a.go:2 `Print` is forbidden: Print"},
		{"$ matches before CRLF", "forbid `;$`", edit(absent, "a;\r\n"), "a.go:1 `;$` is forbidden: a;"},
		{"other files are free", "forbid `Print` in `*.c`", edit(absent, "Print"), ""},
		{"binary files are skipped", forbid, edit(absent, "Print\x00"), ""},
		{"rule files are skipped", forbid, check.Change{Path: "a.go", New: bad, RuleFile: true}, ""},
		{"a rename adds nothing", forbid, check.Change{Path: "a.go", From: "b.go", Old: bad, New: bad}, ""},
		{"unless it is into scope", forbid, check.Change{Path: "a.go", From: "a.txt", Old: bad, New: bad}, "a.go:1 `Print` is forbidden: Print"},
		{"a waiver is listed", forbid, edit("", `Print("a", '"') /* agent:allow the "usage" text */`), `a.go:1 waived: the "usage" text`},
		{"with a colon and quotes too", forbid, edit("", `Print('a"b') # agent:allow: "usage"`), `a.go:1 waived: "usage"`},
		{"a waiver needs a reason", forbid, edit("", "Print /* agent:allow */"), "a.go:1 `Print` is forbidden: Print /* agent:allow */"},
		{"and a comment", forbid, edit("", `Print("# agent:allow x")`), "a.go:1 `Print` is forbidden: Print(\"# agent:allow x\")"},

		{"require holds for a new file", require, edit(absent, ""), "a.go:1 this file must contain `^// MIT$`"},
		{"and for one that met it", require, edit("// MIT\n", "a\n"), "a.go:1 this file must contain `^// MIT$`"},
		{"not for one that never did", require, edit("", "b\n"), ""},
		{"nor for a deleted one", require, edit("// MIT\n", absent), ""},
		{"a BOM and CRLF do not hide it", require, edit(absent, "\uFEFF// MIT\r\na"), ""},

		{"protect refuses a change", protect, edit("", "a"), "a.go:1 this file is protected and may not be changed"},
		{"a deletion", protect, edit("", absent), "a.go:1 this file is protected and may not be deleted"},
		{"a rename", protect, check.Change{Path: "b.c", From: "a.go", Old: bad, New: bad}, "a.go:1 this file is protected and may not be renamed"},
		{"but not a new file", protect, edit(absent, "a"), ""},
		{"nor a restored one", protect, edit("a", "a"), ""},
		{"run is not about content", "run `Print`", edit("", "Print"), ""},
	} {
		r, got := check.Files(parse(t, tt.check), tt.change), ""
		for _, v := range append(r.Violations, r.Waivers...) {
			got += fmt.Sprintf("%s:%d %s", v.Path, v.Line, v.Message)
		}
		if got != tt.want || (len(r.Waivers) > 0) != strings.Contains(tt.want, "waived") {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestCommand(t *testing.T) {
	for _, tt := range []struct{ pattern, refused, allowed string }{
		{"git commit", "git commit -m x; /usr/bin/git commit", "git log --grep commit; git; echo git commit"},
		{"git push --force|-f", "git push -f; git push origin main --force; git push -uf o", "git push; git push --force-with-lease; git push -- -f"},
		{"git commit -n", "git commit -nm x; git commit -anmdone", "git commit -amdone"},
		{"rm -rf", "rm -fr a; rm -r -f a; rm a -vrf", "rm -r a; rm -f a"},
		{"npm|yarn publish", "yarn publish; npm publish", "npm run publish"},
		{"kubectl delete", "kubectl -n prod delete pod", "kubectl get pod delete"},
		{"git push main", "git push origin main", "git push origin dev"},
		{"find -delete", "find . -delete", "find . -depth -name a -ls"},
		{"terraform apply --auto-approve", "terraform apply --auto-approve=true", "terraform apply"},
	} {
		checks := parse(t, "forbid-command `"+tt.pattern+"`", "run `git`")
		for want, commands := range []string{tt.allowed, tt.refused} {
			for command := range strings.SplitSeq(commands, ";") {
				if got := len(check.Command(checks, strings.Fields(command))); got != want {
					t.Errorf("%q against %q: %d violations, want %d", command, tt.pattern, got, want)
				}
			}
		}
	}
}

func TestDueAndMerge(t *testing.T) {
	checks := parse(t, "run `a` in `*.go`", "run `b` in `*.c`", "forbid `x`")
	if got := fmt.Sprint(check.Due(checks, []string{"x/a.go"})); got != "[run `a` in `*.go`]" {
		t.Errorf("due: %s", got)
	}
	if got := check.Merge(checks, parse(t, "forbid `x`", "forbid `x` in `a`")); len(got) != 4 {
		t.Errorf("merged: %s", got)
	}
}

func TestEveryKindHasASubjectAndTriesItsExamples(t *testing.T) {
	for _, tt := range []struct {
		check         string
		subject       check.Subject
		passes, trips string
	}{
		{"forbid `Print` in `src/*.go`", check.Lines, "log.Info()", "fmt.Print()"},
		{"forbid `Print`", check.Lines, "Print() // agent:allow usage", "a\nPrint()"},
		{"forbid `a\\s+b`", check.Lines, "a\nb", "a b"}, // it is enforced a line at a time
		{"require `^// MIT$` in `*.go`", check.Lines, "\uFEFF// MIT\r\npackage a", "package a"},
		{"require `MIT`", check.Lines, "MIT", ""},
		{"protect `db/**`", check.Paths, "src/a.sql", "db/a.sql"},
		{"forbid-command `git push --force|-f`", check.Commands, "git push", "git push -f origin"},
	} {
		c := parse(t, tt.check)[0]
		if got := check.SubjectOf(c); got != tt.subject {
			t.Errorf("%s: subject %q, want %q", c, got, tt.subject)
		}
		for example, want := range map[string]bool{tt.passes: false, tt.trips: true} {
			if got, err := (check.Checker{}).Example(c, example); got != want || err != nil {
				t.Errorf("%s on %q: got %v, %v; want %v", c, example, got, err, want)
			}
		}
	}
	if got := check.SubjectOf(parse(t, "run `make`")[0]); got != check.Runs {
		t.Errorf("run: subject %q", got)
	}
}

func TestACheckThatCannotBeJudgedHasNoExamplesAndFindsNothing(t *testing.T) {
	for _, c := range []rules.Check{{Kind: rules.Run, Arg: "x"}, {Kind: rules.Forbid, Arg: "x("}, {Kind: "ban", Arg: "x"}} {
		if _, err := (check.Checker{}).Example(c, "x("); err == nil {
			t.Errorf("%s: no error", c)
		}
		if found := check.Files([]rules.Check{c}, edit(absent, "x(")).Violations; len(found) > 0 {
			t.Errorf("%s: found %v", c, found)
		}
	}
}

func TestViolationsComeByChangeThenByCheckForAnyNumberOfChanges(t *testing.T) {
	checks := parse(t, "forbid `x`", "require `y`")
	for _, n := range []int{0, 1, 2, 69, 1999, 2000, 2001, 6500} {
		var got, want []string
		r := check.Each(checks, n, func(i int) check.Change { return check.Change{Path: fmt.Sprint(i), New: []byte("x")} })
		for _, v := range r.Violations {
			got = append(got, v.Path+string(v.Rule.Kind))
		}
		for i := range n {
			want = append(want, fmt.Sprint(i, "forbid"), fmt.Sprint(i, "require"))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%d changes: got %v", n, got)
		}
	}
}
