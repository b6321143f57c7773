package rules

import (
	"cmp"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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

func plainLineEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

var colourCode = lazy(`\x1b\[[\d;]*m`)

// splitLines splits at any kind of line end. It drops BOMs, colour codes and control characters, and makes plain the
// no-break spaces of text pasted from a web page, which would hide a list from the Markdown parser.
func splitLines(text string) []string {
	text = strings.ReplaceAll(colourCode().ReplaceAllString(plainLineEnds(text), ""), "\u00A0", " ")
	return strings.Split(strings.Map(func(r rune) rune {
		if r == '\uFEFF' || r < ' ' && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text), "\n")
}
