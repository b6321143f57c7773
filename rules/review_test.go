package rules_test

import (
	"strings"
	"testing"

	"ruleagent/rules"
)

func TestAHeaderSaysWhetherARuleHoldsInReviews(t *testing.T) {
	const path = ".github/instructions/a.instructions.md"
	for header, want := range map[string]string{
		"":                               "agent plan chat review",
		"modes: [review]":                "review",
		"modes: [agent]":                 "agent review",
		"modes: [plan, chat]":            "plan chat",
		`excludeAgent: "coding-agent"`:   "review",
		"excludeAgent:\n  - cloud-agent": "review",
		`excludeAgent: "code-review"`:    "agent plan chat",
		"excludeAgent: [code-review, cloud-agent]": "",
	} {
		var holds []string
		for _, mode := range []string{"agent", "plan", "chat", "review"} {
			_, res := files{path: "---\napplyTo: '**'\n" + header + "\n---\nBe brief."}.resolve(t, rules.Situation{Mode: mode})
			if entry(t, res, path).InForce() {
				holds = append(holds, mode)
			}
		}
		equal(t, header, strings.Join(holds, " "), want)
	}
}
