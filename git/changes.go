package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
	ID, Message  string
	Merge, Stash bool
	Changes      []Change // against its first parent, where they were asked for

	parents    []string // the first commit has the empty tree
	authorship string   // the author, date and subject, which a cherry-pick, a rebase and an amendment keep
}

func newChange(path string, before, after File) Change {
	return Change{
		Path: path, Old: before.Data, New: after.Data, OldMode: before.Mode, NewMode: after.Mode,
		Omitted: before.Omitted || after.Omitted,
	}
}

// same reports that nothing changed, as far as the mode bits in mask go.
func (c Change) same(mask fs.FileMode) bool {
	return c.From == "" && !c.Omitted && (c.OldMode^c.NewMode)&mask == 0 && c.becomes(c.Old)
}

// IsKnown reports whether New is one of the Known versions.
func (c Change) IsKnown() bool { return slices.ContainsFunc(c.Known, c.becomes) }

func (c Change) becomes(data []byte) bool {
	return (data == nil) == (c.New == nil) && bytes.Equal(data, c.New)
}

func absent(version []byte) bool { return version == nil }

// Worktree compares the working tree, untracked files included, with HEAD. New has the line endings that git would
// store. Renames are paired, and submodules are skipped. During a merge, cherry-pick, rebase or revert, Known holds
// the incoming side.
func (r *Repo) Worktree(ctx context.Context) ([]Change, error) {
	return r.inquire(ctx).compare("HEAD", true)
}

// Staged is Worktree for the index.
func (r *Repo) Staged(ctx context.Context) ([]Change, error) {
	return r.inquire(ctx).compare("HEAD", false)
}

// Since is Worktree, but compares with the commit at which HEAD left ref. A partial clone fetches what that needs.
func (r *Repo) Since(ctx context.Context, ref string) ([]Change, error) {
	q := r.inquire(ctx)
	return q.compare(q.fork(ref, "HEAD"), true)
}

// Between compares the commit to with the one at which it left from. A partial clone fetches what that needs.
func (r *Repo) Between(ctx context.Context, from, to string) ([]Change, error) {
	q := r.inquire(ctx)
	changes, err := PairRenames(ctx, q.diff(nil, "diff-tree", q.fork(from, to), to))
	return changes, cmp.Or(q.end(), err)
}

