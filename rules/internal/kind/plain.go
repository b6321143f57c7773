package kind

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// eachFile makes a judge of a function that judges one change. Its findings are in that file, unless they name another.
func eachFile(judge func(Pass, Change) []Finding) Judge {
	return func(p Pass) (found []Finding) {
		for i, c := range p.Changes {
			for _, f := range judge(p, c) {
				f.Change, f.Path = i, cmp.Or(f.Path, c.Path)
				found = append(found, f)
			}
		}
		return found
	}
}

func protect(string) (Judge, error) {
	return eachFile(func(p Pass, c Change) []Finding {
		verb := "changed"
		if c.From != "" {
			verb = "renamed"
		} else if c.New == nil {
			verb = "deleted"
		}
		if c.Old == nil || !p.Covers(cmp.Or(c.From, c.Path)) || verb == "changed" && bytes.Equal(c.Old, c.New) {
			return nil
		}
		return []Finding{{Path: c.From, Line: 1, Message: "this file is protected and may not be " + verb}}
	}), nil
}

// arrival objects to a file that is new under a check: created, or moved in from elsewhere.
func (p Pass) arrival(c Change, objection string) []Finding {
	if c.New == nil || !p.Covers(c.Path) || c.Old != nil && p.Covers(cmp.Or(c.From, c.Path)) {
		return nil
	}
	first, _, _ := bytes.Cut(c.New, []byte("\n"))
	return []Finding{Finding{Line: 1, Message: objection}.unlessWaived(strings.TrimSpace(string(first)))}
}

func forbidPath(globs string) (Judge, error) {
	return eachFile(func(p Pass, c Change) []Finding { return p.arrival(c, "no new file may match `"+globs+"`") }), nil
}

func together(globs string) (Judge, error) {
	return func(p Pass) []Finding {
		i := slices.IndexFunc(p.Paths, p.Covers)
		if i < 0 || slices.ContainsFunc(p.Paths, p.Names) {
			return nil
		}
		message := fmt.Sprintf("this file changed, so `%s` must change too", globs)
		return []Finding{{Path: p.Paths[i], Line: 1, Message: message}}
	}, nil
}

// eachText makes a judge of a function that tests one covered text file against a regular expression.
func eachText(expr string, judge func(*regexp.Regexp, Change) []Finding) (Judge, error) {
	_, asWritten := syntax.Parse(expr, syntax.Perl) // so that the error quotes only what was written
	pattern, err := regexp.Compile("(?m)" + expr)
	return eachFile(func(p Pass, c Change) []Finding {
		if c.New == nil || !p.Covers(c.Path) || bytes.IndexByte(c.New, 0) >= 0 {
			return nil
		}
		if c.From != "" && !p.Covers(c.From) { // moved into scope, so all of it is new here
			c.Old = nil
		}
		c.Old, c.New = bytes.TrimPrefix(c.Old, []byte("\uFEFF")), bytes.TrimPrefix(c.New, []byte("\uFEFF"))
		return judge(pattern, c)
	}), cmp.Or(asWritten, err)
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

// forbid counts a line as added when the file holds more of it than before, so a moved or re-indented one is not.
func forbid(expr string) (Judge, error) {
	if parsed, err := syntax.Parse(expr, syntax.Perl); err == nil && needsNewline(parsed) {
		return nil, errors.New("forbid sees one line at a time, so what needs `\\n` never matches; try forbid-code")
	}
	return eachText(expr, func(pattern *regexp.Regexp, c Change) (found []Finding) {
		before := map[string]int{}
		eachMatch(pattern, c.Old, func(_ int, text string) { before[text]++ })
		eachMatch(pattern, c.New, func(line int, text string) {
			before[text]--
			if before[text] < 0 && !c.RuleFile {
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
	if strings.Contains(line, "agent:allow") && waiver().MatchString(line) { // the first is far quicker
		f.Message, f.Waived = "waived: "+waiver().FindStringSubmatch(line)[1], true
	}
	return f
}

func forbidden(expr, text string) string { return fmt.Sprintf("`%s` is forbidden: %.200s", expr, text) }

// message tries the subject and then the whole, so that ^ and $ need no flag for the subject and no body satisfies ^.
func message(expr string) (Judge, error) {
	pattern, err := regexp.Compile(expr)
	return func(p Pass) []Finding {
		whole := strings.TrimSpace(strings.ReplaceAll(p.Message, "\r\n", "\n"))
		subject, _, _ := strings.Cut(whole, "\n")
		if pattern.MatchString(subject) || pattern.MatchString(whole) {
			return nil
		}
		return []Finding{{Message: fmt.Sprintf("the commit message %q does not match `%s`", subject, expr)}}
	}, err
}

func forbidCommand(pattern string) (Judge, error) {
	return func(p Pass) []Finding {
		if len(p.Command) == 0 || !commandMatches(strings.Fields(pattern), p.Command) {
			return nil
		}
		return []Finding{{Message: fmt.Sprintf("the command `%s` is forbidden", strings.Join(p.Command, " "))}}
	}, nil
}

// commandMatches wants the program, then the subcommand, then the other words and the options in any order.
func commandMatches(words, args []string) bool {
	for i, word := range words {
		has := func(spelling string) bool {
			switch {
			case i == 0:
				return path.Base(args[0]) == path.Base(spelling)
			case strings.HasPrefix(spelling, "-"):
				return hasOption(args[1:], spelling)
			case i == 1:
				return isSubcommand(args, spelling)
			}
			return slices.Contains(args[1:], spelling)
		}
		if !slices.ContainsFunc(strings.Split(word, "|"), has) {
			return false
		}
	}
	return true
}

// isSubcommand looks past leading options, and past a word that may be such an option's value: kubectl -n prod delete.
func isSubcommand(args []string, word string) bool {
	for i := 1; i < len(args); i++ {
		if args[i] == word || !strings.HasPrefix(args[i], "-") && !strings.HasPrefix(args[i-1], "-") {
			return args[i] == word
		}
	}
	return false
}

// hasOption knows --name=value, and short options that are joined (-rf) or apart (-r -f). One dash and more than
// three letters, as in find's -delete, is a long option.
func hasOption(args []string, option string) bool {
	var short string
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if arg == option || strings.HasPrefix(arg, option+"=") {
			return true
		}
		if at := strings.IndexByte(arg, 'm'); at > 0 && args[0] == "commit" { // the message is joined to -m
			arg = arg[:at+1]
		}
		if len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && !strings.ContainsAny(arg, " =") {
			short += arg[1:]
		}
	}
	return len(option) > 1 && len(option) <= len("-fdx") && option[1] != '-' && strings.Trim(option[1:], short) == ""
}
