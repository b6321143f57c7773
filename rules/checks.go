package rules

import (
	"errors"
	"fmt"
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

func (c Check) row() kind.Kind { return kind.Named(string(c.Kind)) }

func kindNames() []string { return mapped(kind.All, func(k kind.Kind) string { return k.Name }) }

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
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text+" ", " \t\n`")
	c := Check{Kind: CheckKind(strings.ToLower(text[:end]))}
	row := c.row()
	if row.Name == "" {
		names := kindNames()
		return c, fmt.Errorf("%q is not a check; use %s or %s",
			shorten(text[:end], 40), strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
	}
	if len(text) > maxCheckLen {
		return c, fmt.Errorf("it is longer than %d bytes", maxCheckLen)
	}
	arg, rest, ok := cutSpan(strings.TrimSpace(text[end:]))
	c.Arg = arg
	if !ok || blank(arg) {
		return c, fmt.Errorf("agent:%s needs its argument in backticks, as in <!-- agent:%[1]s `...` -->", c.Kind)
	}
	for rest = strings.TrimSpace(rest); rest != ""; rest = strings.TrimSpace(rest) {
		after, saysIn := strings.CutPrefix(rest, "in")
		globs, after, spanned := cutSpan(strings.TrimLeft(after, " \t\n,"))
		switch {
		case strings.HasPrefix(rest, "before commit") && c.Kind == Run:
			c.BeforeCommit, rest = true, rest[len("before commit"):]
		case strings.HasPrefix(rest, "warn"):
			c.Warn, rest = true, rest[len("warn"):]
		case !spanned || !saysIn && c.In == nil || row.CoversArgument() || c.Kind == ForbidCommand:
			return c, fmt.Errorf("%q cannot follow agent:%s", shorten(rest, 40), c.Kind)
		default:
			c.In, rest = append(c.In, splitList(globs)...), after
		}
	}
	if row.CoversArgument() {
		c.In = splitList(c.Arg)
	}
	_, argErr := row.Compile(c.Arg)
	if row.Subject == "sets" { // its argument is other patterns
		_, argErr = compile(splitList(c.Arg))
	}
	_, globErr := compile(c.In)
	return c, errors.Join(argErr, globErr)
}

// codeSpan takes up to four backticks, since a regular expression cannot count them. An unclosed run stands alone.
const codeSpan = "(?s:````[^`].*?````|```[^`].*?```|``[^`].*?``|`[^`]+`|`+)"

// markup matches a code span, which is its first group, or a check comment outside one, whose text is the other two.
// It also matches a check that lacks its colon, so that this is reported.
var markup = lazy(`(?is)(` + codeSpan + `)|<!--+\s*(?:agent\s?[:：]|(agent[ _-](?:` + strings.Join(kindNames(), "|") +
	`)[\w-]*\s*` + codeSpan + `))((?:` + codeSpan + `|.)*?)(?:-->|$)`)

func (r *Rule) readChecks() {
	count := 0
	for i, clause := range r.Clauses {
		if clause.Kind == Code || !strings.Contains(clause.Text, "<!--") {
			continue
		}
		owner := r.ownerOf(i)
		prose := owner.Prose()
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
			c.Path, c.Line, c.Text = r.Path, owner.Line, prose
			r.written = append(r.written, c)
		}
	}
}

// ownerOf returns the clause that the checks in another speak for. Checks that stand alone belong to the prose that
// follows at once, or else to that before the example above them.
func (r *Rule) ownerOf(i int) Clause {
	c := r.Clauses[i]
	switch {
	case c.Prose() != "":
	case i+1 < len(r.Clauses) && r.Clauses[i+1].Line == c.EndLine+1 && r.Clauses[i+1].Kind == Prose &&
		indent(r.Clauses[i+1].Text) >= indent(c.Text):
		return r.Clauses[i+1]
	case i >= 2 && r.Clauses[i-1].Kind == Code && r.Clauses[i-2].Kind == Prose:
		return r.Clauses[i-2]
	}
	return c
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

// cutSpan reads the code span that text starts with.
func cutSpan(text string) (span, rest string, ok bool) {
	ticks := text[:len(text)-len(strings.TrimLeft(text, "`"))]
	if ticks == "" {
		return "", text, false
	}
	span, rest, ok = strings.Cut(text[len(ticks):], ticks)
	if len(ticks) > 1 {
		span = strings.TrimPrefix(strings.TrimSuffix(span, " "), " ")
	}
	return span, rest, ok
}
