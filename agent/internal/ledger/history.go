package ledger

import (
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
	last  version
	seen  int // the number of its last step, among those of all paths

	// A line is the agent's unless base or a known version has it.
	worked bool    // the agent has changed the file
	base   version // what it held then, under its earlier name if it had one
	known  []string
	wrote  map[string]bool // the versions of the agent's making, in commits and stashes too

	saves []save

	from, movedTo name
	origins       map[name]string // the files that went into it, with the keys of what they held at the start
}

// save is someone else's change to a file that held work of the agent's, as two keys.
type save struct{ before, after string }

func newHistory() *history {
	return &history{tracks: map[name]*track{}, folders: map[name]fs.FileMode{}}
}

// of returns a path's track, which is empty if nothing happened to it.
func (h *history) of(n name) *track {
	if t := h.tracks[n]; t != nil {
		return t
	}
	return &track{wrote: map[string]bool{}, origins: map[name]string{}}
}

func (h *history) open(n name) *track {
	h.tracks[n] = h.of(n)
	return h.tracks[n]
}

func (h *history) names() []name { return slices.Sorted(maps.Keys(h.tracks)) }

func (h *history) add(entries ...entry) {
	for _, e := range entries {
		switch {
		case e.Step != nil && e.Step.Old.Kind == "folder":
			if _, known := h.folders[e.Step.Path]; !known {
				h.folders[e.Step.Path] = e.Step.Old.Perm
			}
		case e.Step != nil:
			h.steps++
			h.latest = e.Step.Path
			t := h.open(e.Step.Path)
			t.attribute(*e.Step)
			t.chain(*e.Step)
			t.last, t.seen = e.Step.New, h.steps
		case e.Rename != nil:
			h.rename(e.Rename.From, e.Rename.To)
		case e.Commit != nil:
			h.commits = append(h.commits, *e.Commit)
			for _, s := range e.Commit.Files {
				h.open(s.Path).wrote[s.New.Key] = true
			}
		}
	}
}

// attribute keeps account of which versions are whose.
func (t *track) attribute(s step) {
	if s.Old.Key != t.last.Key && !t.holdsWork() { // someone else saved it, and there was nothing of the agent's in it
		t.worked, t.known, t.saves = false, nil, nil
	} else if s.Old.Key != t.last.Key {
		t.saves = append(t.saves, save{t.last.Key, s.Old.Key})
	}
	if !t.worked {
		t.base = s.Old
	}
	if !t.worked && s.Foreign {
		t.base, t.known = s.New, nil
		if start := append(t.steps, s)[0].Old.Key; start != "" {
			t.known = []string{start}
		}
	}
	for _, key := range s.Known {
		if !slices.Contains(t.known, key) {
			t.known = append(t.known, key)
		}
	}
	if !s.Foreign {
		t.worked = true
		t.wrote[s.New.Key] = true
	}
}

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

func (h *history) rename(from, to name) {
	was, now := h.open(from), h.open(to)
	was.movedTo = to
	if was.base.Key == "" { // the agent made it
		return
	}
	origin := cmp.Or(was.from, from)
	maps.Copy(now.origins, was.origins)
	now.origins[origin] = was.base.Key
	now.known, now.saves = slices.Concat(now.known, was.known), slices.Concat(now.saves, was.saves)
	if now.base.Key == "" {
		now.from, now.base = origin, was.base
	}
	if was.from != "" {
		was.from, was.base, was.known = "", version{}, nil
	}
	h.open(origin).movedTo = to
}

// touched reports whether the file, or a commit of it, has held work of the agent's.
func (t *track) touched() bool { return t.worked || len(t.wrote) > 0 }

// holdsWork reports whether the file differed, when last seen, from all that is not the agent's.
func (t *track) holdsWork() bool {
	return t.worked && (t.from != "" || len(t.origins) > 0 || t.last.Omitted || t.last.Key != t.base.Key && !slices.Contains(t.known, t.last.Key))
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

func (h *history) made(id string) bool {
	return slices.ContainsFunc(h.commits, func(c commit) bool { return c.ID == id })
}
