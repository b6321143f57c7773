package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
)

// DefaultBudget is how many characters of rule text one request may hold.
const DefaultBudget = 100_000

// Status is what became of a rule.
type Status string

// Only Active and Truncated rules are sent.
const (
	Active    Status = "active"
	Waiting   Status = "waiting"   // its trigger has not fired
	Truncated Status = "truncated" // the budget cut some of it
	Dropped   Status = "dropped"   // the budget cut all of it
	Duplicate Status = "duplicate" // the same text is sent under another path
	Disabled  Status = "disabled"
	Broken    Status = "broken" // it cannot be read
)

// UseKind says what happened in a Use.
type UseKind string

// The first two have a file as their target, the others a rule's path.
const (
	Touched UseKind = "touched" // a file was read or named
	Written UseKind = "written"
	Named   UseKind = "named"  // the user asked for the rule
	Chosen  UseKind = "chosen" // a model chose it
	Removed UseKind = "removed"
)

// useOrder places the rules within one message by what triggered them.
var useOrder = map[UseKind]int{Chosen: 0, Touched: 1, Written: 1, Named: 2}

// Use is something that happened in a conversation and may trigger rules.
type Use struct {
	Kind    UseKind `json:"kind"`
	Target  string  `json:"target"`
	Reason  string  `json:"reason,omitempty"`
	At      int     `json:"at"` // the message in which the rules that it triggers are placed; 0 is the system message
	Current bool    `json:"-"`  // the present step needs those rules, so the budget does not release them
}

func (u Use) demand(index int) int {
	switch {
	case u.Kind == Named, u.Kind == Written && u.Current:
		return favoured
	case u.Current:
		return needed
	}
	return index
}

// Situation is all that decides which rules apply. Its zero value starts an Agent-mode conversation at the root.
type Situation struct {
	Mode     string   // agent, plan, chat or review, in which the rules of Agent mode hold too
	Dir      string   // where the conversation started, ending in a slash; empty for the root
	Uses     []Use    // oldest first
	Without  []string // names or paths of rules to leave out, with their copies and imports
	Disabled []string // paths of rules that the user has turned off
	NoRules  bool     // leave out all but the rules that the user names
	Budget   int      // 0 for DefaultBudget
}

// Entry is a rule with what became of it, and why.
type Entry struct {
	*Rule
	Status Status   `json:"status"`
	Reason string   `json:"reason"`
	Sent   []Clause `json:"-"` // what the model is given
	At     int      `json:"-"` // the message that holds it: see Use.At

	copyOf  *Rule // for a Duplicate, the rule that is sent in its place
	applies bool  // it is not broken, turned off, or for another mode
	offered int   // the message from which the model knows that it may load the rule; else -1
	order   int   // within a message
	demand  int   // how much the conversation wants it: the index of its last use, or one of the two below
}

const (
	needed   = math.MaxInt - 1 // by the present step, so it is cut a clause at a time, not released whole
	favoured = math.MaxInt     // among the last to be cut
)

// InForce reports whether any of the rule is sent.
func (e Entry) InForce() bool { return e.Status == Active || e.Status == Truncated }

func (e Entry) wasCut() bool { return e.Status == Truncated || e.Status == Dropped }

// Resolution gives every rule a status and a reason, highest precedence first.
type Resolution struct {
	Entries []Entry
	Limit   int // characters
	Used    int

	root string // see Set
}

// Resolve decides which rules are sent. It is a pure function of its arguments.
func Resolve(set *Set, s Situation) *Resolution {
	s.Mode = cmp.Or(s.Mode, "agent")
	res := &Resolution{Entries: make([]Entry, len(set.Rules)), Limit: cmp.Or(s.Budget, DefaultBudget), root: set.root}
	off, entries := s.turnedOff(set), make([]*Entry, len(set.Rules))
	for i, r := range set.Rules {
		res.Entries[i], entries[i] = s.judge(r, off), &res.Entries[i]
	}
	followImporters(entries)
	markDuplicates(entries)
	res.fit(slices.DeleteFunc(entries, func(e *Entry) bool { return e.Status != Active }))
	return res
}

// turnedOff returns the reason for each text that the user has left out.
func (s Situation) turnedOff(set *Set) map[[32]byte]string {
	off := map[[32]byte]string{}
	for _, r := range set.Rules {
		means := func(name string) bool { // a rule's whole path names no other: AGENTS.md is not web/AGENTS.md
			hasPath := func(other *Rule) bool { return other.Path == name }
			return hasPath(r) || r.named(name) && !slices.ContainsFunc(set.Rules, hasPath)
		}
		if i := slices.IndexFunc(s.Without, means); i >= 0 && r.Chars > 0 {
			off[r.digest] = "left out by --without " + s.Without[i]
		} else if slices.Contains(s.Disabled, r.Path) && r.Chars > 0 {
			off[r.digest] = "disabled; turn it on with: agent rules enable " + r.Path
		}
	}
	return off
}

func (s Situation) judge(r *Rule, off map[[32]byte]string) Entry {
	e := Entry{Rule: r, Status: Waiting, offered: -1}
	names := func(u Use) bool { return u.Kind == Named && u.Target == r.Path }
	reviewing := s.Mode == "review"
	switch {
	case r.broken != "":
		e.Status, e.Reason = Broken, r.broken
	case r.off != "" || off[r.digest] != "":
		e.Status, e.Reason = Disabled, cmp.Or(r.off, off[r.digest])
	case s.NoRules && !r.Imported && !slices.ContainsFunc(s.Uses, names):
		e.Status, e.Reason = Disabled, "left out by --no-rules"
	case reviewing && r.notInReview:
		e.Reason = "its header keeps it out of reviews"
	case len(r.modes) > 0 && !slices.Contains(r.modes, s.Mode) && (!reviewing || !slices.Contains(r.modes, "agent")):
		e.Reason = "applies in " + strings.Join(r.modes, " and ") + " mode only"
	default:
		e.applies = true
		e.trigger(s)
	}
	if e.Status == Disabled && len(r.Checks) > 0 {
		e.Reason += "; its checks are lifted too"
	}
	return e
}

