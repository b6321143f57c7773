package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
)

// Explanation answers "which rule governs this topic?".
type Explanation struct {
	Topic    string    `json:"topic"`
	Findings []Finding `json:"clauses"` // the closest clause first; empty when no rule speaks of the topic
	inForce  []string
}

// Finding is a clause that speaks of the topic.
type Finding struct {
	Path          string  `json:"path"`
	Line          int     `json:"line"`
	EndLine       int     `json:"end_line"`
	Text          string  `json:"text"`
	Status        Status  `json:"status"` // its rule's, or Dropped if the budget cut this clause
	Reason        string  `json:"reason"`
	Outranks      []Place `json:"outranks"` // lower clauses that contradict it
	Checks        []Check `json:"checks"`
	Match         string  `json:"match"`            // strong or weak; only a strong match is said to govern
	Parent        string  `json:"parent,omitempty"` // the line that it is listed under
	lower, scoped bool    // of a strong match: whether the first finding is above it, and whether it waits only for a file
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
	rank, depth   int  // of its rule among the rules, and of itself in the rule's outline
	sent, scoped  bool // one that is scoped is sent as soon as a file that it covers is used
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
		all = append(all, e.matches(rank)...)
	}
	all, termCount := ranked(all, stems(shorten(topic, 500)))
	if len(all) == 0 {
		return x
	}
	// A higher clause leads if it contradicts the best match, or fits about as well.
	best, lead, rivals := all[0], all[0], 0.0
	fits := func(m *match) bool { return m.share >= best.share*0.85 && m.score >= best.score*0.6 }
	for _, m := range all {
		if m.outranks(lead) || m.above(lead) && fits(m) {
			lead = m
		}
		if m.own != best.own && !m.above(best) && !best.above(m) && !m.outranks(best) && !best.outranks(m) {
			rivals += math.Pow(m.score/best.score, 4) / termCount // only those close behind count
		}
	}
	// The odds that the best match is the right one, from a logistic fit to the questions in testdata/eval.
	odds := 11 * math.Pow(best.score, 1.75) * math.Pow(termCount, 0.6) / ((1 + rivals) * (1 + rivals))
	strong := odds >= 4 && rivals < 1 && best.share >= 0.4 && best.Kind != Code
	overridden := pie.Filter(all, lead.outranks)
	remote := func(m *match) bool { return m.score < best.score/2 || strong && !m.sent && !fits(m) }
	for _, m := range slices.Concat([]*match{lead}, overridden, pie.FilterNot(all, remote)) {
		repeated := func(f Finding) bool { return f.Text == m.prose && f.Parent == m.parent }
		if len(x.Findings) < maxFindings && !slices.ContainsFunc(x.Findings, repeated) {
			x.Findings = append(x.Findings, m.finding(all, lead, strong && (m == lead || fits(m))))
		}
	}
	return x
}

// matches returns a rule's clauses, each with what stands above it in the outline.
func (e *Entry) matches(rank int) (found []*match) {
	scoped := e.Status == Waiting && e.applies && e.scoped()
	outline := []*match{{depth: math.MinInt, own: stems(e.Name + " " + e.Description)}}
	for _, c := range e.Clauses {
		m := &match{Clause: c, entry: e, rank: rank, depth: indent(c.Text), prose: c.Prose(), scoped: scoped}
		_, m.sent = slices.BinarySearchFunc(e.Sent, c, func(a, b Clause) int { return a.Line - b.Line })
		if c.Kind == Heading {
			m.depth = strings.LastIndex(c.Text[:min(len(c.Text), 6)], "#") - 10
		} else if c.Kind == Prose && !listMarker().MatchString(c.Text) && !strings.HasPrefix(m.prose, "|") {
			m.depth-- // a paragraph is above the list, table or code that follows it
		}
		outline = append(slices.DeleteFunc(outline, func(above *match) bool { return above.depth >= m.depth }), m)
		parent := outline[len(outline)-2]
		above := parent.own[:min(len(parent.own), 300)]
		m.own, m.context = stems(humps().ReplaceAllString(m.prose, "$0 $1 $2 $3")), parent.context+above
		if parent.Kind == Prose {
			m.parent = parent.prose
		} else if c.Kind != Heading {
			m.context += above // the nearest heading counts twice
		}
		if m.prose != "" && e.Status != Duplicate && (c.Kind != Heading || len(e.Clauses) == 1) {
			found = append(found, m)
		}
	}
	return found
}

