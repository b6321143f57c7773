package kind

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

func protect(string) (Judge, error) {
	return func(p Pass) (found []Finding) {
		for i, c := range p.Changes {
			path := cmp.Or(c.From, c.Path)
			if c.Old != nil && p.Covers(path) && c.verb() != "" {
				message := "this file is protected and may not be " + c.verb()
				found = append(found, Finding{Change: i, Path: path, Line: 1, Message: message})
			}
		}
		return found
	}, nil
}

// verb says what became of a file that existed, or nothing if it is as it was.
func (c Change) verb() string {
	switch {
	case c.From != "":
		return "renamed"
	case c.New == nil:
		return "deleted"
	case !bytes.Equal(c.Old, c.New):
		return "changed"
	}
	return ""
}

// eachArrival makes a judge of a function that objects to a file which is new, or renamed, under a check.
func eachArrival(objection func(p Pass, c Change) string) Judge {
	return func(p Pass) (found []Finding) {
		for i, c := range p.Changes {
			if c.New != nil && (c.Old == nil || c.From != "") && p.Covers(c.Path) && objection(p, c) != "" {
				found = append(found, Finding{Change: i, Path: c.Path, Line: 1, Message: objection(p, c)})
			}
		}
		return found
	}
}

func forbidPath(globs string) (Judge, error) {
	return eachArrival(func(p Pass, c Change) string {
		if c.From != "" && p.Covers(c.From) {
			return ""
		}
		return fmt.Sprintf("no new file may match `%s`", globs)
	}), nil
}

func together(globs string) (Judge, error) {
	return func(p Pass) []Finding {
		i := slices.IndexFunc(p.Changes, func(c Change) bool { return p.Covers(c.Path) })
		if i < 0 || slices.ContainsFunc(p.Changes, func(c Change) bool { return p.Names(c.Path) }) {
			return nil
		}
		message := fmt.Sprintf("this file changed, so `%s` must change too", globs)
		return []Finding{{Path: p.Changes[i].Path, Line: 1, Message: message}}
	}, nil
}

// eachText makes a judge of a function that tests one covered text file against a regular expression.
func eachText(expr string, judge func(*regexp.Regexp, Change) []Finding) (Judge, error) {
	if _, err := syntax.Parse(expr, syntax.Perl); err != nil { // so that the error quotes only what was written
		return nil, err
	}
	pattern, err := regexp.Compile("(?m)" + expr)
	if err != nil {
		return nil, err
	}
	return func(p Pass) (found []Finding) {
		for i, c := range p.Changes {
			if c.New == nil || !p.Covers(c.Path) || bytes.IndexByte(c.New, 0) >= 0 {
				continue
			}
			if c.From != "" && !p.Covers(c.From) { // moved into scope, so all of it is new here
				c.Old = nil
			}
			c.Old, c.New = bytes.TrimPrefix(c.Old, []byte("\uFEFF")), bytes.TrimPrefix(c.New, []byte("\uFEFF"))
			for _, f := range judge(pattern, c) {
				f.Change, f.Path = i, c.Path
				found = append(found, f)
			}
		}
		return found
	}, nil
}

func require(expr string) (Judge, error) {
	return eachText(expr, func(pattern *regexp.Regexp, c Change) []Finding {
		matches := func(text []byte) bool { return pattern.Match(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))) }
		if matches(c.New) || c.Old != nil && !matches(c.Old) {
			return nil
		}
		return []Finding{{Line: 1, Message: fmt.Sprintf("this file must contain `%s`", expr)}}
	})
}

// forbid counts a line as added when the file holds more of it than before, so one that was moved or re-indented is not.
func forbid(expr string) (Judge, error) {
	if parsed, err := syntax.Parse(expr, syntax.Perl); err == nil && needsNewline(parsed) {
		return nil, errors.New("forbid sees one line at a time, so a pattern that needs `\\n` never matches; try forbid-code")
	}
	return eachText(expr, func(pattern *regexp.Regexp, c Change) (found []Finding) {
		if c.RuleFile {
			return nil
		}
		before := sync.OnceValue(func() map[string]int { // most files never need it
			count := map[string]int{}
			eachMatch(pattern, c.Old, func(_ int, text string) { count[text]++ })
			return count
		})
		eachMatch(pattern, c.New, func(line int, text string) {
			before()[text]--
			if before()[text] < 0 {
				found = append(found, Finding{Line: line, Message: forbidden(expr, text)}.unlessWaived(text))
			}
		})
		return found
	})
}

func needsNewline(re *syntax.Regexp) bool {
	switch {
	case re.Op == syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case re.Op == syntax.OpCharClass:
		return string(re.Rune) == "\n\n\r\r" // the ranges of [\r\n]
	case re.Op == syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !needsNewline(sub) })
	case re.Op == syntax.OpStar, re.Op == syntax.OpQuest, re.Op == syntax.OpRepeat && re.Min == 0:
		return false
	}
	return slices.ContainsFunc(re.Sub, needsNewline)
}

// eachMatch visits the lines that match, with their numbers and without the space around them.
func eachMatch(pattern *regexp.Regexp, content []byte, visit func(line int, text string)) {
	n := 0
	for line := range bytes.Lines(content) {
		n++
		if pattern.Match(bytes.TrimRight(line, "\r\n")) {
			visit(n, string(bytes.TrimSpace(line)))
		}
	}
}

// waiver skips double-quoted strings on its way to the comment.
var waiver = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:'[^']*'|[^"]|"(?:[^"\\]|\\.)*")*?` +
		`(?://|#|--|/\*|;|%)[^"]*?\bagent:allow:?[ \t]+(["'(]?[\pL\pN].*?)\s*(?:\*/|-->)?\s*$`)
})

func (f Finding) unlessWaived(line string) Finding {
	if !strings.Contains(line, "agent:allow") { // far quicker than the pattern
		return f
	}
	if m := waiver().FindStringSubmatch(line); m != nil {
		f.Message, f.Waived = "waived: "+m[1], true
	}
	return f
}

func forbidden(expr, text string) string {
	if len(text) > 200 {
		text = strings.ToValidUTF8(text[:200], "") + "…"
	}
	return fmt.Sprintf("`%s` is forbidden: %s", expr, text)
}
