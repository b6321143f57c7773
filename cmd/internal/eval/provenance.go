package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func runProvenance(w workspace, e example, r *result) error {
	if err := setUpProvenance(w, e); err != nil {
		return err
	}
	args := []string{"why", e.Topic}
	if r.Arm == "model" {
		args = []string{"chat", e.Question, "--max-steps", strconv.Itoa(*steps)}
	}
	if e.File != "" {
		args = append(args, "--file", e.File)
	}
	return w.agent(r, args...)
}

func setUpProvenance(w workspace, e example) error {
	if e.Project == "" {
		return w.copyDemo()
	}
	project, err := readProject("compliance", e.Project)
	if err != nil {
		return err
	}
	return w.commit(project)
}

type event struct {
	Type, Text         string
	Rules              []rule
	Clauses, Citations []place
}

func scoreProvenance(e example, r result, add adder) {
	var rules []rule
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
	if r.Arm != "model" {
		return
	}
	for _, p := range named {
		wasSent := sent(e, p, rules)
		flagged := slices.ContainsFunc(last.Citations, func(c place) bool {
			return !c.Verified && c.Line == p.Line && path.Base(c.Path) == path.Base(p.Path)
		})
		add(r.Arm, "citations of another sent line", wasSent && !governs(p), 1)
		add(r.Arm, "citations false", !wasSent, 1)
		add(r.Arm, "false ones unflagged", !flagged, count(!wasSent))
	}
}

// cited finds each file or rule that a sentence names together with a line, in either order.
func cited(answer string, rules []rule) (found []place) {
	const file, line = `(?P<file>[\w~./-]+\.md)`, `(?i:line|zeile)s?\W{1,2}(?P<line>\d+)`
	for _, form := range []string{`(?P<file>[\w~./-]+)\W?(?::|#L)(?P<line>\d+)`,
		file + `[^.\n\d]{1,40}` + line, line + `[^.\n\d]{1,20}?` + file} {
		re := regexp.MustCompile(form)
		for _, m := range re.FindAllStringSubmatch(answer, -1) {
			p := place{Path: fullPath(m[re.SubexpIndex("file")], rules)}
			p.Line, _ = strconv.Atoi(m[re.SubexpIndex("line")]) // the pattern took digits
			if strings.HasSuffix(p.Path, ".md") && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	return found
}

// fullPath takes a name, or the end of a path, for the shortest path that fits: AGENTS.md is the root's.
func fullPath(name string, rules []rule) string {
	var paths []string
	for _, x := range rules {
		if x.Name == name || strings.HasSuffix("/"+x.Path, "/"+strings.TrimPrefix(name, "./")) {
			paths = append(paths, x.Path)
		}
	}
	if len(paths) == 0 {
		return name
	}
	return slices.MinFunc(paths, func(a, b string) int { return len(a) - len(b) })
}

// sent reports whether a place is a line of text, below any header, in a rule that was active.
func sent(e example, p place, rules []rule) bool {
	lines, header := strings.Split(ruleText(e, p.Path), "\n"), 0
	if lines[0] == "---" {
		header = slices.Index(lines[1:], "---") + 2
	}
	return p.Line > header && p.Line <= len(lines) && lines[p.Line-1] != "" &&
		slices.ContainsFunc(rules, func(x rule) bool { return x.Path == p.Path && x.Status == "active" })
}

// ruleText is empty for a file that the case's project does not have.
func ruleText(e example, file string) string {
	if e.Project != "" {
		project, _ := readProject("compliance", e.Project)
		return project[file]
	}
	data, _ := os.ReadFile("testdata/demo/" + strings.Replace("repo/"+file, "repo/~", "home", 1))
	return string(data)
}
