package git

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Change is one file's difference between two states. Lists of changes are in order of path.
type Change struct {
	Path             string
	From             string      // the earlier path, if it was renamed
	Old, New         []byte      // nil when absent; an empty file is not nil
	OldMode, NewMode fs.FileMode // with fs.ModeSymlink, the content is the link's target
	Committed        bool        // New merely arrived from an existing commit; set by Snapshot.Changes only
	Dirty            bool        // Old was uncommitted work; set by Snapshot.Changes only

	// Omitted says that Old or New was not loaded, as for any file over 16 MiB. That side holds a short stand-in
	// that starts with NUL and gives the size. Never write it to disk.
	Omitted bool

	// Known holds other versions of the file that are not the author's doing, such as the incoming side of a merge.
	// A nil element says that the file is absent there. What is new against Old alone is not the author's.
	Known [][]byte
}

// Commit is one commit of a repository's history.
type Commit struct {
	ID, Message string
	Merge       bool
	Changes     []Change // against its first parent, where they were asked for
}

func newChange(path string, before, after content) Change {
	return Change{
		Path: path, Old: before.data, New: after.data, OldMode: before.mode, NewMode: after.mode,
		Omitted: before.omitted || after.omitted,
	}
}

// same reports that nothing changed, as far as the mode bits in mask go.
func (c Change) same(mask fs.FileMode) bool {
	return c.From == "" && !c.Omitted && (c.Old == nil) == (c.New == nil) &&
		(c.OldMode^c.NewMode)&mask == 0 && bytes.Equal(c.Old, c.New)
}

// Worktree compares the working tree, untracked files included, with HEAD. New has the line endings that git would
// store. A rename is found if it is staged or left the content alone. Submodules are skipped.
func (r *Repo) Worktree(ctx context.Context) ([]Change, error) { return r.compare(ctx, "HEAD", true) }

// Staged compares the index with HEAD.
func (r *Repo) Staged(ctx context.Context) ([]Change, error) { return r.compare(ctx, "HEAD", false) }

// Since is Worktree, but compares with the commit at which HEAD left ref.
func (r *Repo) Since(ctx context.Context, ref string) ([]Change, error) {
	base, err := r.MergeBase(ctx, ref)
	if err != nil {
		return nil, err
	}
	return r.compare(ctx, base, true)
}

func (r *Repo) compare(ctx context.Context, rev string, onDisk bool) ([]Change, error) {
	base, err := r.tree(ctx, rev)
	if err != nil {
		return nil, err
	}
	defer base.objects.in.Close()
	changed, err := r.stagedSince(ctx, base.root.id)
	if err == nil && onDisk {
		err = r.addUnstaged(ctx, changed)
	}
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		var after content
		entry := changed[name]
		if entry.unstaged { // any other is as the index has it, even outside a sparse checkout
			after, err = r.read(name)
		} else if entry.mode != 0 {
			after, err = base.objects.read(entry.id, entry.mode)
		}
		before, baseErr := base.content(cmp.Or(entry.from, name))
		if err = cmp.Or(err, baseErr); err != nil {
			return nil, err
		}
		change := newChange(name, before, after)
		change.From = entry.from
		changes = append(changes, change)
	}
	if onDisk {
		err = r.normalise(ctx, changes)
	}
	return pairRenames(slices.DeleteFunc(changes, func(c Change) bool { return c.same(fs.ModeType | 0o100) })), err
}

// difference is the index's side of a change.
type difference struct {
	from, id string
	mode     fs.FileMode
	unstaged bool // the working tree differs from it
}

func (r *Repo) stagedSince(ctx context.Context, tree string) (map[string]difference, error) {
	out, err := r.git(ctx, "diff-index", "--cached", "--raw", "-z", "--find-renames", "--diff-filter=u",
		"--ita-invisible-in-index", tree, "--")
	if err != nil {
		return nil, err
	}
	changed := map[string]difference{}
	for f := fields(out); len(f) >= 2; f = f[2:] {
		about := strings.Fields(f[0]) // ":OLDMODE NEWMODE OLDID NEWID STATUS"
		entry := difference{id: about[3], mode: gitMode(about[1])}
		if about[4][0] == 'R' {
			entry.from, f = f[1], f[1:]
		}
		changed[f[1]] = entry
	}
	return changed, nil
}

// addUnstaged adds what only the working tree changed, and splits a staged rename that it no longer bears out.
func (r *Repo) addUnstaged(ctx context.Context, changed map[string]difference) error {
	codes, err := r.status(ctx)
	for name, entry := range changed {
		if entry.from != "" && (strings.HasSuffix(codes[name], "D") || codes[entry.from] == "??") {
			changed[name], changed[entry.from] = difference{unstaged: true}, difference{unstaged: true}
		}
	}
	for name, code := range codes {
		if code[1] != ' ' {
			changed[name] = difference{from: changed[name].from, unstaged: true}
		}
	}
	return err
}

// normalise turns CRLF into LF where git would on adding the file. Git itself is asked, by hashing the file with
// and without conversion, since settings and attributes both have a say.
func (r *Repo) normalise(ctx context.Context, changes []Change) error {
	crlf, suspects := []byte("\r\n"), map[string]*Change{}
	for i, c := range changes {
		if c.NewMode.IsRegular() && !isBinary(c.New) && bytes.Contains(c.New, crlf) && !bytes.Contains(c.Old, crlf) {
			suspects[c.Path] = &changes[i]
		}
	}
	for names := range slices.Chunk(slices.Collect(maps.Keys(suspects)), 100) {
		converted, err := r.git(ctx, append([]string{"hash-object", "--"}, names...)...)
		raw, rawErr := r.git(ctx, append([]string{"hash-object", "--no-filters", "--"}, names...)...)
		if err = cmp.Or(err, rawErr); err != nil {
			return err
		}
		for i, id := range strings.Fields(converted) {
			if c := suspects[names[i]]; id != strings.Fields(raw)[i] {
				c.New = bytes.ReplaceAll(c.New, crlf, crlf[1:])
			}
		}
	}
	return nil
}

// pairRenames joins a deletion with a new file of the same content: git sees no rename until it is staged.
func pairRenames(changes []Change) []Change {
	deleted, moved := map[string]Change{}, map[string]bool{}
	for _, c := range changes {
		if c.New == nil && len(c.Old) > 0 && !c.Omitted {
			deleted[string(c.Old)] = c
		}
	}
	for i, c := range changes {
		if was, ok := deleted[string(c.New)]; ok && c.Old == nil && !moved[was.Path] {
			changes[i].From, changes[i].Old, changes[i].OldMode = was.Path, was.Old, was.OldMode
			moved[was.Path] = true
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return moved[c.Path] })
}
