package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

const maxNamed = 100 // paths on one command line; past that, git lists all and we choose

func withPaths(names []string, args ...string) []string {
	if len(names) > maxNamed {
		names = nil
	}
	return slices.Concat(args, []string{"--"}, names)
}

// gitModes gives 0 for a submodule, and for an absent file.
var gitModes = map[string]fs.FileMode{"100644": 0o644, "100664": 0o644, "100755": 0o755, "120000": linkMode}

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

// objects reads git's objects through one `git cat-file`, because a process for each would cost more than all else.
type objects struct {
	in  io.WriteCloser
	out *bufio.Reader
}

// objects starts a process that ends when in is closed or ctx ends.
func (r *Repo) objects(ctx context.Context) (*objects, error) {
	cmd := r.reader(ctx, "cat-file", "--batch")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return &objects{in: in, out: bufio.NewReader(out)}, nil
}

// read loads a blob. With no mode, or that of a folder, the file is absent.
func (o *objects) read(id string, mode fs.FileMode) (File, error) {
	if mode == 0 || mode.IsDir() {
		return File{}, nil
	}
	fmt.Fprintln(o.in, id) // a failure shows in the reply
	header, _ := o.out.ReadString('\n')
	var size int64
	if _, err := fmt.Sscan(header, new(string), new(string), &size); err != nil {
		return File{}, fmt.Errorf("git cannot read object %s; in a partial clone, run `git show %[1]s` to fetch it", id)
	}
	if size > maxFile {
		_, err := io.CopyN(io.Discard, o.out, size+1)
		return standIn(size, mode), err
	}
	data := make([]byte, size+1) // a newline follows
	_, err := io.ReadFull(o.out, data)
	return File{Data: data[:size:size], Mode: mode}, err
}

