package rules

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// field is one key of a header, with the ways to read its value.
type field struct {
	key  string   // squeezed
	line int      // counted from 1
	raw  []string // what follows the colon, then the lines that continue it
}

// text returns the value as one string. It may be called on nil.
func (f *field) text() string {
	if f == nil {
		return ""
	}
	needsYAML := startsWithAny(f.raw[0], `"'|>`) && (len(f.raw) > 1 || strings.Contains(f.raw[0], `\`))
	var value struct{ V string }
	switch {
	case !needsYAML || yaml.Unmarshal([]byte("v: "+strings.Join(f.raw, "\n")), &value) != nil:
		return unquote(f.bare())
	case f.block():
		return strings.TrimSpace(value.V)
	}
	return value.V
}

// block reports whether the value is a YAML block, which stands on the lines below its key.
func (f *field) block() bool { return startsWithAny(f.raw[0], "|>") }

func startsWithAny(text, chars string) bool {
	return text != "" && strings.ContainsAny(text[:1], chars)
}

// bare returns the value on one line, with its quotes and without its comments.
func (f *field) bare() string {
	var parts []string
	for _, line := range f.raw {
		parts = append(parts, uncomment(line, f.key == "description"))
	}
	return strings.Join(slices.DeleteFunc(parts, blank), " ")
}

func (f *field) flag() (value, ok bool) {
	word := strings.ToLower(f.text())
	value = slices.Contains([]string{"true", "yes", "on", "1"}, word)
	return value, value || slices.Contains([]string{"false", "no", "off", "0"}, word)
}

// list returns the value as a list, whether it is written as a YAML list or with commas.
func (f *field) list() (list []string, err error) {
	if f == nil {
		return nil, nil
	}
	var lines []string
	for _, line := range f.raw {
		line = uncomment(line, false)
		if strings.Trim(line, "|>+-") != "" {
			lines = append(lines, strings.TrimSpace(strings.TrimPrefix(line, "- ")))
		}
	}
	text := strings.Join(lines, "\n")
	if !json.Valid([]byte(text)) {
		text = strings.NewReplacer("，", ",", "、", ",", "“", `"`, "”", `"`, "‘", "'", "’", "'").Replace(text)
	}
	if inner, ok := strings.CutPrefix(text, "["); ok && strings.HasSuffix(inner, "]") {
		text = inner[:len(inner)-1]
	} else if ok && (!strings.Contains(inner, "]") || strings.ContainsAny(inner, `"',`)) {
		return nil, errors.New("its [ is never closed")
	}
	for _, item := range splitList(text, true) {
		if startsWithAny(item, `"'`) && (len(item) == 1 || item[len(item)-1] != item[0]) {
			return nil, errors.New("a quote is never closed")
		}
		list = append(list, splitList(unquote(item), false)...)
	}
	return list, nil
}

// splitList splits at line ends and at commas outside braces, parentheses and, if asked, quotes.
func splitList(text string, quotes bool) (items []string) {
	var quote byte
	depth, start := 0, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text), text[i] == '\n', text[i] == ',' && depth == 0 && quote == 0:
			if item := strings.TrimSpace(text[start:i]); item != "" {
				items = append(items, item)
			}
			start, depth, quote = i+1, 0, 0
		case text[i] == '\\' && i+1 < len(text), quote == '\'' && strings.HasPrefix(text[i:], "''"): // an escape
			i++
		case text[i] == quote:
			quote = 0
		case quote != 0:
		case quotes && (text[i] == '"' || text[i] == '\'') && blank(text[start:i]):
			quote = text[i]
		case text[i] == '{' || text[i] == '(':
			depth++
		case (text[i] == '}' || text[i] == ')') && depth > 0:
			depth--
		}
	}
	return items
}

// uncomment drops a trailing comment. In prose, "issue #12" is none.
func uncomment(line string, prose bool) string {
	var quote byte
	for i := 0; i < len(line); i++ {
		opens := i == 0 || strings.IndexByte(" \t[,", line[i-1]) >= 0
		switch c := line[i]; {
		case quote == '"' && c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case opens && (c == '"' || c == '\''):
			quote = c
		case c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') &&
			(!prose || i+1 == len(line) || line[i+1] == ' '):
			return strings.TrimSpace(line[:i])
		}
	}
	return strings.TrimSpace(line)
}

func unquote(text string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		if inner, ok := strings.CutPrefix(text, pair[0]); ok && strings.HasSuffix(inner, pair[1]) {
			inner = strings.TrimSuffix(inner, pair[1])
			var value string
			if len(pair[0]) == 1 && strings.ContainsAny(inner, `\'`) && yaml.Unmarshal([]byte(text), &value) == nil &&
				!strings.ContainsFunc(value, unicode.IsControl) { // "src\table" is a Windows path, with no tab in it
				return value
			}
			if !strings.Contains(inner, pair[1]+" ") { // as in: "this" and "that"
				return inner
			}
		}
	}
	return text
}

// triggerWords are every tool's words for the triggers.
var triggerWords = map[string]Trigger{
	"alwayson": AlwaysOn, "always": AlwaysOn, "alwaysapply": AlwaysOn, "applyalways": AlwaysOn,
	"modeldecision": ModelDecision, "agent": ModelDecision, "auto": ModelDecision,
	"agentrequested": ModelDecision, "applyintelligently": ModelDecision,
	"fileglob": FileGlob, "glob": FileGlob, "globs": FileGlob, "filematch": FileGlob,
	"specificfiles": FileGlob, "autoattached": FileGlob, "manual": Manual, "applymanually": Manual,
}

func triggerNamed(word string) Trigger { return triggerWords[squeeze(word)] }

// modeWords maps our modes and Roo's to ours.
var modeWords = map[string]string{"agent": "agent", "code": "agent", "run": "agent",
	"plan": "plan", "architect": "plan", "chat": "chat", "ask": "chat", "review": "review"}

func modeNamed(word string) string { return modeWords[squeeze(word)] }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// squeeze makes always_on, Always-On and alwaysOn one word.
func squeeze(word string) string { return separators.Replace(strings.ToLower(word)) }