// fork returns the commit at which to left from, and has git fetch, in one request, the files that differ since.
func (q *inquiry) fork(from, to string) (base string) {
	base, q.err = q.mergeBase(q.ctx, from, to)
	promisors, _ := q.git(q.ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`)
	if q.err == nil && promisors != "" { // a failure shows on reading
		_ = q.plain(q.ctx, "-c", "core.fsmonitor=", "diff-tree", "-r", "--shortstat", base, to, "--").Run()
	}
	return base
}

func (q *inquiry) compare(rev string, onDisk bool) ([]Change, error) {
	base, err := q.treeID(q.ctx, rev)
	q.note(err)
	changes := q.diff(nil, "diff-index", "--cached", "--diff-filter=u", "--ita-invisible-in-index", base)
	if onDisk && q.err == nil {
		changes = q.addUnstaged(base, changes)
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.same(fs.ModeType | 0o100) })
	q.addKnown(changes, q.incoming())
	if err := q.end(); err != nil {
		return nil, err
	}
	return PairRenames(q.ctx, changes)
}

// addUnstaged lays the working tree over staged changes. Other files are the index's, even outside a sparse checkout.
func (q *inquiry) addUnstaged(base string, changes []Change) []Change {
	unstaged, err := q.status(q.ctx)
	q.note(err)
	maps.DeleteFunc(unstaged, func(_ string, file status) bool { return file.code[1] == '.' })
	q.dropMerelyTouched(q.ctx, unstaged)
	before := q.contents(base, slices.Collect(maps.Keys(unstaged)))
	changes = slices.DeleteFunc(changes, func(c Change) bool { return unstaged[c.Path].code != "" })
	for name := range unstaged {
		after, err := q.read(name)
		q.note(err)
		changes = append(changes, newChange(name, before[name], after))
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	q.normalise(changes)
	return changes
}

// dropMerelyTouched drops the files that status calls modified only because the repository's own filter was not run.
// Without the filter, all that can be compared is the size that the file had when it was added.
func (r *Repo) dropMerelyTouched(ctx context.Context, files map[string]status) {
	for _, driver := range r.ownFilters(ctx) {
		out, _ := r.git(ctx, "--no-literal-pathspecs", "ls-files", "-z", "--debug", "--", ":(attr:filter="+driver+")")
		nameAndSize := regexp.MustCompile(`(?s)([^\x00]+)\x00.*?size: (\d+)\t.*?\n`)
		for _, m := range nameAndSize.FindAllStringSubmatch(out+"\n", -1) {
			if name := m[1]; strings.HasSuffix(files[name].code, "M") && m[2] == fmt.Sprint(stampOf(r.abs(name)).Size) {
				delete(files, name)
			}
		}
	}
}

// normalise turns CRLF into LF where git would on adding the file. Git itself is asked, by hashing the file with
// and without conversion, since settings and attributes both have a say.
func (q *inquiry) normalise(changes []Change) {
	crlf, suspects := []byte("\r\n"), map[string]*Change{}
	for i, c := range changes {
		if c.NewMode.IsRegular() && !isBinary(c.New) && bytes.Contains(c.New, crlf) && !bytes.Contains(c.Old, crlf) {
			suspects[c.Path] = &changes[i]
		}
	}
	for names := range slices.Chunk(slices.Collect(maps.Keys(suspects)), maxNamed) {
		converted := strings.Fields(q.run(nil, withPaths(names, "hash-object")...))
		for i, raw := range strings.Fields(q.run(nil, withPaths(names, "hash-object", "--no-filters")...)) {
			if c := suspects[names[i]]; raw != converted[i] {
				c.New = bytes.ReplaceAll(c.New, crlf, crlf[1:])
			}
		}
	}
}

// PairRenames joins each deletion with the new file that git takes for its rename. A file that is absent in a Known
// version was deleted by someone else, so it stays a deletion, and its content is Known to the new file.
func PairRenames(ctx context.Context, changes []Change) ([]Change, error) {
	pairs, err := findRenames(ctx, changes)
	changes = slices.Clone(changes)
	moved := map[string]bool{}
	for to, from := range pairs {
		was, c := changes[from], &changes[to]
		c.Known = slices.DeleteFunc(slices.Clone(c.Known), absent)
		if slices.ContainsFunc(was.Known, absent) {
			c.Known = append(c.Known, was.Old)
			continue
		}
		c.From, c.Old, c.OldMode, c.Known = was.Path, was.Old, was.OldMode, slices.Concat(c.Known, was.Known)
		moved[was.Path] = true
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return moved[c.Path] && c.New == nil }), err
}

// findRenames shows git the two sides in a scratch folder, as SIDE/INDEX/NAME. It maps new indexes to old ones.
func findRenames(ctx context.Context, changes []Change) (map[int]int, error) {
	cmd := exec.CommandContext(ctx, "git",
		"diff", "--no-index", "--name-status", "-z", "-M", "--diff-filter=R", "old", "new")
	isNew := func(c Change) bool { return c.Old == nil && !c.Omitted }
	isGone := func(c Change) bool { return c.Old != nil && c.New == nil && !c.Omitted }
	if cmd.Err != nil || !slices.ContainsFunc(changes, isNew) || !slices.ContainsFunc(changes, isGone) {
		return nil, nil //nolint:nilerr // without git, a rename is its two halves
	}
	dir, err := os.MkdirTemp("", "agent-renames-")
	defer os.RemoveAll(dir)
	for side, belongs := range map[string]func(Change) bool{"old": isGone, "new": isNew} {
		for i, c := range changes {
			if file := filepath.Join(dir, side, strconv.Itoa(i), path.Base(c.Path)); err == nil && belongs(c) {
				content := slices.Concat(c.Old, c.New) // it has only one of them
				err = cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600))
			}
		}
	}
	cmd.Dir, cmd.Err = dir, err
	cmd.Env = append(cmd.Environ(), "GIT_DIR="+filepath.Join(dir, "none"), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.Output()
	if err != nil && !foundNothing(err) {
		return nil, fmt.Errorf("look for renames: %w", err)
	}
	pairs := map[int]int{}
	for f := fields(string(out)); len(f) >= 3; f = f[3:] {
		from, _ := strconv.Atoi(strings.Split(f[1], "/")[1])
		to, _ := strconv.Atoi(strings.Split(f[2], "/")[1])
		pairs[to] = from
	}
	return pairs, nil
}
