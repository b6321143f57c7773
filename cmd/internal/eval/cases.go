package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// example is a case of any part. Each file in testdata/eval explains the fields that it uses.
type example struct {
	Message, Question, Topic, File, Expect string
	Name, Prompt, Success, Tempting, Right string
	Project, Diff                          string
	After, Load, Breaks                    []string
	HeldOut                                bool `yaml:"held_out"`
}

func (e example) title() string { return e.Message + e.Question + e.Name }

func (e example) split() string {
	if e.HeldOut {
		return "held-out"
	}
	return "tuning"
}

// readCases puts the held-out cases first, so that a run cut short has the figures that count.
func readCases(part string) ([]example, error) {
	cases, err := readYAML[[]example]("testdata/eval/" + part + ".yaml")
	slices.SortStableFunc(cases, func(a, b example) int { return strings.Compare(a.split(), b.split()) })
	return cases, err
}

func readYAML[T any](file string) (value T, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return value, fmt.Errorf("%w; run this from the repository's root", err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&value); err != nil {
		return value, fmt.Errorf("%s: %w", file, err)
	}
	return value, nil
}
