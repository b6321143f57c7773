package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/elliotchance/pie/v2"
)

// Edit is a change to a rule file. What it does not name stays as it is.
type Edit struct {
	Header   []Key          // keys to set
	Body     string         // if not empty, replaces all that follows the header
	Old, New string         // if Old is not empty, replaces its one occurrence in the file
	Append   map[int]string // line number -> text to add at that line's end
}

// Key is a header key with its value: a string or a []string. Any other is written as it prints.
type Key struct {
	Name  string
	Value any
}

// verbatim is a value that is written with no quotes.
type verbatim string

var (
	lineEnd   = lazy(`\r\n|\r|\n`)
	wholeLine = lazy(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)
)

// Apply returns the file with the edit made. Every other byte stays: comments, unknown keys, line ends, encoding.
// A header that lacks its closing delimiter is given one.
func (e Edit) Apply(data []byte) ([]byte, error) {
	whole, charset, err := Decode(data)
	encoder := encodingNamed(charset).NewEncoder()
	if again, _ := encoder.String(whole); err != nil || again != string(data) {
		return nil, cmp.Or(err, errors.New("its encoding cannot be written back exactly; save it as UTF-8 first"))
	}
	text := strings.TrimPrefix(whole, "\uFEFF")
	mark := strings.TrimSuffix(whole, text) // the BOM, if it has one
	eol := cmp.Or(lineEnd().FindString(text), "\n")
	native := func(s string) string { return lineEnd().ReplaceAllString(s, eol) }
	if e.Old != "" {
		old := e.Old
		if !strings.Contains(text, old) {
			old = native(old)
		}
		if n := strings.Count(text, old); n != 1 {
			return nil, fmt.Errorf("the old text occurs %d times; give a piece that occurs once", n)
		}
		text = strings.Replace(text, old, native(e.New), 1)
	}
	lines := wholeLine().FindAllString(text, -1)
	for n, tail := range e.Append {
		if n < 1 || n > len(lines) {
			return nil, fmt.Errorf("there is no line %d", n)
		}
		bare := strings.TrimRight(lines[n-1], "\r\n")
		lines[n-1] = bare + tail + lines[n-1][len(bare):]
	}
	lines, err = e.setHeaderAndBody(lines, eol)
	if err != nil {
		return nil, err
	}
	out, err := encoder.Bytes([]byte(mark + strings.Join(lines, "")))
	if err != nil {
		return nil, errors.New("the new text does not fit the file's encoding; save it as UTF-8 first")
	}
	return out, nil
}

func (e Edit) setHeaderAndBody(lines []string, eol string) ([]string, error) {
	read := func() header { return readHeader(splitLines(strings.Join(lines, ""))) }
	h := read()
	if h.tooLong {
		return nil, errors.New("its header is too large to read; shorten it first")
	}
	if h.end > 0 && !delimiter(lines[h.end-1]) && (e.Header != nil || e.Body != "") {
		lines = insert(lines, h.end, eol, "---"+eol) // or the edit could move the place where it seems to end
	}
	for _, key := range e.Header {
		lines = setKey(lines, read(), key, eol)
		text, isText := key.Value.(string)
		if isText && !slices.ContainsFunc(read().fields, func(f field) bool { return f.text == text }) {
			return nil, fmt.Errorf("its header is too irregular to set %s in; tidy it by hand first", key.Name)
		}
	}
	if e.Body != "" {
		end := read().end
		for end > 0 && end < len(lines) && blank(lines[end]) {
			end++
		}
		lines = insert(lines[:end], end, eol, lineEnd().ReplaceAllString(strings.TrimRight(e.Body, "\r\n"), eol)+eol)
	}
	return lines, nil
}

// insert first ends the line above, which at the end of a file may be open.
func insert(lines []string, at int, eol string, added ...string) []string {
	if at > 0 && !lineEnd().MatchString(lines[at-1]) {
		lines[at-1] += eol
	}
	return slices.Insert(lines, at, added...)
}

func setKey(lines []string, h header, key Key, eol string) []string {
	names := []string{squeeze(key.Name)}
	if slices.Contains(globKeys, names[0]) {
		names = globKeys
	}
	f := h.field(names...) // the one that the reader takes, or else an empty one
	i := slices.IndexFunc(h.fields, func(f field) bool { return slices.Contains(names, f.key) })
	if f.line == 0 && i >= 0 {
		f = h.fields[i]
	}
	line := key.Name + ": " + spell(key.Value) + eol
	switch {
	case f.line > 0:
		return replaceValue(lines, f, spell(key.Value))
	case h.end == 0:
		return insert(lines, 0, eol, "---"+eol, line, "---"+eol)
	case len(h.fields) > 0: // in line with the other keys
		first := lines[h.fields[0].line-1]
		line = first[:indent(first)] + line
	}
	return insert(lines, h.end-1, eol, line)
}

// replaceValue keeps the key's spelling, its comment, its line end, and comments within or below the value.
func replaceValue(lines []string, f field, value string) []string {
	comment := f.raw[0][len(uncomment(f.raw[0], f.key == "description")):]
	if strings.HasPrefix(comment, "#") {
		comment = " " + comment
	}
	old := lines[f.line-1]
	line := old[:strings.IndexAny(old, ":：")] + ": " + value + comment + lineEnd().FindString(old)
	end := f.line - 1 + len(f.raw)
	kept := slices.DeleteFunc(slices.Clone(lines[f.line:end]), func(l string) bool {
		return uncomment(l, false) != "" || f.block() && indent(l) > indent(old) && !blank(l)
	})
	return slices.Replace(lines, f.line-1, end, append([]string{line}, kept...)...)
}

var plainValue = lazy(`^\pL[\pL\pN _,.'()/-]*[\pL\pN.)]$`)

// spell writes a value so that both YAML and our reader give it back. Go's escapes are also YAML's.
func spell(value any) string {
	switch value := value.(type) {
	case []string:
		return "[" + strings.Join(pie.Map(value, strconv.Quote), ", ") + "]"
	case string:
		if !plainValue().MatchString(value) || among("null true false yes no on off", strings.ToLower(value)) {
			return strconv.Quote(value)
		}
	}
	return fmt.Sprint(value)
}
