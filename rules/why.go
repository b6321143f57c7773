package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const k1, k2, usualLength = 1.2, 0.3, 80 // BM25's: how fast repeats fade, and how much a clause's length counts

// Explanation answers "which rule governs this topic?".
type Explanation struct {
	Topic    string    `json:"topic"`
	Findings []Finding `json:"clauses"` // the closest clause first; empty when no rule speaks of the topic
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
	Match    string  `json:"match"`            // strong or weak; only a strong match is said to govern
	Parent   string  `json:"parent,omitempty"` // the line that it is listed under
	lower    bool    // than the first finding, and on the same topic
}

// Place is a line of a file.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// match is a clause on its way to being a Finding.
type match struct {
	Clause
	entry         *Entry
	rank, depth   int // of its rule among the rules, and of itself in the rule's outline
	sent          bool
	prose, parent string
	own, context  string  // stems: its own, and those of its rule's name, its headings and its parents
	score, share  float64 // share is how much of the topic it speaks of, from 0 to 1
}

// Why ranks clauses against a topic. It matches words and their synonyms, not meaning.
func (res *Resolution) Why(topic string) Explanation {
	x := Explanation{Topic: topic, Findings: []Finding{}}
	var all []*match
	for rank, e := range res.Entries {
		if e.InForce() {
			x.inForce = append(x.inForce, e.Path)
		}
		if e.Status != Duplicate {
			all = append(all, e.matches(rank)...)
		}
	}
	all = ranked(all, terms(stems(shorten(topic, 500))))
	if len(all) == 0 {
		return x
	}
	// A higher clause leads if it contradicts the best match, or fits about as well.
	best, lead := all[0], all[0]
	fits := func(m *match) bool { return m.share >= best.share*0.85 && m.score >= best.score*0.6 }
	for _, m := range all {
		if m.outranks(lead) || m.above(lead) && fits(m) {
			lead = m
		}
	}
	// A strong match speaks of nearly all the topic, or of most of it and has no rival.
	rival := func(m *match) bool { return m != lead && m.score >= best.score*0.75 && !lead.above(m) }
	strong := best.share >= 0.85 || best.share >= 0.55 && !slices.ContainsFunc(all, rival)
	slices.SortStableFunc(all, func(a, b *match) int {
		return cmp.Or(order(a == lead, b == lead), order(lead.outranks(a), lead.outranks(b)))
	})
	for _, m := range all[:min(len(all), maxFindings)] {
		if m == lead || lead.outranks(m) || m.score >= best.score/2 && (m.sent || !strong || fits(m)) {
			x.Findings = append(x.Findings, m.finding(all, lead, strong && (m == lead || fits(m))))
		}
	}
	return x
}

// order sorts true first.
func order(a, b bool) int { return cmp.Compare(strconv.FormatBool(b), strconv.FormatBool(a)) }

// matches returns a rule's clauses, each with what stands above it in the outline.
func (e *Entry) matches(rank int) (found []*match) {
	outline := []*match{{depth: math.MinInt, own: stems(e.Name + " " + e.Description)}}
	for _, c := range e.Clauses {
		m := &match{Clause: c, entry: e, rank: rank, depth: indent(c.Text), prose: c.Prose()}
		_, m.sent = slices.BinarySearchFunc(e.Sent, c, func(a, b Clause) int { return a.Line - b.Line })
		if c.Kind == Heading {
			m.depth = strings.LastIndex(c.Text[:min(len(c.Text), 6)], "#") - 10
		} else if c.Kind == Prose && !listMarker().MatchString(c.Text) && !strings.HasPrefix(m.prose, "|") {
			m.depth-- // a paragraph is above the list, table or code that follows it
		}
		outline = slices.DeleteFunc(outline, func(above *match) bool { return above.depth >= m.depth })
		parent := outline[len(outline)-1]
		m.own, m.context = stems(m.prose), parent.context+parent.own[:min(len(parent.own), 300)]
		if parent.Kind == Prose {
			m.parent = parent.prose
		}
		outline = append(outline, m)
		if m.prose != "" && (c.Kind != Heading || len(e.Clauses) == 1) {
			found = append(found, m)
		}
	}
	return found
}

