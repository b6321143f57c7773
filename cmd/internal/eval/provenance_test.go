package main

import (
	"slices"
	"testing"
)

func TestACitationTellsTheRootsRuleFromANestedOne(t *testing.T) {
	rules := []rule{{Path: "db/AGENTS.md"}, {Path: "AGENTS.md"}, {Path: "web/AGENTS.md"}, {Path: ".qoder/rules/go.md"}}
	got := cited("See AGENTS.md:3, db/AGENTS.md:4 and line 5 of go.md.", rules)
	for _, want := range []place{{"AGENTS.md", 3, false}, {"db/AGENTS.md", 4, false}, {".qoder/rules/go.md", 5, false}} {
		if !slices.Contains(got, want) {
			t.Errorf("got %v, want %v among them", got, want)
		}
	}
}
