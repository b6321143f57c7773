package workspace

import (
	_ "embed" // for the names of ignore files
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/elliotchance/pie/v2"
	"ruleagent/git"
	"ruleagent/rules"
)

// MaxNamed bounds the paths that one prompt or command can bring into a conversation.
const MaxNamed = 500

// InHome reports whether a path is in the home folder. A repository's own folder named ~ is spelled ./~.
func InHome(path string) bool { return strings.HasPrefix(path, "~/") }

// Abs returns the place on disk of a path. That is relative to the root, begins with ~/, or is absolute, for what
// may be read outside. What someone typed is no such path until it has been through Rel.
func (w *Workspace) Abs(path string) string {
	if InHome(path) {
		return filepath.Join(w.Loader.Home, path[2:])
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Repo.Root, path)
}

// Rel makes a typed path real and relative to the root. It may not exist yet, but must lead to a place inside.
func (w *Workspace) Rel(typed string) (string, error) {
	resolved, err := followLinks(w.Locate(typed))
	if err != nil {
		return "", fmt.Errorf("%s cannot be reached: %w", typed, err)
	}
	return w.Inside(resolved)
}

// Inside makes an absolute path relative to the root. It follows no link.
func (w *Workspace) Inside(abs string) (string, error) {
	rel, err := filepath.Rel(w.Repo.Root, abs)
	if err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%s is outside the repository; give a relative path in it, with no leading slash", abs)
	}
	rel = filepath.ToSlash(rel)
	if InHome(rel + "/") {
		return "./" + rel, nil
	}
	return rel, nil
}

// Locate takes a path from the folder where the user started, unless it begins with that folder's own path.
func (w *Workspace) Locate(typed string) string {
	typed = strings.ReplaceAll(typed, `\`, "/")
	first, _, _ := strings.Cut(typed, "/")
	fromRoot := w.Base.Dir != "" && strings.HasPrefix(typed, w.Base.Dir) && !w.Exists(w.Base.Dir+first)
	if filepath.IsAbs(typed) || InHome(typed) || fromRoot {
		return filepath.Clean(w.Abs(typed))
	}
	return filepath.Join(w.Repo.Root, w.Base.Dir, typed)
}

// Display returns a path as someone in the starting folder would type it.
func (w *Workspace) Display(path string) string {
	if w.Base.Dir == "" || InHome(path) || filepath.IsAbs(path) {
		return path
	}
	shown, _ := filepath.Rel(w.Base.Dir, path) // both are relative to the root
	return filepath.ToSlash(shown)
}

// Exists reports whether there is anything at a path, even a link to nothing.
func (w *Workspace) Exists(path string) bool {
	_, err := os.Lstat(w.Abs(path))
	return err == nil
}

func (w *Workspace) IsDir(path string) bool {
	info, err := os.Stat(w.Abs(path))
	return err == nil && info.IsDir()
}

//go:embed ignorefiles.txt
var ignoreFiles string

// Private reports whether a file's content needs approval to go to a model: its name looks secret, or another
// tool's ignore file names it. The path is relative to the root, or absolute.
func (w *Workspace) Private(path string) bool {
	if rel, err := w.Inside(path); err == nil {
		path = rel
	}
	if rules.Secret(filepath.ToSlash(path)) {
		return true
	}
	if !filepath.IsLocal(path) || InHome(path) || path == "." {
		return false
	}
	isDir := w.IsDir(path)
	names := func(file string) bool { return w.Repo.IgnoredBy(file, path, isDir) }
	return slices.ContainsFunc(strings.Fields(ignoreFiles), names)
}

// Targets returns what rules call a typed path: the file's own path, and its link's. A folder's ends in a slash.
func (w *Workspace) Targets(typed string) ([]string, error) {
	rel, err := w.Rel(typed)
	if err != nil || rel == "." {
		return nil, err
	}
	if w.IsDir(rel) || strings.HasSuffix(typed, "/") {
		return []string{rel + "/"}, nil
	}
	if alias, err := w.Inside(w.Locate(typed)); err == nil && alias != rel {
		return []string{rel, alias}, nil
	}
	return []string{rel}, nil
}

// Uses returns the uses of a path as it was typed, or none if it is out of bounds.
func (w *Workspace) Uses(kind rules.UseKind, typed string) []rules.Use {
	targets, _ := w.Targets(typed)
	return UsesOf(kind, targets)
}

func UsesOf(kind rules.UseKind, paths []string) []rules.Use {
	return pie.Map(paths, func(path string) rules.Use { return rules.Use{Kind: kind, Target: path} })
}

// followLinks is filepath.EvalSymlinks for an absolute path whose end, or whose link's target, may not exist yet.
func followLinks(path string) (string, error) {
	return securejoin.SecureJoin(filepath.VolumeName(path)+string(filepath.Separator), path)
}

// Read returns the content and mode of a file that is to be changed or checked. The content is nil if there is none.
func (w *Workspace) Read(path string) ([]byte, fs.FileMode, error) { return w.ReadUpTo(path, 16) }

// ReadUpTo is Read with another limit. A repository's path cannot lead out of it, even if a link changed since Rel.
func (w *Workspace) ReadUpTo(path string, maxMiB int64) ([]byte, fs.FileMode, error) {
	info, err := os.Stat(w.Abs(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, 0, fmt.Errorf("%s is not a file; use list for a folder", w.Display(path))
	case info.Size() > maxMiB<<20:
		return nil, 0, fmt.Errorf("%s is larger than %d MiB; use grep or a command", w.Display(path), maxMiB)
	case InHome(path), filepath.IsAbs(path):
		data, err := os.ReadFile(w.Abs(path))
		return data, info.Mode(), err
	}
	file, err := os.OpenInRoot(w.Repo.Root, path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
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
