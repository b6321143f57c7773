package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
)

// claim is a clause's answer to some question. Two clauses conflict when they answer one question differently.
// Only plain wording is understood: a conflict that is missed is better than one that is made up.
type claim struct {
	about, answer string
	scope         phrases // its other words, which may limit it in ways that are not understood
	clause        Clause
	rule          *Rule
}

var (
	rejected = lazy(`(?i)\b(?:not|never|no|over|instead of|rather than|avoid|don['’]t|nicht|keine?|statt)\s[^,.;()]*|` +
		`(?:禁止|不要|不用|不使用)[^，。；]*`)
	number = lazy(`\b\d+\b`)
)

func claims(c Clause, r *Rule) (found []claim) {
	v, prose, heading := words(), c.Prose(), stems(c.Heading)
	if c.Kind != Prose || strings.HasPrefix(prose, "|") || strings.HasSuffix(prose, ":") || v.Negations.in(heading) {
		return nil
	}
	subjects := pie.Filter(terms(heading), v.Subjects.has)
	text, wanted := stems(prose), stems(rejected().ReplaceAllString(prose, ""))
	for i, choice := range v.Choices {
		picked := pie.Filter(choice.Options, func(option phrases) bool { return option.in(wanted) })
		if len(picked) != 1 {
			continue
		}
		rest := termsBesides(wanted, slices.Concat(picked[0], choice.Cues))
		about := fmt.Sprint(i, rest)
		if choice.Cues.in(text + heading) {
			about = fmt.Sprint(i, phrases{})
		}
		found = append(found, claim{about, picked[0][0], slices.Concat(rest, subjects), c, r})
	}
	// Any clause's own words are a question too, to which it answers with a limit, a yes or a no.
	rest, numbers := termsBesides(text, v.Limits), number().FindAllString(text, 2)
	if len(numbers) == 1 && len(rest) > 1 && v.Limits.in(text) {
		found = append(found, claim{fmt.Sprint("how many", rest), numbers[0], subjects, c, r})
	} else if len(numbers) == 0 && len(rest) > 0 && strings.Count(text, " ") > 2 {
		found = append(found, claim{fmt.Sprint(rest), fmt.Sprint(v.Negations.in(text)), subjects, c, r})
	}
	return found
}

func termsBesides(text string, unwanted phrases) phrases {
	for _, phrase := range unwanted {
		text = strings.ReplaceAll(text, phrase, " ")
	}
	return terms(number().ReplaceAllString(text, ""))
}

// contradicts is sure only if one claim covers all that the other does: front end and back end are two cases.
func (a claim) contradicts(b claim) bool {
	differ := a.about == b.about && a.answer != b.answer
	return differ && compete(a.rule, b.rule) && (pie.All(a.scope, b.scope.has) || pie.All(b.scope, a.scope.has))
}

// Conflict is a pair of clauses that plainly contradict each other.
type Conflict struct {
	Winner, Loser Clause // the winner's rule has the higher precedence or, within a rule, it comes first
}

// Conflicts finds plain contradictions among the rules that could be sent together.
func (res *Resolution) Conflicts() (found []Conflict) {
	earlier, seen := map[string][]claim{}, map[[32]byte]bool{}
	for _, e := range res.Entries {
		if e.Status == Disabled || e.Status == Broken || seen[e.digest] || e.Imported && !markdown(e.Path) {
			continue
		}
		seen[e.digest] = true
		for _, c := range e.Clauses {
			for _, mine := range claims(c, e.Rule) {
				others := earlier[mine.about]
				if i := slices.IndexFunc(others, mine.contradicts); i >= 0 {
					found = append(found, Conflict{others[i].clause, c})
				}
				earlier[mine.about] = append(others[:min(len(others), 99)], mine) // bounded, or this would be quadratic
			}
		}
	}
	return slices.Compact(found)
}

// compete reports whether two rules can speak of the same work.
func compete(a, b *Rule) bool {
	nested := strings.HasPrefix(a.Dir, b.Dir) || strings.HasPrefix(b.Dir, a.Dir)
	inB := func(pattern string) bool { return slices.Contains(b.Patterns, pattern) }
	shared := func(p string) bool { return inB(p) || inB("**/"+p) || inB(strings.TrimPrefix(p, "**/")) }
	sameFiles := a.Patterns == nil || b.Patterns == nil || slices.ContainsFunc(a.Patterns, shared)
	return (a.Scope == Plan) == (b.Scope == Plan) && nested && sameFiles
}
