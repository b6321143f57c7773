package rules

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// Parse reads the content of one file in the dialect that its path suggests, without following its imports.
func Parse(path string, data []byte) (*Rule, []Problem) {
	f, place := formatAt(path, false)
	if place == "" { // read as our own rules are
		f, place = formatAt(".qoder/rules/", false)
	}
	r := newRule(Rule{Path: path, Scope: Project, Format: f.Name}, data, f.dialectAt(place))
	return r, r.problems
}

var commandPlace = lazy(`^(?:~/)?[^/]+/[^/]+/`)

// newRule completes a rule whose Path, Dir, Scope and Format are set.
func newRule(r Rule, data []byte, dialect *format) *Rule {
	r.Name, r.Trigger, r.Globs = stem(r.Path), AlwaysOn, []string{}
	if r.Skill() || path.Base(r.Path) == "RULE.md" {
		r.Name = path.Base(path.Dir(r.Path))
	} else if r.Dir != "" && !strings.Contains(r.Path[len(r.Dir):], "/") {
		r.Name = r.Dir + r.Name // api/AGENTS
	}
	r.parse(data, dialect)
	if r.Skill() && r.row().Only == "" { // a command goes by its path, as in git:sync, whatever its header calls it
		below := commandPlace().ReplaceAllString(r.Path[len(r.Dir):], "")
		r.Name = strings.ReplaceAll(path.Join(path.Dir(below), strings.TrimSuffix(stem(below), ".prompt")), "/", ":")
		r.Description = cmp.Or(r.Description, r.title())
	}
	if r.Skill() { // one word, to follow a slash
		r.Name = strings.Join(strings.Fields(r.Name), "-")
	}
	r.Checks = r.place(r.written)
	return &r
}

func (r *Rule) parse(data []byte, dialect *format) {
	text, _, guess, err := decode(data)
	if err != nil {
		r.fail(1, "not-text", "%v", err)
		return
	}
	if guess != "" {
		r.warn(1, "encoding", "it is not valid UTF-8 and was read as %s; save it as UTF-8 to be sure", guess)
	}
	lines := splitLines(text)
	if len(lines) > maxLines {
		r.fail(1, "unreadable", "it has more than %d lines; split or shorten it", maxLines)
		return
	}
	if path.Base(r.Path) == r.row().Settings {
		r.parsePlanSettings(lines)
		return
	}
	h := readHeader(lines)
	if h.tooLong {
		r.fail(h.start+1, "header", "its header is larger than %d KiB; shorten it", maxHeader>>10)
		return
	}
	clear(lines[h.start:h.end]) // blank lines keep the numbers true
	r.setText(lines)
	r.applyHeader(h, dialect)
	if !r.Skill() {
		r.findStrayScope(h, lines)
		r.readChecks()
		r.readImports()
	}
}

func (r *Rule) setText(lines []string) {
	r.Clauses = splitClauses(r.Path, lines)
	r.Chars = size(r.Clauses...)
	r.digest = sha256.Sum256([]byte(oneLine(strings.Join(lines, " "))))
}

var meantAsJSON = lazy(`^\{|"(?:plan_rules|content|rules)"\s*:`)

// parsePlanSettings reads Markdown, a JSON string, or an object that holds the text.
func (r *Rule) parsePlanSettings(lines []string) {
	raw := strings.TrimSpace(strings.Join(lines, "\n"))
	var value any
	if err := json.Unmarshal([]byte(raw), &value); err != nil && !meantAsJSON().MatchString(raw) {
		r.setText(lines)
		return
	}
	line := 1
	object, _ := value.(map[string]any)
	for _, key := range []string{"plan_rules", "content", "rules"} {
		if text, ok := object[key].(string); ok {
			value = text
			line = 1 + max(0, slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, `"`+key+`"`) }))
		}
	}
	text, ok := value.(string)
	if !ok {
		r.fail(1, "plan-settings", `it is not valid JSON of a known shape; write {"rules": "TEXT"}, or use Plan.md`)
		return
	}
	r.setText(splitLines(text))
	for i := range r.Clauses { // a JSON string stands on one line of its file
		r.Clauses[i].Line, r.Clauses[i].EndLine = line, line
	}
}

// Decode returns a file's text, and the name of its encoding unless that is UTF-8. A binary file is an error.
func Decode(data []byte) (text, charset string, err error) {
	text, used, charset, err := decode(data)
	if charset == "" && used != encoding.Nop {
		charset = "UTF-16"
	}
	return text, charset, err
}

// decode returns a file's text, with its BOM and line ends as they were, so that it can be written back unchanged.
// guess is the encoding's name, if nothing in the file settles it.
func decode(data []byte) (text string, charset encoding.Encoding, guess string, err error) {
	charset = encoding.Nop
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), len(data) > 3 && data[0] != 0 && data[1] == 0:
		charset = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), len(data) > 3 && data[0] == 0 && data[1] != 0:
		charset = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data):
	case mostlyUTF8(data):
		guess = "UTF-8 with its damaged characters replaced"
	default:
		charset, guess = guessEncoding(data[:min(len(data), 64<<10)])
	}
	decoded, err := charset.NewDecoder().Bytes(data)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		err = errors.New("it is not a text file; save it as UTF-8, or move it out of the rules")
	}
	return string(decoded), charset, guess, err
}

// mostlyUTF8 knows a UTF-8 file with a few stray bytes, which a detector takes for another encoding and garbles whole.
func mostlyUTF8(data []byte) bool {
	balance := 0
	for _, r := range string(data) {
		if r == utf8.RuneError {
			balance -= 2
		} else if r >= utf8.RuneSelf {
			balance += utf8.RuneLen(r)
		}
	}
	return balance > 0
}

// guessable are the encodings that may be guessed, with chardet's names for each. The first wins a tie.
var guessable = []struct {
	name     string
	charsets []string
	encoding encoding.Encoding
}{
	{"Windows-1252", []string{"windows-1252", "ISO-8859-1"}, charmap.Windows1252},
	{"Windows-1251", []string{"windows-1251"}, charmap.Windows1251},
	{"GB18030", []string{"GB18030"}, simplifiedchinese.GB18030},
	{"Shift JIS", []string{"Shift_JIS"}, japanese.ShiftJIS},
}

// guessEncoding shows chardet no line of plain ASCII, or an English header would outweigh the text.
func guessEncoding(data []byte) (encoding.Encoding, string) {
	ascii := func(line []byte) bool { return !bytes.ContainsFunc(line, func(r rune) bool { return r > 0x7F }) }
	sample := bytes.Join(slices.DeleteFunc(bytes.Split(data, []byte("\n")), ascii), []byte("\n"))
	results, _ := chardet.NewTextDetector().DetectAll(sample) // with none, the first is taken
	best, confidence := guessable[0], 0
	for _, g := range guessable {
		for _, r := range results {
			if slices.Contains(g.charsets, r.Charset) && r.Confidence > confidence {
				best, confidence = g, r.Confidence
			}
		}
	}
	return best.encoding, best.name
}

var colourCode = lazy(`\x1b\[[\d;]*m`)

// splitLines splits at any kind of line end. It drops BOMs, colour codes and control characters, and makes plain the
// no-break spaces of text pasted from a web page, which would hide a list from the Markdown parser.
func splitLines(text string) []string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	text = strings.ReplaceAll(colourCode().ReplaceAllString(text, ""), "\u00A0", " ")
	return strings.Split(strings.Map(func(r rune) rune {
		if r == '\uFEFF' || r < ' ' && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text), "\n")
}
