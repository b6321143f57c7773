package agent

import (
	"fmt"
	"slices"
	"strings"

	"ruleagent/rules"
)

const maxNamesListed = 8

// describeChange says in one line which rules joined and why, and which changed or left. before may be nil.
func describeChange(before, now *rules.Resolution) string {
	var reasons []string
	names := map[string][]string{}
	note := func(e rules.Entry, reason string) {
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], shortName(e))
	}
	if before == nil {
		before = &rules.Resolution{}
	}
	was, is := inForce(before), inForce(now)
	for _, e := range now.Entries {
		old, wasSent := was[e.Path]
		if e.InForce() && !wasSent {
			note(e, e.Reason)
		} else if e.InForce() && !slices.Equal(old.Sent, e.Sent) {
			note(e, "changed")
		}
	}
	for _, e := range before.Entries {
		if _, isSent := is[e.Path]; e.InForce() && !isSent {
			note(e, "no longer in force")
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	var groups []string
	for _, reason := range reasons {
		list := names[reason]
		if len(list) > maxNamesListed {
			list = append(list[:maxNamesListed-1], fmt.Sprintf("%d more", len(list)-maxNamesListed+1))
		}
		groups = append(groups, fmt.Sprintf("%s (%s)", strings.Join(list, ", "), reason))
	}
	return "rules: " + strings.Join(groups, "; ")
}

// shortName keeps the extension of a file that people know by it, such as AGENTS.md.
func shortName(e rules.Entry) string {
	if strings.HasSuffix(e.Path, e.Name+".md") && !strings.Contains(e.Path, "rules/") {
		return e.Name + ".md"
	}
	return e.Name
}

func inForce(res *rules.Resolution) map[string]rules.Entry {
	entries := map[string]rules.Entry{}
	for _, e := range res.Entries {
		if e.InForce() {
			entries[e.Path] = e
		}
	}
	return entries
}
