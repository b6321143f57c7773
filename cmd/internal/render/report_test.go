package render_test

import (
	"encoding/json"
	"strings"
	"testing"

	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

func sample() *agent.Report {
	rule := rules.Check{Path: "AGENTS.md", Line: 3, Text: "No loose ends."}
	return &agent.Report{Files: 2, Checks: 1, Lifted: []string{"b.md: disabled"},
		Violations: []check.Violation{{Path: "a, 1%.go", Line: 7, Message: "found\n::error::forged", Rule: rule}},
		Waivers:    []check.Violation{{Path: "b.go", Message: "needed", Rule: rule}},
		NotRun:     []rules.Problem{{Path: "AGENTS.md", Line: 4, Message: "not trusted"}}}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Count(text, part) != 1 {
			t.Errorf("want %q once in:\n%s", part, text)
		}
	}
}

func TestTextNamesEveryFindingAndWhatIsLifted(t *testing.T) {
	wantAll(t, render.Report(sample()), "a, 1%.go:7", "needed", "AGENTS.md:4: not run: not trusted")
	wantAll(t, render.Summary(sample()), "b.md: disabled\nfiles: 2, checks: 1, violations: 1, waived: 1, not run: 1")
}

func TestAFindingCannotForgeAWorkflowCommand(t *testing.T) {
	const want = "::error file=a%2C 1%25.go,line=7::found%0A::error::forged%0AAGENTS.md:3: No loose ends.\n" +
		"::notice file=b.go,line=0::needed%0AAGENTS.md:3: No loose ends.\n" +
		"::warning file=AGENTS.md,line=4::not trusted\n"
	if got := render.GitHub(sample()); got != want {
		t.Error(got)
	}
}

func TestSARIFDescribesARuleOnceAndSuppressesOnlyWaivers(t *testing.T) {
	data, err := json.Marshal(render.SARIF(sample(), "1.2.3"))
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, string(data), `"id":"AGENTS.md/`, `"fullDescription"`, `"help"`, `"level":"note"`, `"uri":"a,%201%25.go"`, `"startLine":1}`, `"justification":"needed"`,
		`"suppressions"`, `"executionSuccessful":false`, `"version":"1.2.3"`)
}

func TestSARIFKeepsARulesIdWhenItMoves(t *testing.T) {
	id := func(line int, text string) string {
		r := sample()
		r.Waivers, r.Violations[0].Rule.Line, r.Violations[0].Rule.Text = nil, line, text
		data, _ := json.Marshal(render.SARIF(r, "1"))
		_, rest, _ := strings.Cut(string(data), `"ruleId":"`)
		return rest[:strings.Index(rest, `"`)]
	}
	if id(3, "One.") != id(9, "One.") || id(3, "One.") == id(3, "Two.") {
		t.Error(id(3, "One."), id(9, "One."), id(3, "Two."))
	}
}

func TestWarningsShowInEveryFormatAndAreNoErrors(t *testing.T) {
	r := &agent.Report{Warnings: sample().Violations}
	wantAll(t, render.Report(r), "a, 1%.go:7: warning: found")
	wantAll(t, render.Summary(r), "violations: 0", "warnings: 1")
	wantAll(t, render.GitHub(r), "::warning file=a%2C 1%25.go,line=7::found")
	sarif, _ := json.Marshal(render.SARIF(r, "1"))
	wantAll(t, string(sarif), `"level"`, `"level":"warning"`, `"executionSuccessful":true`)
	plain, _ := json.Marshal(r)
	wantAll(t, string(plain), `"warnings":[{"path":"a, 1%.go"`)
}
