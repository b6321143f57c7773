package rules

import (
	"slices"
	"strings"
)

// claim is a clause's answer to some question. Two clauses conflict when they answer one question differently.
// Only plain wording is understood: a conflict that is missed is better than one that is made up.
type claim struct {
	about, answer string
	subjects      []string // languages and file types that it is limited to
	rest          string   // its other words, which may limit it in ways that are not understood
}

var (
	spaceCount  = lazy(`\b(\d|two|four|eight)[ -]?spaces?\b|(\d)\s*个?空格|(\d)\s*leerzeichen`)
	indentWords = lazy(`indent|缩进|einrück|インデント|^(?:always |i )?(?:use|prefer) (?:\w+[ -])?(?:spaces|tabs)\b`)
	rejected    = lazy(`\b(?:not|never|no|over|instead of|rather than|avoid|don't)\s+(?:use\s+|with\s+)?[^,.;()]*|` +
		`(?:禁止|不要|不用|不使用)[^，。；]*`)
	negation   = lazy(`\b(?:never|not|no|don't|avoid|forbidden|bad|wrong|anti-patterns?)\b|禁止|不要|不得|❌`)
	number     = lazy(`\b\d+\b`)
	limit      = lazy(`\b(?:under|most|least|max|maximum|min|minimum|limit|below|over|exceed|than|within)\b`)
	limitWords = wordSet(`most least max maximum min minimum limit below over exceed longer more less fewer within length long`)
	languages  = wordSet(`go python java javascript typescript js ts tsx jsx json yaml yml sql html css scss rust ruby php c cpp
		csharp cs kotlin swift shell bash script markdown md makefile xml toml vue py powershell frontend backend terraform dockerfile lua`)
	plainWords = wordSet(`indent spac tab two four eight cod fil level quot string singl doubl everywher`)

	// choices are sets of which a project picks one. With no about, the rest of the clause says for what.
	choices = []struct {
		about   string
		options []string
	}{
		{"quot", []string{"single quote", "double quote"}},
		{"package manager", []string{"npm", "yarn", "pnpm", "bun"}},
		{"", []string{"camelcase", "snake_case", "pascalcase", "kebab-case"}},
		{"", []string{"english", "chinese", "german", "japanese", "spanish", "french"}},
	}
)

func claims(c Clause) []claim {
	if c.Kind != Prose || strings.HasPrefix(strings.TrimSpace(c.Text), "|") {
		return nil
	}
	text := strings.ToLower(strings.NewReplacer("*", "", "`", "", "’", "'").Replace(c.Prose()))
	if negation().MatchString(strings.ToLower(c.Heading)) || strings.HasSuffix(text, ":") {
		return nil
	}
	var subjects []string
	for _, term := range terms(text + " " + c.Heading) {
		if languages()[term] {
			subjects = append(subjects, term)
		}
	}
	wanted := rejected().ReplaceAllString(text, "")
	answer := indentation(wanted)
	if answer == "" && strings.HasPrefix(text, "never use tabs") {
		answer = "spaces"
	}
	found := append(choiceClaims(wanted), plainClaims(text)...)
	if answer != "" && indentWords().MatchString(text+" "+strings.ToLower(c.Heading)) {
		found = []claim{{about: "indent", answer: answer}}
	}
	for i := range found {
		rest := terms(number().ReplaceAllString(strings.ReplaceAll(wanted, found[i].answer, ""), ""))
		rest = slices.DeleteFunc(rest, func(t string) bool { return plainWords()[t] || limitWords()[t] })
		found[i].subjects, found[i].rest = subjects, strings.Join(rest, " ")
	}
	return found
}

// choiceClaims finds where a text picks exactly one option of a choice.
func choiceClaims(text string) (found []claim) {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,.;:()", r) })
	absent := func(option string) bool {
		if strings.Contains(option, " ") {
			return !strings.Contains(text, option)
		}
		return !slices.Contains(words, option)
	}
	commands := strings.Contains(text, "use ") || strings.Contains(text, "prefer ")
	for _, choice := range choices {
		picked := slices.DeleteFunc(slices.Clone(choice.options), absent)
		if len(picked) != 1 {
			continue
		}
		if rest := terms(strings.ReplaceAll(text, picked[0], "")); choice.about == "" && len(rest) > 0 {
			found = append(found, claim{about: "which " + choice.options[0] + " " + strings.Join(rest, " "), answer: picked[0]})
		} else if choice.about != "" && commands && len(rest) < 5 {
			found = append(found, claim{about: choice.about, answer: picked[0]})
		}
	}
	return found
}

