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

// pattern is one alternative of a glob, a matcher for each segment. A nil segment is **.
type pattern struct {
	segments []func(string) bool
	exclude  bool
}

// matcher is a list of globs, compiled. An empty one matches every path.
type matcher []pattern

var compiled sync.Map // joined globs -> matcher

// covers reports whether a path lies in dir and matches the globs, which are relative to it.
func (m matcher) covers(dir, path string) bool {
	rest, ok := strings.CutPrefix(strings.ReplaceAll(path, `\`, "/"), dir)
	if !ok || len(m) == 0 {
		return ok
	}
	parts := slices.AppendSeq(make([]string, 0, 16), strings.SplitSeq(strings.TrimSuffix(rest, "/"), "/"))
	includes := func(p pattern) bool { return !p.exclude }
	admits := func(p pattern) bool { return !p.exclude && p.match(parts) }
	bars := func(p pattern) bool { return p.exclude && p.match(parts) }
	return !slices.ContainsFunc(m, bars) && (slices.ContainsFunc(m, admits) || !slices.ContainsFunc(m, includes))
}

// match needs to remember only the last ** that it passed, so it takes at most segments × parts steps.
func (p pattern) match(parts []string) bool {
	s, star, mark := 0, -1, 0
	for i := 0; i < len(parts); {
		switch {
		case s < len(p.segments) && p.segments[s] == nil:
			star, mark = s, i
			s++
		case s < len(p.segments) && p.segments[s](parts[i]):
			s++
			i++
		case star >= 0:
			mark++
			s, i = star+1, mark
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p.segments[s:], func(m func(string) bool) bool { return m != nil })
}

var extglob = lazy(`[@?!+*]\([^()]*\)|^\(.*\|`)

func compile(globs []string) (matcher, error) {
	key := strings.Join(globs, "\n")
	if patterns, ok := compiled.Load(key); ok {
		return patterns.(matcher), nil
	}
	var c compiler
	for _, g := range globs {
		if err := c.glob(g); err != nil {
			return nil, fmt.Errorf("the pattern %q %w", shorten(g, 60), err)
		}
	}
	compiled.Store(key, c.patterns)
	return c.patterns, nil
}

// compiler gathers patterns until they would be too much work to match.
type compiler struct {
	patterns matcher
	work     int
}

var errTooMuch = fmt.Errorf("is too much work to match (the limits are %d patterns a rule with braces expanded, "+
	"%d bytes a pattern and 4 stars a name); simplify it", maxPatterns, maxGlobLen)

// glob adds the patterns that an author meant.
func (c *compiler) glob(written string) error {
	g, exclude := strings.CutPrefix(written, "!")
	switch {
	case len(g) > maxGlobLen:
		return errTooMuch
	case g == "":
		return errors.New("is empty; remove it")
	case strings.Contains(g, "/") || strings.HasPrefix(g, `\*`):
		g = strings.ReplaceAll(g, `\*`, "*") // a Markdown formatter's work: no file has a star in its name
	case !strings.Contains(g, `\[`) && !strings.Contains(g, `\,`):
		g = strings.ReplaceAll(g, `\`, "/")
	}
	if strings.Contains(g, "(") && extglob().MatchString(g) {
		return errors.New("is an extended glob, which is not supported; use {a,b}, or a ! pattern to exclude")
	}
	return c.expand(g, exclude)
}

func (c *compiler) expand(g string, exclude bool) error {
	depth, open := 0, 0
	var ends []int // of the alternatives
	for i := 0; i < len(g) && (depth > 0 || ends == nil); i++ {
		if depth == 0 {
			open = i
		} else if depth == 1 && (g[i] == ',' || g[i] == '}') {
			ends = append(ends, i)
		}
		switch g[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			depth = max(depth-1, 0)
		}
	}
	if depth > 0 {
		return errors.New("has a { that is never closed; close it")
	}
	if ends == nil {
		return c.add(g, exclude)
	}
	start, tail := open+1, g[slices.Max(ends)+1:]
	for _, end := range ends {
		if err := c.expand(g[:open]+strings.TrimSpace(g[start:end])+tail, exclude); err != nil {
			return err
		}
		start = end + 1
	}
	return nil
}

// add compiles a glob that has no braces left.
func (c *compiler) add(g string, exclude bool) error {
	p, body := pattern{exclude: exclude}, strings.TrimSuffix(g, "/")
	if !strings.Contains(body, "/") {
		p.segments = append(p.segments, nil)
	}
	c.work++
	for segment := range strings.SplitSeq(body, "/") {
		if strings.HasPrefix(segment, "**") { // as in **.go too
			p.segments = append(p.segments, nil)
		}
		if segment == "" || segment == "." || segment == "**" {
			continue
		}
		for strings.Contains(segment, "**") {
			segment = strings.ReplaceAll(segment, "**", "*")
		}
		c.work += starCost[min(strings.Count(segment, "*"), len(starCost)-1)]
		match, err := compileSegment(segment)
		if err != nil {
			return fmt.Errorf("cannot be read (%w); mend it", err)
		}
		p.segments = append(p.segments, match)
	}
	if c.work > maxPatterns {
		return errTooMuch
	}
	if last := body[strings.LastIndex(body, "/")+1:]; body != g || !strings.ContainsAny(last, "*?") {
		p.segments = append(p.segments, nil) // a folder stands for all below it
	}
	c.patterns = append(c.patterns, p)
	return nil
}

func compileSegment(segment string) (func(string) bool, error) {
	if !strings.ContainsAny(segment, `*?[\`) {
		return func(name string) bool { return name == segment }, nil
	}
	segment = strings.NewReplacer(`\}`, `\}`, "}", `\}`).Replace(segment)
	// Brackets may be a class, or part of a name as in app/[id]/page.tsx. Either reading matches.
	literal, err := glob.Compile(strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`).Replace(segment))
	switch {
	case err != nil:
		return nil, err
	case !strings.Contains(segment, "["):
		return literal.Match, nil
	}
	// gobwas/glob takes neither ^ nor a second range in a class, so that reading is left to path.Match.
	classes := strings.NewReplacer("[!", "[^", "[-", `[\-`, "-]", `\-]`).Replace(segment)
	return func(name string) bool {
		inClass, _ := path.Match(classes, name) // brackets that make no class can only be part of a name
		return inClass || literal.Match(name)
	}, nil
}
