// Package report puts what the checks found into the formats of `agent check`: text, GitHub and SARIF.
package report

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ruleagent/agent"
	"ruleagent/rules/check"
)

// Text lists the findings for a person, each with its rule's own line.
func Text(r *agent.Report) string {
	var b strings.Builder
	for _, v := range slices.Concat(r.Violations, r.Waivers) {
		fmt.Fprintln(&b, v)
	}
	for _, p := range r.NotRun {
		fmt.Fprintf(&b, "%s:%d: not run: %s\n", p.Path, p.Line, p.Message)
	}
	return b.String()
}

// Summary names the rules whose checks are lifted, and counts what was looked at and found.
func Summary(r *agent.Report) string {
	counts := fmt.Sprintf("files: %d, checks: %d, violations: %d, waived: %d, not run: %d",
		r.Files, r.Checks, len(r.Violations), len(r.Waivers), len(r.NotRun))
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
	for _, v := range r.Violations {
		annotate("error", v.Path, v.Line, explain(v))
	}
	for _, v := range r.Waivers {
		annotate("notice", v.Path, v.Line, explain(v))
	}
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
	described := map[string]bool{}
	for i, v := range slices.Concat(r.Violations, r.Waivers) {
		id := fmt.Sprintf("%s:%d", v.Rule.Path, v.Rule.Line)
		if !described[id] {
			described[id] = true
			descriptors = append(descriptors, object{"id": id, "shortDescription": object{"text": v.Rule.Text}})
		}
		result := object{"ruleId": id, "level": "error", "message": object{"text": explain(v)},
			"locations": locations(v.Path, v.Line)}
		if i >= len(r.Violations) {
			result["suppressions"] = []object{{"kind": "inSource", "justification": v.Message}}
		}
		results = append(results, result)
	}
	for _, p := range r.NotRun {
		notifications = append(notifications,
			object{"level": "error", "message": object{"text": p.Message}, "locations": locations(p.Path, p.Line)})
	}
	return object{"version": "2.1.0", "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "runs": []object{{
		"tool":        object{"driver": object{"name": "agent", "version": version, "rules": descriptors}},
		"invocations": []object{{"executionSuccessful": len(r.NotRun) == 0, "toolExecutionNotifications": notifications}},
		"results":     results,
	}}}
}