// diff loads both sides of what a diff-tree or diff-index command lists: of the sorted names only, if there are any.
func (r *Repo) diff(ctx context.Context, names []string, args ...string) (changes []Change, err error) {
	out, err := r.git(ctx, withPaths(names, append(args, "-r", "--raw", "-z")...)...)
	if err != nil || out == "" {
		return nil, err
	}
	blobs, err := r.objects(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.in.Close()
	for f := fields(out); len(f) >= 2; f = f[2:] {
		about, from := strings.Fields(f[0][1:]), "" // ":MODE MODE ID ID STATUS"
		if about[4][0] == 'R' {
			from, f = f[1], f[1:]
		}
		if _, wanted := slices.BinarySearch(names, f[1]); !wanted && names != nil {
			continue
		}
		before, err := blobs.read(about[2], gitModes[about[0]])
		after, afterErr := blobs.read(about[3], gitModes[about[1]])
		if err := cmp.Or(err, afterErr); err != nil {
			return nil, err
		}
		c := newChange(f[1], before, after)
		c.From = from
		if c.Old != nil || c.New != nil { // else a submodule
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// contents loads files of a commit or a tree. Outside git, rev is "".
func (r *Repo) contents(ctx context.Context, rev string, names []string) (map[string]File, error) {
	files := map[string]File{}
	if rev == "" || len(names) == 0 {
		return files, nil
	}
	changes, err := r.diff(ctx, unique(names), "diff-tree", r.emptyTree(), rev)
	for _, c := range changes {
		files[c.Path] = File{c.New, c.NewMode, c.Omitted}
	}
	return files, err
}

// Committed returns what HEAD holds of the named files, which is nothing if git cannot say.
func (r *Repo) Committed(ctx context.Context, names []string) map[string]File {
	files, _ := r.contents(ctx, "HEAD", names)
	return files
}

// emptyTree returns an id that git always knows, and that stands for the time before the first commit.
func (r *Repo) emptyTree() string {
	r.findEmpty.Do(func() { r.empty, _ = r.git(context.Background(), "hash-object", "-t", "tree", "--stdin") })
	return r.empty
}

// Tree returns a read-only view of a commit, or of the index when rev is "", for one goroutine to use until ctx ends.
// It implements fs.ReadLinkFS, and reads a file only when asked. Symlinks are followed inside the tree only,
// submodules are absent, and a file over 16 MiB holds the stand-in that Change describes.
func (r *Repo) Tree(ctx context.Context, rev string) (_ fs.FS, err error) {
	if rev != "" {
		rev, err = r.treeID(ctx, rev)
	}
	if err != nil {
		return nil, err
	}
	entries, err := r.entries(ctx, rev)
	blobs, startErr := r.objects(ctx)
	t := tree{".": {entry: entry{path: ".", mode: folderMode}}}
	for _, file := range entries {
		if file.mode != 0 && fs.ValidPath(strings.ToValidUTF8(file.path, "?")) {
			t.add(&node{entry: file, blobs: blobs})
		}
	}
	return t, cmp.Or(err, startErr)
}

const folderMode = fs.ModeDir | 0o755

type tree map[string]*node

// node is its own fs.FileInfo.
type node struct {
	entry
	blobs    *objects
	children []*node
}

func (n *node) Name() string       { return path.Base(n.path) }
func (n *node) Mode() fs.FileMode  { return n.mode }
func (n *node) IsDir() bool        { return n.mode.IsDir() }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) Sys() any           { return nil }

func (n *node) Size() int64 {
	file, _ := n.blobs.read(n.id, n.mode)
	return int64(len(file.Data))
}

func (t tree) add(n *node) {
	if again := t[n.path]; again != nil { // the index has each side of a conflict
		again.entry = n.entry
		return
	}
	dir := path.Dir(n.path)
	if t[dir] == nil {
		t.add(&node{entry: entry{path: dir, mode: folderMode}})
	}
	t[n.path], t[dir].children = n, append(t[dir].children, n)
}

// find resolves a path, following symlinks on the way, and at its end if follow is set.
func (t tree) find(name string, follow bool) (*node, error) {
	fail := func(err error) (*node, error) { return nil, &fs.PathError{Op: "open", Path: name, Err: err} }
	if !fs.ValidPath(name) {
		return fail(fs.ErrInvalid)
	}
	at, links := t["."], 0
	for rest := name; rest != "" && rest != "."; {
		var first string
		first, rest, _ = strings.Cut(rest, "/")
		at = t[path.Join(at.path, first)]
		if at == nil {
			return fail(fs.ErrNotExist)
		}
		if at.mode == linkMode && (follow || rest != "") {
			target, err := at.blobs.read(at.id, at.mode)
			links++
			if err != nil || links > 40 || path.IsAbs(string(target.Data)) {
				return fail(errors.Join(fs.ErrNotExist, err))
			}
			at, rest = t["."], path.Join(path.Dir(at.path), string(target.Data), rest)
		}
	}
	return at, nil
}

func (t tree) Lstat(name string) (fs.FileInfo, error) {
	n, err := t.find(name, false)
	if err != nil {
		return nil, err
	}
	return n, nil
}

func (t tree) ReadLink(name string) (string, error) {
	n, err := t.find(name, false)
	if err != nil || n.mode != linkMode {
		return "", errors.Join(fs.ErrInvalid, err)
	}
	target, err := n.blobs.read(n.id, n.mode)
	return string(target.Data), err
}

func (t tree) Open(name string) (fs.File, error) {
	n, err := t.find(name, true)
	if err != nil {
		return nil, err
	}
	file, err := n.blobs.read(n.id, n.mode)
	return &openNode{bytes.NewReader(file.Data), n, n.children}, err
}

type openNode struct {
	*bytes.Reader
	node   *node
	unread []*node
}

func (f *openNode) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *openNode) Close() error               { return nil }

func (f *openNode) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if n > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	for ; len(f.unread) > 0 && (n <= 0 || len(entries) < n); f.unread = f.unread[1:] {
		entries = append(entries, fs.FileInfoToDirEntry(f.unread[0]))
	}
	return entries, nil
}
