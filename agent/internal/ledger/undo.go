package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent/internal/store"
	"ruleagent/git"
)

// Undo is what taking back the last turn that changed files would do.
type Undo struct {
	Title     string // the turn's prompt
	Changes   []git.Change
	Conflicts []string // why some files are left alone
	Kept      string   // the folder that will hold plain copies of all that it removes or replaces; "" if nothing

	l       *Ledger
	stem    string
	history *history
	copies  map[string][]byte // by their absolute paths
}

// Undo prepares to take back the last turn. It returns nil if there is none.
func (l *Ledger) Undo(ctx context.Context) (u *Undo, err error) {
	if l.list("", journalEnding) == nil {
		return nil, nil
	}
	err = l.locked(ctx, func() error {
		u, err = l.lastTurn()
		if u != nil {
			u.plan()
		}
		return err
	})
	return u, err
}

func (l *Ledger) lastTurn() (*Undo, error) {
	for _, info := range store.Journals(l.file("")) {
		r, err := l.readRecord(l.file(info.Name()))
		if err != nil {
			return nil, err
		}
		onlyWatches := r.about.Session == "" && len(r.entries) == 0 // for background jobs, between turns
		if store.Held(r.stem+runningEnding) && !onlyWatches {
			return nil, fmt.Errorf("the turn %q is still running; let it end or stop it, and then undo", r.Title)
		}
		if h := newHistory(r); h.steps > 0 { // else it only made commits
			kept := filepath.Join(l.state, undoneFolder, store.NewID())
			return &Undo{Title: r.Title, Kept: kept, l: l, stem: r.stem, history: h, copies: map[string][]byte{}}, nil
		}
	}
	return nil, nil
}

func (u *Undo) plan() {
	planned, reasons := map[name]*git.Change{}, map[name]string{}
	for _, n := range u.history.names() {
		planned[n], reasons[n] = u.planFile(n)
	}
	for _, n := range u.history.names() {
		c := planned[n]
		if c != nil && c.New != nil && !u.hasRoom(n, planned) {
			c, reasons[n] = nil, "has something else in its place, so it is left alone"
		}
		if c != nil {
			u.Changes = append(u.Changes, *c)
			u.keep("replaced", n, c.Old)
		} else {
			c = &git.Change{New: u.l.read(n).Data}
		}
		if why := u.keepVersions(n, c, reasons[n]); why != "" {
			u.Conflicts = append(u.Conflicts, string(n)+" "+why)
		}
	}
	if len(u.copies) == 0 {
		u.Kept = ""
	}
}

// keep plans a copy, and returns where it will be.
func (u *Undo) keep(folder string, n name, data []byte) string {
	if n.inHome() {
		folder += "-home"
	}
	path := filepath.Join(u.Kept, folder, n.rel())
	if data != nil {
		u.copies[path] = data
	}
	return path
}

// keepVersions plans copies of what a file held during the turn, unless git or the change c has it. The record is
// about to go, and may have the only copy of uncommitted work, or of an ignored file that passed through.
func (u *Undo) keepVersions(n name, c *git.Change, why string) string {
	kept := map[string]bool{"": true, digest(c.New): true}
	for i, s := range u.history.of(n).steps {
		if i == 0 && !kept[s.Old.Key] && !s.Old.Omitted && (s.Dirty || !s.Committed && !s.Foreign) {
			for _, data := range u.l.blobs.all(s.Old.Key) { // planFile says if it is missing
				why = cmp.Or(why, "was replaced from a commit, and stays so")
				why += "; the version before the turn is kept as " + u.keep("before", n, data)
			}
		}
		if !kept[s.New.Key] && !s.New.Omitted && !s.Foreign && s.New.Key != digest(c.Old) {
			data, _ := u.l.blobs.Get(s.New.Key)
			u.keep(fmt.Sprint("step-", i+1), n, data)
			kept[s.New.Key] = true
		}
	}
	return why
}

