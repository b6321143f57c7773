package rules

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/elliotchance/pie/v2"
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
	parts := pie.Map(f.raw, func(line string) string { return uncomment(line, f.key == "description") })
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

// among reports whether a word is one of some that stand apart by spaces.
func among(words, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(" "+words+" ", " "+word+" ")
}

var (
	plainPunctuation = strings.NewReplacer("，", ",", "、", ",", "“", `"`, "”", `"`, "‘", "'", "’", "'")
	listMark         = lazy(`(?m)^- |^[|>+-]+$`)
	listItem         = lazy(`(?:\\.|\{(?:\{[^{}\n]*\}|[^{}\n])*\}|\([^()\n]*\)|[^,\n])+`)
	quotedItem       = lazy(`(?m)(?:^|,)[ \t]*(?:"(?:\\.|[^"\\\n])*"|'(?:''|[^'\n])*'|["'])[^,\n]*`)
	quoteOrHash      = lazy(`(?:^|[\s\[,])(?:"(?:\\.|[^"])*"?|'[^']*'?)|(?:^|\s)(#)`)
	quoted           = lazy(`^(?:"((?:\\.|"\S|[^"])*)"|'((?:''|'\S|[^'])*)'|[“‘]([^“‘]*)[”’])$`)
)

// list returns the value as a list, whether it is written as a YAML list or with commas.
func (f field) list() (list []string, err error) {
	lines := pie.Map(f.raw, func(line string) string { return uncomment(line, false) })
	text := strings.TrimSpace(listMark().ReplaceAllString(strings.Join(lines, "\n"), ""))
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

// splitList splits at line ends, and at commas that are not escaped or within braces (two deep) or parentheses.
func splitList(text string) []string {
	return slices.DeleteFunc(pie.Map(listItem().FindAllString(text, -1), strings.TrimSpace), blank)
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

// unquote leaves text that only begins and ends in a quote, as in: "this" and "that".
func unquote(text string) (value string) {
	inner := quoted().ReplaceAllString(text, "$1$2$3")
	escapes := len(inner) == len(text)-len(`""`) && strings.ContainsAny(inner, `\'`)
	if escapes && yaml.Unmarshal([]byte(text), &value) == nil && !strings.ContainsFunc(value, unicode.IsControl) {
		return value
	}
	return inner // "src\table" is a Windows path, with no tab in it
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// squeeze makes always_on, Always-On and alwaysOn one word.
func squeeze(word string) string { return separators.Replace(strings.ToLower(word)) }
