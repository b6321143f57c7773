package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// Parse reads the content of one file in the dialect that its path suggests, without following its imports.
func Parse(path string, data []byte) (*Rule, []Problem) {
	f, place := formatAt(path, false)
	if place == "" { // read as our own rules are
		f, place = formatAt(".qoder/rules/", false)
	}
	r := newRule(Rule{Path: path, Scope: Project, Format: f.name}, data, f.dialectAt(place))
	return r, r.problems
}

var commandPlace = lazy(`^(?:~/)?[^/]+/[^/]+/`)

// newRule completes a rule whose Path, Dir, Scope and Format are set.
func newRule(r Rule, data []byte, d dialect) *Rule {
	r.Name, r.Trigger, r.Globs = stem(r.Path), AlwaysOn, []string{}
	if r.Skill() || path.Base(r.Path) == "RULE.md" {
		r.Name = path.Base(path.Dir(r.Path))
	} else if r.Dir != "" && !strings.Contains(r.Path[len(r.Dir):], "/") {
		r.Name = r.Dir + r.Name // api/AGENTS
	}
	r.parse(data, d)
	if r.Skill() && r.row().only == "" { // a command goes by its path, as in git:sync, whatever its header calls it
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

func (r *Rule) parse(data []byte, d dialect) {
	file, err := decode(data)
	if err != nil {
		r.fail(1, "not-text", "%v", err)
		return
	}
	if file.guess != "" {
		r.warn(1, "encoding", "it is not valid UTF-8 and was read as %s; save it as UTF-8 to be sure", file.guess)
	}
	lines := splitLines(file.text)
	if len(lines) > maxLines {
		r.fail(1, "unreadable", "it has more than %d lines; split or shorten it", maxLines)
		return
	}
	if path.Base(r.Path) == r.row().settings {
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
	r.applyHeader(h, d)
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
