package journal

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

// SentRule is a rule as one request held it.
type SentRule struct {
	rules.Entry
	Folder    string `json:"folder,omitempty"`
	Text      string `json:"text,omitempty"` // a key of Record.Texts
	SentChars int    `json:"sent_chars,omitempty"`
}

// LastSent returns the rules of the last request, with the text that they had then. It is nil if there was none.
func (c *Conversation) LastSent() *rules.Resolution {
	if c.sent == nil {
		return nil
	}
	res := &rules.Resolution{}
	for _, s := range c.sent {
		rule := *s.Rule
		rule.Clauses, rule.Dir = c.texts[s.Text], s.Folder
		res.Entries = append(res.Entries, rules.Entry{Rule: &rule, Status: s.Status, Reason: s.Reason, Sent: rule.Clauses})
	}
	return res
}

// Sending describes a request's rules for the log. It reports false if the last request's were the same.
func (c *Conversation) Sending(res *rules.Resolution) (Record, bool) {
	same := func(s SentRule, e rules.Entry) bool {
		return s.Path == e.Path && s.Status == e.Status && s.Reason == e.Reason && slices.Equal(c.texts[s.Text], e.Sent)
	}
	if c.sent != nil && slices.EqualFunc(c.sent, res.Entries, same) {
		return Record{}, false
	}
	r := Record{Texts: map[string][]rules.Clause{}}
	for _, e := range res.Entries {
		s := SentRule{Entry: e, Folder: e.Dir}
		if len(e.Sent) > 0 {
			encoded, _ := json.Marshal(e.Sent) // plain strings and numbers
			s.Text = text.Digest(encoded)
			if c.texts[s.Text] == nil {
				r.Texts[s.Text] = e.Sent
			}
		}
		for _, clause := range e.Sent {
			s.SentChars += utf8.RuneCountInString(clause.Text)
		}
		r.Sent = append(r.Sent, s)
	}
	return r, true
}
