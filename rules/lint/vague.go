package lint

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"ruleagent/rules"
)

const (
	maxVague    = 3   // findings for one rule: more would teach nothing new
	maxVagueLen = 120 // characters: a longer clause usually explains itself
)

var (
	wordings = []struct {
		pattern func() *regexp.Regexp
		advice  string
	}{
		{lazy(`(?i)^(?:always |please )?try to\b|^尽量`), "makes the rule optional; give the instruction, and name any exception"},
		{lazy(`(?i)\b(?:when|where|as) (?:necessary|needed|appropriate)\.?$|^(?:when|where) necessary|^必要时|^适当`),
			"leaves the model to guess when; name the condition"},
		{lazy(`(?i)^(?:always )?(?:write|use|add|implement|ensure|maintain) (?:good|clean|proper|appropriate|high-quality|robust)\b|` +
			`\b(?:follow|use|apply) (?:\w+ ){0,2}best practices\.?$|\b(?:properly|appropriately)\.?$|遵循.{0,12}最佳实践。?$`),
			"names no standard; say what to do, or give an example"},
	}

	// concrete is a sign that the clause goes on to say what it means, or is a label, a table row or a quotation.
	concrete = lazy("[`:：(（|\"“—?？→]|\\d| - |\\b(?:e\\.g|such as|like|with|using|via|by|instead|unless|from)\\b")

	// occasion is a sign that a clause which ends in "when needed" has already said what for.
	occasion = lazy(`(?i)^use .+ (?:to|for) .+ when needed\.?$`)
)

func explained(text string) bool {
	return utf8.RuneCountInString(text) > maxVagueLen || concrete().MatchString(text) || occasion().MatchString(text)
}

func (l *linter) vague(live []*rules.Rule) {
	seen := map[string]bool{} // copies of a rule are mended together
	for _, r := range live {
		if r.Skill() || r.Imported() {
			continue
		}
		count := 0
		for _, c := range r.Clauses {
			text := strings.ReplaceAll(c.Prose(), "**", "")
			if c.Kind != rules.Prose || count == maxVague || explained(text) {
				continue
			}
			for _, w := range wordings {
				if phrase := w.pattern().FindString(text); phrase != "" {
					count++
					if !seen[text] {
						l.add(rules.Warning, c.Path, c.Line, "vague",
							"in %s, %s %s", quote(text), quote(strings.TrimRight(phrase, ".。")), w.advice)
					}
					seen[text] = true
					break
				}
			}
		}
	}
}