// plainClaims takes a text's own words for the question, and a limit, a yes or a no for the answer.
func plainClaims(text string) []claim {
	words := slices.DeleteFunc(terms(text), func(t string) bool { return limitWords()[t] || number().MatchString(t) })
	about := strings.Join(words, " ")
	switch numbers := number().FindAllString(text, 2); {
	case len(numbers) == 1 && len(words) > 1 && limit().MatchString(text):
		return []claim{{about: "how many " + about, answer: numbers[0]}}
	case len(numbers) > 0 || len(words) == 0:
	case negation().MatchString(text):
		return []claim{{about: about, answer: "no"}}
	case len(words) > 1 || strings.Contains(text, " "):
		return []claim{{about: about, answer: "yes"}}
	}
	return nil
}

// indentation returns "tabs", "spaces" or "N spaces", if the text asks for exactly one.
func indentation(text string) string {
	counts := spaceCount().FindAllStringSubmatch(text, 2)
	tabs := slices.Contains(terms(text), "tab") || strings.Contains(text, "制表符")
	switch {
	case len(counts) > 1 || tabs && strings.Contains(text, "space"):
		return ""
	case len(counts) == 1:
		n := counts[0][1] + counts[0][2] + counts[0][3]
		return strings.NewReplacer("two", "2", "four", "4", "eight", "8").Replace(n) + " spaces"
	case tabs:
		return "tabs"
	case strings.Contains(text, "spaces"):
		return "spaces"
	}
	return ""
}

func (a claim) contradicts(b claim) bool {
	shared := slices.ContainsFunc(a.subjects, func(s string) bool { return slices.Contains(b.subjects, s) })
	sameSubject := shared || len(a.subjects) == 0 || len(b.subjects) == 0
	refines := func(a, b claim) bool { return a.answer == "spaces" && b.answer != "tabs" } // as "4 spaces" does
	return a.about == b.about && sameSubject && a.answer != b.answer && !refines(a, b) && !refines(b, a)
}

// Conflict is a pair of clauses that plainly contradict each other.
type Conflict struct {
	Winner, Loser Clause // the winner's rule has the higher precedence or, within a rule, it comes first
}

// Conflicts finds plain contradictions among the rules that could be sent together.
func (res *Resolution) Conflicts() []Conflict {
	type said struct {
		claim
		clause Clause
		rule   *Rule
	}
	var found []Conflict
	earlier := map[string][]said{}
	seen := map[[32]byte]bool{}
	for _, e := range res.Entries {
		if e.Status == Disabled || e.Status == Broken || seen[e.digest] || e.imported && !markdown(e.Path) {
			continue
		}
		seen[e.digest] = true
		for _, c := range e.Clauses {
			for _, mine := range claims(c) {
				others := earlier[mine.about]
				opposes := func(s said) bool {
					// One author's "tabs in Makefiles" and "2 spaces in lists" are two cases, not a contradiction.
					twoCases := s.rule == e.Rule && s.rest != "" && mine.rest != "" && s.rest != mine.rest
					return s.contradicts(mine) && compete(s.rule, e.Rule) && !twoCases
				}
				if i := slices.IndexFunc(others, opposes); i >= 0 {
					found = append(found, Conflict{others[i].clause, c})
				}
				if len(others) < 100 {
					earlier[mine.about] = append(others, said{mine, c, e.Rule})
				}
			}
		}
	}
	return found
}

// compete reports whether two rules can speak of the same work.
func compete(a, b *Rule) bool {
	nested := strings.HasPrefix(a.Dir, b.Dir) || strings.HasPrefix(b.Dir, a.Dir)
	sameFiles := a.patterns == nil || b.patterns == nil || slices.ContainsFunc(a.patterns, func(p string) bool {
		p = strings.TrimPrefix(p, "**/")
		return slices.Contains(b.patterns, p) || slices.Contains(b.patterns, "**/"+p)
	})
	return (a.Scope == Plan) == (b.Scope == Plan) && nested && sameFiles
}
