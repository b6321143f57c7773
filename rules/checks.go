package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ruleagent/rules/internal/kind"
)

// CheckKind says what a check tests.
type CheckKind string

// The kinds of check. Package check evaluates them.
const (
	Forbid        CheckKind = "forbid"
	Require       CheckKind = "require"
	Protect       CheckKind = "protect"
	ForbidCommand CheckKind = "forbid-command"
	Run           CheckKind = "run"
)

// Check is a mechanical test, written in a comment beside a clause. It is a plain value that outlives its rule.
type Check struct {
	Kind         CheckKind `json:"kind"`
	Arg          string    `json:"arg"`
	In           []string  `json:"in,omitempty"`  // its own patterns, else its rule's; none means every file
	Dir          string    `json:"dir,omitempty"` // what the patterns are relative to, and where a command runs
	BeforeCommit bool      `json:"before_commit,omitempty"`
	Warn         bool      `json:"warn,omitempty"` // it reports, and neither refuses nor fails
	Path         string    `json:"path"`           // these three give its clause
	Line         int       `json:"line"`
	Text         string    `json:"text"`
}

func (c Check) row() kind.Kind { return kind.All[string(c.Kind)] }

func kindNames() []string { return slices.Sorted(maps.Keys(kind.All)) }

// Covers reports whether the check applies to a file.
func (c Check) Covers(path string) bool {
	m, err := compile(c.In)
	return err == nil && m.covers(c.Dir, path)
}

// String returns the check as it is written after "agent:".
func (c Check) String() string {
	quote := func(arg string) string {
		if strings.Contains(arg, "`") {
			return "`` " + arg + " ``"
		}
		return "`" + arg + "`"
	}
	text := string(c.Kind) + " " + quote(c.Arg)
	if len(c.In) > 0 && !c.row().CoversArgument() {
		text += " in " + quote(strings.Join(c.In, ", "))
	}
	if c.BeforeCommit {
		text += " before commit"
	}
	if c.Warn {
		text += " warn"
	}
	return text
}

// ParseCheck reads a check as it is written after "agent:", such as "forbid `TODO` in `*.go`".
func ParseCheck(text string) (Check, error) {
	words := append(checkWord().FindAllString(text, -1), "", "", "") // none is missing, and one ends the list
	c := Check{Kind: CheckKind(strings.ToLower(words[0])), Arg: unspan(words[1])}
	row := c.row()
	switch {
	case row.Subject == "":
		return c, fmt.Errorf("%.40q is not a check; use one of %s", words[0], strings.Join(kindNames(), ", "))
	case len(text) > maxCheckLen:
		return c, fmt.Errorf("it is longer than %d bytes", maxCheckLen)
	case blank(c.Arg):
		return c, fmt.Errorf("agent:%s needs its argument in backticks, as in <!-- agent:%[1]s `...` -->", c.Kind)
	case row.CoversArgument():
		c.In = splitList(c.Arg)
	}
	takesPatterns := !row.CoversArgument() && c.Kind != ForbidCommand
	for i := 2; words[i] != ""; i++ {
		switch word := words[i]; {
		case word == "before commit" && c.Kind == Run:
			c.BeforeCommit = true
		case word == "warn":
			c.Warn = true
		case takesPatterns && word == "in" && unspan(words[i+1]) != "":
		case takesPatterns && unspan(word) != "" && slices.Contains(words[:i], "in"):
			c.In = append(c.In, splitList(unspan(word))...)
		default:
			return c, fmt.Errorf("%.40q cannot follow agent:%s", word, c.Kind)
		}
	}
	_, argErr := row.Compile(c.Arg)
	if row.Subject == "sets" { // its argument is other patterns
		_, argErr = Glob("", c.Arg)
	}
	_, globErr := compile(c.In)
	return c, errors.Join(argErr, globErr)
}

var checkWord = lazy(codeSpan + "|before commit|[^\\s,`]+")

// unspan returns what a code span holds, or nothing for another word.
func unspan(word string) string {
	text := strings.Trim(word, "`")
	if strings.HasPrefix(word, "``") {
		return strings.TrimPrefix(strings.TrimSuffix(text, " "), " ")
	} else if text == word {
		return ""
	}
	return text
}

// codeSpan takes up to four backticks, since a regular expression cannot count them. An unclosed run stands alone.
const codeSpan = "(?s:````[^`].*?````|```[^`].*?```|``[^`].*?``|`[^`]+`|`+)"

// markup matches a code span, which is its first group, or a check comment outside one, whose text is the other two.
// It also matches a check that lacks its colon, so that this is reported.
var markup = lazy(`(?s)(` + codeSpan + `)|<!--+\s*(?:(?i:agent)\s?[:：]|((?i:agent)[ _-](?:` +
	strings.Join(kindNames(), "|") + `)[\w-]*\s*` + codeSpan + `))((?:` + codeSpan + `|.)*?)(?:-->|$)`)

func (r *Rule) readChecks() {
	count := 0
	for i, clause := range r.Clauses {
		if clause.Kind == Code || !strings.Contains(clause.Text, "<!--") {
			continue
		}
		line, prose := r.ownerOf(i)
		for _, at := range markup().FindAllStringSubmatchIndex(clause.Text, -1) {
			text := strings.TrimRight(string(markup().ExpandString(nil, "$2$3", clause.Text, at)), "-")
			if clause.Text[at[0]] == '`' || strings.HasPrefix(text, "allow") {
				continue
			}
			count++
			if count > maxChecks {
				r.report(1, "check too many", maxChecks)
				return
			}
			if strings.HasPrefix(strings.TrimSpace(clause.Text), "|") { // a table's cell must escape every bar
				text = strings.ReplaceAll(text, `\|`, "|")
			}
			c, err := ParseCheck(text)
			if err != nil {
				r.report(clause.Line+strings.Count(clause.Text[:at[0]], "\n"), "check", err)
				continue
			}
			c.Path, c.Line, c.Text = r.Path, line, prose
			r.written = append(r.written, c)
		}
	}
}

// ownerOf returns the clause that the checks in another speak for. Checks that stand alone belong to the prose that
// follows at once, or else to the nearest text above that is no example.
func (r *Rule) ownerOf(i int) (line int, prose string) {
	c, next := r.Clauses[i], r.Clauses[min(i+1, len(r.Clauses)-1)]
	candidates := slices.Clone(r.Clauses[max(i-10, 0):i]) // bounded, or this would be quadratic
	if next.Line == c.EndLine+1 && next.Kind == Prose && indent(next.Text) >= indent(c.Text) {
		candidates = append(candidates, next)
	}
	for _, owner := range slices.Backward(append(candidates, c)) {
		if prose := owner.Prose(); prose != "" && owner.Kind != Code {
			return owner.Line, prose
		}
	}
	return c.Line, ""
}

// place gives each check the rule's folder, and the rule's patterns if it has none of its own.
func (r *Rule) place(checks []Check) []Check {
	placed := []Check{}
	for _, c := range checks {
		c.Dir = r.Dir
		if c.In == nil && c.Kind != ForbidCommand {
			c.In = r.Patterns
		}
		placed = append(placed, c)
	}
	return placed
}
