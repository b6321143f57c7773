package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"
)

// inquiry is a series of reads by one goroutine. It keeps the first error, after which run finds nothing.
type inquiry struct {
	*Repo
	ctx    context.Context
	err    error
	ask    io.WriteCloser // one `git cat-file` serves all blobs, as a process for each would cost more than all else
	answer *bufio.Reader
}

func (r *Repo) inquire(ctx context.Context) *inquiry { return &inquiry{Repo: r, ctx: ctx} }

func (q *inquiry) note(errs ...error) { q.err = cmp.Or(q.err, cmp.Or(errs...)) }

func (q *inquiry) run(input []string, args ...string) (out string) {
	if q.err == nil {
		out, q.err = q.feed(q.ctx, input, args...)
	}
	return out
}

func (q *inquiry) end() error {
	if q.ask != nil {
		_ = q.ask.Close()
	}
	return cmp.Or(q.err, q.ctx.Err())
}

// blob loads a file. With no id or no mode, it is absent.
func (q *inquiry) blob(id string, mode fs.FileMode) (File, error) {
	if id == "" || mode == 0 {
		return File{}, nil
	}
	if q.ask == nil {
		cmd := q.reader(q.ctx, "cat-file", "--batch")
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
			return File{}, err
		}
		go func() { _ = cmd.Wait() }()
		q.ask, q.answer = in, bufio.NewReader(out)
	}
	fmt.Fprintln(q.ask, id) // a failure shows in the reply
	header, _ := q.answer.ReadString('\n')
	var size int64
	if _, err := fmt.Sscan(header, new(string), new(string), &size); err != nil {
		return File{}, fmt.Errorf("git cannot read object %s; in a partial clone, run `git show %[1]s` to fetch it", id)
	}
	if size > maxFile {
		_, err := io.CopyN(io.Discard, q.answer, size+1)
		return standIn(size, mode), err
	}
	data := make([]byte, size+1) // a newline follows
	_, err := io.ReadFull(q.answer, data)
	return File{Data: data[:size:size], Mode: mode}, err
}

const maxNamed = 100 // paths on one command line; past that, git lists all and we choose

func withPaths(names []string, args ...string) []string {
	if len(names) > maxNamed {
		names = nil
	}
	return slices.Concat(args, []string{"--"}, names)
}

