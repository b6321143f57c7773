package rules

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gobwas/glob"
)

// gobwas/glob backtracks exponentially in the number of wildcards, and patterns come from strangers. So it is
// given one segment of a path at a time, and a segment with many stars counts as this many patterns.
var starCost = []int{0, 0, 0, 50, 500, maxPatterns}

// matcher is a list of globs, compiled. An empty one matches every path.
type matcher struct {
	include, exclude []pattern
	work             int
}

// pattern is a glob with no braces, as a test for each segment. A nil segment is **.
type pattern []func(string) bool

// covers reports whether a path lies in dir and matches the globs, which are relative to it.
func (m matcher) covers(dir, path string) bool {
	rest, inside := strings.CutPrefix(strings.ReplaceAll(path, `\`, "/"), dir)
	names := slices.AppendSeq(make([]string, 0, 16), strings.SplitSeq(strings.TrimSuffix(rest, "/"), "/"))
	matches := func(p pattern) bool { return p.match(names) }
	included := inside && (m.include == nil || slices.ContainsFunc(m.include, matches))
	return included && !slices.ContainsFunc(m.exclude, matches)
}

// match needs to remember only the last ** that it passed, so it takes at most segments × names steps.
func (p pattern) match(names []string) bool {
	s, star, mark := 0, -1, 0
	for i := 0; i < len(names); {
		switch {
		case s < len(p) && p[s] == nil:
			s, star, mark = s+1, s, i
		case s < len(p) && p[s](names[i]):
			s, i = s+1, i+1
		case star >= 0:
			mark++
			s, i = star+1, mark
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p[s:], func(test func(string) bool) bool { return test != nil })
}

// Glob returns a test of paths against patterns that stand apart by commas, and are relative to a folder.
func Glob(dir, patterns string) (covers func(path string) bool, err error) {
	m, err := compile(splitList(patterns))
	return func(path string) bool { return m.covers(dir, path) }, err
}

var (
	compiled sync.Map // joined globs -> matcher

	extglob     = lazy(`[@?!+*]\([^()]*\)|^\(.*\|`)
	innerBraces = lazy(`^((?:\\.|[^\\])*?)\{((?:\\.|[^\\{}])*)\}(.*)`)
	alternative = lazy(`(?:\\.|[^\\,])*`)
	errTooMuch  = fmt.Errorf("is too much work to match (the limits are %d patterns a rule with braces expanded, "+
		"%d bytes a pattern and 4 stars a name); simplify it", maxPatterns, maxGlobLen)

	// Brackets may be part of a name, as in app/[id]/page.tsx, or a class; either reading matches. gobwas/glob takes
	// neither ^ nor a second range in a class, so that reading is left to path.Match.
	asName  = strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, `\}`, `\}`, "[", `\[`, "]", `\]`, "}", `\}`)
	asClass = strings.NewReplacer("[!", "[^", "[-", `[\-`, "-]", `\-]`)
)

func compile(globs []string) (m matcher, err error) {
	key := strings.Join(globs, "\n")
	if kept, ok := compiled.Load(key); ok {
		return kept.(matcher), nil
	}
	for _, written := range globs {
		g, list := written, &m.include
		if strings.HasPrefix(g, "!") {
			g, list = g[1:], &m.exclude
		}
		if strings.Contains(g, "/") || strings.HasPrefix(g, `\*`) {
			g = strings.ReplaceAll(g, `\*`, "*") // a Markdown formatter's work: no file has a star in its name
		} else if !strings.Contains(g, `\[`) && !strings.Contains(g, `\,`) {
			g = strings.ReplaceAll(g, `\`, "/")
		}
		switch {
		case len(g) > maxGlobLen:
			err = errTooMuch
		case g == "":
			err = errors.New("is empty; remove it")
		case extglob().MatchString(g):
			err = errors.New("is an extended glob, which is not supported; use {a,b}, or a ! pattern to exclude")
		default:
			err = m.add(list, g)
		}
		if err != nil {
			return matcher{}, fmt.Errorf("the pattern %q %w", shorten(written, 60), err)
		}
	}
	compiled.Store(key, m)
	return m, nil
}

// add appends to a list the patterns that an author meant, until they would be too much work to match.
func (m *matcher) add(list *[]pattern, g string) error {
	if parts := innerBraces().FindStringSubmatch(g); parts != nil {
		for _, choice := range alternative().FindAllString(parts[2], -1) {
			if err := m.add(list, parts[1]+strings.TrimSpace(choice)+parts[3]); err != nil {
				return err
			}
		}
		return nil
	}
	segments := strings.Split(strings.TrimSuffix(g, "/"), "/")
	if len(segments) == 1 {
		segments = []string{"**", segments[0]}
	}
	if strings.HasSuffix(g, "/") || !strings.ContainsAny(segments[len(segments)-1], "*?") {
		segments = append(segments, "**") // a folder stands for all below it
	}
	var p pattern
	for _, segment := range segments {
		if strings.HasPrefix(segment, "**") { // as in **.go too
			p = append(p, nil)
		}
		if segment == "" || segment == "." || segment == "**" {
			continue
		}
		segment = strings.ReplaceAll(segment, "**", "*")
		m.work += starCost[min(strings.Count(segment, "*"), len(starCost)-1)]
		literal, err := glob.Compile(asName.Replace(segment))
		if err != nil {
			return errors.New(`has a { that is never closed, or a \ that escapes nothing; mend it`)
		}
		classes, bracketed := asClass.Replace(segment), strings.Contains(segment, "[")
		p = append(p, func(name string) bool { return literal.Match(name) || bracketed && matchesClass(classes, name) })
	}
	*list = append(*list, p)
	m.work++
	if m.work > maxPatterns {
		return errTooMuch
	}
	return nil
}

func matchesClass(pattern, name string) bool {
	matches, _ := path.Match(pattern, name) // brackets that make no class can only be part of a name
	return matches
}
