package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
)

// Trace is what happened since a snapshot, and where its content came from. Renames are left as their halves.
type Trace struct {
	Changes []Change // Known holds the versions of the commits that were brought in
	Commits []Commit // the stashes and then the commits that were made, oldest first; Known likewise

	Earlier map[string][][]byte // what the files of those held at the snapshot: on disk, in HEAD and in the index
	Stashed map[string][][]byte // the changed files' versions in the stashes that existed
	PutAway map[string]bool     // the files in the stashes that were made
	Mixed   map[string]bool     // the changed files that took in a merge, or a stash that is now gone
}

type tracing struct {
	*inquiry
	Trace
	was      state
	now      refs
	store    Store
	brings   bool
	byAuthor func(commit string) bool
}

// Trace is Snapshot.Changes for what Save returned, with the origins. A file that has a new version only in the index
// is listed too, as unchanged. brings says that git was asked to bring content out of commits or the stash. A commit
// that own accepts is the author's doing, so nothing is Known from it.
func (r *Repo) Trace(ctx context.Context, store Store, data []byte, brings bool, own func(string) bool) (Trace, error) {
	t := &tracing{inquiry: r.inquire(ctx), store: store, brings: brings, byAuthor: own}
	t.Mixed, t.PutAway = map[string]bool{}, map[string]bool{}
	t.Stashed, t.Earlier = map[string][][]byte{}, map[string][][]byte{}
	t.err = gob.NewDecoder(bytes.NewReader(data)).Decode(&t.was)
	if t.was.Refs.Head != "" { // else there was no git
		t.now = r.refs(ctx)
	}
	t.findChanges()
	t.findStashes()
	t.findCommits()
	t.searchHistory()
	t.findEarlier()
	return t.Trace, t.end()
}

// findChanges finds the files that differ. Those that match HEAD are marked Committed.
func (t *tracing) findChanges() {
	listed, moved := t.listed(), t.namesBetween(t.was.Refs.Head, t.now.Head)
	names := unique(slices.Concat(moved, slices.Collect(maps.Keys(t.was.Files)), slices.Collect(maps.Keys(listed))))
	restaged := func(name string) bool { // a new version is in the index, and not on disk
		file, was := listed[name], t.was.Files[name]
		return file.staged != "" && file.staged != was.Staged && file.code[1] != '.' && !among(moved, name)
	}
	var suspects []string
	for i, now := range t.stamps(names) {
		name := names[i]
		was, noted := t.was.Files[name]
		stampMayLie := was.Recent && was.Key != "" || was.InGit && listed[name].code != ""
		if !noted || now != was.Stamp || stampMayLie || restaged(name) {
			suspects = append(suspects, name)
		}
	}
	inHead := t.contents(t.was.Refs.Head, suspects)
	for _, name := range suspects {
		was, noted := t.was.Files[name]
		after, _ := t.read(name) // one unreadable file must not hide every other change
		c := newChange(name, t.before(name, inHead[name]), after)
		isTracked := inHead[name].Data != nil || among(moved, name)
		c.Committed = isTracked && listed[name].code == "" && !was.Hidden && !c.same(fs.ModeType|0o100)
		c.Dirty = was.Dirty
		if restaged(name) || !c.same(fs.ModeType|fs.ModePerm) && (noted || c.Old != nil || !t.wasUnseen(name)) {
			t.Changes = append(t.Changes, c)
		}
	}
}

// listed is what status says, and the files that it passes over since a link which cannot be followed hides them.
func (t *tracing) listed() map[string]status {
	listed, err := t.differing(t.ctx, "no")
	t.note(err)
	for name := range maps.Clone(listed) {
		_, err := os.Stat(t.abs(name) + "/.")
		if t.now.Head != "" && (errors.Is(err, syscall.ELOOP) || os.IsPermission(err)) {
			for _, lost := range t.namesBetween(t.emptyTree(), t.now.Head, name+"/") {
				listed[lost] = status{code: ".D"}
			}
		}
	}
	return listed
}

func (q *inquiry) namesBetween(from, to string, within ...string) []string {
	if from == to {
		return nil
	}
	return unique(fields(q.run(nil, withPaths(within, "diff-tree", "-r", "-z", "--name-only", from, to)...)))
}

// before returns a file as it was on disk at the snapshot.
func (t *tracing) before(name string, inHead File) File {
	switch was, noted := t.was.Files[name]; {
	case !noted || was.InGit:
		return File{inHead.Data, cmp.Or(was.Stamp.Mode, onDisk(inHead.Mode, t.was.Umask)), inHead.Omitted}
	case was.Key != "":
		data, err := t.store.Get(was.Key)
		t.note(err)
		return File{Data: data, Mode: was.Stamp.Mode}
	case was.Stamp.Mode != 0:
		return standIn(was.Stamp.Size, was.Stamp.Mode)
	}
	return File{}
}

// findEarlier notes what the files of the new commits and stashes held at the snapshot.
func (t *tracing) findEarlier() {
	for _, c := range t.Commits {
		inHead := t.contents(t.was.Refs.Head, Paths(c.Changes))
		for _, name := range Paths(c.Changes) {
			staged, err := t.blob(t.was.Files[name].Staged, 0o644)
			t.note(err)
			inGit := slices.DeleteFunc([][]byte{inHead[name].Data, staged.Data}, absent)
			t.PutAway[name] = t.PutAway[name] || c.Stash
			t.Earlier[name] = append([][]byte{t.before(name, inHead[name]).Data}, inGit...)
		}
	}
}

func (t *tracing) wasUnseen(name string) bool {
	return name != "." && (t.was.Unseen[name] || t.wasUnseen(path.Dir(name)))
}
