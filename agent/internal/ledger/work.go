package ledger

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"ruleagent/git"
)

// Work returns the agent's work as it is on disk now, against where it found each file: of these paths only, if any
// are given. A path that was renamed away gives the change of its new name.
func (t *Turn) Work(ctx context.Context, paths ...string) (changes []git.Change, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := namesOf(paths)
	if len(paths) == 0 {
		names = t.history.names()
	}
	for i, n := range names {
		if to := t.history.of(n).movedTo; to != "" && t.history.of(to).from == n && t.isRename(to) {
			names[i] = to
		}
	}
	slices.Sort(names)
	for _, n := range slices.Compact(names) {
		if !t.history.of(n).holdsWork() {
			continue
		}
		now := t.l.read(n)
		c := t.sinceStart(ctx, git.Change{Path: string(n), New: now.data, NewMode: now.mode, Omitted: now.omitted})
		if c.From != "" || c.Omitted || digest(c.Old) != digest(c.New) && !isKnown(c) {
			changes = append(changes, c)
		}
	}
	return changes, ctx.Err()
}

// isRename reports whether a file still stands in for the one that it came from. If that is back, it was a copy.
func (t *Turn) isRename(n name) bool {
	return t.l.exists(n) && !t.l.exists(t.history.of(n).from)
}

// SinceStart returns c as seen from where the agent found the file. If the agent has not worked on it, that is c
// unchanged, and false.
func (t *Turn) SinceStart(c git.Change) (git.Change, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.history.of(name(c.Path)).worked {
		return c, false
	}
	return t.sinceStart(context.Background(), c), true
}

func (t *Turn) sinceStart(ctx context.Context, c git.Change) git.Change {
	n := name(c.Path)
	tr := t.history.of(n)
	if tr.from == "" && tr.base.Key == "" && c.From != "" { // git has paired what the turn has not
		return c
	}
	c.From, c.Old, c.OldMode = "", nil, 0
	c.Known = slices.Concat(c.Known, t.l.notTheAgents(tr, t.l.read(n).data))
	if tr.from != "" && (c.New == nil || t.l.exists(tr.from)) {
		return c
	}
	var err error
	c.From, c.OldMode, c.Omitted = string(tr.from), tr.base.mode(), c.Omitted || tr.base.Omitted
	if c.Old, err = t.l.blobs.Get(tr.base.Key); err != nil { // it was pruned, and HEAD is the nearest thing
		origin := cmp.Or(tr.from, n).rel()
		inHead, _ := t.l.repo.Committed(ctx, []string{origin})
		c.Old = inHead[origin]
	}
	return c
}

// notTheAgents returns the versions of a file whose lines are not the agent's. Of one that someone else saved, such
// as onDisk may be, that leaves out the lines which the agent had put there.
func (l *Ledger) notTheAgents(tr *track, onDisk []byte) [][]byte {
	known := l.blobs.all(tr.known)
	if !tr.worked {
		return known
	}
	for from, key := range tr.origins {
		if data, err := l.blobs.Get(key); err == nil && (from != tr.from || l.exists(from)) { // else it is Old
			known = append(known, append(slices.Clip(data), '\n')) // its lines are known, but the move is a change
		}
	}
	base, _ := l.blobs.Get(tr.base.Key)
	saves := tr.saves
	if onDisk != nil && digest(onDisk) != tr.last.Key {
		saves = append(slices.Clip(saves), save{tr.last.Key, l.blobs.remember(onDisk)})
	}
	for _, s := range saves {
		before, _ := l.blobs.Get(s.before) // either may have been pruned
		after, _ := l.blobs.Get(s.after)
		if after != nil {
			known = append(known, without(after, without(without(before, base), known...)))
		}
	}
	return known
}

// without returns the lines of data that none of the others has.
func without(data []byte, others ...[]byte) []byte {
	had := map[string]bool{}
	for _, other := range others {
		for line := range bytes.Lines(other) {
			had[string(bytes.TrimRight(line, "\r\n"))] = true
		}
	}
	rest := []byte{}
	for line := range bytes.Lines(data) {
		if !had[string(bytes.TrimRight(line, "\r\n"))] {
			rest = append(rest, line...)
		}
	}
	return rest
}

// adopt puts an earlier track's account of whose work is whose in place of this history's.
func (h *history) adopt(n name, earlier *track) {
	t := h.open(n)
	t.worked, t.base, t.known, t.wrote = earlier.worked, earlier.base, earlier.known, earlier.wrote
	t.saves, t.origins = earlier.saves, earlier.origins
	t.last, t.from, t.movedTo = earlier.last, earlier.from, earlier.movedTo
}

// Adopt takes up as this turn's work, though not for its undo, what earlier turns of the conversation did to the
// paths and, if since > 0, all that turns from that number on did. A file that the user has saved or committed since
// is the user's. It returns those of all these paths that are in a turn which has not been undone.
func (t *Turn) Adopt(ctx context.Context, paths []string, since int) (standing []string, err error) {
	if len(paths) == 0 && since <= 0 {
		return nil, nil
	}
	if err := t.l.Recover(ctx); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	records, err := t.l.records(t.about.Session)
	if err != nil {
		return nil, err
	}
	all, killed := newHistory(), newHistory()
	for _, r := range records {
		all.add(r.entries...)
		if since > 0 && r.Turn >= since {
			killed.add(r.entries...)
		}
	}
	names := append(killed.names(), namesOf(paths)...)
	for _, n := range names {
		names = append(names, all.of(n).from, all.of(n).movedTo)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(n name) bool { return all.tracks[n] == nil })
	inHead, _ := t.l.repo.Committed(ctx, relative(names)) // outside git, nothing is
	ignored, _ := t.l.repo.Excluded(ctx, relative(names))
	taken := map[name]bool{}
	for _, n := range names {
		standing = append(standing, string(n))
		taken[n] = t.takeUp(n, all, inHead[n.rel()], !t.l.repo.InGit || slices.Contains(ignored, n.rel()))
	}
	for _, c := range all.commits {
		c.Files = slices.DeleteFunc(slices.Clone(c.Files), func(s step) bool { return !taken[s.Path] })
		if !t.history.made(c.ID) && (len(c.Files) > 0 || killed.made(c.ID)) {
			t.history.add(entry{Commit: &c})
		}
	}
	return standing, nil
}

// takeUp adopts a file, unless it has become the user's.
func (t *Turn) takeUp(n name, all *history, inHead []byte, ignored bool) bool {
	earlier, now := all.of(n), t.l.read(n)
	if earlier.seen > 0 && digest(now.data) != earlier.last.Key {
		return false
	}
	key := digest(inHead)
	isHeads := func(s step) bool { return s.Path == n && s.New.Key == key }
	ownCommit := slices.ContainsFunc(all.commits, func(c commit) bool {
		return !c.Stash && slices.ContainsFunc(c.Files, isHeads)
	})
	if !ownCommit && !ignored && sameLines(inHead, now.data) {
		return false
	}
	if !ownCommit && inHead != nil {
		earlier.known = append(earlier.known, t.l.blobs.remember(inHead))
	}
	t.history.adopt(n, earlier)
	return true
}

// sameLines overlooks line ends, which git may convert.
func sameLines(a, b []byte) bool {
	cr := []byte("\r")
	return (a == nil) == (b == nil) && bytes.Equal(bytes.ReplaceAll(a, cr, nil), bytes.ReplaceAll(b, cr, nil))
}
