package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"ruleagent/git"
)

// MaxEditBytes is the size of the largest file that is held in memory to be changed or checked.
const MaxEditBytes = 16 << 20

// Open opens a regular file for reading. A path in the repository cannot lead out of it, even if a link on the way
// has changed since Rel followed it.
func (w *Workspace) Open(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(w.Abs(path))
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would wait for ever
		return nil, nil, fmt.Errorf("%s is not a file; use list for a folder", w.Display(path))
	}
	if InHome(path) {
		file, err := os.Open(w.Abs(path))
		return file, info, err
	}
	file, err := os.OpenInRoot(w.Repo.Root, path)
	return file, info, err
}

// Read returns a file's content and mode. The content is nil if there is no such file.
func (w *Workspace) Read(path string) ([]byte, fs.FileMode, error) {
	file, info, err := w.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	if info.Size() > MaxEditBytes {
		return nil, 0, fmt.Errorf("%s is larger than %d MiB; change it with a command", path, MaxEditBytes>>20)
	}
	data, err := io.ReadAll(file)
	return data, info.Mode(), err
}

// Draft starts a change from a file as it is now. A link is taken as itself: to edit through it, pass what Rel gives.
func (w *Workspace) Draft(path string) (*git.Change, error) {
	if target, err := os.Readlink(w.Abs(path)); err == nil {
		mode := fs.ModeSymlink | fs.ModePerm
		return &git.Change{Path: path, Old: []byte(target), OldMode: mode, NewMode: mode}, nil
	}
	old, mode, err := w.Read(path)
	if err != nil {
		return nil, err
	}
	if old != nil && mode.Perm()&0o200 == 0 {
		return nil, fmt.Errorf("%s is read-only; ask the user before changing that", path)
	}
	return &git.Change{Path: path, Old: old, OldMode: mode, NewMode: mode}, nil
}

// Paths returns the paths that changes touch, with both of a rename.
func Paths(changes []git.Change) []string {
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.Path)
		if c.From != "" {
			paths = append(paths, c.From)
		}
	}
	return paths
}
