package kind

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/elliotchance/pie/v2"
)

// source is one version of a file.
type source struct {
	Finding  // its change and path
	language language
	text     string
	lines    []string
	nodes    map[string][]node // by query
}

// offence is something wrong in one version of a file, with what it takes to know it in another.
type offence struct {
	Finding
	name, text string
	size       int // for a limit
}

// offence makes one of a line, counted from 0, which may waive it.
func (s source) offence(line int, name, message string) offence {
	s.Line, s.Message = line+1, message
	return offence{Finding: s.unlessWaived(s.lines[line]), name: name, text: s.lines[line]}
}

// declaration makes an offence of a node, which a comment above it may waive too.
func (s source) declaration(n node, message string) offence {
	name, line := n.name()
	o := s.offence(line, name, message)
	above := strings.TrimSpace(s.above(line, table().Attribute))
	if strings.IndexAny(above, "/#") == 0 {
		o.Finding = o.unlessWaived(above)
	}
	return o
}

// above returns the nearest earlier line that is not to be skipped.
func (s source) above(line int, skip *regexp.Regexp) string {
	for _, text := range slices.Backward(s.lines[:line]) {
		if !skip.MatchString(text) {
			return text
		}
	}
	return ""
}

// read returns an empty source for a file that is not the check's subject. One that is no source code is its subject
// only if the check singles out that extension, or needs no syntax and has been given patterns.
func (p Pass) read(change int, file string, content []byte, queries []string) (s source, err error) {
	if len(content) == 0 || !p.Covers(file) || bytes.IndexByte(content, 0) >= 0 {
		return s, nil
	}
	s.Change, s.Path, s.language = change, file, languageOf(file)
	isCode := len(s.language.Extensions) > 0 && !s.language.Data
	if queries == nil && s.language.Data && !p.Scoped || queries != nil && !isCode && p.Covers(file+"~") {
		return s, nil
	}
	s.text = strings.TrimPrefix(string(content), "\uFEFF")
	s.text = strings.TrimSuffix(strings.ReplaceAll(s.text, "\r\n", "\n"), "\n") + "\n"
	s.lines = strings.Split(s.text, "\n")
	if queries != nil {
		s.nodes, err = p.Parser.ask(s, queries)
	}
	return s, err
}

// parseError finds lines that could not be parsed, and that the older version does not have as they are.
func (s source) parseError(old source) error {
	for _, n := range s.nodes["error"] {
		text, line := n.name()
		lines := strings.Join(s.lines[line:line+strings.Count(text, "\n")+1], "\n")
		if len(s.nodes["error"]) > len(old.nodes["error"]) || !strings.Contains(old.text, lines) {
			return fmt.Errorf("ast-grep cannot parse line %d as %s", line+1, s.language.Name)
		}
	}
	return nil
}

// worse makes a judge of a function that lists a file's offences. It reports those that the old files do not explain.
func worse(offences func(source) []offence, queries ...string) Judge {
	return func(p Pass) (found []Finding) {
		var before, now []offence
		for i, c := range p.Changes {
			from := cmp.Or(c.From, c.Path)
			if c.RuleFile || bytes.Equal(c.Old, c.New) && p.Covers(from) {
				continue
			}
			old, _ := p.read(i, from, c.Old, queries) // what cannot be read explains nothing
			s, err := p.read(i, c.Path, c.New, queries)
			if err := cmp.Or(err, s.parseError(old)); err != nil {
				found = append(found, Finding{Change: i, Path: c.Path, Line: 1, Message: err.Error(), NotRun: true})
				continue
			}
			before, now = append(before, offences(old)...), append(now, offences(s)...)
		}
		return append(found, pie.Map(unexplained(before, now), func(o offence) Finding { return o.Finding })...)
	}
}

// unexplained lets each old offence explain one that is no larger, taking the surest pairs first.
func unexplained(before, now []offence) []offence {
	largestFirst := func(a, b offence) int { return b.size - a.size } // or a small one might use a large one's excuse
	slices.SortStableFunc(before, largestFirst)
	slices.SortStableFunc(now, largestFirst)
	untouched := func(a, b offence) bool { return a.Change == b.Change && a.text == b.text }
	edited := func(a, b offence) bool { return a.Change == b.Change && a.name == b.name }
	movedOrRenamed := func(a, b offence) bool {
		return (a.name == b.name || a.Change == b.Change && a.size > 0) && alike(a.text, b.text)
	}
	for _, same := range []func(a, b offence) bool{untouched, edited, movedOrRenamed} {
		now = slices.DeleteFunc(now, func(o offence) bool {
			i := slices.IndexFunc(before, func(old offence) bool {
				return o.size <= old.size && (o.Waived || !old.Waived) && same(old, o)
			})
			if i >= 0 {
				before[i] = before[0]
				before = before[1:]
			}
			return i >= 0
		})
	}
	slices.SortStableFunc(now, func(a, b offence) int { return a.Line - b.Line })
	return now
}

// alike reports whether two in three of a text's words come from an older one.
func alike(old, text string) bool {
	left, shared := pie.Group(strings.FieldsFunc(old, isPunctuation)), 0
	words := strings.FieldsFunc(text, isPunctuation)
	for _, word := range words {
		shared += min(max(left[word], 0), 1)
		left[word]--
	}
	return 3*shared >= 2*len(words)
}

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
