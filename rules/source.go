package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

const (
	maxFileSize = 2 << 20
	maxLines    = 50_000
	maxLinks    = 40
)

var errOutside = errors.New("it leads outside the repository; copy the file in")

// source is a tree that rule files come from: the project, or the user's home.
type source struct {
	fs     fs.FS
	prefix string // put before a path to show it
	root   string // if set, links may not leave this folder
	seen   map[string]fs.FileInfo
}

func (s source) personal() bool { return s.prefix != "" }

// stat returns the real path of a file, and what is there. The user's own links may lead anywhere, but a project's
// stay inside it, out of .git, and out of a folder named ~, whose files would pass for the user's.
func (s source) stat(name string) (string, fs.FileInfo, error) {
	if s.personal() {
		info, err := fs.Stat(s.fs, name)
		return name, info, err
	}
	done, todo := ".", strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		next := path.Join(done, todo[0])
		todo = todo[1:]
		if !fs.ValidPath(next) || next == "~" || strings.EqualFold(path.Base(next), ".git") {
			return "", nil, errOutside
		}
		info, err := s.lstat(next)
		if err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		target, err := fs.ReadLink(s.fs, next)
		if err != nil {
			return "", nil, err
		}
		links++
		if links > maxLinks {
			return "", nil, errors.New("its links form a loop; point them at a file")
		}
		if filepath.IsAbs(target) {
			target, err = filepath.Rel(s.root, target)
			if err != nil {
				return "", nil, errOutside
			}
			done = "."
		}
		todo = append(strings.Split(filepath.ToSlash(target), "/"), todo...)
	}
	return done, s.seen[done], nil
}

// lstat asks about each path once in a Load.
func (s source) lstat(name string) (info fs.FileInfo, err error) {
	switch {
	case s.seen[name] != nil:
	case name == ".": // the root itself may be a link
		s.seen[name], err = fs.Stat(s.fs, name)
	default:
		s.seen[name], err = fs.Lstat(s.fs, name)
	}
	return s.seen[name], err
}

// read looks before it opens, since opening a FIFO would hang.
func (s source) read(resolved string, info fs.FileInfo) ([]byte, error) {
	switch {
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file; replace it with one")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB; split or shorten it", maxFileSize>>20)
	case Secret(resolved):
		return nil, errors.New("it is, or links to, a file that looks secret; name another")
	}
	return fs.ReadFile(s.fs, resolved)
}

// list returns what a folder holds. It is empty if the folder is missing, or out of bounds.
func (s source) list(dir string) []fs.DirEntry {
	resolved, info, err := s.stat(dir)
	if err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := fs.ReadDir(s.fs, resolved)
	return entries
}

// expand returns the paths that a place stands for, one of whose segments may end in a star.
func (s source) expand(place string) []string {
	before, after, starred := strings.Cut(place, "*")
	if !starred {
		if _, err := fs.Lstat(s.fs, place); err != nil {
			return nil
		}
		return []string{place}
	}
	dir, start := path.Split(before)
	if _, _, err := s.stat(path.Clean(dir)); errors.Is(err, errOutside) {
		return []string{path.Clean(dir)} // so that it is reported
	}
	var found []string
	for _, e := range s.list(path.Clean(dir)) {
		if strings.HasPrefix(e.Name(), start) && !strings.Contains(e.Name(), "*") {
			found = append(found, s.expand(dir+e.Name()+after)...)
		}
	}
	return found
}
