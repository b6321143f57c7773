package kind

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/elliotchance/pie/v2"
)

func limit(arg string) (Judge, error) {
	measure, number, _ := strings.Cut(strings.TrimSpace(arg), " ")
	most, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || most < 0 {
		return nil, errors.New("a limit is a measure and a whole number, such as `function-lines 30`")
	}
	judge := map[string]Judge{
		"function-lines": worse(bound(most).functionLines, "function"),
		"parameters":     worse(bound(most).parameters, "scope", "parameter"),
		"nesting":        worse(bound(most).nesting, "scope", "block"),
		"file-lines":     worse(bound(most).fileLines),
		"line-length":    worse(bound(most).lineLength),
	}[measure]
	if judge == nil {
		err = fmt.Errorf("%q is not a measure; use function-lines, parameters, nesting, file-lines or line-length", measure)
	}
	return judge, err
}

// bound is the most that a limit allows.
type bound int

// check returns the offence if its size is too great. Its message so far, or else its name, is the thing measured.
func (b bound) check(o offence, text string, size int, unit string) []offence {
	if size <= int(b) {
		return nil
	}
	if !o.Waived {
		thing := cmp.Or(o.Message, o.name, "this function")
		o.Message = fmt.Sprintf("%s has %d %s, and the limit is %d", thing, size, unit, b)
	}
	o.text, o.size = text, size
	return []offence{o}
}

// scope returns the innermost function around a node, or a node of no name and no extent.
func (s source) scope(n node) node {
	return pie.Last(pie.Filter(s.nodes["scope"], func(scope node) bool { return scope.holds(n) }))
}

func (b bound) functionLines(s source) (found []offence) {
	for _, n := range s.nodes["function"] {
		_, first := n.name()
		last := n.Range.End.Line
		for last > first && table().Trailer.MatchString(s.lines[last]) {
			last--
		}
		found = append(found, b.check(s.declaration(n, ""), n.Text, last-first+1, "lines")...)
	}
	return found
}

func (b bound) parameters(s source) (found []offence) {
	count := map[int]int{}
	for _, n := range s.nodes["parameter"] {
		count[s.scope(n).start()]++
	}
	for _, n := range s.nodes["scope"] {
		found = append(found, b.check(s.declaration(n, ""), n.Text, count[n.start()], "parameters")...)
	}
	return found
}

func (b bound) nesting(s source) (found []offence) {
	for i, n := range s.nodes["block"] {
		scope := s.scope(n)
		encloses := func(outer node) bool { return outer.start() >= scope.start() && outer.holds(n) }
		depth := len(pie.Filter(s.nodes["block"][:i+1], encloses))
		o := s.declaration(n, "this code")
		o.name, _ = scope.name()
		found = append(found, b.check(o, n.Text, depth, "levels of nesting")...)
	}
	return found
}

func (b bound) fileLines(s source) []offence {
	if s.lines == nil {
		return nil
	}
	return b.check(s.offence(0, "", "this file"), s.text, len(s.lines)-1, "lines")
}

func (b bound) lineLength(s source) (found []offence) {
	for i, line := range s.lines {
		found = append(found, b.check(s.offence(i, line, "this line"), line, len([]rune(line)), "characters")...)
	}
	return found
}

func name(arg string) (Judge, error) {
	subject, style, _ := strings.Cut(strings.TrimSpace(arg), " ")
	style = strings.TrimSpace(style)
	if !slices.Contains([]string{"variable", "function", "type", "interface", "file"}, subject) {
		return nil, fmt.Errorf("%q has no naming check; use variable, function, type, interface or file", subject)
	}
	const styles = "camelCase, PascalCase, snake_case, kebab-case" // the table is too slow to read as a rule loads
	isExpr := len(style) > 2 && style[0] == '/' && style[len(style)-1] == '/'
	if !isExpr && !slices.Contains(strings.Split(styles, ", "), style) {
		return nil, fmt.Errorf("%q is not a style; use %s or /REGEXP/", style, styles)
	}
	own, err := regexp.Compile(strings.TrimSuffix(strings.TrimPrefix(style, "/"), "/"))
	fits := func(name string) bool { return cmp.Or(table().Styles[style], own).MatchString(name) }
	objection := func(name string) string { return fmt.Sprintf("the %s name %s is not %s", subject, name, style) }
	if subject == "file" {
		return eachFile(func(p Pass, c Change) []Finding {
			base := path.Base(c.Path)
			stem, _, _ := strings.Cut(strings.TrimSuffix(base, "_test.go"), ".")
			if fits(stem) || isExpr && fits(base) || !isExpr && table().Exempt.MatchString(base) {
				return nil
			}
			if c.From != "" && path.Base(c.From) != base { // a new name, wherever the file was
				c.Old = nil
			}
			return p.arrival(c, objection(base))
		}), err
	}
	return worse(func(s source) (found []offence) {
		seen := map[string]bool{"_": true}
		for _, n := range s.nodes[subject+"-name"] {
			name, _ := n.name()
			anyCase := n.MetaVariables.Single["EXPORTS"] != nil && strings.HasSuffix(style, "Case")
			if !seen[name] && !fits(name) && (!anyCase || strings.Contains(name, "_")) {
				found = append(found, s.declaration(n, objection(name)))
			}
			seen[name] = true
		}
		return found
	}, subject+"-name"), err
}

func doc(arg string) (Judge, error) {
	subject := strings.TrimSpace(arg)
	if subject != "public" && subject != "interface-method" {
		return nil, fmt.Errorf("%q has no documentation check; use public or interface-method", subject)
	}
	return worse(func(s source) (found []offence) {
		for _, n := range s.nodes[subject] {
			name, line := n.name()
			around := s.above(line, table().Directive) + "\n" + s.lines[line]
			if s.language.Documented == nil || !s.language.Documented.MatchString(around) {
				objection := cmp.Or(name, "this declaration") + " has no documentation comment"
				found = append(found, s.declaration(n, objection))
			}
		}
		return found
	}, subject), nil
}

var literal = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(\\.|[^"])*"|'(\\.|[^'])'|/\S+/`) })

// forbidCode knows a match again by its first line, so that the body of an old one may be edited.
func forbidCode(pattern string) (Judge, error) {
	code := literal().ReplaceAllString(pattern, "")
	for _, pair := range []string{"()", "[]", "{}"} {
		if strings.Count(code, pair[:1]) != strings.Count(code, pair[1:]) && !strings.ContainsAny(code, "'`") {
			return nil, fmt.Errorf("its %s do not pair up, so it is not whole code and would never match", pair)
		}
	}
	query := "=" + strings.TrimSpace(pattern)
	return worse(func(s source) (found []offence) {
		for _, n := range s.nodes[query] {
			first, _, _ := strings.Cut(n.Text, "\n")
			o := s.offence(n.Range.Start.Line, first, forbidden(pattern, first))
			o.text = strings.Join(strings.FieldsFunc(n.Text, isPunctuation), " ")
			found = append(found, o)
		}
		return found
	}, query), nil
}
