package ledger

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"slices"
)

// history is what some entries add up to.
type history struct {
	tracks  map[name]*track
	commits []commit
	folders map[name]fs.FileMode // some that were there before the turn
	steps   int
	latest  name // the path of the last step
}

// track is the history of one path.
type track struct {
	steps []step // as undo sees them
	seen  int    // the number of its last step, among those of all paths
	account
}

// account says whose lines a file holds: the agent's, unless its base, a known version, an origin or a save has them.
type account struct {
	last    version
	worked  bool    // the agent has changed the file
	base    version // what it held then
	known   []string
	origins []origin
	saves   []save
	wrote   map[string]bool // the versions of the agent's making, in commits and stashes too
	movedTo name
}

// origin is a file that went into another, with its base.
type origin struct {
	path name
	base version
}

// save is someone else's change to a file that held work of the agent's, as two keys.
type save struct{ before, after string }

func newHistory(records ...record) *history {
	h := &history{tracks: map[name]*track{}, folders: map[name]fs.FileMode{}}
	for _, r := range records {
		h.add(r.entries...)
	}
	return h
}

// of returns a path's track, which is empty if nothing happened to it.
func (h *history) of(n name) *track {
	return cmp.Or(h.tracks[n], &track{account: account{wrote: map[string]bool{}}})
}

func (h *history) open(n name) *track {
	h.tracks[n] = h.of(n)
	return h.tracks[n]
}

func (h *history) names() []name { return slices.Sorted(maps.Keys(h.tracks)) }

func (h *history) made(id string) bool {
	return slices.ContainsFunc(h.commits, func(c commit) bool { return c.ID == id })
}

func (h *history) add(entries ...entry) {
	for _, e := range entries {
		switch {
		case e.Step != nil && e.Step.Old.Kind == "folder":
			h.folders[e.Step.Path] = e.Step.Old.mode()
		case e.Step != nil:
			h.steps++
			t := h.open(e.Step.Path)
			t.attribute(*e.Step)
			t.chain(*e.Step)
			t.last, t.seen, h.latest = e.Step.New, h.steps, e.Step.Path
		case e.Rename != nil:
			h.move(e.Rename.From, e.Rename.To)
		case e.Commit != nil:
			h.commits = append(h.commits, *e.Commit)
			for _, s := range e.Commit.Files {
				h.open(s.Path).wrote[s.New.Key] = true
			}
		}
	}
}

func (t *track) attribute(s step) {
	if s.Old.Key != t.last.Key && t.holdsWork() {
		t.saves = append(t.saves, save{t.last.Key, s.Old.Key})
	} else if s.Old.Key != t.last.Key { // someone else saved it, and there was nothing of the agent's in it
		t.worked, t.known, t.saves = false, nil, nil
	}
	if !t.worked && s.Foreign {
		t.base, t.known = s.New, nil
		if start := t.first(s).Old.Key; start != "" {
			t.known = []string{start}
		}
	} else if !t.worked {
		t.base = s.Old
	}
	t.known = unique(t.known, s.Known)
	if !s.Foreign {
		t.worked, t.wrote[s.New.Key] = true, true
	}
}

// first returns the track's first step, which is s if it has none yet.
func (t *track) first(s step) step { return append(t.steps, s)[0] }

// chain adds a step for undo. One that returns from an arrival cancels it, as `git stash pop` does.
func (t *track) chain(s step) {
	if n := len(t.steps); n > 0 && t.steps[n-1].New.Key != s.Old.Key && t.steps[n-1].Old.Key == s.Old.Key {
		t.steps = t.steps[:n-1] // it was recorded and never made, or the user took it back
	}
	for i := len(t.steps) - 1; i >= 0 && (t.steps[i].Foreign || t.steps[i].Committed); i-- {
		if t.steps[i].Old.Key == s.New.Key && (s.Foreign || !s.Merged || t.steps[i].Dirty) {
			t.steps = t.steps[:i]
			return
		}
	}
	t.steps = append(t.steps, s)
}

// move hands one file's account on to another.
func (h *history) move(from, to name) {
	was, now := h.open(from), h.open(to)
	for _, o := range append([]origin{{from, was.base}}, was.origins...) {
		h.open(o.path).movedTo = to
		if o.base.Key != "" && o.path != to && !slices.Contains(now.origins, o) {
			now.origins = append(now.origins, o)
		}
	}
	now.known, now.saves, was.origins = unique(now.known, was.known), slices.Concat(now.saves, was.saves), nil
}

// touched reports whether the file, or a commit of it, has held work of the agent's.
func (a *account) touched() bool { return a.worked || len(a.wrote) > 0 }

func (a *account) isOwn(version []byte) bool { return a.wrote[digest(version)] }

// holdsWork reports whether the file differed, when last seen, from all that is not the agent's.
func (a *account) holdsWork() bool {
	isKnown := a.last.Key == a.base.Key || slices.Contains(a.known, a.last.Key)
	return a.worked && (a.origins != nil || a.last.Omitted || !isKnown)
}

// renamedFrom returns the file that a new one stands in for, if any. One whose name is in use again was copied.
func (l *Ledger) renamedFrom(a *account) origin {
	if a.base.Key != "" || a.origins == nil || l.exists(a.origins[0].path) {
		return origin{}
	}
	return a.origins[0]
}

// known returns the versions of a file, other than where it started, whose lines are not the agent's. Of one that
// someone else saved, as onDisk may be, that leaves out the lines which the agent had put there.
func (l *Ledger) known(a *account, onDisk []byte) [][]byte {
	known, start := l.blobs.all(a.known...), l.renamedFrom(a)
	for _, o := range a.origins {
		if data, err := l.blobs.Get(o.base.Key); err == nil && o != start {
			known = append(known, append(slices.Clip(data), '\n')) // its lines are known, but the move is a change
		}
	}
	saves := a.saves
	if a.worked && onDisk != nil && digest(onDisk) != a.last.Key {
		saves = append(slices.Clip(saves), save{a.last.Key, l.blobs.remember(onDisk)})
	}
	for _, s := range saves {
		before, _ := l.blobs.Get(s.before) // either may have been pruned
		if after, _ := l.blobs.Get(s.after); after != nil {
			agents := without(before, slices.Concat(known, l.blobs.all(a.base.Key, start.base.Key))...)
			known = append(known, without(after, agents))
		}
	}
	return known
}

// without returns the lines of data that none of the others has.
func without(data []byte, others ...[]byte) []byte {
	had, rest := map[string]bool{}, []byte{}
	for line := range bytes.Lines(bytes.Join(others, []byte("\n"))) {
		had[string(bytes.TrimRight(line, "\r\n"))] = true
	}
	for line := range bytes.Lines(data) {
		if !had[string(bytes.TrimRight(line, "\r\n"))] {
			rest = append(rest, line...)
		}
	}
	return rest
}

// after returns the steps that follow the last one that is picked.
func after(steps []step, pick func(i int, s step) bool) []step {
	for i, s := range slices.Backward(steps) {
		if pick(i, s) {
			return steps[i+1:]
		}
	}
	return steps
}

// unbroken returns the steps since someone else last saved the file.
func unbroken(steps []step) []step {
	return after(steps, func(i int, s step) bool { return i+1 < len(steps) && s.New.Key != steps[i+1].Old.Key })
}

func anyMerged(steps []step) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return s.Merged })
}
