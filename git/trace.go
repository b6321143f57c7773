package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// Trace is what happened since a snapshot, and where its content came from. Renames are left as their halves.
type Trace struct {
	Changes []Change // Known holds the versions of the commits that were brought in
	Commits []Commit // those that were made, oldest first; Known likewise
	Stashes []Commit // those that were made

	Earlier map[string][][]byte    // what the files of those held at the snapshot: on disk, in HEAD and in the index
	Stashed map[string][][]byte    // the changed files' versions in the stashes that existed
	Mixed   map[string]bool        // the changed files that took in a merge, or a stash that is now gone
	Folders map[string]fs.FileMode // the folders that there were
}

// Changes returns what differs from the snapshot, with the exact bytes and modes on disk. A rename is a deletion
// and a new file. A file that was ignored at the snapshot is left out even if it no longer is, as it may be old.
func (s *Snapshot) Changes(ctx context.Context) ([]Change, error) {
	t, err := s.trace(ctx, false, func(string) bool { return false })
	return slices.DeleteFunc(t.Changes, func(c Change) bool { return c.same(fs.ModeType | fs.ModePerm) }), err
}

// Trace is Snapshot.Changes for what Save returned, with the origins. A file that has a new version only in the index
// is listed too, as unchanged. brings says that git was asked to bring content out of commits or the stash. A commit
// that own accepts is the author's doing, so nothing is Known from it.
func (r *Repo) Trace(ctx context.Context, store Store, saved []byte, brings bool, own func(string) bool) (Trace, error) {
	s := &Snapshot{repo: r, store: store}
	if err := gob.NewDecoder(bytes.NewReader(saved)).Decode(&s.state); err != nil {
		return Trace{}, err
	}
	return s.trace(ctx, brings, own)
}

func (s *Snapshot) trace(ctx context.Context, brings bool, own func(string) bool) (t Trace, err error) {
	t.Folders, t.Mixed, t.Stashed, t.Earlier = s.Folders, map[string]bool{}, map[string][][]byte{}, map[string][][]byte{}
	if s.Refs.Head == "" { // there was no git
		t.Changes, err = s.changes(ctx, "")
		return t, err
	}
	now := s.repo.refs(ctx)
	t.Changes, err = s.changes(ctx, now.Head)
	err = cmp.Or(err, s.traceCommits(ctx, &t, now, brings, own))
	err = cmp.Or(err, s.traceStashes(ctx, &t, now, brings), s.traceEarlier(ctx, &t))
	return t, err
}

// changes finds the files that differ, given where HEAD is now. Those that match HEAD are marked Committed.
func (s *Snapshot) changes(ctx context.Context, head string) (changes []Change, err error) {
	r := s.repo
	now, err := r.differing(ctx, false)
	moved, movedErr := r.namesBetween(ctx, s.Refs.Head, head)
	if err := cmp.Or(err, movedErr); err != nil {
		return nil, err
	}
	for dir := range s.Folders { // status passes over what lies behind a loop of links
		if head != "" && stampOf(r.abs(dir)).Mode == linkMode {
			lost, _ := r.namesBetween(ctx, r.emptyTree(), head, dir+"/")
			for _, name := range lost {
				now[name] = status{code: ".D"}
			}
		}
	}
	names := unique(slices.Concat(moved, slices.Collect(maps.Keys(s.Files)), slices.Collect(maps.Keys(now))))
	var suspects []string
	restaged := map[string]bool{} // a new version is in the index, and not on disk
	for i, stamp := range r.stamps(names) {
		name, file := names[i], now[names[i]]
		was, noted := s.Files[name]
		if _, hasMoved := slices.BinarySearch(moved, name); !hasMoved && file.staged != "" {
			restaged[name] = file.staged != was.Staged && file.code[1] != '.'
		}
		if !noted || stamp != was.Stamp || was.Recent && was.Key != "" || was.InGit && file.code != "" || restaged[name] {
			suspects = append(suspects, name)
		}
	}
	before, inHead, err := s.before(ctx, suspects)
	if err == nil && head != s.Refs.Head {
		inHead, err = r.contents(ctx, head, suspects)
	}
	for _, name := range suspects {
		was, noted := s.Files[name]
		after, _ := r.read(name) // one unreadable file must not hide every other change
		c := newChange(name, before[name], after)
		_, hasMoved := slices.BinarySearch(moved, name)
		isTracked := inHead[name].Data != nil || hasMoved && c.New == nil
		c.Committed = isTracked && now[name].code == "" && !was.Hidden && !c.same(fs.ModeType|0o100)
		c.Dirty = was.Dirty
		if restaged[name] || !c.same(fs.ModeType|fs.ModePerm) && (noted || c.Old != nil || !s.wasUnseen(name)) {
			changes = append(changes, c)
		}
	}
	return changes, cmp.Or(err, ctx.Err())
}

func (r *Repo) namesBetween(ctx context.Context, from, to string, within ...string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	out, err := r.git(ctx, withPaths(within, "diff-tree", "-r", "-z", "--name-only", from, to)...)
	return unique(fields(out)), err
}

// before returns files as they were at the snapshot: on disk, and in HEAD.
func (s *Snapshot) before(ctx context.Context, names []string) (files, inHead map[string]File, err error) {
	inHead, err = s.repo.contents(ctx, s.Refs.Head, names)
	files = map[string]File{}
	for _, name := range names {
		file := inHead[name]
		switch was, noted := s.Files[name]; {
		case !noted:
			file.Mode = onDisk(file.Mode, s.Umask)
		case was.InGit:
			file.Mode = was.Stamp.Mode
		case was.Key != "":
			data, getErr := s.store.Get(was.Key)
			file, err = File{Data: data, Mode: was.Stamp.Mode}, cmp.Or(err, getErr)
		case was.Stamp.Mode != 0:
			file = standIn(was.Stamp.Size, was.Stamp.Mode)
		default:
			file = File{}
		}
		files[name] = file
	}
	return files, inHead, err
}

// traceEarlier notes what the files of the new commits and stashes held at the snapshot.
func (s *Snapshot) traceEarlier(ctx context.Context, t *Trace) error {
	var names []string
	for _, c := range slices.Concat(t.Commits, t.Stashes) {
		names = append(names, pathsOf(c.Changes)...)
	}
	if names == nil {
		return nil
	}
	files, inHead, err := s.before(ctx, names)
	blobs, startErr := s.repo.objects(ctx)
	if startErr != nil {
		return startErr
	}
	defer blobs.in.Close()
	for _, name := range names {
		t.Earlier[name] = [][]byte{files[name].Data}
		if file := inHead[name]; file.Data != nil {
			t.Earlier[name] = append(t.Earlier[name], file.Data)
		}
		if id := s.Files[name].Staged; id != "" {
			staged, readErr := blobs.read(id, 0o644)
			t.Earlier[name], err = append(t.Earlier[name], staged.Data), cmp.Or(err, readErr)
		}
	}
	return err
}

func (s *Snapshot) wasUnseen(name string) bool {
	return name != "." && (s.Unseen[name] || s.wasUnseen(path.Dir(name)))
}
