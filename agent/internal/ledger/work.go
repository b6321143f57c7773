package ledger

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/elliotchance/pie/v2"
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
		if to := t.history.of(n).movedTo; t.l.renamedFrom(&t.history.of(to).account).path == n && t.l.exists(to) {
			names[i] = to
		}
	}
	for _, n := range unique(names) {
		if !t.history.of(n).holdsWork() {
			continue
		}
		now := t.l.read(n)
		c := t.sinceStart(ctx, git.Change{Path: string(n), New: now.Data, NewMode: now.Mode, Omitted: now.Omitted})
		if c.From != "" || c.Omitted || digest(c.Old) != digest(c.New) && !c.IsKnown() {
			changes = append(changes, c)
		}
	}
	return changes, ctx.Err()
}

// SinceStart returns c as seen from where the agent found the file or, if it has not worked on that, c and false.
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
	a := &t.history.of(n).account
	if a.origins == nil && a.base.Key == "" && c.From != "" { // git has paired what the turn has not
		return c
	}
	start := origin{base: a.base}
	if c.New != nil {
		start = cmp.Or(t.l.renamedFrom(a), start)
	}
	old, err := t.l.blobs.Get(start.base.Key)
	if err != nil { // it was pruned, and HEAD is the nearest thing
		rel := cmp.Or(start.path, n).rel()
		old = t.l.repo.Committed(ctx, "HEAD", rel)[rel].Data
	}
	c.From, c.Old, c.OldMode, c.Omitted = string(start.path), old, start.base.mode(), c.Omitted || start.base.Omitted
	c.Known = slices.Concat(c.Known, t.l.known(a, t.l.read(n).Data))
	return c
}

// Commits returns the turn's commits, adopted ones too, that a branch or HEAD still reaches. Each file appears once,
// in the newest commit that touched it, against what it held before the first.
func (t *Turn) Commits(ctx context.Context) (commits []git.Commit, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ids := pie.Map(t.history.commits, func(c commit) string { return c.ID })
	if ids == nil {
		return nil, nil
	}
	reached, err := t.l.repo.Reached(ctx, ids)
	files, newest := map[name]step{}, map[name]int{}
	for _, c := range t.history.commits {
		if c.Stash || !slices.Contains(reached, c.ID) {
			continue
		}
		for _, s := range c.Files {
			if earlier, ok := files[s.Path]; ok {
				s.Old, s.Known = earlier.Old, unique(earlier.Known, s.Known)
			}
			files[s.Path], newest[s.Path] = s, len(commits)
		}
		commits = append(commits, git.Commit{ID: c.ID, Message: c.Message, Merge: c.Merge})
	}
	byPath := func(a, b step) int { return cmp.Compare(a.Path, b.Path) }
	changes, pairErr := t.l.pair(ctx, slices.SortedFunc(maps.Values(files), byPath))
	for _, c := range changes {
		in := &commits[newest[name(c.Path)]]
		in.Changes = append(in.Changes, c)
	}
	return commits, cmp.Or(err, pairErr)
}

