package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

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

// tree holds every file and folder by its path.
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
	data, _ := n.read()
	return int64(len(data))
}

func (n *node) read() ([]byte, error) {
	if n.IsDir() {
		return nil, nil
	}
	file, err := n.blobs.read(n.id, n.mode)
	return file.data, err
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
			target, err := at.read()
			links++
			if err != nil || links > 40 || path.IsAbs(string(target)) {
				return fail(errors.Join(fs.ErrNotExist, err))
			}
			at, rest = t["."], path.Join(path.Dir(at.path), string(target), rest)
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
	target, err := n.read()
	return string(target), err
}

func (t tree) Open(name string) (fs.File, error) {
	n, err := t.find(name, true)
	if err != nil {
		return nil, err
	}
	data, err := n.read()
	return &openNode{bytes.NewReader(data), n, n.children}, err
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
