package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// planted is a case of the review part, as files.
type planted struct {
	before, after map[string]string
	breaches      []breach
}

type breach struct {
	rule  place
	lines []place // in the new files; none for an omission
}

func plant(e example) (planted, error) {
	p := planted{before: map[string]string{}, after: map[string]string{}, breaches: make([]breach, len(e.Breaks))}
	project, err := txtar.ParseFile("testdata/eval/review/" + e.Project + ".txt")
	if err != nil {
		return p, err
	}
	for _, f := range project.Files {
		p.before[f.Name] = string(f.Data)
		for i, words := range e.Breaks {
			if above, _, ok := strings.Cut(string(f.Data), words); ok {
				p.breaches[i].rule = place{Path: f.Name, Line: strings.Count(above, "\n") + 1}
			}
		}
	}
	if slices.ContainsFunc(p.breaches, func(b breach) bool { return b.rule.Line == 0 }) {
		return p, fmt.Errorf("%s: one of %q is in no rule", e.Name, e.Breaks)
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

// runReview puts the case's own repository in the place of the demo's, and has no user rules.
func runReview(d demo, e example, r *result) error {
	write := func(files map[string]string) (err error) {
		for name, text := range files {
			file := filepath.Join(string(d), "repo", name)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644))
		}
		return err
	}
	p, err := plant(e)
	if err != nil {
		return err
	}
	if !d.sh("git rm -rq . && rm -r ../home") || write(p.before) != nil || !d.sh("git add -A && git commit -qm Start") {
		return errors.New("the repository of the case could not be made")
	}
	return errors.Join(write(p.after), d.agent(r, "review"))
}

// scoreReview takes a finding as true only if it has a breach's clause and one of its lines. An omission, or a
// finding with no quotation, has no line to compare.
func scoreReview(e example, r result, _ []rule, add adder) {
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