// Adopt takes up as this turn's work, though not for its undo, what earlier turns of the conversation did to the
// paths and, if since > 0, all that turns from that number on did. A file that the user has saved or committed since
// is the user's. It returns those of all these paths that are in a turn which has not been undone.
func (t *Turn) Adopt(ctx context.Context, paths []string, since int) (standing []string, err error) {
	if len(paths) == 0 && since <= 0 {
		return nil, nil
	}
	recoverErr := t.l.Recover(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	records, err := t.l.records(t.about.Session)
	if err := cmp.Or(recoverErr, err); err != nil {
		return nil, err
	}
	all := newHistory(records...)
	killed := newHistory(slices.DeleteFunc(records, func(r record) bool { return since <= 0 || r.Turn < since })...)
	names := append(killed.names(), namesOf(paths)...)
	for _, n := range names {
		names = append(names, t.l.renamedFrom(&all.of(n).account).path, all.of(n).movedTo)
	}
	names = slices.DeleteFunc(unique(names), func(n name) bool { return all.tracks[n] == nil })
	inHead, taken := t.l.repo.Committed(ctx, "HEAD", relative(names)...), map[name]bool{}
	for _, n := range names {
		standing = append(standing, string(n))
		taken[n] = t.takeUp(n, all, inHead[n.rel()].Data)
	}
	for _, c := range all.commits {
		c.Files = pie.Filter(c.Files, func(s step) bool { return taken[s.Path] })
		if !t.history.made(c.ID) && (len(c.Files) > 0 || killed.made(c.ID)) {
			t.history.add(entry{Commit: &c})
		}
	}
	return standing, nil
}

// takeUp adopts a file, unless it has become the user's.
func (t *Turn) takeUp(n name, all *history, inHead []byte) bool {
	earlier, now, key := all.of(n), t.l.read(n).Data, digest(inHead)
	isHeads := func(s step) bool { return s.Path == n && s.New.Key == key }
	ownCommit := slices.ContainsFunc(all.commits, func(c commit) bool {
		return !c.Stash && slices.ContainsFunc(c.Files, isHeads)
	})
	outsideGit := inHead == nil && (!t.l.repo.InGit || t.l.repo.Ignored(n.rel(), false))
	if earlier.seen > 0 && digest(now) != earlier.last.Key || !ownCommit && !outsideGit && sameLines(inHead, now) {
		return false
	}
	if !ownCommit && inHead != nil {
		earlier.known = append(earlier.known, t.l.blobs.remember(inHead))
	}
	t.history.open(n).account = earlier.account
	return true
}

// Pending is an uncommitted file that the agent has changed.
type Pending struct {
	git.Change
	Doubt string // the question to ask before it is committed, or ""
}

// Uncommitted returns the files of a conversation that differ from HEAD, with each rename as its two halves.
func (l *Ledger) Uncommitted(ctx context.Context, session string) (pending []Pending, err error) {
	recoverErr := l.Recover(ctx)
	view, err := l.Session(session)
	onDisk, diskErr := l.repo.Worktree(ctx)
	staged, stagedErr := l.repo.Staged(ctx)
	if err := cmp.Or(recoverErr, err, diskErr, stagedErr); err != nil {
		return nil, err
	}
	h, changes, index := view.history, halves(onDisk), halves(staged)
	for _, n := range h.names() {
		if c, differs := changes[n]; differs && h.of(n).worked {
			pending = append(pending, Pending{c, l.doubt(n, h.of(n), changes, index[n].New)})
		}
	}
	return pending, nil
}

// halves splits renames, and spells paths as the ledger does.
func halves(changes []git.Change) map[name]git.Change {
	split := map[name]git.Change{}
	for _, c := range changes {
		if from := inRepo(c.From); from != "" {
			split[from] = git.Change{Path: string(from), Old: c.Old, OldMode: c.OldMode}
			c.From, c.Old, c.OldMode = "", nil, 0
		}
		c.Path = string(inRepo(c.Path))
		split[name(c.Path)] = c
	}
	return split
}

// doubt is "" if the agent alone took the file from what is committed to what it is now.
func (l *Ledger) doubt(n name, tr *track, sinceHead map[name]git.Change, staged []byte) string {
	own, now := unbroken(tr.steps), l.read(n).Data
	held := func(data []byte) bool { // at some time in the agent's hands
		return sameLines(now, data) || slices.ContainsFunc(own, func(s step) bool { return hasKey(data, s.Old.Key) })
	}
	dirty := slices.IndexFunc(tr.origins, func(o origin) bool { return !hasKey(sinceHead[o.path].Old, o.base.Key) })
	switch {
	case staged != nil && !held(staged):
		return string(n) + " is staged in another version, which this replaces. Commit it as it is on disk?"
	case anyMerged(own):
		return string(n) + " took in a merge or the stash, so it may hold changes of yours. Commit all of it?"
	case dirty >= 0:
		return string(n+" was "+tr.origins[dirty].path) + ", which held uncommitted work of yours. Commit all of it?"
	case tr.last.Key != digest(now) || !held(sinceHead[n].Old):
		return string(n) + " also holds changes of yours. Commit all of it?"
	case slices.ContainsFunc(own, func(s step) bool { return s.Late }):
		return string(n) + " changed after the agent was stopped, so it may hold changes of yours. Commit all of it?"
	}
	return ""
}

// sameLines overlooks line ends, which git may convert.
func sameLines(a, b []byte) bool {
	cr := []byte("\r")
	return (a == nil) == (b == nil) && bytes.Equal(bytes.ReplaceAll(a, cr, nil), bytes.ReplaceAll(b, cr, nil))
}

// hasKey reports whether content from git has this digest with the line ends of either kind.
func hasKey(data []byte, key string) bool {
	return digest(data) == key || data != nil && digest(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))) == key
}

