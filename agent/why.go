package agent

import (
	"fmt"
	"slices"

	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

var whichRule = text.Lazy(`(?i)\b(?:which|what|(?:is|are) there|do (?:we|you) have)\b(?: \S+){0,3} ` +
	`(?:rules?|conventions?|guidelines?)\b|welche[rn]? regel|(?:哪|什么).{0,3}规[则范]`)

// asksWhy guesses whether a prompt asks which rule applies.
func asksWhy(prompt string) bool { return len(prompt) < 400 && whichRule().MatchString(prompt) }

// settled reports whether rules that are sent speak of a topic, and no other does.
func settled(x rules.Explanation) bool {
	return len(x.Findings) > 0 && !slices.ContainsFunc(x.Findings, func(f rules.Finding) bool { return !f.Sent() })
}

// whyHint gives the model places only, since a rule's text in a message would outlive the rule.
func whyHint(x rules.Explanation) string {
	if len(x.Findings) == 0 || !x.Findings[0].Sent() {
		return ""
	}
	f := x.Findings[0]
	overridden := "" // these come first, since a small model cites the last line number that it read
	for _, lower := range f.Outranks {
		overridden += fmt.Sprintf("%s:%d is overridden. ", lower.Path, lower.Line)
	}
	return fmt.Sprintf("\n\n(%sThe closest match by wording is %s:%d. Say what the rule is, and cite it.)",
		overridden, f.Path, f.Line)
}
