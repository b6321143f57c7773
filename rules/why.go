package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const maxFindings = 5

var unit = lazy(`(\d)[ -]\pL+`)

// Explanation answers "which rule governs this topic?".
type Explanation struct {
	Topic    string    `json:"topic"`
	Findings []Finding `json:"clauses"` // the governing clause first; empty when no rule speaks of the topic
	inForce  []string
}

// Finding is a clause that speaks of the topic.
type Finding struct {
	Path     string  `json:"path"`
	Line     int     `json:"line"`
	EndLine  int     `json:"end_line"`
	Text     string  `json:"text"`
	Status   Status  `json:"status"` // its rule's, or Dropped if the budget cut this clause
	Reason   string  `json:"reason"`
	Outranks []Place `json:"outranks"` // lower clauses that contradict it
	Checks   []Check `json:"checks"`
}

// Place is a line of a file.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// match is a clause on its way to being a Finding.
type match struct {
	Clause
	entry  Entry
	rank   int
	sent   bool
	score  float64
	claims []claim
}

// Why ranks clauses against a topic. It matches wording, not meaning.
func (res *Resolution) Why(topic string) Explanation {
	x := Explanation{Topic: topic, Findings: []Finding{}}
	for _, e := range res.Entries {
		if e.InForce() {
			x.inForce = append(x.inForce, e.Path)
		}
	}
	words := topicTerms(topic)
	all := res.score(words)
	best := 0.0
	for _, m := range all {
		best = max(best, m.score)
	}
	matches := slices.DeleteFunc(slices.Clone(all), func(m *match) bool { return m.score == 0 || m.score < best*0.6 })
	// Among clauses that fit about equally well, one that was sent leads, then the closer fit, then precedence.
	slices.SortStableFunc(matches, func(a, b *match) int {
		return cmp.Or(order(a.sent && a.score >= best*0.7, b.sent && b.score >= best*0.7), cmp.Compare(b.score, a.score))
	})
	if len(matches) == 0 {
		return x
	}
	// A higher clause governs if it fits as well, or if it contradicts the best match and is not about something else.
	lead := matches[0]
	governs := func(m *match) bool {
		fitsAsWell := m.sent && m.score >= lead.score*0.85 && m.entry.Scope != Plan
		return fitsAsWell && m.above(lead) || m.outranks(lead) && m.concerns(words)
	}
	if i := slices.IndexFunc(all, governs); i >= 0 {
		lead = all[i]
	}
	losers := slices.DeleteFunc(slices.Clone(all), func(m *match) bool { return !lead.outranks(m) })
	listed := map[*match]bool{}
	for _, m := range slices.Concat([]*match{lead}, losers, matches) {
		if !listed[m] && len(listed) < maxFindings {
			listed[m] = true
			x.Findings = append(x.Findings, m.finding(all))
		}
	}
	return x
}

// order sorts true first.
func order(a, b bool) int {
	if a == b {
		return 0
	}
	if a {
		return -1
	}
	return 1
}

// score weighs each clause by the rarity of the topic's words in it, and half as much in its heading or rule's name.
// A clause with less than a third of the topic's weight scores nothing.
func (res *Resolution) score(topic []string) []*match {
	var all []*match
	var weights [][]float64
	clausesWith := make([]float64, len(topic))
	for rank, e := range res.Entries {
		sent := map[Clause]bool{}
		for _, c := range e.Sent {
			sent[c] = true
		}
		for _, c := range e.Clauses {
			if c.Kind == Heading && len(e.Clauses) > 1 || e.Status == Duplicate || c.Prose() == "" {
				continue
			}
			m := &match{Clause: c, entry: e, rank: rank, sent: sent[c], claims: claims(c)}
			own, around := m.words()
			weight := make([]float64, len(topic))
			for i, term := range topic {
				if slices.Contains(around, term) {
					weight[i] = 0.5
				}
				if slices.Contains(own, term) {
					weight[i] = 1 + weight[i]/5
				}
				clausesWith[i] += math.Ceil(min(weight[i], 1))
			}
			all, weights = append(all, m), append(weights, weight)
		}
	}
	for n, m := range all {
		total := 0.0
		for i, with := range clausesWith {
			rarity := math.Log(2 + float64(len(all))/max(with, 1))
			m.score += rarity * weights[n][i]
			total += rarity
		}
		if m.score < total/3 {
			m.score = 0
		} else if m.Kind == Code {
			m.score *= 0.7
		}
	}
	return all
}

