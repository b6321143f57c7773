package term

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"ruleagent/agent"
)

// No sequence reaches past the end of a line, so an unfinished one cannot hide the rest of a reply.
var sequences = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?` +
		`|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\a\x1b\x9c\n]*` +
		`|\x1b[ -/]*[0-~]?`)
})

// Clean removes control sequences, control characters other than \n and \t, and bidirectional overrides.
func Clean(s string) string {
	if strings.ContainsAny(s, "\x1b\u0090\u0098\u009b\u009d\u009e\u009f") {
		s = sequences().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, s)
}

// reveal is Clean for approvals: it drops nothing, and spells out what would not be seen, but not look-alike letters.
func reveal(s string) string {
	var b strings.Builder
	for i, r := range s {
		hidden := !unicode.IsPrint(r) || r == '\u2800' ||
			unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(s[i:], "\ufffd"):
			fmt.Fprintf(&b, "<0x%02X>", s[i])
		case hidden && r != '\n' && r != '\t':
			fmt.Fprintf(&b, "<%U>", r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func oneLine(s string) string { return strings.Join(strings.Fields(Clean(s)), " ") }

// style holds SGR parameters. Only the terminal's own palette is used, which suits any background.
type style string

const (
	plain   style = ""
	bold    style = ";1"
	faint   style = ";2"
	italic  style = ";3"
	under   style = ";4"
	red     style = ";31"
	green   style = ";32"
	yellow  style = ";33"
	magenta style = ";35"
	cyan    style = ";36"
)

func noColor() bool { return os.Getenv("NO_COLOR") != "" }

// on styles each line of text by itself, so that lines can be shown apart.
func (s style) on(text string) string {
	if s == plain || text == "" || noColor() {
		return text
	}
	start := "\x1b[" + string(s[1:]) + "m"
	return start + strings.ReplaceAll(text, "\n", ansi.ResetStyle+"\n"+start) + ansi.ResetStyle
}

// row is text that has not been fitted to a width yet.
type row struct {
	first, rest string // margins of equal width, for the first line and the others
	text        string
	exact       bool // keep every space, and break only at the edge
}

func wrap(rows []row, width int) (lines []string) {
	for _, r := range rows {
		if ansi.StringWidth(r.first) > width-4 { // nested too deeply for this screen
			r.first, r.rest = "", ""
		}
		text, room := strings.ReplaceAll(r.text, "\t", "    "), max(width-ansi.StringWidth(r.first), 2)
		if !r.exact {
			text = ansi.Wrap(text, room, "")
		}
		text = lipgloss.Wrap(ansi.Hardwrap(text, room, true), 0, "") // only carries styles over the line breaks
		lines = append(lines, strings.Split(r.first+strings.ReplaceAll(text, "\n", "\n"+r.rest), "\n")...)
	}
	return lines
}

// marked is a row that hangs from a mark of one column.
func marked(mark, text string) row { return row{first: mark + " ", rest: "  ", text: text} }

func newlines(s string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s) }

func split(s string) []string { return strings.Split(strings.TrimSuffix(s, "\n"), "\n") }

func last[T any](s []T, n int) []T { return s[max(len(s)-max(n, 0), 0):] }

func cut(s string, width int) string {
	return ansi.Truncate(strings.ReplaceAll(s, "\t", "    "), min(width, 240), "…")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func tokens(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1000), ".0") + "k"
}

// describe renders the events that stand alone. Each has its own mark, so they differ without colour too.
func describe(e agent.Event, width int) []row {
	text := strings.TrimRight(Clean(e.Text), "\n")
	switch {
	case e.Type == agent.EventTool:
		return toolRows(e, width)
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

func toolRows(e agent.Event, width int) []row {
	const outputLines = 5
	mark, status := green.on("✓"), ""
	failed := e.Status != "ok" && e.Status != ""
	if failed {
		mark, status = red.on("✗"), " ("+oneLine(e.Status)+")"
	}
	call := cut(bold.on(oneLine(e.Tool))+" "+oneLine(e.Text), max(width-2-len(status), 12))
	rows := []row{marked(mark, call+red.on(status))}
	if output := strings.Trim(Clean(e.Output), "\n"); output != "" && (failed || e.Tool == "shell") {
		lines := split(output)
		if n := len(lines) - outputLines; n > 1 {
			lines = append([]string{"… " + count(n, "earlier line")}, lines[n:]...)
		}
		if e.Tool != "shell" || e.Status == "refused" {
			width = unlimited // a reason is worth wrapping
		}
		for _, line := range lines {
			rows = append(rows, row{first: faint.on("  │ "), rest: faint.on("  │ "), text: faint.on(cut(line, width-4))})
		}
	}
	diff := diffRows(Clean(e.Diff))
	if strings.HasPrefix(e.Diff, "--- ") && strings.Count(e.Diff, "\n+++ ") == 1 {
		diff = last(diff, len(diff)-2) // the call has named the file
	}
	return append(rows, abridge(diff)...)
}

func abridge(rows []row) []row {
	const diffLines = 40 // of a tool call's diff, or of the user's message
	if n := len(rows) - diffLines; n > 1 {
		return append(rows[:diffLines], marked(" ", faint.on("… "+count(n, "more line"))))
	}
	return rows
}

func thoughtRows(text string) []row {
	return textRows("  ", (faint + italic).on(strings.TrimSpace(Clean(text))))
}

func messageRows(text string) (rows []row) {
	for _, line := range split(Clean(text)) {
		rows = append(rows, marked(" ", bold.on(line)))
	}
	rows[0].first = (bold + cyan).on("› ")
	return abridge(rows)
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
	u, about := cmp.Or(e.Usage, &agent.Usage{}), ""
	if u.Estimated {
		about = "~"
	}
	var parts []string
	formats := []string{about + "%s in", "%s cached", about + "%s out", about + "%s router", "~%s rules"}
	for i, n := range []int{u.Input, u.Cached, u.Output, u.Router, u.Rules} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf(formats[i], tokens(n)))
		}
	}
	if len(parts) > 0 {
		rows = append(rows, marked(" ", faint.on("tokens: "+strings.Join(parts, " · "))))
	}
	return rows
}

// questionRows shows all that is to be approved. The margin tells a new line from a wrapped one.
func questionRows(q agent.Question) []row {
	rows := []row{marked((bold + yellow).on("?"), bold.on(reveal(q.Title)))}
	for line := range strings.Lines(reveal(q.Command)) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", faint.on("⇥   "))
		rows = append(rows, row{faint.on("  │ "), faint.on("  ↳ "), line, true})
	}
	return append(rows, diffRows(reveal(q.Diff))...)
}

func choiceRows(q agent.Question) []row {
	choice := func(key, text string) row { return row{first: "  " + bold.on(key) + " ", rest: "    ", text: text} }
	rows := []row{choice("y", "yes, once")}
	if q.Always != "" {
		rows = append(rows, choice("a", "always for `"+reveal(q.Always)+"` in this project"))
	}
	return append(rows, choice("n", "no, with a reason if you like"))
}

func answerRows(q agent.Question, typed string) []row {
	a := decide(q, typed)
	said := strings.TrimSuffix("no: "+Clean(a.Reason), ": ")
	if a.Always {
		said = "always for `" + reveal(q.Always) + "`"
	} else if a.Yes {
		said = "yes"
	}
	return []row{marked(" ", faint.on("→ "+said))}
}

// decide reads a whole answer. Whatever is more than a plain yes is a refusal, and its words are the reason.
func decide(q agent.Question, line string) agent.Answer {
	line = strings.TrimSpace(line)
	switch strings.ToLower(line) {
	case "y", "yes":
		return agent.Answer{Yes: true}
	case "a", "always":
		return agent.Answer{Yes: q.Always != "", Always: q.Always != ""}
	case "n", "no":
		return agent.Answer{}
	}
	return agent.Answer{Reason: strings.TrimPrefix(line, "n ")}
}
