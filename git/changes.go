package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Change is one file's difference between two states. Lists of changes are in order of path.
type Change struct {
	Path             string
	From             string      // the earlier path, if it was renamed
	Old, New         []byte      // nil when absent; an empty file is not nil
	OldMode, NewMode fs.FileMode // with fs.ModeSymlink, the content is the link's target
	Committed        bool        // New merely arrived from an existing commit; set by a Snapshot only
	Dirty            bool        // Old was uncommitted work; set by a Snapshot only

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

	parents    []string // the first commit has the empty tree
	authorship string   // the author, date and subject, which a cherry-pick, a rebase and an amendment keep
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
// store. Renames are paired, and submodules are skipped. During a merge, cherry-pick, rebase or revert, Known holds
// the incoming side.
func (r *Repo) Worktree(ctx context.Context) ([]Change, error) { return r.compare(ctx, "HEAD", true) }

// Staged is Worktree for the index.
func (r *Repo) Staged(ctx context.Context) ([]Change, error) { return r.compare(ctx, "HEAD", false) }

// Since is Worktree, but compares with the commit at which HEAD left ref. A partial clone fetches what that needs.
func (r *Repo) Since(ctx context.Context, ref string) ([]Change, error) {
	base, err := r.MergeBase(ctx, ref)
	if err != nil {
		return nil, err
	}
	r.fetchBlobs(ctx, base, "HEAD")
	return r.compare(ctx, base, true)
}

// Between compares the commit to with the one at which it left from. A partial clone fetches what that needs.
func (r *Repo) Between(ctx context.Context, from, to string) ([]Change, error) {
	base, err := r.mergeBase(ctx, from, to)
	if err != nil {
		return nil, err
	}
	r.fetchBlobs(ctx, base, to)
	return r.diff(ctx, nil, "diff-tree", "--find-renames", base, to)
}

// fetchBlobs has git fetch, in one request, the files that differ between two commits. A failure shows on reading.
func (r *Repo) fetchBlobs(ctx context.Context, from, to string) {
	if _, err := r.git(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`); err == nil {
		_ = r.plain(ctx, "-c", "core.fsmonitor=", "diff-tree", "-r", "--shortstat", from, to, "--").Run()
	}
}

func (r *Repo) compare(ctx context.Context, rev string, onDisk bool) ([]Change, error) {
	base, err := r.treeID(ctx, rev)
	if err != nil {
		return nil, err
	}
	changes, err := r.diff(ctx, nil, "diff-index", "--cached", "--diff-filter=u", "--ita-invisible-in-index", base)
	if err == nil && onDisk {
		changes, err = r.addUnstaged(ctx, base, changes)
	}
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.same(fs.ModeType | 0o100) })
	if err := r.addKnown(ctx, changes, r.incoming(ctx)); err != nil {
		return nil, err
	}
	return PairRenames(ctx, changes)
}

// addUnstaged lays the working tree over staged changes. Any other file is as the index has it, even outside a
// sparse checkout.
func (r *Repo) addUnstaged(ctx context.Context, base string, changes []Change) ([]Change, error) {
	unstaged, err := r.status(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(unstaged, func(_ string, file status) bool { return file.code[1] == '.' })
	r.dropMerelyTouched(ctx, unstaged)
	names := slices.Collect(maps.Keys(unstaged))
	before, err := r.contents(ctx, base, names)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return unstaged[c.Path].code != "" })
	for _, name := range names {
		after, err := r.read(name)
		if err != nil {
			return nil, err
		}
		changes = append(changes, newChange(name, before[name], after))
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, r.normalise(ctx, changes)
}

// dropMerelyTouched drops the files that status calls modified only because the repository's own filter was not run.
// Without the filter, all that can be compared is the size that the file had when it was added.
func (r *Repo) dropMerelyTouched(ctx context.Context, files map[string]status) {
	for _, driver := range r.ownFilters(ctx) {
		out, _ := r.git(ctx, "ls-files", "-z", "--debug", "--", ":(attr:filter="+driver+")")
		nameAndSize := regexp.MustCompile(`(?s)([^\x00]+)\x00.*?size: (\d+)\t.*?\n`)
		for _, m := range nameAndSize.FindAllStringSubmatch(out+"\n", -1) {
			name, size := m[1], m[2]
			if strings.HasSuffix(files[name].code, "M") && size == fmt.Sprint(stampOf(r.abs(name)).Size) {
				delete(files, name)
			}
		}
	}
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
	for names := range slices.Chunk(slices.Collect(maps.Keys(suspects)), maxNamed) {
		converted, err := r.git(ctx, withPaths(names, "hash-object")...)
		raw, rawErr := r.git(ctx, withPaths(names, "hash-object", "--no-filters")...)
		if err := cmp.Or(err, rawErr); err != nil {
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
