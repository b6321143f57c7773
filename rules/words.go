package rules

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/russian"
	"go.yaml.in/yaml/v3"
)

var (
	//go:embed data/words.yaml
	wordLists []byte
	//go:embed data/thesaurus.txt
	thesaurus string

	// A token is a word, or one character of a script that has no spaces.
	token = lazy(`[\p{Latin}\p{Cyrillic}\p{Greek}\d]+#?|[\pL❌]`)
)

// stems returns a text's tokens with spaces around each, so that a phrase is found in it as a substring.
func stems(text string) string {
	tokens := token().FindAllString(strings.ToLower(text), -1)
	for i, word := range tokens {
		env := snowballstem.NewEnv(word)
		for _, stemmer := range []func(*snowballstem.Env) bool{english.Stem, german.Stem, russian.Stem} {
			stemmer(env)
			env.SetCurrent(env.Current())
		}
		tokens[i] = env.Current()
	}
	return " " + strings.Join(tokens, " ") + " "
}

// phrases holds the stems of each item of a list.
type phrases []string

func (p *phrases) UnmarshalText(list []byte) error {
	for _, item := range strings.FieldsFunc(string(list), func(r rune) bool { return r == ',' }) {
		*p = append(*p, stems(item))
	}
	return nil
}

func (p phrases) in(text string) bool {
	return slices.ContainsFunc(p, func(phrase string) bool { return strings.Contains(text, phrase) })
}

type vocabulary struct {
	Filler, Faint, Directives, Subjects, Negations, Limits phrases
	Choices                                                []struct {
		Cues    phrases
		Options []phrases
	}
	ideas, same, near map[string]phrases // every known phrase is a key of ideas; an idea goes by its first phrase
}

var words = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{ideas: map[string]phrases{}, same: map[string]phrases{}, near: map[string]phrases{}}
	_ = yaml.Unmarshal(wordLists, v) // a fault in this file fails every test of Why
	for _, phrase := range slices.Concat(v.Filler, v.Faint) {
		v.ideas[phrase] = nil
	}
	for line := range strings.Lines(thesaurus) {
		var same, near phrases
		line, _, _ = strings.Cut(line, "# ")
		left, right, _ := strings.Cut(strings.TrimSpace(line), "|")
		_, _ = same.UnmarshalText([]byte(left)), near.UnmarshalText([]byte(right))
		for _, phrase := range same {
			v.ideas[phrase] = append(v.ideas[phrase], same[0])
			v.same[same[0]] = append(v.same[same[0]], phrase)
		}
		for _, phrase := range near {
			v.near[phrase] = append(v.near[phrase], same[0])
			v.near[same[0]] = append(v.near[same[0]], phrase)
		}
	}
	return v
})

// terms cuts stems into the longest known phrases, less filler. What is left are words, and bigrams of characters.
func terms(stemmed string) (found phrases) {
	v, tokens := words(), strings.Fields(stemmed)
	phrase := func(at, n int) string { return " " + strings.Join(tokens[at:at+n], " ") + " " }
	known := func(at int) int {
		for n := min(6, len(tokens)-at); n > 0; n-- {
			if _, ok := v.ideas[phrase(at, n)]; ok {
				return n
			}
		}
		return 0
	}
	filler := func(term string) bool { return slices.Contains(v.Filler, term) }
	character := func(at int) bool { return at < len(tokens) && len(tokens[at]) == 3 && tokens[at] > "\u3000" }
	for at := 0; at < len(tokens); {
		n := known(at)
		term := phrase(at, max(n, 1))
		if n == 0 && character(at) && character(at+1) && known(at+1) < 2 && !filler(phrase(at+1, 1)) {
			term = phrase(at, 2)
		}
		for cut := 5; n == 0 && cut < min(len(term)-3, 30); cut++ { // a compound, such as Funktionsname, is its parts too
			if head, tail := stems(term[:cut]), stems(term[cut:]); v.ideas[head] != nil && v.ideas[tail] != nil {
				found = append(found, head, tail)
			}
		}
		if !filler(term) {
			found = append(found, term)
		}
		at += max(n, 1)
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// otherNames weighs the phrases that stand for a term: itself, its synonyms, and those of the ideas near it.
func otherNames(term string) map[string]float64 {
	v, names := words(), map[string]float64{term: 1}
	for _, idea := range append(phrases{term}, v.ideas[term]...) {
		for _, synonym := range v.same[idea] {
			names[synonym] = max(names[synonym], 0.875)
		}
		for _, near := range v.near[idea] {
			for _, name := range append(phrases{near}, v.same[near]...) {
				names[name] = max(names[name], 0.375)
			}
		}
	}
	return names
}

// shorten puts text on one line of at most limit characters.
func shorten(text string, limit int) string {
	text = oneLine(text)
	if utf8.RuneCountInString(text) > limit {
		return string([]rune(text)[:limit-1]) + "…"
	}
	return text
}