// ranked returns the best matches by BM25. A term counts more in a clause's opening, less in context or by other names.
func ranked(all []*match, topic string) (best []*match, termCount float64) {
	asked, n, total := terms(topic), float64(len(all)), 0.0
	for _, term := range asked {
		names, counts, shares, clausesWith := otherNames(term), make([]float64, len(all)), make([]float64, len(all)), 0.0
		for i, m := range all {
			for name, weight := range names {
				own, around := min(float64(strings.Count(m.own, name)), 1.5), min(float64(strings.Count(m.context, name)), 2)
				opening := float64(strings.Count(m.own[:min(len(m.own), 19+len(name))], name))
				counts[i] += weight * (own + opening/2 + around*0.4375) // in binary fractions, exact in any order
				shares[i] = max(shares[i], weight*weight*min(max(own, around/2), 1))
			}
			clausesWith += min(counts[i], 1)
		}
		rarity := math.Pow(math.Log(1+(n+10)/(max(clausesWith, 1)+0.5)), 0.75)
		rarity *= math.Pow(float64(len(strings.Fields(term))), 0.3) // a phrase says more than a word
		if words().Faint.has(term) || term > " \u3000" && words().ideas[term] == nil {
			rarity *= 0.25 // a faint word, or characters that are no known word
		} else if slices.ContainsFunc(words().Common, func(word string) bool { return names[word] > 0.8 }) {
			rarity *= 0.6
		}
		total += rarity
		for i, m := range all {
			m.score += rarity * counts[i] / (counts[i] + 2.3 + float64(len(m.own))/180)
			m.share += rarity * shares[i]
		}
	}
	all = slices.DeleteFunc(all, func(m *match) bool { return m.share <= total/100 })
	for _, m := range all {
		m.share /= total
		m.score *= math.Exp(m.share) / total // so that the scores of any two topics compare
		for _, p := range words().Priors {
			if (p.Asks == nil || p.Asks.in(topic)) && (p.Says.in(m.own) || p.Shape != nil && p.Shape.MatchString(m.prose)) {
				m.score *= p.Weight
			}
		}
		if !m.sent || m.entry.BuiltIn() {
			m.score *= 0.85
		}
	}
	slices.SortStableFunc(all, func(a, b *match) int { return cmp.Compare(b.score, a.score) })
	return all[:min(len(all), 30)], float64(len(asked))
}

// above reports whether a clause in force comes from a higher scope or a deeper folder than another.
func (m *match) above(other *match) bool {
	a, b := m.entry, other.entry
	return m.sent && m.rank < other.rank && compete(a.Rule, b.Rule) && (a.Scope != b.Scope || a.Dir != b.Dir)
}

func (m *match) outranks(o *match) bool {
	opposed := func(c claim) bool { return slices.ContainsFunc(claims(o.Clause, o.entry.Rule), c.contradicts) }
	return m.sent && (o.sent || o.scoped) && m.rank < o.rank && slices.ContainsFunc(claims(m.Clause, m.entry.Rule), opposed)
}

func (m *match) finding(all []*match, lead *match, strong bool) Finding {
	f := Finding{Path: m.Path, Line: m.Line, EndLine: m.EndLine, Text: m.prose, Parent: m.parent, Outranks: []Place{},
		Status: m.entry.Status, Reason: m.entry.Reason, Match: "weak"}
	f.Checks = slices.DeleteFunc(append([]Check{}, m.entry.Checks...), func(c Check) bool { return c.Line != m.Line })
	if strong {
		f.Match, f.lower, f.scoped = "strong", lead.above(m), m.scoped
	}
	if !m.sent && m.entry.InForce() {
		f.Status = Dropped
	}
	for _, other := range pie.Filter(all, m.outranks) {
		f.Outranks = append(f.Outranks, Place{other.Path, other.Line})
	}
	return f
}

// Sent reports whether the model is given this clause.
func (f Finding) Sent() bool { return f.Status == Active || f.Status == Truncated }

// Withheld returns the explanation for a model, which must not learn the text of a rule that it was not sent.
func (x Explanation) Withheld() Explanation {
	x.Findings = slices.Clone(x.Findings)
	for i := range x.Findings {
		if f := &x.Findings[i]; !f.Sent() {
			f.Text, f.Parent, f.Checks, f.scoped = "(text withheld)", "", nil, false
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
		label, status := "related", string(f.Status)
		switch {
		case i == 0 && f.scoped:
			label, status = "governs", "only its own files, and is not sent yet"
		case !f.Sent():
			label = "not sent"
		case i == 0:
			label = map[bool]string{true: "closest", false: "governs"}[f.Match == "weak"]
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
			lines = append(lines, fmt.Sprintf("%12s%s: %s", "", status, f.Reason))
		}
		for _, c := range f.Checks {
			lines = append(lines, fmt.Sprintf("%12scheck: %s", "", c))
		}
	}
	if x.Findings[0].Match == "weak" {
		lines = append(lines, "No clause is a sure match by its words. A model can judge by meaning, in `agent chat`.")
	}
	return strings.Join(lines, "\n")
}
