package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	ID, Message string
	Merge       bool
	Changes     []Change // against its first parent, where they were asked for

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
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.same(fs.ModeType | 0o100) })
	if err := cmp.Or(err, r.addKnown(ctx, changes, r.incoming(ctx))); err != nil {
		return nil, err
	}
	return PairRenames(ctx, changes)
}

// addUnstaged lays the working tree over staged changes. Other files are the index's, even outside a sparse checkout.
func (r *Repo) addUnstaged(ctx context.Context, base string, changes []Change) ([]Change, error) {
	unstaged, statusErr := r.status(ctx)
	maps.DeleteFunc(unstaged, func(_ string, file status) bool { return file.code[1] == '.' })
	r.dropMerelyTouched(ctx, unstaged)
	names := slices.Collect(maps.Keys(unstaged))
	before, err := r.contents(ctx, base, names)
	changes = slices.DeleteFunc(changes, func(c Change) bool { return unstaged[c.Path].code != "" })
	for _, name := range names {
		after, readErr := r.read(name)
		changes, err = append(changes, newChange(name, before[name], after)), cmp.Or(err, readErr)
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, cmp.Or(statusErr, err, r.normalise(ctx, changes))
}

// dropMerelyTouched drops the files that status calls modified only because the repository's own filter was not run.
// Without the filter, all that can be compared is the size that the file had when it was added.
func (r *Repo) dropMerelyTouched(ctx context.Context, files map[string]status) {
	for _, driver := range r.ownFilters(ctx) {
		out, _ := r.git(ctx, "ls-files", "-z", "--debug", "--", ":(attr:filter="+driver+")")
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

// PairRenames joins each deletion with the new file that git takes for its rename. A file that is absent in a Known
// version was deleted by someone else, so it stays a deletion, and its content is Known to the new file.
func PairRenames(ctx context.Context, changes []Change) ([]Change, error) {
	sides := map[string][]int{}
	for i, c := range changes {
		if c.Old == nil && !c.Omitted {
			sides["new"] = append(sides["new"], i)
		} else if c.New == nil && !c.Omitted {
			sides["old"] = append(sides["old"], i)
		}
	}
	if _, err := exec.LookPath("git"); err != nil || len(sides) < 2 {
		return changes, nil //nolint:nilerr // without git, a rename is its two halves
	}
	pairs, err := findRenames(ctx, changes, sides)
	if err != nil {
		return changes, fmt.Errorf("look for renames: %w", err)
	}
	changes = slices.Clone(changes)
	absent := func(version []byte) bool { return version == nil }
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
	return slices.DeleteFunc(changes, func(c Change) bool { return moved[c.Path] && c.New == nil }), nil
}

// findRenames shows git the two sides in a scratch folder, as SIDE/INDEX/NAME. It maps new indexes to old ones.
func findRenames(ctx context.Context, changes []Change, sides map[string][]int) (map[int]int, error) {
	dir, err := os.MkdirTemp("", "agent-renames-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for side, indexes := range sides {
		for _, i := range indexes {
			c := changes[i]
			file := filepath.Join(dir, side, strconv.Itoa(i), path.Base(c.Path))
			data := slices.Concat(c.Old, c.New) // one of them is absent
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)); err != nil {
				return nil, err
			}
		}
	}
	cmd := exec.CommandContext(ctx, "git",
		"diff", "--no-index", "--name-status", "-z", "-M", "--diff-filter=R", "old", "new")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_DIR="+filepath.Join(dir, "none"), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.Output()
	if err != nil && !foundNothing(err) {
		return nil, err
	}
	pairs := map[int]int{}
	for f := fields(string(out)); len(f) >= 3; f = f[3:] {
		from, _ := strconv.Atoi(strings.Split(f[1], "/")[1])
		to, _ := strconv.Atoi(strings.Split(f[2], "/")[1])
		pairs[to] = from
	}
	return pairs, nil
}
