package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// Tree returns a read-only view of a commit, or of the index when rev is "", for one goroutine to use until ctx ends.
// It implements fs.ReadLinkFS, and reads a file only when asked. Symlinks are followed inside the tree only,
// submodules are absent, and a file over 16 MiB holds the stand-in that Change describes.
func (r *Repo) Tree(ctx context.Context, rev string) (fs.FS, error) {
	entries, err := r.entries(ctx, rev)
	if err != nil {
		return nil, err
	}
	t := &tree{}
	t.root = &node{tree: t, entry: entry{path: ".", mode: folderMode}, below: entries}
	t.objects, err = r.objects(ctx)
	return t, err
}

type tree struct {
	root    *node
	objects *objects
}

const folderMode = fs.ModeDir | 0o755

// node is a file or folder of a tree, and its own fs.FileInfo.
type node struct {
	entry
	tree     *tree
	below    []entry          // all the files in a folder, at any depth
	children map[string]*node // nil until listed
}

func (n *node) Name() string           { return path.Base(n.path) }
func (n *node) Mode() fs.FileMode      { return n.mode }
func (n *node) IsDir() bool            { return n.mode.IsDir() }
func (n *node) ModTime() time.Time     { return time.Time{} }
func (n *node) Sys() any               { return nil }
func (n *node) read() (content, error) { return n.tree.objects.read(n.id, n.mode) }

func (n *node) Size() int64 {
	if n.IsDir() {
		return 0
	}
	file, _ := n.read()
	return int64(len(file.data))
}

// list returns a folder's children.
func (n *node) list() map[string]*node {
	if n.children != nil {
		return n.children
	}
	n.children = map[string]*node{}
	prefix := strings.TrimPrefix(n.path+"/", "./")
	for _, file := range n.below {
		name, _, deeper := strings.Cut(file.path[len(prefix):], "/")
		if file.mode == 0 || name == "." || name == ".." {
			continue
		}
		if !deeper {
			n.children[name] = &node{tree: n.tree, entry: file}
			continue
		}
		if n.children[name] == nil {
			n.children[name] = &node{tree: n.tree, entry: entry{path: prefix + name, mode: folderMode}}
		}
		n.children[name].below = append(n.children[name].below, file)
	}
	return n.children
}

// find resolves a path, following symlinks on the way, and at its end if follow is set.
func (t *tree) find(name string, follow bool) (*node, error) {
	fail := func(err error) (*node, error) { return nil, &fs.PathError{Op: "open", Path: name, Err: err} }
	if !fs.ValidPath(name) {
		return fail(fs.ErrInvalid)
	}
	at, links := t.root, 0
	for rest := name; rest != "" && rest != "."; {
		var first string
		first, rest, _ = strings.Cut(rest, "/")
		at = at.list()[first]
		if at == nil {
			return fail(fs.ErrNotExist)
		}
		if at.mode&fs.ModeSymlink != 0 && (follow || rest != "") {
			target, err := at.read()
			links++
			if err != nil || links > 40 || path.IsAbs(string(target.data)) {
				return fail(errors.Join(fs.ErrNotExist, err))
			}
			at, rest = t.root, path.Join(path.Dir(at.path), string(target.data), rest)
		}
	}
	return at, nil
}

func (t *tree) Lstat(name string) (fs.FileInfo, error) {
	n, err := t.find(name, false)
	if err != nil {
		return nil, err
	}
	return n, nil
}

func (t *tree) ReadLink(name string) (string, error) {
	n, err := t.find(name, false)
	if err != nil || n.mode&fs.ModeSymlink == 0 {
		return "", errors.Join(fs.ErrInvalid, err)
	}
	target, err := n.read()
	return string(target.data), err
}

func (t *tree) Open(name string) (fs.File, error) {
	n, err := t.find(name, true)
	if err != nil {
		return nil, err
	} else if n.IsDir() {
		return &openNode{node: n, unread: slices.Sorted(maps.Keys(n.list()))}, nil
	}
	file, err := n.read()
	return &openNode{node: n, Reader: *bytes.NewReader(file.data)}, err
}

type openNode struct {
	bytes.Reader
	node   *node
	unread []string // a folder's names
}

func (f *openNode) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *openNode) Close() error               { return nil }

func (f *openNode) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if n > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	for ; len(f.unread) > 0 && (n <= 0 || len(entries) < n); f.unread = f.unread[1:] {
		entries = append(entries, fs.FileInfoToDirEntry(f.node.children[f.unread[0]]))
	}
	return entries, nil
}
