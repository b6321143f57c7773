package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

var lineEnd = lazy(`\r\n|\r|\n`)

// Apply returns the file with the edit made. Every other byte stays: comments, unknown keys, line ends, encoding.
// A file too irregular for that is refused.
func (e Edit) Apply(data []byte) ([]byte, error) {
	saved, charset, err := Decode(data)
	text := strings.TrimPrefix(saved, "\uFEFF")
	bom, eol := strings.TrimSuffix(saved, text), cmp.Or(lineEnd().FindString(text), "\n")
	asSaved := func(text string) ([]byte, error) {
		return encodingNamed(charset).NewEncoder().Bytes([]byte(bom + lineEnd().ReplaceAllString(text, eol)))
	}
	if again, _ := asSaved(text); err != nil || !bytes.Equal(again, data) {
		return nil, cmp.Or(err, errors.New("it mixes line ends or encodings; save it as UTF-8 with one kind first"))
	}
	lines, err := e.replaceText(plainLineEnds(text))
	if err == nil && (e.Header != nil || e.Body != "") {
		lines, err = e.setHeaderAndBody(lines)
	}
	if err != nil {
		return nil, err
	}
	out, err := asSaved(strings.Join(lines, "\n"))
	if err != nil {
		return nil, errors.New("the new text does not fit the file's encoding; save it as UTF-8 first")
	}
	return out, nil
}

func (e Edit) replaceText(text string) (lines []string, err error) {
	if old := plainLineEnds(e.Old); old != "" {
		if n := strings.Count(text, old); n != 1 {
			return nil, fmt.Errorf("the old text occurs %d times; give a piece that occurs once", n)
		}
		text = strings.Replace(text, old, plainLineEnds(e.New), 1)
	}
	lines = strings.Split(text, "\n")
	for n, tail := range e.Append {
		if n < 1 || n > len(lines) || n == len(lines) && lines[n-1] == "" {
			return nil, fmt.Errorf("there is no line %d", n)
		}
		lines[n-1] += tail
	}
	return lines, nil
}

func (e Edit) setHeaderAndBody(lines []string) ([]string, error) {
	read := func() header { return readHeader(splitLines(strings.Join(lines, "\n"))) }
	for _, key := range e.Header {
		lines = setKey(lines, read(), key)
	}
	h := read()
	misread := func(key Key) bool {
		text, isText := key.Value.(string)
		return isText && !slices.ContainsFunc(h.fields, func(f field) bool { return f.text == text })
	}
	if h.open || h.tooLong || slices.ContainsFunc(e.Header, misread) {
		return nil, errors.New("its header is too irregular to change; put its keys between two --- lines first")
	}
	if e.Body == "" {
		return lines, nil
	}
	for h.end > 0 && h.end < len(lines)-1 && blank(lines[h.end]) { // the gap below a header stays
		h.end++
	}
	return append(lines[:h.end], strings.TrimRight(e.Body, "\r\n"), ""), nil
}

func setKey(lines []string, h header, key Key) []string {
	names := []string{squeeze(key.Name)}
	if slices.Contains(globKeys, names[0]) {
		names = globKeys
	}
	line := key.Name + ": " + spell(key.Value)
	switch i := slices.IndexFunc(h.fields, func(f field) bool { return slices.Contains(names, f.key) }); {
	case h.has(names...): // the one that the reader takes
		return replaceValue(lines, h.field(names...), spell(key.Value))
	case i >= 0:
		return replaceValue(lines, h.fields[i], spell(key.Value))
	case h.end == 0:
		return slices.Insert(lines, 0, "---", line, "---")
	case len(h.fields) > 0: // in line with the other keys
		first := lines[h.fields[0].line-1]
		line = first[:indent(first)] + line
	}
	return slices.Insert(lines, h.end-1, line)
}

// replaceValue keeps the key's spelling, its comment, and comments within or below the value.
func replaceValue(lines []string, f field, value string) []string {
	comment := f.raw[0][len(uncomment(f.raw[0], f.key == "description")):]
	if strings.HasPrefix(comment, "#") {
		comment = " " + comment
	}
	old := lines[f.line-1]
	line := old[:strings.IndexAny(old, ":：")] + ": " + value + comment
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
		return "[" + strings.Join(mapped(value, strconv.Quote), ", ") + "]"
	case string:
		if !plainValue().MatchString(value) || among("null true false yes no on off", strings.ToLower(value)) {
			return strconv.Quote(value)
		}
	}
	return fmt.Sprint(value)
}
