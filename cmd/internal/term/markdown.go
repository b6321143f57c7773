package term

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// page is rendered Markdown. Its number of rows does not depend on the width, so streaming survives a resize.
type page struct {
	rows    []row
	settled int // the rows before this one stay as they are, whatever lines are added to the source

	source      []byte
	first, rest string // the margins of the next row
}

func parse(source string) *page {
	p := &page{source: []byte(Clean(source)), first: "• ", rest: "  "}
	if source != "" { // most calls come between replies, and need no parser
		p.blocks(goldmark.DefaultParser().Parse(text.NewReader(p.source)))
	}
	return p
}

func (p *page) add(text string, exact bool) {
	p.rows = append(p.rows, row{p.first, p.rest, text, exact})
	p.first = p.rest
}

func (p *page) nest(n ast.Node, first, rest string) {
	outer, before := p.rest, len(p.rows)
	p.first, p.rest = p.first+first, p.rest+rest
	p.blocks(n)
	if len(p.rows) == before {
		p.add("", false)
	}
	p.first, p.rest = outer, outer
}

func (p *page) blocks(parent ast.Node) {
	for n, i := parent.FirstChild(), 0; n != nil; n, i = n.NextSibling(), i+1 {
		p.settled = len(p.rows)
		// Lists are always drawn tight: whether one is loose is not known until it ends.
		if i > 0 && parent.Kind() != ast.KindList && parent.Kind() != ast.KindListItem {
			p.add("", false)
		}
		switch n := n.(type) {
		case *ast.Heading:
			p.add(bold.on(strings.Repeat("#", n.Level)+" ")+p.inline(n, bold), false)
		case *ast.ThematicBreak:
			p.add(faint.on("───"), false)
		case *ast.Blockquote:
			p.nest(n, faint.on("│ "), faint.on("│ "))
		case *ast.List:
			p.blocks(n)
		case *ast.ListItem:
			mark := "- "
			if list := parent.(*ast.List); list.IsOrdered() {
				mark = fmt.Sprint(list.Start+i, ". ")
			}
			p.nest(n, mark, strings.Repeat(" ", len(mark)))
		case *ast.Paragraph, *ast.TextBlock:
			p.add(p.inline(n, plain), false)
		default: // code, HTML and link definitions, as written
			lines := string(n.Lines().Value(p.source))
			if h, ok := n.(*ast.HTMLBlock); ok && h.HasClosure() {
				lines += string(h.ClosureLine.Value(p.source))
			}
			for line := range strings.Lines(lines) {
				p.add(cyan.on(strings.TrimSuffix(line, "\n")), true)
				p.settled = len(p.rows)
			}
		}
	}
}

func (p *page) inline(parent ast.Node, s style) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			value := string(n.Value(p.source))
			if !n.IsRaw() { // cleaned again, since an entity can spell a control character
				value = Clean(string(util.ResolveEntityNames(util.ResolveNumericReferences(
					util.UnescapePunctuations([]byte(value))))))
			}
			b.WriteString(s.on(value))
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.WriteByte('\n')
			}
		case *ast.CodeSpan:
			code := p.inline(n, s+cyan)
			if noColor() {
				code = "`" + code + "`"
			}
			b.WriteString(code)
		case *ast.Emphasis:
			b.WriteString(p.inline(n, s+[]style{italic, bold}[n.Level-1]))
		case *ast.Link:
			b.WriteString(link(p.inline(n, s+under), n.Destination))
		case *ast.Image:
			b.WriteString(link(p.inline(n, s), n.Destination))
		case *ast.AutoLink:
			b.WriteString((s + under).on(string(n.Label(p.source))))
		case *ast.RawHTML:
			b.WriteString(s.on(string(n.Segments.Value(p.source))))
		}
	}
	return b.String()
}

func link(label string, target []byte) string {
	if ansi.Strip(label) == string(target) {
		return label
	}
	return label + faint.on(" ("+string(target)+")")
}
