package rules

import (
	"fmt"
	"slices"
)

// fit decides which clauses of the active rules are sent. Past the budget it first releases rules that the present
// step does not need, then cuts from the lowest precedence up, then cuts favoured rules, and last critical clauses.
func (res *Resolution) fit() {
	var active []*Entry // lowest precedence first
	for i := range slices.Backward(res.Entries) {
		if e := &res.Entries[i]; e.Status == Active {
			e.Sent = e.Clauses
			res.Used += e.Chars
			active = append(active, e)
		}
	}
	if res.Used <= res.Limit {
		return
	}
	// A clause that could never fit must not cost the other rules their place.
	for _, e := range active {
		res.cut(e, func(c Clause) bool { return size(c) > res.Limit })
	}
	idle := slices.DeleteFunc(slices.Clone(active), func(e *Entry) bool { return e.needed || e.favoured })
	slices.SortStableFunc(idle, func(a, b *Entry) int { return a.lastUse - b.lastUse })
	released := map[*Entry]bool{}
	for _, e := range idle {
		if res.Used > res.Limit {
			released[e] = true
			res.cut(e, func(c Clause) bool { return !c.Critical })
		}
	}
	for _, pass := range []struct{ favoured, critical bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		for _, e := range active {
			if e.favoured == pass.favoured && res.Used > res.Limit {
				res.cut(e, func(c Clause) bool { return res.Used > res.Limit && c.Critical == pass.critical })
			}
		}
	}
	for _, e := range active {
		lost := e.Chars - size(e.Sent...)
		if lost == 0 {
			continue
		}
		e.Status = Truncated
		if len(e.Sent) == 0 {
			e.Status = Dropped
		}
		e.Reason = fmt.Sprintf("%d of its %d characters were cut to fit the budget of %d (%s)",
			lost, e.Chars, res.Limit, e.Reason)
		if released[e] {
			e.Reason += "; it returns when it is needed again"
		}
	}
}

// cut removes the clauses that drop picks, asking from the rule's end to its start.
func (res *Resolution) cut(e *Entry, drop func(Clause) bool) {
	var kept []Clause
	for _, c := range slices.Backward(e.Sent) {
		if drop(c) {
			res.Used -= size(c)
		} else {
			kept = append(kept, c)
		}
	}
	slices.Reverse(kept)
	e.Sent = kept
}
