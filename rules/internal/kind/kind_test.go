package kind

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestEveryRowIsWhole(t *testing.T) {
	for name, k := range All {
		arg := map[string]string{"limit": "nesting 3", "name": "type PascalCase", "doc": "public"}[name]
		judge, err := k.Compile(cmp.Or(arg, "x"))
		if !strings.Contains("\n"+Forms, "\n"+name+" `") {
			t.Errorf("%s has no line in forms.txt", name)
		}
		if k.Subject == "" || err != nil || (judge == nil) != (k.Subject == "runs") {
			t.Errorf("%s: subject %q, error %v, no judge %v", name, k.Subject, err, judge == nil)
		}
	}
}

func TestAJudgeSaysWhichChangeOfABatchItMeans(t *testing.T) {
	broken := func(path string) Change { return Change{Path: path, Old: []byte("kept"), New: []byte("added")} }
	pass := Pass{
		Covers:  func(path string) bool { return path != "outside" },
		Changes: []Change{broken("outside"), broken("a"), {Path: "same", Old: []byte("kept"), New: []byte("kept")}, broken("b")},
	}
	for name, arg := range map[string]string{"forbid": "added", "require": "kept", "protect": "**"} {
		judge, _ := All[name].Compile(arg)
		got := ""
		for _, f := range judge(pass) {
			got += fmt.Sprint(f.Change, f.Path)
		}
		if got != "1a3b" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestABadExpressionIsQuotedAsWritten(t *testing.T) {
	_, err := All["forbid"].Compile("a(")
	if want := "error parsing regexp: missing closing ): `a(`"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
