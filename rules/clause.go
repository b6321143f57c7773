package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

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
	if c.Kind != Code {
		text = listMarker().ReplaceAllString(scan(text, func(int, string) {}, false), "")
		if strings.HasPrefix(strings.TrimSpace(text), "<!--") {
			_, text, _ = strings.Cut(text, "-->")
		}
	}
	return oneLine(text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func size(clauses ...Clause) (chars int) {
	for _, c := range clauses {
		chars += utf8.RuneCountInString(c.Text)
	}
	return chars
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	listMarker   = lazy(`^[\s>]*(?:[-*+]|\d+[.)])\s+`)
	criticalMark = lazy(`(?:\b|__)(?:CRITICAL|REQUIRED)(?:\*\*|__)?\s?[:：]`)

	// Only blocks matter here, and inline parsing is where Markdown can be made slow.
	blocks = sync.OnceValue(func() parser.Parser {
		return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	})
)

func splitClauses(path string, lines []string) (clauses []Clause) {
	starts := clauseStarts(lines)
	length := 0 // of the last clause
	for i, line := range lines {
		switch last := len(clauses) - 1; {
		case blank(line):
		case last >= 0 && starts[i] == "" &&
			(clauses[last].Kind == Code || length < longClause || strings.Contains(line, "agent:")):
			clauses[last].EndLine, length = i+1, length+len(line)
		default:
			clauses = append(clauses, Clause{Path: path, Line: i + 1, EndLine: i + 1, Kind: cmp.Or(starts[i], Prose)})
			length = len(line)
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
	return (strings.Contains(text, "CRITICAL") || strings.Contains(text, "REQUIRED")) && criticalMark().MatchString(text)
}

// clauseStarts returns, for each line, the kind of clause that begins there, if one does.
func clauseStarts(lines []string) []ClauseKind {
	var source []byte
	offsets := make([]int, len(lines))
	for i, line := range lines {
		offsets[i] = len(source)
		if len(line)-len(strings.TrimLeft(line, " \t>-*+.)0123456789")) > maxMargin && !delimiter(line) {
			line = "text"
		}
		source = append(append(source, line...), '\n')
	}
	lineAt := func(offset int) int { return sort.SearchInts(offsets, offset+1) - 1 }
	starts := make([]ClauseKind, len(lines))
	_ = ast.Walk(blocks().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || n.Pos() < 0 {
			return ast.WalkContinue, nil
		}
		line := lineAt(n.Pos())
		switch n.Kind() {
		case ast.KindHeading:
			if n.Lines().Len() > 0 {
				line = lineAt(n.Lines().At(0).Start)
			}
			starts[line] = Heading
		case ast.KindFencedCodeBlock, ast.KindCodeBlock:
			starts[line] = Code
		case ast.KindListItem, ast.KindThematicBreak:
			starts[line] = Prose
		case ast.KindParagraph, ast.KindTextBlock, ast.KindHTMLBlock:
			if !checksClauseAbove(n, lines, line) {
				starts[line] = Prose
			}
			comment := strings.HasPrefix(strings.TrimSpace(lines[line]), "<!--")
			for i := range n.Lines().Len() {
				row := lineAt(n.Lines().At(i).Start)
				trimmed := strings.TrimSpace(lines[row])
				if !comment && (strings.HasPrefix(trimmed, "|") || strings.HasPrefix(trimmed, "- ")) {
					starts[row] = Prose
				}
			}
		}
		return ast.WalkContinue, nil
	})
	return starts
}

// checksClauseAbove reports whether a block is a check on a line of its own, below a clause that is not code.
// One that has a gap above it and text right below is about that text.
func checksClauseAbove(n ast.Node, lines []string, at int) bool {
	if n.Kind() != ast.KindHTMLBlock || !checkComment().MatchString(lines[at]) {
		return false
	}
	if at > 0 && blank(lines[at-1]) && indent(lines[at]) == 0 {
		below := slices.IndexFunc(lines[at:], func(line string) bool { return !checkComment().MatchString(line) })
		if below > 0 && !blank(lines[at+below]) && lines[at+below][0] != '#' {
			return false
		}
	}
	above := n.PreviousSibling()
	if above == nil {
		return n.Parent().Kind() != ast.KindDocument
	}
	for above.LastChild() != nil {
		above = above.LastChild()
	}
	return above.Kind() != ast.KindFencedCodeBlock && above.Kind() != ast.KindCodeBlock
}
