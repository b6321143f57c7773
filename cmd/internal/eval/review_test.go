package main

import (
	"fmt"
	"testing"
)

func TestHalfOfTheReviewCasesAreCleanAndEveryBreachHasItsClause(t *testing.T) {
	cases, err := readCases("review")
	clean := 0
	for _, e := range cases {
		if p, err := plant(e); err != nil || len(p.after) == 0 {
			t.Error(e.Name, err)
		}
		clean += count(len(e.Breaks) == 0)
	}
	if err != nil || len(cases) < 40 || 2*clean != len(cases) {
		t.Error(clean, "of", len(cases), "are clean", err)
	}
}

func TestAFindingNeedsThePlantedLineAndClause(t *testing.T) {
	e := example{Project: "billing", Breaks: []string{"Amounts of money"}, Diff: "=== a.py\n a\n-b\n+c\n1d\n"}
	for at, want := range map[[2]int]string{{3, 7}: "{1 1} {0 1}", {2, 7}: "{0 1} {1 1}", {3, 8}: "{0 1} {1 1}"} {
		const output = `{"findings":[{"path":"a.py","line":%d,"quote":"q","rule":{"path":"AGENTS.md","line":%d}}]}`
		scores := &table{shares: map[[3]string]share{}}
		scoreReview(e, result{Output: fmt.Sprintf(output, at[0], at[1])}, scores.adder(""))
		found, wrong := scores.shares[[3]string{2: "breaches found"}], scores.shares[[3]string{2: "findings false"}]
		if got := fmt.Sprintf("%d %d", found, wrong); got != want {
			t.Errorf("line and clause %v: %s, want %s", at, got, want)
		}
	}
}
