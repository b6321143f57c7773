package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ruleagent/rules"
)

// MaxNamed bounds the paths that one prompt or command can bring into a conversation.
const MaxNamed = 500

// InHome reports whether a path is in the home folder. A repository's own folder named ~ is spelled ./~.
func InHome(path string) bool { return strings.HasPrefix(path, "~/") }

// Abs returns the place on disk of a path that is relative to the root, or that begins with ~/.
func (w *Workspace) Abs(path string) string {
	if InHome(path) {
		return filepath.Join(w.Loader.Home, path[2:])
	}
	return filepath.Join(w.Repo.Root, path)
}

// Rel returns the real path, relative to the root, of a path as someone typed it. It may not exist yet, but must
// lie inside the root once links are followed.
func (w *Workspace) Rel(typed string) (string, error) {
	resolved, err := FollowLinks(w.Locate(typed))
	if err != nil {
		return "", fmt.Errorf("%s cannot be reached: %w", typed, err)
	}
	return w.Inside(resolved)
}

// Inside makes an absolute path relative to the root. It follows no link.
func (w *Workspace) Inside(abs string) (string, error) {
	rel, err := filepath.Rel(w.Repo.Root, abs)
	if err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%s is outside the repository; give a relative path inside it, with no leading slash", abs)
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
	switch {
	case filepath.IsAbs(typed):
		return filepath.Clean(typed)
	case InHome(typed), fromRoot:
		return w.Abs(typed)
	}
	return filepath.Join(w.Repo.Root, w.Base.Dir, typed)
}

// Display returns a path as someone in the starting folder would type it.
func (w *Workspace) Display(path string) string {
	if w.Base.Dir == "" || InHome(path) {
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

// Targets returns the paths by which rules know a path as it was typed: the file's own, and that of the link that
// leads to it. A folder's ends in a slash.
func (w *Workspace) Targets(typed string) ([]string, error) {
	rel, err := w.Rel(typed)
	if err != nil || rel == "." {
		return nil, err
	}
	info, err := os.Stat(w.Abs(rel))
	if err == nil && info.IsDir() || strings.HasSuffix(typed, "/") {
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

// UsesOf returns a use of each path.
func UsesOf(kind rules.UseKind, paths []string) []rules.Use {
	var uses []rules.Use
	for _, path := range paths {
		uses = append(uses, rules.Use{Kind: kind, Target: path})
	}
	return uses
}

// FollowLinks is filepath.EvalSymlinks for a path whose end, or whose link's target, may not exist yet.
func FollowLinks(path string) (string, error) { return followLinks(path, 0) }

func followLinks(path string, hops int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || hops > 255 || filepath.Dir(path) == path {
		return resolved, err
	}
	dir, err := followLinks(filepath.Dir(path), hops+1)
	path = filepath.Join(dir, filepath.Base(path))
	target, linkErr := os.Readlink(path)
	if err != nil || linkErr != nil {
		return path, err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return followLinks(target, hops+1)
}
