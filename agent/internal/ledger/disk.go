package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"ruleagent/agent/internal/store"
)

const maxFile = 16 << 20 // bytes; no larger file is read or saved

// name is a path as the package spells it.
type name string

// inRepo names a path as git gives it.
func inRepo(rel string) name {
	if strings.HasPrefix(rel, "~/") {
		return name("./" + rel)
	}
	return name(rel)
}

func (n name) inHome() bool { return strings.HasPrefix(string(n), "~/") }

// rel returns the path below its base.
func (n name) rel() string {
	if n.inHome() {
		return string(n[2:])
	}
	return strings.TrimPrefix(string(n), "./")
}

func namesOf(paths []string) (names []name) {
	for _, path := range paths {
		names = append(names, name(path))
	}
	return names
}

// relative returns the paths in the repository as git spells them.
func relative(names []name) (paths []string) {
	for _, n := range names {
		if !n.inHome() {
			paths = append(paths, n.rel())
		}
	}
	return paths
}

// parents returns the folders above a path in the repository, outermost first.
func (n name) parents() (dirs []name) {
	rel := n.rel()
	for i := range len(rel) {
		if rel[i] == '/' && !n.inHome() {
			dirs = append(dirs, inRepo(rel[:i]))
		}
	}
	return dirs
}

func (l *Ledger) abs(n name) string {
	if n.inHome() {
		return filepath.Join(l.home, n.rel())
	}
	return filepath.Join(l.repo.Root, n.rel())
}

// obstacle returns the file or link that stands where a folder above the path should be, or "". In the home folder,
// links to folders are the user's own arrangement, and are followed.
func (l *Ledger) obstacle(n name) name {
	for _, dir := range n.parents() {
		if info, err := os.Lstat(l.abs(dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

// file is what a path holds. The zero value is no file.
type file struct {
	data    []byte
	mode    fs.FileMode
	omitted bool // data is the stand-in that git.Change describes
}

func standIn(size int64) []byte { return fmt.Appendf(nil, "\x00%d bytes, not loaded\n", size) }

// mode is 0 if nothing is there.
func (l *Ledger) mode(n name) fs.FileMode {
	info, err := os.Lstat(l.abs(n))
	if err != nil {
		return 0
	}
	return info.Mode()
}

func (l *Ledger) exists(n name) bool {
	info, err := os.Lstat(l.abs(n))
	return err == nil && info.Mode().Type()&^fs.ModeSymlink == 0 && l.obstacle(n) == ""
}

// read finds no file in a folder, a device, or behind a link.
func (l *Ledger) read(n name) file {
	info, err := os.Lstat(l.abs(n))
	if err != nil || !l.exists(n) {
		return file{}
	}
	if info.Size() <= maxFile {
		if data, mode, err := store.Read(l.abs(n)); err == nil {
			return file{data: data, mode: mode}
		}
	}
	return file{standIn(info.Size()), info.Mode(), true}
}

// write replaces or removes a file. The folders that it must make get their modes from folders.
func (l *Ledger) write(n name, data []byte, mode fs.FileMode, folders map[name]fs.FileMode) error {
	if n.inHome() {
		return store.Write(l.abs(n), data, mode)
	}
	if in := l.obstacle(n); in != "" {
		return fmt.Errorf("%s cannot be written, since %s is not a folder", n, in)
	}
	root, err := os.OpenRoot(l.repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, dir := range n.parents() {
		err := root.Mkdir(dir.rel(), 0o777)
		if mode, known := folders[dir]; err == nil && known {
			err = root.Chmod(dir.rel(), mode|0o700)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return store.WriteIn(root, filepath.FromSlash(n.rel()), data, mode)
}

// check refuses a name that leaves its base.
func (l *Ledger) check(n name) error {
	if n.inHome() && l.home == "" {
		return errors.New("there is no home folder for user rules; set HOME")
	}
	if !filepath.IsLocal(n.rel()) || path.Clean(n.rel()) != n.rel() {
		return fmt.Errorf("%s is not a plain path inside the repository", n)
	}
	return nil
}