// trigger replays the conversation. The first use that fires the rule fixes its place and reason for all that follows.
func (e *Entry) trigger(s Situation) {
	e.Reason = e.awaited()
	here := strings.HasPrefix(s.Dir, e.Dir)
	if e.Trigger == AlwaysOn && here && !e.Imported {
		e.Status, e.Reason, e.demand = Active, "always on", needed
		if e.Dir != "" {
			e.Reason = "started in " + e.Dir
		}
	}
	// The model is told of a rule once the conversation is in its folder, but of a skill with paths once one is used.
	offerable := (e.Trigger == ModelDecision || e.Trigger == FileGlob) && !e.Imported && !s.NoRules
	if offerable && here && (!e.Skill() || e.Patterns == nil) {
		e.offered = 0
	}
	for i, u := range s.Uses {
		file := u.Kind == Touched || u.Kind == Written
		reaches := file && offerable && e.offered < 0 && strings.HasPrefix(u.Target, e.Dir)
		if reaches && (!e.Skill() || e.Covers(u.Target)) {
			e.offered = u.At
		}
		switch {
		case file && (!e.scoped() || !e.Covers(u.Target)), !file && u.Target != e.Path: // it is about another rule
			continue
		case u.Kind == Removed:
			e.Status, e.Reason, e.demand = Waiting, "dropped by /rules drop; "+e.awaited(), 0
			continue
		case e.Status != Active:
			e.Status, e.Reason, e.At, e.order = Active, e.fired(u), u.At, useOrder[u.Kind]
		}
		e.demand = max(e.demand, u.demand(i))
	}
	if e.Scope == Plan {
		e.demand = favoured
	}
}

// fired says how a use triggered the rule.
func (r *Rule) fired(u Use) string {
	switch {
	case u.Kind == Named:
		return cmp.Or(u.Reason, "named by the user")
	case u.Kind == Chosen:
		return cmp.Or(u.Reason, "chosen by the model")
	case r.Trigger == FileGlob:
		return u.Target + " matches " + r.globList()
	}
	return u.Target + " is in " + r.Dir
}

func (r *Rule) globList() string { return shorten(strings.Join(r.Globs, ", "), maxDescription) }

// awaited says what would trigger the rule.
func (r *Rule) awaited() string {
	switch {
	case r.Imported:
		return "loads with " + r.importers[0].Path + ", which imports it"
	case r.Skill():
		return "a skill: starts with /" + r.Name
	case r.Trigger == FileGlob && r.Dir == "":
		return "loads when a file matching " + r.globList() + " is used"
	case r.Trigger == FileGlob:
		return "loads when a file in " + r.Dir + " matching " + r.globList() + " is used"
	case r.Trigger == ModelDecision:
		return "loads when a request fits: " + shorten(r.Description, maxDescription)
	case r.scoped():
		return "loads when a file in " + r.Dir + " is used"
	case strings.ContainsAny(r.Name, " \t"):
		return "loads with @" + stem(r.Path)
	}
	return "loads with @" + r.Name
}

// markDuplicates compares active rules only, so that none is lost. The first copy stays, so earlier messages do too.
func markDuplicates(entries []*Entry) {
	first, skills := map[[32]byte]*Entry{}, map[string]string{}
	for _, e := range entries {
		if e.Status == Active && (first[e.digest] == nil || e.At < first[e.digest].At) {
			first[e.digest] = e
		}
	}
	for _, e := range entries {
		switch kept := first[e.digest]; {
		case e.Skill() && skills[e.Name] != "" && e.Status == Waiting:
			e.Status, e.Reason, e.offered = Duplicate, "hidden by "+skills[e.Name], -1
		case e.Skill() && e.applies:
			skills[e.Name] = e.Path
		case e.applies && e.Chars == 0:
			e.Status, e.Reason, e.offered = Waiting, "the file holds no text", -1
		case e.Status == Active && kept != e:
			e.Status, e.Reason, e.copyOf = Duplicate, "same text as "+kept.Path, kept.Rule
			kept.demand = max(kept.demand, e.demand)
		}
	}
}

// Candidates returns the model_decision rules that a router may choose from.
func (res *Resolution) Candidates() []*Rule {
	open := func(e Entry) bool {
		return e.Status == Waiting && e.offered >= 0 && e.Trigger == ModelDecision && !e.Skill()
	}
	return pie.Map(pie.Filter(res.Entries, open), func(e Entry) *Rule { return e.Rule })
}

// Checks returns those of always_on and file_glob rules, and of other rules once loaded. The budget lifts none.
func (res *Resolution) Checks() (checks []Check) {
	for _, e := range res.Entries {
		if e.applies && (e.Trigger == AlwaysOn || e.Trigger == FileGlob || e.Status != Waiting) {
			checks = append(checks, e.Checks...)
		}
	}
	return checks
}

// Cuts says, a line for each rule, what the budget left out.
func (res *Resolution) Cuts() []string {
	cut := pie.Filter(res.Entries, Entry.wasCut)
	return pie.Map(cut, func(e Entry) string { return fmt.Sprintf("%s was %s: %s", e.Path, e.Status, e.Reason) })
}
