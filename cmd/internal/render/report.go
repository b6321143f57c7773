package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Review is what the checks found, and what a model did, as far as code could verify that.
type Review struct {
	*agent.Report
	Findings []Finding       `json:"findings"`
	Dropped  int             `json:"dropped"`
	Coverage map[string]int  `json:"coverage"` // clauses, by standing
	LeftOut  []rules.Problem `json:"left_out"` // files and clauses; an error means that the model failed
}

// Finding is a clause that a model holds to be broken. An omission has no Quote and no Source.
type Finding struct {
	Path    string       `json:"path"`
	Line    int          `json:"line"`
	Quote   string       `json:"quote"`
	Source  string       `json:"source"` // the line where the quotation starts, after + or -
	Message string       `json:"message"`
	Rule    rules.Clause `json:"rule"`
}

// Merged returns one report for the formats. The findings are among its warnings, or if strict its violations.
func (r *Review) Merged(strict bool) *agent.Report {
	all := *r.Report
	all.NotRun = slices.Concat(r.NotRun, r.LeftOut)
	list := &all.Warnings
	if strict {
		list = &all.Violations
	}
	for _, f := range r.Findings {
		rule := rules.Check{Path: f.Rule.Path, Line: f.Rule.Line, Text: f.Rule.Text}
		message := strings.TrimSpace("judged: " + f.Message + "\n  " + f.Source)
		*list = append(*list, check.Violation{Path: f.Path, Line: f.Line, Message: message, Rule: rule})
	}
	return &all
}

func (r *Review) Counts() string {
	return fmt.Sprintf("findings: %d, dropped: %d; clauses checked: %d, judged: %d, unjudged: %d",
		len(r.Findings), r.Dropped, r.Coverage["checked"], r.Coverage["judged"], r.Coverage["unjudged"])
}

// each visits all that was found, with its level: an error, a warning, or the word that a format has for a waiver.
func each(r *agent.Report, waived string, visit func(level string, v check.Violation)) {
	for i, found := range [][]check.Violation{r.Violations, r.Warnings, r.Waivers} {
		for _, v := range found {
			if v.Path == "" { // a commit's message has no file, and an annotation needs one
				v.Path, v.Line = v.Rule.Path, v.Rule.Line
			}
			visit([]string{"error", "warning", waived}[i], v)
		}
	}
}

// Report lists the findings for a person, each with its rule's own line.
func Report(r *agent.Report) string {
	var b strings.Builder
	each(r, "", func(level string, v check.Violation) {
		if level == "warning" {
			v.Message = "warning: " + v.Message
		}
		fmt.Fprintln(&b, v)
	})
	for _, p := range r.NotRun {
		fmt.Fprintf(&b, "%s:%d: not run: %s\n", p.Path, p.Line, p.Message)
	}
	return b.String()
}

// Summary names the rules whose checks are lifted, and counts what was looked at and found.
func Summary(r *agent.Report) string {
	counts := fmt.Sprintf("files: %d, checks: %d, violations: %d, waived: %d, not run: %d, warnings: %d",
		r.Files, r.Checks, len(r.Violations), len(r.Waivers), len(r.NotRun), len(r.Warnings))
	return strings.Join(append(slices.Clip(r.Lifted), counts), "\n")
}

// GitHub lists the findings as workflow commands, which become annotations.
func GitHub(r *agent.Report) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var b strings.Builder
	annotate := func(level, path string, line int, message string) {
		fmt.Fprintf(&b, "::%s file=%s,line=%d::%s\n", level, property.Replace(path), line, data.Replace(message))
	}
	each(r, "notice", func(level string, v check.Violation) { annotate(level, v.Path, v.Line, explain(v)) })
	for _, p := range r.NotRun {
		annotate("warning", p.Path, p.Line, p.Message)
	}
	return b.String()
}

func explain(v check.Violation) string {
	return fmt.Sprintf("%s\n%s:%d: %s", v.Message, v.Rule.Path, v.Rule.Line, v.Rule.Text)
}

type object = map[string]any

// SARIF returns the findings as a SARIF 2.1.0 log, ready to be written as JSON.
func SARIF(r *agent.Report, version string) any {
	locations := func(path string, line int) []object {
		file, region := object{"uri": (&url.URL{Path: path}).String()}, object{"startLine": max(line, 1)}
		return []object{{"physicalLocation": object{"artifactLocation": file, "region": region}}}
	}
	descriptors, results, notifications := []object{}, []object{}, []object{}
	each(r, "note", func(level string, v check.Violation) {
		text := cmp.Or(v.Rule.Text, v.Rule.String())
		id := fmt.Sprintf("%s/%.4x", v.Rule.Path, sha256.Sum256([]byte(text))) // the same when its rule moves down
		if !slices.ContainsFunc(descriptors, func(d object) bool { return d["id"] == id }) {
			help := fmt.Sprintf("%s\nThe rule is at %s:%d.", text, v.Rule.Path, v.Rule.Line)
			descriptors = append(descriptors, object{"id": id, "shortDescription": object{"text": text},
				"fullDescription": object{"text": text}, "help": object{"text": help}})
		}
		result := object{"ruleId": id, "level": level, "message": object{"text": explain(v)},
			"locations": locations(v.Path, v.Line)}
		if level == "note" {
			result["suppressions"] = []object{{"kind": "inSource", "justification": v.Message}}
		}
		results = append(results, result)
	})
	complete := !slices.ContainsFunc(r.NotRun, func(p rules.Problem) bool { return p.Severity != rules.Warning })
	for _, p := range r.NotRun {
		notifications = append(notifications, object{"level": cmp.Or(p.Severity, rules.Error),
			"message": object{"text": p.Message}, "locations": locations(p.Path, p.Line)})
	}
	return object{"version": "2.1.0", "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "runs": []object{{
		"tool":        object{"driver": object{"name": "agent", "version": version, "rules": descriptors}},
		"invocations": []object{{"executionSuccessful": complete, "toolExecutionNotifications": notifications}},
		"results":     results,
	}}}
}
