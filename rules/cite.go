package rules

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Citation is a mention of a rule's line in an answer, checked against what was sent.
type Citation struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Verified bool   `json:"verified"`
	Text     string `json:"text,omitempty"`   // the clause as it was sent
	Reason   string `json:"reason,omitempty"` // why it is not verified
}

// citation matches path:12, path#L12, "path line 12" and "line 12 of path". Other scripts may touch an ASCII name,
// so names in them are found by Citations, which knows the rules' paths.
var citation = lazy(`(?i)([\w~./@+-]+)[\x60*"']*(?:[:：]L?|#L|[,:]? \(?(?:at |on )?(?:lines?|zeile) | ?第 ?)(\d+)|` +
	`\blines? (\d+)(?:[-–]\d+)? (?:of|in) (?:the )?[\x60*"']*([\w~./@+-]*\w)`)

// Citations finds and verifies those in an answer. A file that exists and holds no rules, as in main.go:12, is none.
func (res *Resolution) Citations(answer string, exists func(path string) bool) []Citation {
	found := []Citation{}
	for from := 0; ; {
		m := citation().FindStringSubmatchIndex(answer[from:])
		if m == nil {
			return found
		}
		rest, at, digits := answer[from:], m[2:4], m[4:6]
		if at[0] < 0 {
			at, digits = m[8:10], m[6:8]
		}
		line, _ := strconv.Atoi(rest[digits[0]:digits[1]])
		c := Citation{Path: strings.TrimPrefix(rest[at[0]:at[1]], "./"), Line: line}
		from += at[1] // "from line 12 of AGENTS.md" first looks like a file named "from"
		meant := res.meant(answer[:from], c.Path)
		_, place := formatAt(c.Path, false)
		inURL := strings.HasPrefix(c.Path, "//")
		if len(meant) == 0 && (inURL || place == "" && (!markdown(c.Path) || exists(c.Path))) { // no reader sees a rule
			continue
		}
		from += m[1] - at[1]
		c.verify(meant, exists)
		if !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
}

// meant returns the rules that a cited name may stand for: one by its whole path, or several by its end.
func (res *Resolution) meant(before, name string) []Entry {
	// The text before the name counts, since a path with a space or in another script is longer than what matched.
	cites := func(path string) bool { return strings.HasSuffix(before, path) && len(path) >= len(name) }
	var whole, partial []Entry
	for _, e := range res.Entries {
		if cites(e.Path) || res.root != "" && cites(path.Join(res.root, e.Path)) {
			whole = append(whole, e)
		} else if path.Ext(name) != "" && (strings.HasSuffix(e.Path, "/"+name) || cites(path.Base(e.Path))) {
			partial = append(partial, e)
		}
	}
	if len(whole) > 0 {
		return []Entry{slices.MaxFunc(whole, func(a, b Entry) int { return len(a.Path) - len(b.Path) })}
	}
	return partial
}

func (c *Citation) verify(meant []Entry, exists func(string) bool) {
	c.Reason = "there is no such rule"
	if len(meant) > 0 || exists(c.Path) {
		c.Reason = "that rule was not sent"
	}
	for _, e := range meant {
		if len(meant) == 1 {
			c.Path = e.Path
		}
		if e.InForce() {
			c.Reason = "no such line was sent"
		}
		for _, clause := range e.Sent {
			if clause.Line <= c.Line && c.Line <= clause.EndLine {
				*c = Citation{Path: e.Path, Line: c.Line, Verified: true, Text: clause.Prose()}
				return
			}
		}
	}
}
