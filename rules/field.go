package rules

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// field is one key of a header. Its zero value is a key that is absent.
type field struct {
	key  string   // squeezed
	line int      // counted from 1
	raw  []string // what follows the colon, then the lines that continue it
	text string   // the value as one string; empty for null and []
}

// read returns the field with its text.
func (f field) read() field {
	parts := mapped(f.raw, func(line string) string { return uncomment(line, f.key == "description") })
	bare := strings.Join(slices.DeleteFunc(parts, blank), " ")
	needsYAML := startsWithAny(f.raw[0], `"'|>`) && (len(f.raw) > 1 || strings.Contains(f.raw[0], `\`))
	value := struct{ V *string }{&f.text}
	switch {
	case among("[] null ~", bare):
	case !needsYAML || yaml.Unmarshal([]byte("v: "+strings.Join(f.raw, "\n")), &value) != nil:
		f.text = unquote(bare)
	case f.block():
		f.text = strings.TrimSpace(f.text)
	}
	return f
}

// block reports whether the value is a YAML block, which stands on the lines below its key.
func (f field) block() bool { return startsWithAny(f.raw[0], "|>") }

func startsWithAny(text, chars string) bool {
	return text != "" && strings.ContainsAny(text[:1], chars)
}

func (f field) yes() bool { return among("true yes on 1", strings.ToLower(f.text)) }

func (f field) no() bool { return among("false no off 0", strings.ToLower(f.text)) }

func among(words, word string) bool {
	return word != "" && slices.Contains(strings.Fields(words), word)
}

var (
	plainPunctuation = strings.NewReplacer("，", ",", "、", ",", "“", `"`, "”", `"`, "‘", "'", "’", "'")
	quotedItem       = lazy(`(?m)(?:^|,)[ \t]*(?:"(?:\\.|[^"\\\n])*"|'(?:''|[^'\n])*'|["'])[^,\n]*`)
	quoteOrHash      = lazy(`(?:^|[\s\[,])(?:"(?:\\.|[^"])*"?|'[^']*'?)|(?:^|\s)(#)`)
)

// list returns the value as a list, whether it is written as a YAML list or with commas.
func (f field) list() (list []string, err error) {
	var lines []string
	for _, line := range f.raw {
		line = uncomment(line, false)
		if strings.Trim(line, "|>+-") != "" {
			lines = append(lines, strings.TrimSpace(strings.TrimPrefix(line, "- ")))
		}
	}
	text := strings.Join(lines, "\n")
	if !json.Valid([]byte(text)) {
		text = plainPunctuation.Replace(text)
	}
	if inner, ok := strings.CutPrefix(text, "["); ok && strings.HasSuffix(inner, "]") {
		text = inner[:len(inner)-1]
	} else if ok && (!strings.Contains(inner, "]") || strings.ContainsAny(inner, `"',`)) {
		return nil, errors.New("its [ is never closed")
	}
	list = splitList(quotedItem().ReplaceAllStringFunc(text, func(item string) string {
		item = strings.Trim(item, ", \t")
		if len(item) == 1 || item[len(item)-1] != item[0] {
			err = errors.New("a quote is never closed")
		}
		return "\n" + unquote(item) + "\n"
	}))
	return list, err
}

// splitList splits at line ends, and at commas that are not escaped or within braces or parentheses.
func splitList(text string) (items []string) {
	depth, start := 0, 0
	for i, c := range text + "\n" {
		switch {
		case c != '\n' && i > 0 && text[i-1] == '\\':
		case c == '\n', c == ',' && depth == 0:
			items = append(items, strings.TrimSpace(text[start:i]))
			start, depth = i+1, 0
		case c == '{' || c == '(':
			depth++
		case c == '}' || c == ')':
			depth = max(depth-1, 0)
		}
	}
	return slices.DeleteFunc(items, blank)
}

// uncomment drops a trailing comment. In prose, "issue #12" is none.
func uncomment(line string, prose bool) string {
	if strings.Contains(line, "#") {
		for _, at := range quoteOrHash().FindAllStringSubmatchIndex(line, -1) {
			if hash := at[2]; hash >= 0 && (!prose || strings.HasPrefix(line[hash:]+" ", "# ")) {
				return strings.TrimSpace(line[:hash])
			}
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

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// squeeze makes always_on, Always-On and alwaysOn one word.
func squeeze(word string) string { return separators.Replace(strings.ToLower(word)) }