func among(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// gitModes gives 0 for a submodule, and for an absent file.
var gitModes = map[string]fs.FileMode{"100644": 0o644, "100664": 0o644, "100755": 0o755, "120000": linkMode}

// diff loads both sides of what a diff-tree or diff-index command lists: of the sorted names only, if there are any.
func (q *inquiry) diff(names []string, args ...string) (changes []Change) {
	out := q.run(nil, withPaths(names, append(args, "-r", "--raw", "-z")...)...)
	for f := fields(out); len(f) >= 2 && q.err == nil; f = f[2:] {
		if names != nil && !among(names, f[1]) {
			continue
		}
		about := strings.Fields(f[0][1:]) // ":MODE MODE ID ID STATUS"
		before, err := q.blob(about[2], gitModes[about[0]])
		after, afterErr := q.blob(about[3], gitModes[about[1]])
		q.note(err, afterErr)
		if before.Data != nil || after.Data != nil { // else a submodule
			changes = append(changes, newChange(f[1], before, after))
		}
	}
	return changes
}

// contents loads files of a commit or a tree. Outside git, rev is "".
func (q *inquiry) contents(rev string, names []string) map[string]File {
	files := map[string]File{}
	if rev != "" && len(names) > 0 {
		for _, c := range q.diff(unique(names), "diff-tree", q.emptyTree(), rev) {
			files[c.Path] = File{c.New, c.NewMode, c.Omitted}
		}
	}
	return files
}

// Committed returns what a commit holds of the named files, which is nothing if git cannot say.
func (r *Repo) Committed(ctx context.Context, rev string, names ...string) map[string]File {
	q := &inquiry{Repo: r, ctx: ctx, err: checkRef(rev)}
	defer q.end() //nolint:errcheck // a failure is no file
	return q.contents(rev, names)
}

// emptyTree returns an id that git always knows, and that stands for the time before the first commit.
func (r *Repo) emptyTree() string {
	r.findEmpty.Do(func() { r.empty, _ = r.git(context.Background(), "hash-object", "-t", "tree", "--stdin") })
	return r.empty
}

// entry is a file of a commit or of the index.
type entry struct {
	path, id string
	mode     fs.FileMode
	hidden   bool // status passes over it: assume-unchanged or skip-worktree
}

// entries lists the files of a tree, or of the index when tree is "".
func (r *Repo) entries(ctx context.Context, tree string) (entries []entry, err error) {
	args := []string{"ls-files", "-z", "--stage", "-v"}
	if tree != "" {
		args = []string{"ls-tree", "-z", "-r", tree}
	}
	out, err := r.git(ctx, args...)
	for _, line := range fields(out) {
		about, name, _ := strings.Cut(line, "\t")
		if tree == "" { // "H 100644 ID 0"
			entries = append(entries, entry{name, about[9 : len(about)-2], gitModes[about[2:8]], about[0] != 'H'})
		} else { // "100644 blob ID"
			entries = append(entries, entry{name, about[strings.LastIndex(about, " ")+1:], gitModes[about[:6]], false})
		}
	}
	return entries, err
}

// Tree returns a read-only view of a commit, or of the index when rev is "", for one goroutine to use until ctx ends.
// It implements fs.ReadLinkFS, and reads a file only when asked. Symlinks are followed inside the tree only,
// submodules are absent, and a file over 16 MiB holds the stand-in that Change describes. In a folder's
// listing, a file has no size until it has been opened.
func (r *Repo) Tree(ctx context.Context, rev string) (_ fs.FS, err error) {
	if rev != "" {
		rev, err = r.treeID(ctx, rev)
	}
	if err != nil {
		return nil, err
	}
	entries, err := r.entries(ctx, rev)
	t := tree{r.inquire(ctx), map[string]fstest.MapFS{".": {}}}
	for _, file := range entries { // the index has each side of a conflict, and the last one counts
		if file.mode != 0 && fs.ValidPath(strings.ToValidUTF8(file.path, "?")) {
			t.add(file.path, &fstest.MapFile{Mode: file.mode, Sys: file.id})
		}
	}
	return t, err
}

type tree struct {
	q       *inquiry
	folders map[string]fstest.MapFS // what is directly in each, since a MapFS searches all that it has
}

func (t tree) add(name string, file *fstest.MapFile) {
	dir := path.Dir(name)
	if t.folders[dir] == nil {
		t.folders[dir] = fstest.MapFS{}
		t.add(dir, &fstest.MapFile{Mode: fs.ModeDir | 0o555})
	}
	t.folders[dir][name] = file
}

// find resolves a path and loads what is there. It follows symlinks on the way, and at the end if follow is set.
func (t tree) find(name string, follow bool) (at string, err error) {
	if !fs.ValidPath(name) {
		return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	at = "."
	for rest, links := name, 0; rest != "" && rest != "." && err == nil; {
		var first string
		first, rest, _ = strings.Cut(rest, "/")
		at = path.Join(at, first)
		file := t.folders[path.Dir(at)][at]
		if file != nil && file.Sys != nil && file.Data == nil {
			var loaded File
			loaded, err = t.q.blob(file.Sys.(string), file.Mode)
			file.Data = loaded.Data
		}
		follows := file != nil && file.Mode == linkMode && (follow || rest != "")
		if file == nil || follows && (links > 40 || path.IsAbs(string(file.Data))) {
			return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		} else if follows {
			at, rest, links = ".", path.Join(path.Dir(at), string(file.Data), rest), links+1
		}
	}
	return at, err
}

func (t tree) Lstat(name string) (fs.FileInfo, error) {
	at, err := t.find(name, false)
	info, statErr := t.folders[path.Dir(at)].Lstat(at)
	return info, cmp.Or(err, statErr)
}

func (t tree) ReadLink(name string) (string, error) {
	at, err := t.find(name, false)
	target, linkErr := t.folders[path.Dir(at)].ReadLink(at)
	return target, cmp.Or(err, linkErr)
}

func (t tree) Open(name string) (fs.File, error) {
	at, err := t.find(name, true)
	if err != nil {
		return nil, err
	} else if t.folders[at] != nil {
		return t.folders[at].Open(at)
	}
	return t.folders[path.Dir(at)].Open(at)
}
