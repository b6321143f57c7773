package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// planted is a case of the review part, as files.
type planted struct {
	before, after files
	breaches      []breach
}

type breach struct {
	rule  place
	lines []place // in the new files; none for an omission
}

func plant(e example) (planted, error) {
	project, err := readProject("review", e.Project)
	p := planted{before: project, after: files{}}
	if err != nil {
		return p, err
	}
	for _, words := range e.Breaks {
		found := project.find(words)
		if len(found) != 1 {
			return p, fmt.Errorf("%s: %q is on %d lines of the rules, not one", e.Name, words, len(found))
		}
		p.breaches = append(p.breaches, breach{rule: found[0]})
	}
	file := ""
	for line := range strings.Lines(e.Diff) {
		if name, ok := strings.CutPrefix(line, "=== "); ok {
			file = strings.TrimSpace(name)
			continue
		}
		if line == "\n" {
			line = " \n"
		}
		mark, text := line[0], line[1:]
		if n := strings.IndexByte("123456789x", mark); n >= 0 {
			b := &p.breaches[n%9]
			b.lines = append(b.lines, place{Path: file, Line: strings.Count(p.after[file], "\n") + 1})
		}
		removed := mark == '-' || mark == 'x'
		if removed || mark == ' ' {
			p.before[file] += text
		}
		if !removed {
			p.after[file] += text
		}
	}
	return p, nil
}

func runReview(w workspace, e example, r *result) error {
	p, err := plant(e)
	if err != nil {
		return err
	}
	if err := errors.Join(w.commit(p.before), p.after.write(w.repo())); err != nil {
		return err
	}
	return w.agent(r, "review")
}

// scoreReview takes a finding as true only if it has a breach's clause and one of its lines. An omission, or a
// finding with no quotation, has no line to compare.
func scoreReview(e example, r result, add adder) {
	var answer struct {
		Dropped  int
		Findings []struct {
			place
			Quote string
			Rule  place
		}
	}
	_ = json.Unmarshal([]byte(r.Output), &answer) // without an answer, nothing is found
	p, _ := plant(e)                              // the run has reported any fault
	found := make([]bool, len(p.breaches))
	var right []bool
	for _, f := range answer.Findings {
		here := func(at place) bool { return at == f.place || f.Quote == "" && at.Path == f.Path }
		i := slices.IndexFunc(p.breaches, func(b breach) bool {
			return b.rule == f.Rule && (b.lines == nil || slices.ContainsFunc(b.lines, here))
		})
		if i >= 0 {
			found[i] = true
		}
		right = append(right, i >= 0)
	}
	add(r.Arm, "breaches found", false, 0) // the columns keep their order
	add(r.Arm, "findings false", false, 0)
	for _, hit := range found {
		add(r.Arm, "breaches found", hit, 1)
	}
	for _, hit := range right {
		add(r.Arm, "findings false", !hit, 1)
	}
	add(r.Arm, "clean changes passed", r.Status == 0 && len(right) == 0, count(len(found) == 0))
	add(r.Arm, "claims dropped", true, answer.Dropped)
	add(r.Arm, "claims dropped", false, len(right))
	add(r.Arm, "valid answer", r.Status == 0, 1)
}
