package term

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// lineStart matches a line that opens a block of code, or else the indentation and the marks of lists and quotations.
var lineStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^ *(```+|~~~+)[^`]*$" + `|^ *(> ?|[-*+] +|\d+[.)] +)*`)
})

// page renders Markdown a line at a time, so that no line changes once it is shown. Blocks keep their written shape.
type page struct {
	fence  string // what opened the block of code that the next line is in
	indent string // empty until the first row, which has a bullet instead
}

func (p *page) rows(source string) (rows []row) {
	for line := range strings.Lines(Clean(source)) {
		line = strings.TrimRight(strings.ReplaceAll(line, "\t", "    "), " \n")
		if *p == (page{}) {
			line = strings.TrimSpace(line)
		}
		r, shown := p.row(line)
		if shown && (p.indent != "" || line != "") {
			rows = append(rows, row{cmp.Or(p.indent, "• ") + r.first, "  " + r.rest, r.text, r.exact})
			p.indent = "  "
		}
	}
	return rows
}

func (p *page) row(line string) (_ row, shown bool) {
	start := lineStart().FindStringSubmatch(line)
	margin, fence, mark := start[0], start[1], start[2]
	switch {
	case p.fence == "" && fence != "":
		p.fence = fence
		return row{}, false
	case p.fence != "" && strings.HasPrefix(fence, p.fence) && strings.HasSuffix(line, fence):
		p.fence = ""
		return row{}, false
	case p.fence != "" || len(margin) >= 4 && mark == "":
		return row{text: cyan.on(line), exact: true}, true
	}
	s, source := plain, []byte(line[len(margin):])
	if strings.HasPrefix(line, "#") {
		s = bold
	}
	spans := parser.NewParser(parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...)).Parse(text.NewReader(source))
	return row{first: margin, rest: strings.Repeat(" ", len(margin)), text: inline(spans, source, s)}, true
}

func inline(parent ast.Node, source []byte, s style) (line string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			value := n.Value(source)
			if !n.IsRaw() {
				value = util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
			}
			line += s.on(Clean(string(value))) // again, since an entity can spell a control character
		case *ast.CodeSpan:
			code := inline(n, source, s+cyan)
			if noColor() {
				code = "`" + code + "`"
			}
			line += code
		case *ast.Emphasis:
			line += inline(n, source, s+[]style{italic, bold}[n.Level-1])
		case *ast.Link:
			line += inline(n, source, s+under) + faint.on(" ("+string(n.Destination)+")")
		case *ast.Image:
			line += inline(n, source, s) + faint.on(" ("+string(n.Destination)+")")
		case *ast.AutoLink:
			line += (s + under).on(string(n.Label(source)))
		case *ast.RawHTML:
			line += s.on(string(n.Segments.Value(source)))
		default:
			line += inline(n, source, s)
		}
	}
	return line
}
