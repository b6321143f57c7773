// Package render puts rules and reports into the forms that front ends show. It writes and cleans nothing.
package render

import (
	"cmp"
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
	var b strings.Builder
	for _, p := range problems {
		fmt.Fprintf(&b, "%s [%s]\n", p, p.Code)
	}
	return b.String()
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
