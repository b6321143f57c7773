package term

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elliotchance/pie/v2"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
)

// describe renders the events that stand alone. Each has its own mark, so they differ without colour too.
func describe(e agent.Event) []row {
	text := strings.TrimRight(Clean(e.Text), "\n")
	switch {
	case e.Type == agent.EventHeld:
		return []row{marked(magenta.on("‖"), magenta.on("Held: ")+cmp.Or(text, oneLine(e.Path)))}
	case text == "" || e.Progress():
		return nil
	case e.Type == agent.EventRules:
		return []row{marked(faint.on("§"), faint.on(text))}
	case e.Type == agent.EventViolation:
		offence, rule, _ := strings.Cut(text, "\n")
		return append([]row{marked(red.on("▲"), red.on("Violation: ")+offence)}, textRows("  ", rule)...)
	case e.Type == agent.EventWhy:
		return textRows(cyan.on("┃ "), text)
	}
	return []row{marked(yellow.on("!"), text)}
}

// How many lines are shown of a command's output, and of a diff or the user's message; and how much of one.
const shortOutput, shortDiff, widest = 5, 40, 240

// callRows shows a call that has ended: whole, or with the end of its output and the start of its diff.
func (t *transcript) callRows(e agent.Event, whole bool) []row {
	mark, status := green.on("✓"), ""
	failed := e.Status != "ok" && e.Status != ""
	if failed {
		mark, status = red.on("✗"), " ("+oneLine(e.Status)+")"
	}
	call, output, diff := bold.on(oneLine(e.Tool))+" "+oneLine(e.Text), outputLines(e.Output), diffRows(Clean(e.Diff))
	if strings.HasPrefix(e.Diff, "--- ") && strings.Count(e.Diff, "\n+++ ") == 1 {
		diff = last(diff, len(diff)-2) // the call has named the file
	}
	if whole {
		return slices.Concat([]row{marked(mark, call+red.on(status))}, outputRows(output, unlimited), diff)
	}
	if n := len(output) - shortOutput; n > 1 {
		output = append([]string{"… " + count(n, "earlier line") + t.unfold}, output[n:]...)
	}
	rows := []row{marked(mark, cut(call, max(min(t.width, widest)-2-len(status), 12))+red.on(status))}
	if e.Tool == "shell" && e.Status != "refused" {
		rows = append(rows, outputRows(output, min(t.width, widest))...)
	} else if failed { // a reason is worth wrapping
		rows = append(rows, outputRows(output, widest)...)
	}
	return append(rows, abridge(diff, t.unfold)...)
}

func outputLines(output string) []string {
	return slices.Collect(strings.Lines(strings.Trim(Clean(newlines(output)), "\n")))
}

func outputRows(lines []string, width int) (rows []row) {
	for _, line := range lines {
		text := cut(strings.TrimSuffix(line, "\n"), width-4)
		rows = append(rows, row{first: faint.on("  │ "), rest: faint.on("  │ "), text: faint.on(text)})
	}
	return rows
}

func abridge(rows []row, unfold string) []row {
	if n := len(rows) - shortDiff; n > 1 {
		return append(rows[:shortDiff], marked(" ", faint.on("… "+count(n, "more line")+unfold)))
	}
	return rows
}

func messageRows(text string) []row {
	rows := pie.Map(split(Clean(text)), func(line string) row { return marked(" ", bold.on(line)) })
	rows[0].first = (bold + cyan).on("› ")
	return abridge(rows, "")
}

// textRows keeps each line's indentation when it wraps.
func textRows(margin, text string) (rows []row) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		body := strings.TrimLeft(line, " ")
		indent := margin + line[:len(line)-len(body)]
		rows = append(rows, row{first: indent, rest: indent, text: strings.TrimSuffix(body, "\n")})
	}
	return rows
}

func diffRows(diff string) (rows []row) {
	colours := map[byte]style{'+': green, '-': red, '@': faint}
	for line := range strings.Lines(diff) {
		rows = append(rows, row{"  ", faint.on("↳ "), colours[line[0]].on(strings.TrimSuffix(line, "\n")), true})
	}
	return rows
}

func summary(e agent.Event) (rows []row) {
	for _, c := range e.Citations {
		place := fmt.Sprintf("%s:%d", oneLine(c.Path), c.Line)
		if c.Verified {
			rows = append(rows, marked(green.on("§"), cyan.on(place)+" "+oneLine(c.Text)))
		} else {
			rows = append(rows, marked(red.on("?"), red.on(place+" is not verified: ")+oneLine(c.Reason)))
		}
	}
	if e.Facts != nil {
		rows = append(rows, marked(cyan.on("="), oneLine(e.Facts.String())))
	}
	if e.Usage != nil && e.Usage.Input+e.Usage.Output > 0 {
		rows = append(rows, marked(" ", faint.on("tokens: "+render.Usage(*e.Usage))))
	}
	return rows
}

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