// words returns the terms of the clause itself, and those of its heading and its rule's name.
func (m *match) words() (own, around []string) {
	own, around = terms(m.Prose()), terms(m.Heading+" "+m.entry.Name)
	if len(m.claims) > 0 && m.claims[0].about == "indent" {
		own = append(own, "indent", "缩进", "tab", "spac")
	}
	if slices.ContainsFunc(m.claims, func(c claim) bool { return strings.HasPrefix(c.about, "how many") }) {
		// "Functions stay under 30 lines" is about length, which it does not name, more than about lines.
		around = slices.Concat(around, own, terms("limit length long maximum size"))
		own = terms(unit().ReplaceAllString(m.Prose(), "$1"))
	}
	return own, around
}

// above reports whether a clause comes from a higher scope or a deeper folder than another.
func (m *match) above(other *match) bool {
	return m.rank < other.rank && (m.entry.Scope != other.entry.Scope || m.entry.Dir != other.entry.Dir)
}

// concerns reports whether a clause is limited to no language, or to one of the topic's.
func (m *match) concerns(topic []string) bool {
	subjects := m.claims[0].subjects
	return len(subjects) == 0 || slices.ContainsFunc(subjects, func(s string) bool { return slices.Contains(topic, s) })
}

func (m *match) outranks(other *match) bool {
	return m.sent && other.sent && m.rank < other.rank && compete(m.entry.Rule, other.entry.Rule) &&
		slices.ContainsFunc(m.claims, func(c claim) bool { return slices.ContainsFunc(other.claims, c.contradicts) })
}

func (m *match) finding(all []*match) Finding {
	f := Finding{m.Path, m.Line, m.EndLine, m.Prose(), m.entry.Status, m.entry.Reason, []Place{}, []Check{}}
	if !m.sent && m.entry.InForce() {
		f.Status = Dropped
	}
	for _, other := range all {
		if m.outranks(other) {
			f.Outranks = append(f.Outranks, Place{other.Path, other.Line})
		}
	}
	for _, c := range m.entry.Checks {
		if c.Line == m.Line {
			f.Checks = append(f.Checks, c)
		}
	}
	return f
}

// Sent reports whether the model is given this clause.
func (f Finding) Sent() bool { return f.Status == Active || f.Status == Truncated }

// Withheld returns the explanation for a model, which must not learn the text of a rule that it was not sent.
func (x Explanation) Withheld() Explanation {
	x.Findings = slices.Clone(x.Findings)
	for i, f := range x.Findings {
		if !f.Sent() {
			x.Findings[i].Text, x.Findings[i].Checks = "(text withheld)", nil
		}
	}
	return x
}

func (x Explanation) String() string {
	if len(x.Findings) == 0 {
		return fmt.Sprintf("No rule speaks of %q in those words (wording is matched, not meaning).\nRules in force: %s",
			x.Topic, cmp.Or(strings.Join(x.inForce, ", "), "none"))
	}
	var lines []string
	for i, f := range x.Findings {
		label := "related"
		switch {
		case !f.Sent():
			label = "not sent"
		case i == 0:
			label = "governs"
		case slices.Contains(x.Findings[0].Outranks, Place{f.Path, f.Line}):
			label = "overridden"
		}
		lines = append(lines, fmt.Sprintf("%-10s  %s:%d  %s", label, f.Path, f.Line, shorten(f.Text, 300)))
		if label == "governs" || label == "not sent" {
			lines = append(lines, fmt.Sprintf("%12s%s: %s", "", f.Status, f.Reason))
		}
		for _, c := range f.Checks {
			lines = append(lines, fmt.Sprintf("%12scheck: %s", "", c))
		}
	}
	return strings.Join(lines, "\n")
}
