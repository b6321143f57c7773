// Package render holds the plain text that several front ends show. It writes to no stream, and cleans nothing.
package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ruleagent/agent"
	"ruleagent/rules"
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
	rows := [][]string{{fmt.Sprintf("Sent, strongest first (%d of %d characters):", res.Used, res.Limit)}}
	var others [][]string
	for _, e := range res.Entries {
		if e.InForce() {
			rows = append(rows, entryRows(e, fold)...)
		} else {
			others = append(others, entryRows(e, fold)...)
		}
	}
	if others != nil {
		rows = append(rows, []string{"\nNot sent:"})
	}
	text := Table(append(rows, others...))
	if len(problems) > 0 {
		text += "\n" + Problems(problems)
	}
	return text
}

func entryRows(e rules.Entry, fold bool) [][]string {
	reason := OneLine(e.Reason, 200)
	if e.Status != rules.Active && e.Status != rules.Waiting {
		reason = string(e.Status) + ": " + reason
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

// Rule shows one rule whole, under its status.
func Rule(e rules.Entry) string {
	return fmt.Sprintf("%s (%s, %s, %s)\n%s: %s\n\n%s",
		e.Path, e.Scope, e.Format, e.Trigger, e.Status, e.Reason, Numbered(e.Clauses))
}

// Numbered shows clauses with their line numbers.
func Numbered(clauses []rules.Clause) string {
	var b strings.Builder
	for _, clause := range clauses {
		for i, line := range strings.Split(clause.Text, "\n") {
			fmt.Fprintf(&b, "%4d  %s\n", clause.Line+i, line)
		}
	}
	return b.String()
}

// Problems lists faults in rules, each with its code.
func Problems(problems []rules.Problem) string {
	var b strings.Builder
	for _, p := range problems {
		fmt.Fprintf(&b, "%s [%s]\n", p, p.Code)
	}
	return b.String()
}

// Usage is a phrase that follows "used".
func Usage(u agent.Usage) string {
	about := ""
	if u.Estimated {
		about = "about "
	}
	return fmt.Sprintf("%s%d tokens in (%d cached, about %d for rules) and %d out; %d of these for the router",
		about, u.Input, u.Cached, u.Rules, u.Output, u.Router)
}