// planFile returns the change that takes a file back, if there is one, and why if that is not all the way.
func (u *Undo) planFile(n name) (c *git.Change, why string) {
	all := u.history.of(n).steps
	if anyMerged(all) {
		why = "took in work from a merge or the stash, so it goes back no further than that"
	}
	// What a pull or a switch did to a clean file belongs with HEAD, which undo leaves alone.
	all = after(all, func(_ int, s step) bool { return s.Committed && !s.Dirty || s.Merged })
	steps := unbroken(all)
	if len(steps) == 0 {
		return nil, why
	} else if len(steps) < len(all) {
		why = "was saved during the turn, so it goes back no further than that"
	}
	first, last, now := steps[0], steps[len(steps)-1], u.l.read(n)
	start, err := u.l.blobs.Get(first.Old.Key)
	key, err := digest(now.Data), cmp.Or(err, u.l.check(n))
	switch {
	case versionOf(key, now.Mode, false) == first.Old:
		return nil, why
	case first.Old.Omitted || last.New.Omitted || now.Omitted:
		return nil, "was too large to keep a copy of, so it is left alone"
	case key != last.New.Key && key != last.Old.Key: // the last change may have been recorded and never made
		return nil, "has changed since, so it is left alone"
	case err != nil:
		return nil, fmt.Sprintf("cannot be restored (%v), so it is left alone", err)
	case now.Data != nil && conflicted(start) && !conflicted(now.Data) && u.l.repo.Incoming() == "":
		return nil, "held the conflicts of a merge that is over, so it is left alone"
	}
	return &git.Change{Path: string(n), Old: now.Data, OldMode: now.Mode, New: start, NewMode: first.Old.mode()}, why
}

func conflicted(data []byte) bool { return strings.Contains("\n"+string(data), "\n<<<<<<< ") }

// hasRoom reports whether all that stands in a file's way is about to go.
func (u *Undo) hasRoom(n name, planned map[name]*git.Change) bool {
	goes := func(other name) bool { return planned[other] != nil && planned[other].New == nil }
	if in := u.l.obstacle(n); in != "" {
		return goes(in)
	}
	return !slices.ContainsFunc(u.l.within(n), func(inside name) bool { return !u.l.isFolder(inside) && !goes(inside) })
}

// within returns a folder in the repository and all that is in it, outermost first. Of a file, it returns nothing.
func (l *Ledger) within(dir name) (names []name) {
	if dir.inHome() || !l.isFolder(dir) {
		return nil
	}
	_ = filepath.WalkDir(l.abs(dir), func(abs string, _ fs.DirEntry, _ error) error {
		rel, _ := filepath.Rel(l.repo.Root, abs)
		names = append(names, inRepo(filepath.ToSlash(rel)))
		return nil
	})
	return names
}

// Apply restores the files and forgets the turn, so that the next Undo is of the one before.
func (u *Undo) Apply() error { return u.l.locked(context.Background(), u.apply) }

func (u *Undo) apply() error {
	if last, err := u.l.lastTurn(); err != nil || last == nil || last.stem != u.stem {
		return cmp.Or(err, errors.New("another turn or undo came in between; run undo again"))
	}
	for _, c := range u.Changes {
		if digest(u.l.read(name(c.Path)).Data) != digest(c.Old) {
			return fmt.Errorf("%s changed while you were asked; run undo again", c.Path)
		}
	}
	for path, data := range u.copies {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), store.Write(path, data, 0o600)); err != nil {
			_ = os.RemoveAll(u.Kept)
			return fmt.Errorf("nothing was undone, as a copy cannot be kept: %w; free some space there", err)
		}
	}
	// Removals, which have no new mode, go first, since one may stand where a folder must come back.
	byMode := func(a, b git.Change) int { return cmp.Compare(a.NewMode, b.NewMode) }
	for _, c := range slices.SortedStableFunc(slices.Values(u.Changes), byMode) {
		n := name(c.Path)
		u.removeEmpty(u.l.within(n))
		u.restoreFolders(n)
		if err := u.l.write(n, c.New, c.NewMode); err != nil {
			return fmt.Errorf("restoring %s: %w; mend that and run undo again", n, err)
		}
	}
	wasThere := func(dir name) bool { return u.history.folders[dir].IsDir() }
	for _, c := range u.Changes {
		u.removeEmpty(slices.DeleteFunc(name(c.Path).parents(), wasThere))
	}
	return os.Remove(u.stem + journalEnding)
}

// restoreFolders makes the missing folders above a file as they were. A failure shows when the file is written.
func (u *Undo) restoreFolders(n name) {
	for _, dir := range n.parents() {
		if mode := u.history.folders[dir]; mode.IsDir() && !stat(u.l.abs(dir)).exists && u.l.obstacle(dir) == "" {
			_ = cmp.Or(os.Mkdir(u.l.abs(dir), 0o700), os.Chmod(u.l.abs(dir), mode|0o700))
		}
	}
}

func (u *Undo) removeEmpty(names []name) {
	for _, dir := range slices.Backward(names) {
		if u.l.isFolder(dir) && u.l.obstacle(dir) == "" {
			_ = os.Remove(u.l.abs(dir)) // only an empty one goes
		}
	}
}
