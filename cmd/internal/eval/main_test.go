package main

import (
	"log"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if err := os.Chdir("../../.."); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestResultsOfSeparateRunsMakeOneTable(t *testing.T) {
	*out = t.TempDir()
	e := must(readCases("compliance"))[0]
	for _, r := range []result{
		{Key: key("m", fullProduct, e), Arm: fullProduct, Done: true},
		{Key: key("m", noRules, e), Arm: noRules, Done: true, Broken: e.Breaks},
		{Key: key("another model", promptOnly, e), Arm: promptOnly},
	} {
		must(0, save(r))
	}
	both := func(arm string) share { return must(scoreAll("m"))[0].shares[[3]string{"held-out", arm, "both"}] }
	got := [3]share{both(noRules), both(promptOnly), both(fullProduct)}
	if want := [3]share{{0, 1}, {0, 0}, {1, 1}}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
