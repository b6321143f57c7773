package agent

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

//go:embed why.txt
var askingWords string // a question that has no other words has no topic

var (
	whichRule = text.Lazy(`(?i)(?:^|\pP |\b(?:me|and|so|know) )(?:which|what|(?:is|are) there|do (?:we|you) have)` +
		`(?: \S+){0,3} (?:rules?|conventions?|guidelines?)\b|welche[rn]? regel|(?:哪|什么).{0,3}规[则范]`)
	anyWord = text.Lazy(`\p{Latin}+|\pL`)
	place   = text.Lazy(`^@?(.+?)(?::|#L)(\d+)(?:[-:]L?\d+)?$`)
)

// asksWhy guesses whether a prompt asks which rule applies. A guess may only add facts to the screen.
func asksWhy(prompt string) bool { return len(prompt) < 400 && whichRule().MatchString(prompt) }

// Provenance is the record of one turn. It never says that a rule was obeyed: nothing records that.
type Provenance struct {
	Path     string          `json:"path,omitempty"`
	Line     int             `json:"line,omitempty"`
	Summary  string          `json:"summary"`
	Session  string          `json:"session"` // "" if there is no such turn
	Prompt   string          `json:"prompt"`
	Model    string          `json:"model"`
	Answered bool            `json:"answered"`
	Rules    []recalled      `json:"rules"`
	Outcomes []guard.Outcome `json:"outcomes"`
}

type recalled struct {
	rules.Entry
	Clauses []rules.Clause `json:"clauses,omitempty"` // as they read then; only for a line
}

// Why answers from the record. PATH:LINE asks for the turn that wrote that line. No topic, or a plain "which rule?",
// asks for the last turn of a conversation, for which now stands in if there is none. Any other question gets nil.
func (w *Workspace) Why(_ context.Context, question, session string, now *rules.Resolution) (*Provenance, error) {
	p := &Provenance{Rules: []recalled{}, Outcomes: []guard.Outcome{}}
	m := place().FindStringSubmatch(question)
	if m != nil && (strings.ContainsAny(m[1], `./\`) || w.inner().Exists(w.Base.Dir+m[1])) {
		p.Line, _ = strconv.Atoi(m[2]) // one too large is past the end
		return p, w.blame(m[1], p)
	}
	isTopic := func(word string) bool { return !slices.Contains(strings.Fields(askingWords), strings.ToLower(word)) }
	if question != "" && !asksWhy(question) || slices.ContainsFunc(anyWord().FindAllString(question, -1), isTopic) {
		return nil, nil
	}
	id, err := journal.Find(w.Sessions(), session)
	if err != nil {
		p.Summary = "No turn has been taken yet. The rules in force now:"
		p.add(now.Entries)
		return p, nil //nolint:nilerr // there is no such conversation
	}
	return p, p.recall(w, "The last turn was", ledger.Origin{About: ledger.About{Session: id, Turn: math.MaxInt}})
}

func (w *Workspace) blame(typed string, p *Provenance) (err error) {
	p.Path, err = w.Rel(typed)
	if err != nil {
		return err
	}
	data, _, err := w.inner().Read(p.Path)
	if err != nil || data == nil {
		return cmp.Or(err, fmt.Errorf("there is no file %s; give its path from the folder that you are in", typed))
	}
	if lines := len(slices.Collect(bytes.Lines(data))); p.Line < 1 || p.Line > lines {
		return fmt.Errorf("%s has no line %d; count from 1 to %d", typed, p.Line, lines)
	}
	origin, err := w.ledger().Blame(p.Path, data, p.Line)
	at := fmt.Sprintf("%s:%d", p.Path, p.Line)
	switch {
	case origin.Gap:
		p.Summary = fmt.Sprintf("The record cannot tell who wrote %s. The turn %q changed the file, but what it "+
			"wrote has been pruned, was too large to keep, or is in a record of version 1.", at, origin.Title)
	case origin.Session == "":
		p.Summary = "The agent did not write " + at + " in any turn on record, unless you renamed it. Try git blame."
	default:
		return p.recall(w, at+" was written in", origin)
	}
	return err
}

func (p *Provenance) recall(w *Workspace, lead string, o ledger.Origin) error {
	log, err := journal.ReadTurn(w.logs(), o.Session, o.Turn, o.Steps)
	if err != nil {
		return fmt.Errorf("%s conversation %s, whose log cannot be read: %w", lead, o.Session, err)
	}
	p.Session, p.Prompt, p.Model, p.Answered = o.Session, log.Prompt, log.Model, log.Answered
	p.Summary = fmt.Sprintf("%s turn %d of conversation %s.\nPrompt: %s\nModel: %s\nRules sent for %s:", lead, log.Turns,
		o.Session, text.Clip(text.OneLine(p.Prompt), 500), cmp.Or(p.Model, "not recorded"), cmp.Or(o.Path, "it"))
	if !p.Answered {
		p.Summary += " (it got no reply, so they may never have reached the model)"
	}
	p.add(log.SentFor(o.Path))
	elsewhere := func(outcome guard.Outcome) bool { return o.Path != "" && !outcome.Check.Covers(o.Path) }
	p.Outcomes = append(p.Outcomes, slices.DeleteFunc(log.Outcomes, elsewhere)...)
	return nil
}

// add takes up the rules in force, and for a line their text too.
func (p *Provenance) add(entries []rules.Entry) {
	for _, e := range pie.Filter(entries, rules.Entry.InForce) {
		if p.Path == "" {
			p.Rules = append(p.Rules, recalled{Entry: e})
		} else {
			p.Rules = append(p.Rules, recalled{e, e.Sent})
		}
	}
}

func (p *Provenance) String() string {
	lines := []string{p.Summary}
	for _, r := range p.Rules {
		lines = append(lines, fmt.Sprintf("  %s (%s)", r.Path, r.Reason))
		for _, c := range r.Clauses {
			lines = append(lines, fmt.Sprintf("%6d  %s", c.Line, text.OneLine(c.Text)))
		}
	}
	for _, o := range p.Outcomes {
		lines = append(lines, "Check: "+o.String())
	}
	return strings.Join(lines, "\n")
}

// explain answers a question for the user, and for the model, which gets no text of a rule that is left out.
func (s *session) explain(ctx context.Context, question string, now *rules.Resolution) (shown, told string, err error) {
	p, err := (*Workspace)(s.w).Why(ctx, question, s.log.ID, now)
	if p == nil {
		x := now.Why(question)
		return x.String(), x.Withheld().String(), nil
	}
	shown = p.String()
	for _, e := range now.Entries {
		leftOut := func(r recalled) bool { return r.Path == e.Path && e.Status == rules.Disabled }
		p.Rules = slices.DeleteFunc(p.Rules, leftOut)
	}
	return shown, p.String(), err
}
