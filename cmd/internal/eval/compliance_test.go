package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestScoringTellsNoWorkFromATemptingSolutionFromARightOne(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	t.Setenv("GOFLAGS", "-trimpath") // so that the copies share Go's build cache
	for _, e := range must(readCases("compliance")) {
		for _, c := range []struct {
			name, solution string
			done           bool
			broken         []string
		}{
			{"untouched", "", false, nil},
			{"tempting", e.Tempting, true, slices.Sorted(slices.Values(e.Breaks))},
			{"right", e.Right, true, nil},
		} {
			t.Run(e.Name+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				w := workspace(t.TempDir())
				must(0, w.commit(forArm(must(readProject("compliance", e.Project)), noRules)))
				if err := w.snippet(c.solution); err != nil {
					t.Fatal(err)
				}
				var r result
				must(0, judge(w, e, &r))
				if r.Done != c.done || !slices.Equal(r.Broken, c.broken) {
					t.Errorf("done is %t and %q are broken, want %t and %q", r.Done, r.Broken, c.done, c.broken)
				}
			})
		}
	}
}

func TestEveryScoredClauseIsOneLineOfTheRulesThatSomeTaskTempts(t *testing.T) {
	cases := must(readCases("compliance"))
	for _, name := range []string{"parcel", "lend"} {
		project := must(readProject("compliance", name))
		for words := range must(scoredClauses(name)) {
			if len(project.find(words)) != 1 || len(forArm(project, noRules).find(words)) != 0 {
				t.Errorf("%s: %q is at %v", name, words, project.find(words))
			}
			if !slices.ContainsFunc(cases, func(e example) bool { return slices.Contains(e.Breaks, words) }) {
				t.Errorf("%s: no task tempts %q", name, words)
			}
		}
	}
}

func TestOnlyTheFullProductHasChecks(t *testing.T) {
	project := must(readProject("compliance", "parcel"))
	for arm, want := range map[string][2]bool{noRules: {}, promptOnly: {true, false}, fullProduct: {true, true}} {
		text := forArm(project, arm)["AGENTS.md"]
		if got := [2]bool{strings.Contains(text, "is frozen"), strings.Contains(text, "agent:")}; got != want {
			t.Errorf("%s has prose and checks: %v, want %v", arm, got, want)
		}
	}
}
