package rules

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/adrg/frontmatter"
)

// header is a rule's front matter. One real header in five is not valid YAML, and valid YAML can misread a glob,
// so the header is cut into keys by its lines, and YAML reads only single quoted or block values. Aliases are
// never expanded, which also bounds the work.
type header struct {
	start, end int // lines[start:end] is the header, delimiters included
	fields     []field
	repair     string // what was wrong with its delimiters, if that leaves a doubt
	tooLong    bool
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
	keys, closed := keyLines(lines[first:], opened)
	text := strings.Join(keys, "\n")
	h := header{start: start, end: first + len(keys), tooLong: len(text) > maxHeader}
	if closed {
		h.end++
	}
	h.fields = splitFields(strings.Split(text[:min(len(text), maxHeader)], "\n"), first+1)
	titled := !blank(strings.Join(lines[:start], ""))
	wellFormed := opened && closed && !sentence(text)
	familiar := (opened || closed) && slices.ContainsFunc(h.fields, field.known)
	isHeader := !titled && (wellFormed || familiar) || slices.ContainsFunc(h.fields, field.scopes)
	switch {
	case !isHeader:
		return header{}
	case titled:
		h.repair = "the header stands below other text; it was read as a header: move it to the top"
	case !closed:
		h.repair = "the header has no closing ---; it was read up to the first blank line or prose: add --- below it"
	}
	return h
}

// keyLines returns the lines that hold a header's keys, and whether a delimiter closes them. frontmatter finds them
// in all that follows the opening, which it is given with that supplied and with every delimiter spelt alike.
func keyLines(keys []string, opened bool) (_ []string, closed bool) {
	file := bytes.NewBufferString("---\n")
	for _, line := range keys {
		if delimiter(line) {
			line = "---"
		}
		file.WriteString(line + "\n")
	}
	lenient := frontmatter.NewFormat("---", "---", func(header []byte, _ any) error {
		keys = keys[:bytes.Count(header, []byte("\n"))]
		return nil
	})
	_, err := frontmatter.MustParse(file, nil, lenient)
	// A description may run on with no indent. After a blank line or a heading, a missing delimiter is likelier.
	n := leadingKeys(keys, true)
	breaks := func(line string) bool { return blank(line) || strings.HasPrefix(line, "# ") }
	wrapped := n > 0 && strings.HasPrefix(squeeze(keys[n-1]), "description") && !slices.ContainsFunc(keys, breaks)
	if err == nil && (n == len(keys) || opened && wrapped) {
		return keys, true
	}
	return keys[:leadingKeys(keys, false)], false // it never closes, or a Markdown rule further down seemed to close it
}

// delimiter also knows what an editor's smart punctuation makes of three hyphens.
func delimiter(line string) bool {
	dashes := strings.TrimSpace(line)
	return strings.HasPrefix(line, "...") && dashes == "..." || len(dashes) >= 3 && strings.Trim(dashes, "-—–－") == ""
}

// sentence tells "Note: be brief" from a key, which starts in lower case unless it is one that we know.
func sentence(line string) bool {
	line = strings.TrimSpace(line)
	key, _, _ := cutKey(line)
	return line != "" && (line[0] < 'a' || line[0] > 'z') && !slices.Contains(knownKeys, key)
}

// leadingKeys counts the lines at the start that could belong to a header. Between two delimiters it may have gaps.
func leadingKeys(lines []string, delimited bool) int {
	keyed, gap, list := false, false, false
	for i, line := range lines {
		text := strings.TrimSpace(line)
		_, value, isKey := cutKey(text)
		switch {
		case (text == "" || text[0] == '#') && !delimited:
			return i
		case text == "" || text[0] == '#':
			gap = gap || text == ""
		case keyed && indent(line) > indent(lines[0]): // a value goes on
		case list && startsWithAny(text, `-]"'`): // a list goes on at the margin
		case isKey && (!sentence(text) || !gap && (delimited || !keyed)):
			keyed, list = true, uncomment(value, false) == "" || value[0] == '['
		default:
			return i
		}
	}
	if !keyed && !blank(strings.Join(lines, "")) {
		return 0
	}
	return len(lines)
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func indent(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }

var keyWord = lazy(`^[\pL_][\pL\p{Nd}_.-]*$`)

// cutKey splits "key: value". A key is one word, unless it is one that scopes a rule, such as "Always apply".
func cutKey(line string) (key, value string, ok bool) {
	i := strings.IndexAny(line, ":：")
	if i <= 0 {
		return "", "", false
	}
	word := strings.Trim(strings.TrimSpace(line[:i]), `"'`)
	key, value = squeeze(word), strings.TrimSpace(string([]rune(line[i:])[1:]))
	return key, value, slices.Contains(scopeKeys, key) && !startsWithAny(word, "- ") || keyWord().MatchString(word)
}

func splitFields(lines []string, firstLine int) (fields []field) {
	for i, line := range lines {
		key, value, ok := cutKey(line)
		n := len(fields)
		// An indented key is part of the value above it, unless it scopes the rule and that value is complete.
		slipped := n > 0 && slices.Contains(scopeKeys, key) && fields[n-1].raw[0] != "" && !fields[n-1].block()
		if ok && (n == 0 || slipped || indent(line) <= indent(lines[fields[0].line-firstLine])) {
			fields = append(fields, field{key: key, line: firstLine + i, raw: []string{value}})
		} else if n > 0 {
			fields[n-1].raw = append(fields[n-1].raw, line)
		}
	}
	for i, f := range fields {
		fields[i] = f.read()
	}
	return fields
}

// field returns the first of the keys that has a value. Of a key that is given twice, the last counts.
func (h header) field(keys ...string) field {
	for _, key := range keys {
		for _, f := range slices.Backward(h.fields) {
			if f.key == key && f.text != "" {
				return f
			}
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