// ranked returns the best matches by BM25. A term also counts, for less, in a clause's context and by its other names.
func ranked(all []*match, topic phrases) []*match {
	n, total := float64(len(all)), 0.0
	for _, term := range topic {
		names, counts, shares, clausesWith := otherNames(term), make([]float64, len(all)), make([]float64, len(all)), 0.0
		for i, m := range all {
			for name, weight := range names {
				own, around := min(float64(strings.Count(m.own, name)), 1.5), min(float64(strings.Count(m.context, name)), 1)
				counts[i] += weight * (own + around/2) // in sixteenths, so the sum is exact in any order
				shares[i] = max(shares[i], weight*min(own, 1), weight*around*0.8)
			}
			clausesWith += min(counts[i], 1)
		}
		rarity := math.Log(1 + (n+10)/(max(clausesWith, 1)+0.5))
		if slices.Contains(words().Faint, term) {
			rarity /= 5
		}
		total += rarity
		for i, m := range all {
			m.score += rarity * counts[i] / (counts[i] + k1*(1-k2+k2*float64(len(m.own))/usualLength))
			m.share += rarity * min(shares[i]*1.2, 1)
		}
	}
	for _, m := range all {
		m.share /= max(total, 0.01)
		// An instruction comes before a description, and that before code, a table row or a line that only leads in.
		if m.Kind == Code || strings.HasPrefix(m.prose, "|") || strings.HasSuffix(m.prose, ":") {
			m.score *= 0.8
		} else if words().Directives.in(m.own) {
			m.score *= 1.2
		}
		if !m.sent {
			m.score *= 0.8
		}
	}
	all = slices.DeleteFunc(all, func(m *match) bool { return m.share < 0.1 })
	slices.SortStableFunc(all, func(a, b *match) int { return cmp.Compare(b.score, a.score) })
	return all[:min(len(all), 30)]
}

// above reports whether a clause in force comes from a higher scope or a deeper folder than another.
func (m *match) above(other *match) bool {
	a, b := m.entry, other.entry
	return m.sent && m.rank < other.rank && compete(a.Rule, b.Rule) && (a.Scope != b.Scope || a.Dir != b.Dir)
}

func (m *match) outranks(other *match) bool {
	opposed := func(c claim) bool { return slices.ContainsFunc(claims(other.Clause, other.entry.Rule), c.contradicts) }
	return m.sent && other.sent && m.rank < other.rank && slices.ContainsFunc(claims(m.Clause, m.entry.Rule), opposed)
}

func (m *match) finding(all []*match, lead *match, strong bool) Finding {
	f := Finding{Path: m.Path, Line: m.Line, EndLine: m.EndLine, Text: m.prose, Parent: m.parent, Match: "weak",
		Status: m.entry.Status, Reason: m.entry.Reason, Outranks: []Place{}}
	f.Checks = slices.DeleteFunc(append([]Check{}, m.entry.Checks...), func(c Check) bool { return c.Line != m.Line })
	if strong {
		f.Match, f.lower = "strong", lead.above(m)
	}
	if !m.sent && m.entry.InForce() {
		f.Status = Dropped
	}
	for _, other := range all {
		if m.outranks(other) {
			f.Outranks = append(f.Outranks, Place{other.Path, other.Line})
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
			x.Findings[i].Text, x.Findings[i].Parent, x.Findings[i].Checks = "(text withheld)", "", nil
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
		case i == 0 && f.Match == "weak":
			label = "closest"
		case i == 0:
			label = "governs"
		case slices.Contains(x.Findings[0].Outranks, Place{f.Path, f.Line}):
			label = "overridden"
		case f.lower:
			label = "lower"
		}
		lines = append(lines, fmt.Sprintf("%-10s  %s:%d  %s", label, f.Path, f.Line, shorten(f.Text, 300)))
		if f.Parent != "" {
			lines = append(lines, fmt.Sprintf("%12sunder: %s", "", shorten(f.Parent, 100)))
		}
		if i == 0 || !f.Sent() {
			lines = append(lines, fmt.Sprintf("%12s%s: %s", "", f.Status, f.Reason))
		}
		for _, c := range f.Checks {
			lines = append(lines, fmt.Sprintf("%12scheck: %s", "", c))
		}
	}
	if x.Findings[0].Match == "weak" {
		lines = append(lines, "No clause is a sure match by its words. For an answer by meaning, ask in `agent chat`.")
	}
	return strings.Join(lines, "\n")
}
