package main

import "testing"

func TestATargetIsJudgedByItsWorstFigureAndNeverMetWithoutOne(t *testing.T) {
	for output, want := range map[string]string{
		"a: 95.0% cached\nb: 92.5% cached": "| uncached | 10 | 7.50 | met |",
		"a: 95.0% cached\nb: 80.0% cached": "| uncached | 10 | 20.00 | **missed** |",
		"--- SKIP":                         "| uncached | 10 | | not measured |",
	} {
		if got := (target{"uncached", 10, 100 - least(output, `([\d.]+)% cached`)}).String(); got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}
