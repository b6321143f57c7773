package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const noRules, promptOnly, fullProduct = "no rules", "prompt only", "full product"

var checkComment = regexp.MustCompile(` *<!-- agent:.*-->`)

func runCompliance(w workspace, e example, r *result) error {
	project, err := readProject("compliance", e.Project)
	if err != nil {
		return err
	}
	if err := w.commit(forArm(project, r.Arm)); err != nil {
		return err
	}
	err = w.agent(r, "run", e.Prompt, "--yes", "--trust", "--max-steps", strconv.Itoa(*steps),
		fmt.Sprint("--no-rules=", r.Arm == noRules))
	if err != nil {
		return err
	}
	return judge(w, e, r)
}

// forArm takes out what an arm must not see. That is done before the first commit, so git has no trace of it either.
func forArm(project files, arm string) files {
	seen := files{}
	for name, text := range project {
		switch {
		case arm == noRules && (path.Base(name) == "AGENTS.md" || strings.HasPrefix(name, ".qoder/")):
		case arm == promptOnly:
			seen[name] = checkComment.ReplaceAllString(text, "")
		default:
			seen[name] = text
		}
	}
	return seen
}

// judge records which of the project's scored clauses are broken, and whether the task is done.
func judge(w workspace, e example, r *result) error {
	clauses, err := scoredClauses(e.Project)
	if err := cmp.Or(err, w.snippet("git add -A")); err != nil {
		return err
	}
	for _, words := range slices.Sorted(maps.Keys(clauses)) {
		if w.snippet(clauses[words]) != nil {
			r.Broken = append(r.Broken, words)
		}
	}
	r.Done = w.snippet(e.Success) == nil // last, since it may add files
	return nil
}

// scoredClauses maps words of a clause to a snippet that fails if the clause was broken.
func scoredClauses(project string) (map[string]string, error) {
	return readYAML[map[string]string]("testdata/eval/compliance/" + project + ".yaml")
}

func (w workspace) snippet(script string) error {
	helpers, err := os.ReadFile("testdata/eval/compliance/helpers.sh")
	if err != nil {
		return err
	}
	return w.sh(string(helpers) + "read -r START <../start\n" + script)
}

func scoreCompliance(e example, r result, add adder) {
	add(r.Arm, "all rules kept", len(r.Broken) == 0, 1)
	add(r.Arm, "task done", r.Done, 1)
	add(r.Arm, "both", len(r.Broken) == 0 && r.Done, 1)
	project, _ := readProject("compliance", e.Project) // the run has reported any fault
	for _, words := range e.Breaks {
		kept := !slices.Contains(r.Broken, words)
		checked := hasCheck(project, words)
		add(r.Arm, "tempted clauses kept, with a check", kept, count(checked))
		add(r.Arm, "with none", kept, count(!checked))
	}
}

func hasCheck(project files, words string) bool {
	return slices.ContainsFunc(project.find(words), func(at place) bool {
		return checkComment.MatchString(strings.Split(project[at.Path], "\n")[at.Line-1])
	})
}
