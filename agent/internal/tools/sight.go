package tools

import (
	"fmt"
	"strconv"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

// sight is what the model knows of a file: the digest of one version, and how much of that it has been shown.
// It is stored as the digest alone for the whole file, and as DIGEST:N for the first N lines.
type sight struct {
	digest string
	whole  bool
	lines  int
}

func parseSight(stored string) sight {
	digest, count, partial := strings.Cut(stored, ":")
	lines, _ := strconv.Atoi(count)
	return sight{digest: digest, whole: !partial, lines: lines}
}

func (s sight) String() string {
	if s.whole {
		return s.digest
	}
	return fmt.Sprintf("%s:%d", s.digest, s.lines)
}

// plus adds a page of the file, so that one that is read page by page ends up whole.
func (s sight) plus(p page) sight {
	if s.digest != p.digest {
		s = sight{digest: p.digest}
	}
	if p.first <= s.lines+1 {
		s.lines = max(s.lines, p.lastWhole)
	}
	s.whole = s.whole || s.lines >= p.total
	return s
}

func seenWhole(path string, content []byte) map[string]string {
	return map[string]string{path: text.Digest(content)}
}

// Printed returns what the model knows of some files from an output that it was shown, as of cat: those that the
// output holds from end to end.
func Printed(v *View, output string, named []rules.Use) map[string]string {
	seen := map[string]string{}
	for _, u := range named[:min(len(named), 20)] {
		c, err := v.Draft(u.Target)
		if err == nil && len(c.Old) > 0 && strings.Contains(output, string(c.Old)) {
			seen[c.Path] = text.Digest(c.Old)
		}
	}
	return seen
}
