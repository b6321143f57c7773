package rules

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// wordSet holds the words and their stems.
func wordSet(words string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(words) {
			set[word], set[wordStem(word)] = true, true
		}
		return set
	})
}

// filler says nothing of a subject: grammar, the words of asking about rules, and the words of giving them.
var filler = wordSet(`a about all allowed also always an and any anything applies apply applying are as at avoid
	be been being but by can concerning convention conventions could did do does doing don dont each ever every follow
	followed following follows for from get govern governing governs guideline guidelines had has have here how i if
	in into is it its just keep kept m make may me must my need needs never no not obey of on one only or our please
	policy prefer preferred re regarding rule rules s say says shall should so some stay stays t tell than that the
	their them then there these they this those to under up us use used uses using was we were what when where which
	who why will with would write you your critical required der die das welche welcher regel regeln gilt für du
	folgst ist wie`)

// Chinese filler goes before the text is cut into bigrams, or each would leave two that mean nothing.
var chineseFiller = lazy(`规则|哪[条个些]|为什么|什么|遵[循守]|使用|关于|正在|必须|应该|请问|禁止|不要|[的你吗呢]`)

// asking is how a question speaks of a rule. It is filler there, unless the question has no other words.
var asking = wordSet(`ask cover forbid protect refuse require stop prevent demand allow mention decide happen set put add`)

func topicTerms(topic string) []string {
	all := terms(topic)
	if rest := slices.DeleteFunc(slices.Clone(all), func(t string) bool { return asking()[t] }); len(rest) > 0 {
		return rest
	}
	return all
}

// terms returns the distinct stems of a text's words, and the bigrams of its Chinese, Japanese and Korean.
func terms(text string) []string {
	var found []string
	add := func(word string) {
		if !filler()[word] {
			found = append(found, wordStem(word))
		}
	}
	var run []rune
	for _, r := range chineseFiller().ReplaceAllString(strings.ToLower(text), " ") + " " {
		letter := unicode.IsLetter(r) || unicode.IsDigit(r)
		if len(run) > 0 && (!letter || cjk(r) != cjk(run[0])) {
			if !cjk(run[0]) || len(run) == 1 {
				add(string(run))
			}
			for i := 1; cjk(run[0]) && i < len(run); i++ {
				add(string(run[i-1 : i+1]))
			}
			run = run[:0]
		}
		if letter {
			run = append(run, r)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func cjk(r rune) bool {
	return r > 0x1000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// wordStem is enough to make indent, indents, indented and indentation one word. It is no linguist.
func wordStem(word string) string {
	if strings.HasSuffix(word, "ies") && len(word) > 4 {
		word = word[:len(word)-3] + "y"
	}
	for _, suffixes := range [][]string{{"s"}, {"ation", "ating", "ated", "ate", "ment", "ing", "ed", "ly"}, {"e"}} {
		for _, suffix := range suffixes {
			if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) >= 3 && !strings.HasSuffix(word, "ss") &&
				(suffix != "ment" || len(rest) > 4) {
				word = rest
				break
			}
		}
	}
	for _, spelling := range [][2]string{{"enc", "ens"}, {"our", "or"}, {"is", "iz"}} { // licence, colour, optimise
		if rest, ok := strings.CutSuffix(word, spelling[0]); ok && len(rest) >= 3 {
			word = rest + spelling[1]
		}
	}
	if n := len(word); n > 3 && word[n-1] == word[n-2] && word[n-1] >= 'a' && word[n-1] <= 'z' { // logg, committ
		word = word[:n-1]
	}
	return word
}

// shorten puts text on one line of at most limit characters.
func shorten(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) > limit {
		return string([]rune(text)[:limit-1]) + "…"
	}
	return text
}
