package rules

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/elliotchance/pie/v2"
	"go.yaml.in/yaml/v3"
)

var (
	//go:embed data/words.yaml
	wordLists []byte
	//go:embed data/thesaurus.stems
	thesaurus string // thesaurus.txt, stemmed beforehand because that takes longer than all the rest of Why
	//go:embed data/stems.yaml
	stemList []byte

	// A token is a word, or one character of a script that has no spaces.
	token = lazy(`[\p{Latin}\p{Cyrillic}\p{Greek}\d]+#?|[\pL❌]`)
	humps = lazy(`([A-Z]?[a-z]+)([A-Z][a-z]+)([A-Z][a-z]+)?\w*`)
)

var irregular = sync.OnceValue(func() (stems map[string]string) {
	_ = yaml.Unmarshal(stemList, &stems) // a fault in a data file fails the tests of Why
	return stems
})

// stems returns a text's tokens with spaces around each, so that a phrase is found in it as a substring.
func stems(text string) string {
	tokens := token().FindAllString(strings.ToLower(text), -1)
	for i, word := range tokens {
		env := snowballstem.NewEnv(word)
		if word >= "а" { // Cyrillic, or a later script that no stemmer changes
			russian.Stem(env)
		} else if strings.ContainsAny(word, "äöüß") || strings.HasSuffix(word, "en") || strings.HasSuffix(word, "ung") {
			german.Stem(env)
		} else {
			english.Stem(env)
		}
		tokens[i] = cmp.Or(irregular()[word], env.Current())
	}
	return " " + strings.Join(tokens, " ") + " "
}

// phrases holds the stems of each item of a list.
type phrases []string

func (p *phrases) UnmarshalText(list []byte) error {
	*p = pie.Map(strings.FieldsFunc(string(list), func(r rune) bool { return r == ',' }), stems)
	return nil
}

func (p phrases) has(term string) bool { return slices.Contains(p, term) }

func (p phrases) in(text string) bool {
	return slices.ContainsFunc(p, func(phrase string) bool { return strings.Contains(text, phrase) })
}

type vocabulary struct {
	Filler, Faint, Common, Subjects, Negations, Limits phrases
	Choices                                            []struct {
		Cues    phrases
		Options []phrases
	}
	Priors []struct {
		Asks, Says phrases
		Shape      *regexp.Regexp
		Weight     float64
	}
	ideas, same, near, back map[string]phrases // every known phrase is a key of ideas; an idea goes by its first phrase
}

var words = sync.OnceValue(func() *vocabulary {
	type links = map[string]phrases
	v := &vocabulary{ideas: links{}, same: links{}, near: links{}, back: links{}}
	_ = yaml.Unmarshal(wordLists, v)
	for _, phrase := range slices.Concat(v.Filler, v.Faint) {
		v.ideas[phrase] = phrases{}
	}
	for line := range strings.Lines(thesaurus) {
		same, near, _ := strings.Cut(line, "|")
		idea, _, _ := strings.Cut(same, "\t")
		v.same[idea], v.near[idea] = strings.FieldsFunc(same, unicode.IsControl), strings.FieldsFunc(near, unicode.IsControl)
		for _, phrase := range v.same[idea] {
			v.ideas[phrase] = append(v.ideas[phrase], idea)
		}
		for _, phrase := range v.near[idea] {
			v.back[phrase] = append(v.back[phrase], idea)
		}
	}
	return v
})

// terms cuts stems into the longest known phrases, less filler. What is left are words, and bigrams of characters.
func terms(stemmed string) (found phrases) {
	v, tokens := words(), strings.Fields(stemmed)
	phrase := func(at, n int) string { return " " + strings.Join(tokens[at:at+n], " ") + " " }
	known := func(at int) int {
		n := min(6, len(tokens)-at)
		for n > 0 && v.ideas[phrase(at, n)] == nil {
			n--
		}
		return n
	}
	character := func(at int) bool { return at < len(tokens) && len(tokens[at]) == 3 && tokens[at] > "\u3000" }
	for at, n := 0, 0; at < len(tokens); at += max(n, 1) {
		n = known(at)
		term := phrase(at, max(n, 1))
		if n == 0 && character(at) && character(at+1) && known(at+1) < 2 && !v.Filler.has(phrase(at+1, 1)) {
			term = phrase(at, 2)
		}
		for cut := 5; n == 0 && cut < min(len(term)-3, 30); cut++ { // a compound, such as Funktionsname, is its parts too
			if head, tail := stems(term[:cut]), stems(term[cut:]); len(v.ideas[head]) > 0 && len(v.ideas[tail]) > 0 {
				found = append(found, head, tail)
			}
		}
		found = append(found, term)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(found, v.Filler.has))))
}

// otherNames weighs the phrases that stand for a term: its synonyms, the ideas near it, and words that begin like it.
func otherNames(term string) map[string]float64 {
	v, names := words(), map[string]float64{fmt.Sprintf("%.6s", term): 0.125, term: 1}
	for _, idea := range append(phrases{term}, v.ideas[term]...) {
		for weight, ideas := range map[float64]phrases{0.9375: {idea}, 0.5625: v.near[idea], 0.25: v.back[idea]} {
			for _, other := range ideas {
				for _, name := range append(phrases{other}, v.same[other]...) {
					names[name] = max(names[name], weight)
				}
			}
		}
	}
	return names
}

// shorten puts text on one line of at most limit characters.
func shorten(text string, limit int) string {
	letters := []rune(oneLine(text))
	if len(letters) > limit {
		letters = append(letters[:limit-1], '…')
	}
	return string(letters)
}
