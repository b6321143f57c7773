// Package render puts rules and reports into the forms that front ends show. It writes and cleans nothing.
package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// OneLine joins the lines of text, and cuts it to limit characters.
func OneLine(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// Table aligns cells by their width on screen. A row's last cell widens no column.
func Table(rows [][]string) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			b.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		b.WriteString(row[len(row)-1] + "\n")
	}
	return b.String()
}

// Rules lists the rules that are sent and then the others, each group in order of precedence. With fold, a long
// reason gets a line of its own, where it can wrap without breaking the columns.
func Rules(res *rules.Resolution, problems []rules.Problem, fold bool) string {
	rows := map[bool][][]string{} // by whether they are sent
	for _, e := range res.Entries {
		rows[e.InForce()] = append(rows[e.InForce()], entryRows(e, fold)...)
	}
	if rows[false] != nil {
		rows[true] = append(rows[true], []string{"\nNot sent:"})
	}
	text := fmt.Sprintf("Sent, strongest first (%d of %d characters):\n", res.Used, res.Limit)
	text += Table(append(rows[true], rows[false]...))
	if len(problems) > 0 {
		text += "\n" + Problems(problems)
	}
	return text
}

func entryRows(e rules.Entry, fold bool) [][]string {
	reason := OneLine(e.Reason, 200)
	if e.Status != rules.Active && e.Status != rules.Waiting {
		reason = string(e.Status) + ": " + strings.TrimPrefix(reason, "disabled; ")
	}
	rows := [][]string{{"  " + e.Path, string(e.Trigger), strconv.Itoa(e.Chars), reason}}
	if fold && len(reason) > 18 {
		rows[0][3] = ""
		rows = append(rows, []string{"    " + reason})
	}
	for _, check := range e.Checks {
		rows = append(rows, []string{fmt.Sprintf("    line %d checks: %s", check.Line, check)})
	}
	return rows
}

func Numbered(clauses []rules.Clause) string {
	var b strings.Builder
	for _, clause := range clauses {
		for i, line := range strings.Split(clause.Text, "\n") {
			fmt.Fprintf(&b, "%4d  %s\n", clause.Line+i, line)
		}
	}
	return b.String()
}

func Problems(problems []rules.Problem) string {
	lines := pie.Map(problems, func(p rules.Problem) string { return fmt.Sprintf("%s [%s]\n", p, p.Code) })
	return strings.Join(lines, "")
}

// Usage counts tokens, and gives their price where that is known. It leaves out what is zero.
func Usage(u agent.Usage) string {
	about := ""
	if u.Estimated {
		about = "~"
	}
	var parts []string
	formats := []string{about + "%s in", "%s cached", about + "%s out", about + "%s router", "~%s rules"}
	for i, n := range []int{u.Input, u.Cached, u.Output, u.Router, u.Rules} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf(formats[i], Tokens(n)))
		}
	}
	if u.Cost != nil && u.CostIncomplete {
		parts = append(parts, fmt.Sprintf("at least $%.4f", *u.Cost))
	} else if u.Cost != nil {
		parts = append(parts, fmt.Sprintf("$%.4f", *u.Cost))
	}
	return cmp.Or(strings.Join(parts, " · "), "none")
}

func Tokens(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1000), ".0") + "k"
}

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
		if p.Code != "unjudged" { // which is about no check, and says so itself
			p.Message = "not run: " + p.Message
		}
		fmt.Fprintf(&b, "%s:%d: %s\n", p.Path, p.Line, p.Message)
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
