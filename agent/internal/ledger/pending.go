package ledger

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"ruleagent/git"
)

// Pending is an uncommitted file that the agent has changed.
type Pending struct {
	git.Change
	Doubt string // the question to ask before it is committed, or ""
}

// Uncommitted returns the files of a conversation that differ from HEAD, with each rename as its two halves.
func (l *Ledger) Uncommitted(ctx context.Context, session string) (pending []Pending, err error) {
	if err := l.Recover(ctx); err != nil {
		return nil, err
	}
	view, err := l.Session(session)
	onDisk, diskErr := l.repo.Worktree(ctx)
	staged, stagedErr := l.repo.Staged(ctx)
	if err := cmp.Or(err, diskErr, stagedErr); err != nil {
		return nil, err
	}
	inHead, inIndex := map[name][]byte{}, map[name][]byte{}
	for _, c := range staged {
		inIndex[inRepo(c.Path)] = c.New
	}
	onDisk = halves(onDisk)
	for _, c := range onDisk {
		inHead[name(c.Path)] = c.Old
	}
	for _, c := range onDisk {
		n := name(c.Path)
		if tr := view.history.of(n); tr.worked {
			pending = append(pending, Pending{c, l.doubt(n, tr, inHead, inIndex[n])})
		}
	}
	return pending, nil
}

// halves splits renames, and spells paths as the ledger does.
func halves(changes []git.Change) (split []git.Change) {
	for _, c := range changes {
		if c.From != "" {
			split = append(split, git.Change{Path: string(inRepo(c.From)), Old: c.Old, OldMode: c.OldMode})
			c.From, c.Old, c.OldMode = "", nil, 0
		}
		c.Path = string(inRepo(c.Path))
		split = append(split, c)
	}
	slices.SortFunc(split, func(a, b git.Change) int { return cmp.Compare(a.Path, b.Path) })
	return split
}

// doubt is "" if the agent alone took the file from what is committed to what it is now.
func (l *Ledger) doubt(n name, tr *track, inHead map[name][]byte, staged []byte) string {
	own, now := unbroken(tr.steps), l.read(n).data
	held := func(data []byte) bool { // at some time in the agent's hands
		return sameLines(now, data) || slices.ContainsFunc(own, func(s step) bool { return hasKey(data, s.Old.Key) })
	}
	var origin name // that held uncommitted work
	for from, key := range tr.origins {
		if from != n && !hasKey(inHead[from], key) {
			origin = max(origin, from)
		}
	}
	switch {
	case staged != nil && !held(staged):
		return string(n) + " is staged in another version, which this replaces. Commit it as it is on disk?"
	case anyMerged(own):
		return string(n) + " took in a merge or the stash, so it may hold changes of yours. Commit all of it?"
	case origin != "":
		return string(n) + " was " + string(origin) + ", which held uncommitted work of yours. Commit all of it?"
	case tr.last.Key != digest(now) || !held(inHead[n]):
		return string(n) + " also holds changes of yours. Commit all of it?"
	case slices.ContainsFunc(own, func(s step) bool { return s.Late }):
		return string(n) + " changed after the agent was stopped, so it may hold changes of yours. Commit all of it?"
	}
	return ""
}

// hasKey reports whether content from git has this digest with the line ends of either kind.
func hasKey(data []byte, key string) bool {
	return digest(data) == key || data != nil && digest(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))) == key
}
