package term

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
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
	return ansi.Truncate(strings.ReplaceAll(s, "\t", "    "), width, "…")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
