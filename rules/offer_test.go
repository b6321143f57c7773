package rules_test

import (
	"strings"
	"testing"

	"ruleagent/rules"
)

func TestTheModelIsToldWhichGlobRulesWait(t *testing.T) {
	f := files{
		rule:                      scoped("*.go", "GO"),
		".qoder/rules/off.md":     "---\nglobs: '*.a'\nenabled: false\n---\nOFF",
		".qoder/rules/plan.md":    "---\nglobs: '*.b'\nmodes: [plan]\n---\nPLAN",
		".qoder/rules/without.md": scoped("*.c", "WITHOUT"),
		".qoder/rules/copy.md":    scoped("*.d", "WITHOUT"),
		".qoder/rules/chosen.md":  scoped("*.e", "DISABLED"),
		".qoder/rules/empty.md":   scoped("*.f", ""),
		"api/.qoder/rules/sql.md": scoped("*.sql", "SQL"),
		"api/.qoder/rules/py.md":  scoped("*.py", "PY"),
	}
	s := touching("a.go", "api/a.py", "api/a.sql")
	s.Without, s.Disabled = []string{"without"}, []string{".qoder/rules/chosen.md"}
	_, res := f.resolve(t, s)
	waiting := func(at int) string {
		_, list, _ := strings.Cut(res.Prompt()[at], "along with your reads:\n")
		return list
	}
	equal(t, "at the start", waiting(0), `- .qoder/rules/r.md files="*.go"`)
	equal(t, "once their folder is used", waiting(2), `- api/.qoder/rules/sql.md folder="api/" files="*.sql"`)
	equal(t, "elsewhere", waiting(1)+waiting(3), "")
	equal(t, "for the router", len(res.Candidates()), 0)

	_, res = f.resolve(t, rules.Situation{NoRules: true, Uses: []rules.Use{{Kind: rules.Named, Target: rule, At: 1}}})
	equal(t, "the first message, with no rules but one named later", res.Prompt()[0], "")
}

func TestTheListOfWaitingRulesIsBounded(t *testing.T) {
	f := files{}
	for i := range 200 {
		name := strings.Repeat("n", i+1)
		f[".qoder/rules/"+name+".md"] = scoped(strings.Repeat(name+"/*.go,", 50)+"*.go", name)
	}
	_, res := f.resolve(t, rules.Situation{})
	equal(t, "listed", strings.Count(res.Prompt()[0], "\n- .qoder/rules/"), 40)
	equal(t, "short", len(res.Prompt()[0]) < 18_000, true)
	contains(t, res.Prompt()[0], "\n- and more")
}
