package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/elliotchance/pie/v2"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// ClauseKind says what sort of Markdown a clause is.
type ClauseKind string

// Prose is a list item, a paragraph or a table row.
const (
	Prose   ClauseKind = "prose"
	Heading ClauseKind = "heading"
	Code    ClauseKind = "code"
)

// Clause is the unit in which a rule is cited and cut. Every line of a rule that is not blank is in exactly one.
type Clause struct {
	Path     string     `json:"path"`
	Line     int        `json:"line"` // counted from 1, in the file as it is saved
	EndLine  int        `json:"end_line"`
	Text     string     `json:"text"` // as written
	Kind     ClauseKind `json:"kind"`
	Heading  string     `json:"heading,omitempty"`  // the nearest above it, and any line that introduces its list
	Critical bool       `json:"critical,omitempty"` // marked CRITICAL: or REQUIRED:
}

// Place returns path:line.
func (c Clause) Place() string { return fmt.Sprintf("%s:%d", c.Path, c.Line) }

// Prose returns the text on one line, without its list marker and checks. A comment has none.
func (c Clause) Prose() string {
	text := c.Text
	if c.Kind != Code && strings.Contains(text, "<!--") {
		text = markup().ReplaceAllString(text, "$1")
	}
	if c.Kind != Code {
		text = leadIn().ReplaceAllString(text, "")
	}
	return oneLine(text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func size(clauses ...Clause) int {
	return pie.Sum(pie.Map(clauses, func(c Clause) int { return utf8.RuneCountInString(c.Text) }))
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	listMarker   = lazy(`^[\s>]*(?:[-*+]|\d+[.)])\s+`)
	leadIn       = lazy(`(?s)^(?:[\s>]*(?:[-*+]|\d+[.)])\s+)?(?:\s*<!--.*?(?:-->|$))?`) // a marker, a comment
	criticalMark = lazy(`(?:\b|__)(?:CRITICAL|REQUIRED)(?:\*\*|__)?\s?[:：]`)

	blockKinds = map[ast.NodeKind]ClauseKind{
		ast.KindHeading: Heading, ast.KindFencedCodeBlock: Code, ast.KindCodeBlock: Code, ast.KindListItem: Prose,
		ast.KindThematicBreak: Prose, ast.KindParagraph: Prose, ast.KindTextBlock: Prose, ast.KindHTMLBlock: Prose,
	}
	// Only blocks matter here, and inline parsing is where Markdown can be made slow.
	blocks = sync.OnceValue(func() parser.Parser {
		return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	})
)

// splitClauses starts a clause at each block, and at each row of a table or line of a long paragraph.
// A check stays with the text that it touches.
func splitClauses(path string, lines []string) (clauses []Clause) {
	length, comment := 0, false // of the last clause, and of the last block
	for i, block := range blockStarts(lines) {
		line, last := strings.TrimSpace(lines[i]), len(clauses)-1
		comment = block == "" && comment || block != "" && strings.HasPrefix(line, "<!--")
		row := !comment && (strings.HasPrefix(line, "|") || strings.HasPrefix(line, "- "))
		joins := block == ""
		if last >= 0 && clauses[last].Kind != Code {
			check := comment && clauses[last].EndLine == i && (line == "<!--" || strings.Contains(line, "agent:"))
			joins = check || joins && !row && (length < longClause || strings.Contains(line, "agent:"))
		}
		switch {
		case line == "":
		case joins && last >= 0:
			clauses[last].EndLine, length = i+1, length+len(lines[i])
		default:
			clauses = append(clauses, Clause{Path: path, Line: i + 1, EndLine: i + 1, Kind: cmp.Or(block, Prose)})
			length = len(lines[i])
		}
	}
	fillClauses(clauses, lines)
	return clauses
}

// fillClauses gives each clause its text, and what it takes from the heading and from a line that leads into its list.
func fillClauses(clauses []Clause, lines []string) {
	var heading, lead string
	for i := range clauses {
		c := &clauses[i]
		c.Text = strings.Join(lines[c.Line-1:c.EndLine], "\n")
		item := c.Kind == Prose && listMarker().MatchString(c.Text)
		siblingOfLead := item && indent(c.Text) == 0 && lead != "" && listMarker().MatchString(lead)
		if c.Kind == Heading {
			heading, lead = shorten(strings.Trim(c.Text, "#=- \n"), 200), ""
		} else if c.Kind == Prose && (!item || siblingOfLead) {
			lead = ""
		}
		c.Heading = strings.TrimSpace(heading + " " + lead)
		c.Critical = marked(c.Heading) || c.Kind != Code && marked(c.Text)
		if end := strings.TrimRight(c.Text, "*_ "); c.Kind == Prose && lead == "" &&
			(strings.HasSuffix(end, ":") || strings.HasSuffix(end, "：")) {
			lead = shorten(c.Text, 200)
		}
	}
}

func marked(text string) bool {
	hasWord := strings.Contains(text, "CRITICAL") || strings.Contains(text, "REQUIRED")
	return hasWord && criticalMark().MatchString(text)
}

// blockStarts returns, for each line, the kind of block that begins there, if one does.
func blockStarts(lines []string) []ClauseKind {
	var source []byte
	offsets := make([]int, len(lines))
	for i, line := range lines {
		offsets[i] = len(source)
		if len(line)-len(strings.TrimLeft(line, " \t>-*+.)0123456789")) > maxMargin && !delimiter(line) {
			line = "text"
		}
		source = append(append(source, line...), '\n')
	}
	starts := make([]ClauseKind, len(lines))
	_ = ast.Walk(blocks().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if kind := blockKinds[n.Kind()]; kind != "" && entering && n.Pos() >= 0 {
			starts[sort.SearchInts(offsets, n.Pos()+1)-1] = kind
		}
		return ast.WalkContinue, nil
	})
	return starts
}
