package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/store"
	"ruleagent/git"
)

const (
	maxFile  = 16 << 20  // bytes; no larger file is read or saved
	maxSaved = 256 << 20 // bytes that are saved before one command
)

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
func (n name) rel() string { return strings.TrimPrefix(strings.TrimPrefix(string(n), "~/"), "./") }

func namesOf(paths []string) []name {
	return pie.Map(paths, func(path string) name { return name(path) })
}

// relative returns the paths in the repository as git spells them.
func relative[T ~string](names []T) []string {
	all := pie.Map(names, func(n T) name { return name(n) })
	return pie.Map(pie.FilterNot(all, name.inHome), name.rel)
}

// parents returns the folders above a path in the repository, outermost first.
func (n name) parents() []name {
	dir := path.Dir(n.rel())
	if n.inHome() || dir == "." || dir == "/" {
		return nil
	}
	return append(inRepo(dir).parents(), inRepo(dir))
}

func (l *Ledger) abs(n name) string {
	if n.inHome() {
		return filepath.Join(l.home, n.rel())
	}
	return filepath.Join(l.repo.Root, n.rel())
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

// facts are what Lstat tells, and zero if nothing is there.
type facts struct {
	exists   bool
	mode     fs.FileMode
	size     int64
	modified time.Time
}

func stat(abs string) facts {
	info, err := os.Lstat(abs)
	if err != nil {
		return facts{}
	}
	return facts{true, info.Mode(), info.Size(), info.ModTime()}
}

func (l *Ledger) isFolder(n name) bool { return stat(l.abs(n)).mode.IsDir() }

// obstacle returns the file or link that stands where a folder above the path should be, or "". In the home folder,
// links to folders are the user's own arrangement, and are followed.
func (l *Ledger) obstacle(n name) name {
	return pie.First(pie.Filter(n.parents(), func(dir name) bool { return !l.isFolder(dir) && stat(l.abs(dir)).exists }))
}

// read finds no file in a folder, a device, or behind a link.
func (l *Ledger) read(n name) (file git.File) {
	if l.obstacle(n) == "" {
		file, _ = git.ReadFile(l.abs(n)) // one that cannot be read is Omitted
	}
	return file
}

func (l *Ledger) exists(n name) bool { return l.read(n).Data != nil }

func (l *Ledger) write(n name, data []byte, mode fs.FileMode) error {
	if in := l.obstacle(n); in != "" {
		return fmt.Errorf("%s cannot be written, since %s is not a folder", n, in)
	} else if n.inHome() {
		return store.Write(l.abs(n), data, mode)
	}
	return store.WriteIn(l.repo.Root, filepath.FromSlash(n.rel()), data, mode)
}

// nested returns the submodule or nested repository that a path is, or is in, or "".
func (l *Ledger) nested(n name) name {
	isRepository := func(dir name) bool { return dir != "." && stat(filepath.Join(l.abs(dir), ".git")).exists }
	return pie.First(pie.Filter(append(n.parents(), n), isRepository))
}

// AtRisk says why a command that overwrites and removes these files needs approval, or returns "". Overwritten files
// must be in its watch's Scope, which saves them even if git ignores them. To overwrite a folder is to check it out.
func (l *Ledger) AtRisk(ctx context.Context, written, removed []string) string {
	var total int64
	var err error
	for i, n := range namesOf(slices.Concat(written, removed)) {
		verb, removes, lost := "it overwrites ", i >= len(written), []string{n.rel()}
		switch {
		case n.inHome() || !stat(l.abs(n)).exists || err != nil:
			continue
		case removes:
			verb = "it removes "
		case l.isFolder(n) && l.nested(n) == "":
			lost, err = l.repo.Modified(ctx, n.rel())
		}
		for _, file := range lost {
			if dir := l.nested(inRepo(file)); dir != "" && (removes || l.isFolder(n)) {
				return "it may discard work in " + string(dir) + ", a repository of its own that undo does not cover"
			}
			size := stat(l.abs(inRepo(file))).size
			total += size
			if size > maxFile {
				return verb + file + ", which is too large for undo to bring back"
			} else if total > maxSaved {
				return verb + file + ", and with it more than undo can bring back"
			}
		}
	}
	ignored, listErr := l.repo.IgnoredFiles(ctx, relative(removed))
	if err := errors.Join(err, listErr); err != nil {
		return "git cannot say whether undo covers what it destroys (" + err.Error() + ")"
	} else if len(ignored) > 0 {
		return "it removes " + ignored[0] + ", which git ignores and undo cannot bring back"
	}
	return ""
}
