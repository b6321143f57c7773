package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"ruleagent/agent"
	"ruleagent/cmd/internal/report"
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
	wantAll(t, report.Text(sample()), "a, 1%.go:7", "needed", "AGENTS.md:4: not run: not trusted")
	wantAll(t, report.Summary(sample()), "b.md: disabled\nfiles: 2, checks: 1, violations: 1, waived: 1, not run: 1")
}

func TestAFindingCannotForgeAWorkflowCommand(t *testing.T) {
	const want = "::error file=a%2C 1%25.go,line=7::found%0A::error::forged%0AAGENTS.md:3: No loose ends.\n" +
		"::notice file=b.go,line=0::needed%0AAGENTS.md:3: No loose ends.\n" +
		"::warning file=AGENTS.md,line=4::not trusted\n"
	if got := report.GitHub(sample()); got != want {
		t.Error(got)
	}
}

func TestSARIFDescribesARuleOnceAndSuppressesOnlyWaivers(t *testing.T) {
	data, err := json.Marshal(report.SARIF(sample(), "1.2.3"))
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, string(data), `"id":"AGENTS.md:3"`, `"uri":"a,%201%25.go"`, `"startLine":1}`, `"justification":"needed"`,
		`"suppressions"`, `"executionSuccessful":false`, `"version":"1.2.3"`)
}
