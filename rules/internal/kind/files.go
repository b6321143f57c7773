package kind

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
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
				found = append(found, forbidden(expr, line, text))
			}
		})
		return found
	})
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

func forbidden(expr string, line int, text string) Finding {
	if m := waiver().FindStringSubmatch(text); m != nil {
		return Finding{Line: line, Message: "waived: " + m[1], Waived: true}
	}
	if len(text) > 200 {
		text = strings.ToValidUTF8(text[:200], "") + "…"
	}
	return Finding{Line: line, Message: fmt.Sprintf("`%s` is forbidden: %s", expr, text)}
}