// Origin is the turn that wrote a line. Its Session is "" if none did.
type Origin struct {
	About
	Path  string // as the file was named then
	Steps int    // that the turn had taken by then
	Gap   bool   // the record lacks what this turn wrote, so it cannot tell whether the line was among that
}

func (t *Turn) Steps() int { return t.history.steps }

// trail is a line, counted from 0, of one version of a file.
type trail struct {
	path name
	data []byte
	line int
}

// enter moves to the same line of another version, if that has it. A line that both have just once may be anywhere.
func (t *trail) enter(path name, data []byte) bool {
	split := func(data []byte) []string { return strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n") }
	here, there := split(t.data), split(data)
	text, line := here[t.line], t.line
	for _, d := range lcs.DiffLines(here, there) {
		if t.line >= d.End {
			line = t.line - d.End + d.ReplEnd
		} else if t.line >= d.Start {
			line = -1
		}
	}
	once := func(lines []string) bool { return !slices.Contains(lines[slices.Index(lines, text)+1:], text) }
	if once(here) && once(there) {
		line = slices.Index(there, text)
	}
	if line < 0 || text == "" && line == len(there)-1 { // what follows the last line break is no line
		return false
	}
	*t = trail{path, data, line}
	return true
}

// Blame finds the turn that wrote a line, counted from 1, of what a file holds now. It takes the line back through the
// agent's own steps, so it loses it at a rename of someone else's.
func (l *Ledger) Blame(path string, data []byte, line int) (Origin, error) {
	records, err := l.records("")
	t := &trail{name(path), data, line - 1}
	broken := false // someone else added the line, unless they only brought back an earlier version whole
	for _, r := range slices.Backward(records) {
		for i, e := range slices.Backward(r.entries) {
			s := e.Step
			if s == nil || s.Path != t.path || s.Foreign || s.Merged || s.Committed {
				continue
			} else if key := digest(t.data); s.Old.Key == key || broken && s.New.Key != key {
				continue
			}
			c, err := l.load(*s)
			gap := r.Version == 1 || err != nil || c.Omitted
			broken = !t.enter(s.Path, c.New)
			if gap || !broken && !l.inherits(r, c, t) {
				return Origin{r.about, string(s.Path), newHistory(record{entries: r.entries[:i+1]}).steps, gap}, nil
			}
		}
	}
	return Origin{}, err
}

// inherits moves a trail to what had its line before a change: the file, a commit of it, or one renamed to it.
func (l *Ledger) inherits(r record, c git.Change, t *trail) bool {
	enter := func(data []byte) bool { return t.enter(t.path, data) }
	return enter(c.Old) || slices.ContainsFunc(c.Known, enter) || slices.ContainsFunc(r.entries, func(e entry) bool {
		moves := func(other entry) bool { return other.Rename != nil && *other.Rename == rename{e.Step.Path, t.path} }
		if e.Step == nil || !slices.ContainsFunc(r.entries, moves) {
			return false
		}
		data, _ := l.blobs.Get(e.Step.Old.Key) // it is pruned only with the change's own contents
		return t.enter(e.Step.Path, data)
	})
}
