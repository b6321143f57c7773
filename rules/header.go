package rules

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/adrg/frontmatter"
	"github.com/elliotchance/pie/v2"
	"go.yaml.in/yaml/v3"
)

// header is a rule's front matter. One real header in five is not valid YAML, and valid YAML can misread a glob,
// so the header is cut into keys by its lines, and YAML reads only single quoted or block values. Aliases are
// never expanded, which also bounds the work.
type header struct {
	start, end            int // lines[start:end] is the header, delimiters included
	fields                []field
	titled, open, tooLong bool // it stands below other text; it has no closing delimiter; it is past the limit
}

var (
	globKeys    = []string{"paths", "globs", "glob", "applyto", "filematchpattern", "files"}
	triggerKeys = []string{"trigger", "inclusion", "type"}
	scopeKeys   = slices.Concat(globKeys, []string{"trigger", "inclusion", "alwaysapply", "modes"})
	knownKeys   = slices.Concat(scopeKeys, []string{"name", "description", "type", "enabled", "disabled"})
)

// readHeader finds a header that may lack either delimiter, or stand below a title. The less it looks like one,
// the more it must say to be taken for one, so that prose with a colon in it stays text.
func readHeader(lines []string) header {
	start := slices.IndexFunc(lines, func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "<!--")
	})
	if start < 0 {
		return header{}
	}
	first, opened := start, delimiter(lines[start])
	if opened {
		first++
	}
	keys, closed := enclosed(lines[first:])
	// A description may run on with no indent. Beside a blank line or a heading, a missing delimiter is likelier.
	breaks := func(line string) bool { return blank(line) || strings.HasPrefix(line, "# ") }
	fields, n := readFields(keys, first+1, closed, opened && closed && !slices.ContainsFunc(keys, breaks))
	if n < len(keys) || fields == nil && !blank(strings.Join(keys, "")) { // a Markdown rule only seemed to close it
		closed = false
		fields, n = readFields(keys, first+1, false, false)
	}
	text := strings.Join(keys[:n], "\n")
	h := header{start: start, end: first + n, open: !closed, tooLong: len(text) > maxHeader}
	h.titled = !blank(strings.Join(lines[:start], ""))
	if closed {
		h.end++
	}
	h.fields = pie.Map(fields, field.read)
	wellFormed := opened && closed && !sentence(text)
	familiar := (opened || closed) && slices.ContainsFunc(h.fields, field.known)
	if !h.titled && (wellFormed || familiar) || slices.ContainsFunc(h.fields, field.scopes) {
		return h
	}
	return header{}
}

// enclosed returns the lines up to a delimiter, or else all. frontmatter is given both delimiters spelt plainly.
func enclosed(lines []string) (_ []string, closed bool) {
	file := slices.Concat([]string{"---"}, lines)
	if end := slices.IndexFunc(lines, delimiter); end >= 0 {
		file = append(file[:1+end], "---")
	}
	lenient := frontmatter.NewFormat("---", "---", func(header []byte, _ any) error {
		lines = lines[:bytes.Count(header, []byte("\n"))]
		return nil
	})
	_, err := frontmatter.MustParse(strings.NewReader(strings.Join(file, "\n")), nil, lenient)
	return lines, err == nil
}

// readFields reads the n lines at the start that could belong to a header. One that is closed may have gaps.
func readFields(lines []string, firstLine int, closed, mayWrap bool) (fields []field, n int) {
	gap, margin := false, 0
	for i, line := range lines {
		text, last := strings.TrimSpace(line), len(fields)-1
		key, value := cutKey(text)
		empty := text == "" || text[0] == '#'
		gap = gap || text == ""
		if last < 0 {
			margin = indent(line)
		}
		wraps := mayWrap && last >= 0 && fields[last].key == "description" && !fields[last].block() && key == ""
		switch {
		case empty && !closed:
			return fields, i
		case wraps, last >= 0 && (empty || fields[last].goesOnIn(line, margin)):
			fields[last].raw = append(fields[last].raw, line)
		case key != "" && (!sentence(text) || !gap && (closed || last < 0)):
			fields = append(fields, field{key: key, line: firstLine + i, raw: []string{value}})
		case !empty:
			return fields, i
		}
	}
	return fields, len(lines)
}

// goesOnIn reports whether a line is indented, or is more of a list at the margin. An indented key is part of the
// value too, unless it scopes the rule and the value is complete.
func (f field) goesOnIn(line string, margin int) bool {
	key, _ := cutKey(line)
	if indent(line) > margin {
		return !slices.Contains(scopeKeys, key) || f.raw[0] == "" || f.block()
	}
	isList := f.raw[0] == "" || startsWithAny(f.raw[0], "#[")
	return isList && key == "" && startsWithAny(strings.TrimSpace(line), `-]"'`)
}

// delimiter also knows what an editor's smart punctuation makes of three hyphens.
func delimiter(line string) bool {
	dashes := strings.TrimSpace(line)
	return dashes == "..." && line[0] == '.' || len(dashes) >= 3 && strings.Trim(dashes, "-—–－") == ""
}

// sentence tells "Note: be brief" from a key, which starts in lower case unless it is one that we know.
func sentence(line string) bool {
	line = strings.TrimSpace(line)
	key, _ := cutKey(line)
	return line != "" && (line[0] < 'a' || line[0] > 'z') && !slices.Contains(knownKeys, key)
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func indent(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }

// cutKey splits "key: value". The key is one word, or "Always apply". It is squeezed, and empty if there is none.
func cutKey(line string) (key, value string) {
	i := strings.IndexAny(line, ":：")
	word := strings.Trim(strings.TrimSpace(line[:max(i, 0)]), `"'`)
	foreign := func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("0123456789_.-", r) }
	oneWord := word != "" && !startsWithAny(word, "0123456789.-") && !strings.ContainsFunc(word, foreign)
	if !oneWord && !strings.EqualFold(word, "always apply") {
		return "", ""
	}
	return squeeze(word), strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line[i:], ":"), "："))
}

// field returns the first of the keys that has a value. Of a key that is given twice, the last counts.
func (h header) field(keys ...string) field {
	for _, key := range keys {
		if given := pie.Filter(h.fields, func(f field) bool { return f.key == key && f.text != "" }); given != nil {
			return pie.Last(given)
		}
	}
	return field{}
}

func (h header) has(keys ...string) bool { return h.field(keys...).text != "" }

var globLike = lazy(`\*\.[\w{]|\*\*/|/\*`)

// scopes reports whether a key plainly says when its rule applies, as "Paths: use slashes" does not.
func (f field) scopes() bool {
	return slices.Contains(triggerKeys, f.key) && triggerNamed(f.text) != "" ||
		slices.Contains(globKeys, f.key) && globLike().MatchString(f.text) && !strings.Contains(f.text, "`") ||
		f.key == "modes" && modeNamed(strings.Trim(f.text, `[]"-`)) != "" ||
		f.key == "alwaysapply" && (f.yes() || f.no())
}

func (f field) known() bool { return slices.Contains(knownKeys, f.key) }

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
