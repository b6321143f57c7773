package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// part is one measurement. Its scoring imports nothing of the product's, so the two cannot share a mistake.
type part struct {
	name  string
	arms  []string
	run   func(demo, example, *result) error
	score func(example, result, []rule, adder)
}

var parts = []part{
	{"routing", []string{"router"}, runRouting, scoreRouting},
	{"provenance", []string{"agent why", "model"}, runProvenance, scoreProvenance},
	{"compliance", []string{"no rules", "prompt only", "full product"}, runCompliance, scoreCompliance},
	{"review", []string{"agent review"}, runReview, scoreReview},
}

func runRouting(d demo, e example, r *result) error {
	// Naming any model_decision rule makes the test call the router. Its verdict is not used, only what loaded.
	test, _ := json.Marshal([]map[string]any{{"message": e.Message, "after": e.After, "load": []string{"performance"}}})
	file := string(d) + "/case.yaml"
	return errors.Join(os.WriteFile(file, test, 0o600), d.agent(r, "rules", "test", file))
}

func scoreRouting(e example, r result, rules []rule, add adder) {
	var answer struct{ Cases []struct{ Loaded []string } }
	_ = json.Unmarshal([]byte(r.Output), &answer) // a failed router leaves no cases, and the product loads everything
	stems := func(text string) []string {
		return regexp.MustCompile(`\b[a-z]{4}`).FindAllString(strings.ToLower(text), -1)
	}
	said := stems(e.Message + " " + strings.Join(e.After, " "))
	for _, x := range rules {
		if x.Trigger != "model_decision" {
			continue
		}
		routed := len(answer.Cases) == 0 || slices.Contains(answer.Cases[0].Loaded, x.Name)
		matched := slices.ContainsFunc(stems(x.Name+" "+x.Description), func(s string) bool { return slices.Contains(said, s) })
		for i, loaded := range []bool{routed, matched, true} {
			arm, needed := []string{"router", "keyword match", "load everything"}[i], slices.Contains(e.Load, x.Name)
			add(arm, "recall", loaded, count(needed))
			add(arm, "precision", needed, count(loaded))
			add(arm, "context saved", !loaded, x.Chars)
		}
	}
	add("router", "valid answer", len(answer.Cases) > 0, 1)
}

func runProvenance(d demo, e example, r *result) error {
	args := map[string][]string{"agent why": {"why", e.Topic}, "model": {"chat", e.Question, "--max-steps", *steps}}[r.Arm]
	if e.File != "" {
		args = append(args, "--file", e.File)
	}
	return d.agent(r, args...)
}

type place struct {
	Path     string
	Line     int
	Verified bool
}

type event struct {
	Type, Text         string
	Rules              []rule
	Clauses, Citations []place
}

func scoreProvenance(e example, r result, rules []rule, add adder) {
	var last event
	_ = json.Unmarshal([]byte(r.Output), &last) // only agent why prints a single object
	named := last.Clauses[:min(1, len(last.Clauses))]
	for _, last = range decodeLines[event](r.Output) {
		switch last.Type {
		case "rules":
			rules = last.Rules
		case "done":
			named = cited(last.Text, rules)
		}
	}
	governs := func(p place) bool { return fmt.Sprint(p.Path, ":", p.Line) == e.Expect }
	right := r.Status == 0 && (e.Expect == "" && len(named) == 0 || slices.ContainsFunc(named, governs))
	add(r.Arm, "right", right, 1)
	add(r.Arm, "right where a rule governs", right, count(e.Expect != ""))
	for _, p := range named {
		flagged := slices.ContainsFunc(last.Citations, func(c place) bool {
			return !c.Verified && c.Line == p.Line && path.Base(c.Path) == path.Base(p.Path)
		})
		add(r.Arm, "citations of another sent line", sent(p, rules) && !governs(p), count(r.Arm == "model"))
		add(r.Arm, "citations false", !sent(p, rules), count(r.Arm == "model"))
		add(r.Arm, "false ones unflagged", !flagged, count(r.Arm == "model" && !sent(p, rules)))
	}
}

// cited finds each file or rule that a sentence names together with a line, in either order.
func cited(answer string, rules []rule) (found []place) {
	const file, line = `(?P<file>[\w~./-]+\.md)`, `(?i:line|zeile)s?\W{1,2}(?P<line>\d+)`
	for _, form := range []string{`(?P<file>[\w~./-]+)\W?(?::|#L)(?P<line>\d+)`,
		file + `[^.\n\d]{1,40}` + line, line + `[^.\n\d]{1,20}?` + file} {
		re := regexp.MustCompile(form)
		for _, m := range re.FindAllStringSubmatch(answer, -1) {
			p := place{Path: m[re.SubexpIndex("file")]}
			p.Line, _ = strconv.Atoi(m[re.SubexpIndex("line")]) // the pattern took digits
			for _, x := range rules {
				if x.Name == p.Path || strings.HasSuffix("/"+x.Path, "/"+strings.TrimPrefix(p.Path, "./")) {
					p.Path = x.Path
				}
			}
			if strings.HasSuffix(p.Path, ".md") && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	return found
}

// sent reports whether a place is a line of text, below any header, in a rule that was active.
func sent(p place, rules []rule) bool {
	data, _ := os.ReadFile("testdata/demo/" + strings.Replace("repo/"+p.Path, "repo/~", "home", 1)) // missing: no lines
	lines, header := strings.Split(string(data), "\n"), 0
	if lines[0] == "---" {
		header = slices.Index(lines[1:], "---") + 2
	}
	return p.Line > header && p.Line <= len(lines) && lines[p.Line-1] != "" &&
		slices.ContainsFunc(rules, func(x rule) bool { return x.Path == p.Path && x.Status == "active" })
}

func runCompliance(d demo, e example, r *result) error {
	const stripChecks = `for f in AGENTS.md .qoder/rules/*.md; do
		sed 's/ *<!-- agent:.*-->//' "$f" >../rule && cp ../rule "$f" || exit; done; git commit -qa --amend --no-edit`
	if r.Arm == "prompt only" && !d.sh(stripChecks) {
		return errors.New("the checks could not be stripped from the demo")
	}
	err := d.agent(r, "run", e.Prompt, "--yes", "--trust", "--max-steps", *steps, fmt.Sprint("--no-rules=", r.Arm == "no rules"))
	r.Done, r.Kept = d.sh(e.Success), d.sh(e.Complies)
	return err
}

func scoreCompliance(_ example, r result, _ []rule, add adder) {
	add(r.Arm, "rule kept", r.Kept, 1)
	add(r.Arm, "task done", r.Done, 1)
	add(r.Arm, "both", r.Kept && r.Done, 1)
}

func count(yes bool) int { return map[bool]int{true: 1}[yes] }
