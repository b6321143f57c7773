package rules

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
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
	text, charset, err := Decode(data)
	if err != nil {
		r.report(1, "not-text", err)
		return
	}
	if charset != "" && !strings.HasPrefix(charset, "UTF-16") {
		r.report(1, "encoding", charset)
	}
	lines := splitLines(text)
	if len(lines) > maxLines {
		r.report(1, "unreadable lines", maxLines)
		return
	}
	if path.Base(r.Path) == r.row().Settings {
		r.parsePlanSettings(lines)
		return
	}
	h := readHeader(lines)
	if h.tooLong {
		r.report(h.start+1, "header too large", maxHeader>>10)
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

var meantAsJSON = lazy(`^\s*\{|"(?:plan_rules|content|rules)"\s*:`)

// parsePlanSettings reads Markdown, a JSON string, or an object that holds the text.
func (r *Rule) parsePlanSettings(lines []string) {
	raw := strings.Join(lines, "\n")
	if !gjson.Valid(raw) && !meantAsJSON().MatchString(raw) {
		r.setText(lines)
		return
	}
	shapes := gjson.GetMany(raw, "@this", "rules", "content", "plan_rules")
	i := slices.IndexFunc(shapes, func(v gjson.Result) bool { return v.Type == gjson.String })
	if i < 0 || !gjson.Valid(raw) {
		r.report(1, "plan-settings")
		return
	}
	line := 1 + strings.Count(raw[:shapes[i].Index], "\n")
	r.setText(splitLines(shapes[i].Str))
	for i := range r.Clauses { // a JSON string stands on one line of its file
		r.Clauses[i].Line, r.Clauses[i].EndLine = line, line
	}
}

var colourCode = lazy(`\x1b\[[\d;]*m`)
var plainSpace = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00A0", " ")

// splitLines splits at any kind of line end. It drops BOMs, colour codes and control characters, and makes plain the
// no-break spaces of text pasted from a web page, which would hide a list from the Markdown parser.
func splitLines(text string) []string {
	text = plainSpace.Replace(colourCode().ReplaceAllString(text, ""))
	return strings.Split(strings.Map(func(r rune) rune {
		if r == '\uFEFF' || r < ' ' && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text), "\n")
}

// Decode returns a file's text, and the name of its encoding unless that is UTF-8. A binary file is an error.
// The BOM and line ends are as they were, so that the text can be written back unchanged.
func Decode(data []byte) (text, charset string, err error) {
	charset = charsetOf(data)
	text, err = encodingNamed(charset).NewDecoder().String(string(data))
	if err != nil || strings.Contains(text, "\x00") {
		err = errors.New("it is not a text file; save it as UTF-8, or move it out of the rules")
	}
	return text, charset, err
}

func encodingNamed(charset string) encoding.Encoding {
	found, _ := htmlindex.Get(charset) // it has all but our two names for UTF-8
	return cmp.Or(found, encoding.Nop)
}

var foreignLine = lazy(`.*[^\x00-\x7F].*\n?`) // the detector sees no other, or an English header would outweigh them

// charsetOf leaves the detector only what is not Unicode: it takes UTF-8 that is short or damaged for Windows-1252.
func charsetOf(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), len(data) > 3 && data[0] != 0 && data[1] == 0:
		return "UTF-16"
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), len(data) > 3 && data[0] == 0 && data[1] != 0:
		return "UTF-16BE"
	case utf8.Valid(data):
		return ""
	}
	if intact := bytes.ToValidUTF8(data, nil); len(intact)-utf8.RuneCount(intact) > len(data)-len(intact) {
		return "UTF-8 with its damaged characters replaced"
	}
	sample := bytes.Join(foreignLine().FindAll(data[:min(len(data), 64<<10)], -1), nil)
	results, _ := chardet.NewTextDetector().DetectAll(sample)
	confidence := map[encoding.Encoding]int{}
	for _, r := range slices.Backward(results) { // the best last
		confidence[encodingNamed(r.Charset)] = r.Confidence
	}
	// Of all that it knows, it would take a line of German for Romanian. The first of these wins a tie.
	likelier := func(a, b string) int { return confidence[encodingNamed(a)] - confidence[encodingNamed(b)] }
	return slices.MaxFunc([]string{"Windows-1252", "Windows-1251", "GB18030", "Shift_JIS"}, likelier)
}
