package git

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/elliotchance/pie/v2"
)

const (
	maxFile  = 16 << 20 // bytes; no larger file is loaded
	linkMode = fs.ModeSymlink | fs.ModePerm
)

// File is one state of a file. The zero value is an absent file.
type File struct {
	Data    []byte // for a symlink, its target
	Mode    fs.FileMode
	Omitted bool // Data is the stand-in that Change describes
}

// standIn takes the place of content that was not loaded. It starts with NUL, so that it is taken for binary.
func standIn(size int64, mode fs.FileMode) File {
	return File{fmt.Appendf(nil, "\x00%d bytes, not loaded\n", size), mode, true}
}

// read is ReadFile below the root, where a path through a symlink is absent, as it is to git.
func (r *Repo) read(name string) (File, error) {
	if stampOf(r.abs(name)).Mode != 0 && !r.isFolder(path.Dir(name)) {
		return File{}, nil
	}
	return ReadFile(r.abs(name))
}

// ReadFile loads a file or a symlink; anything else is absent. One that cannot be read gives a stand-in and the error.
func ReadFile(abs string) (File, error) {
	info, err := os.Lstat(abs)
	switch {
	case os.IsPermission(err):
		return standIn(0, 0), err
	case info == nil || !isFile(info.Mode()):
		return File{}, nil
	case !info.Mode().IsRegular():
		target, err := os.Readlink(abs)
		return File{Data: []byte(target), Mode: linkMode}, err
	case info.Size() > maxFile:
		return standIn(info.Size(), info.Mode()), nil
	}
	data, err := os.ReadFile(abs)
	if err != nil {
		return standIn(info.Size(), info.Mode()), err
	}
	return File{Data: data, Mode: info.Mode()}, nil
}

// isFolder reports whether dir is there, with no link on the way.
func (r *Repo) isFolder(dir string) bool {
	resolved, _ := filepath.EvalSymlinks(r.abs(dir))
	return resolved == r.abs(dir)
}

// Files lists the files and symlinks that exist in and below dir, tracked or not, sorted. It leaves out what git
// ignores, and the contents of submodules and nested repositories.
func (r *Repo) Files(ctx context.Context, dir string) ([]string, error) {
	return r.list(ctx, dir, false)
}

// list returns Files, and with nested also what is Searched in submodules and nested repositories.
func (r *Repo) list(ctx context.Context, dir string, nested bool) (files []string, err error) {
	dir, err = local(dir)
	if err != nil {
		return nil, err
	}
	if !r.hasProgram() {
		return slices.Sorted(maps.Keys(r.walk(ctx, dir, false))), ctx.Err()
	}
	out, err := r.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", dir)
	names := unique(fields(out))
	stamps := r.stamps(names)
	for i, name := range names {
		if stamps[i].Mode != 0 {
			files = append(files, name)
		} else if inner := r.inner(name); nested && inner.has("HEAD") && inner.Root != r.Root && r.isFolder(name) {
			inside, insideErr := inner.Searched(ctx, ".")
			files, err = append(files, joinEach(name, inside)...), cmp.Or(err, insideErr)
		}
	}
	return files, err
}

// inner returns the repository in a folder, which is only there if it has a HEAD.
func (r *Repo) inner(dir string) *Repo { return &Repo{Root: r.abs(dir), InGit: true, Env: r.Env} }

func joinEach(dir string, names []string) []string {
	return pie.Map(names, func(name string) string { return path.Join(dir, name) })
}

// IgnoredFiles lists the files at and below the paths that git ignores and does not track.
func (r *Repo) IgnoredFiles(ctx context.Context, paths []string) (files []string, err error) {
	for chunk := range slices.Chunk(cleaned(paths), maxNamed) {
		if r.hasProgram() {
			out, listErr := r.git(ctx, withPaths(chunk, "ls-files", "-zoi", "--exclude-standard")...)
			files, err = append(files, fields(out)...), cmp.Or(err, listErr)
			continue
		}
		for _, top := range chunk {
			_ = filepath.WalkDir(r.abs(top), func(abs string, d fs.DirEntry, err error) error {
				if name, _ := filepath.Rel(r.Root, abs); err == nil && !d.IsDir() && r.Ignored(name, false) {
					files = append(files, filepath.ToSlash(name))
				}
				return nil
			})
		}
	}
	return files, err
}

// walk is status without the git program: every file is untracked. What it passes over is listed if ignored is set.
func (r *Repo) walk(ctx context.Context, within string, ignored bool) map[string]status {
	found := map[string]status{}
	var visit func(dir string, depth int, rules []ignoreRule)
	visit = func(dir string, depth int, rules []ignoreRule) {
		entries, err := os.ReadDir(r.abs(dir))
		if err != nil && ignored {
			found[dir] = status{code: "!!"}
		}
		rules = slices.Concat(rules, parseRules(r.gitignore(dir), depth))
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case ctx.Err() != nil || !below(name, within) && !below(within, name):
			case ignores(rules, strings.Split(name, "/"), entry.IsDir()):
				if ignored {
					found[name] = status{code: "!!"}
				}
			case entry.IsDir():
				visit(name, depth+1, rules)
			case isFile(entry.Type()) && below(name, within):
				found[name] = status{code: "??"}
			}
		}
	}
	visit(".", 0, r.excludes())
	return found
}

// status is how a file differs from HEAD or the index.
type status struct {
	code   string // git's two letters, with "." for no change; "??" is untracked and "!!" ignored
	staged string // the index's blob, where that is not HEAD's
}

func (r *Repo) status(ctx context.Context, options ...string) (map[string]status, error) {
	out, err := r.git(ctx, append([]string{
		"status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all",
	}, options...)...)
	found := map[string]status{}
	for _, line := range fields(out) {
		switch line[0] {
		case '?', '!':
			found[strings.TrimSuffix(line[2:], "/")] = status{code: line[:1] + line[:1]}
		case 'u':
			found[strings.SplitN(line, " ", 11)[10]] = status{code: "UU"}
		case '1':
			f := strings.SplitN(line, " ", 9) // "1 XY SUB MODE MODE MODE ID ID PATH": HEAD, the index, the disk
			if f[1][0] == '.' || gitModes[f[4]] == 0 {
				f[7] = ""
			}
			found[f[8]] = status{code: f[1], staged: f[7]}
		}
	}
	return found, err
}

// Modified lists the tracked files whose changes a checkout of dir would discard: in submodules too if git recurses.
func (r *Repo) Modified(ctx context.Context, dir string) (names []string, err error) {
	if !r.hasProgram() {
		return nil, nil
	}
	now, err := r.status(ctx, "--untracked-files=no", "--", dir)
	names = slices.Sorted(maps.Keys(now))
	if recurse, _ := r.git(ctx, "config", "--bool", "submodule.recurse"); recurse != "true" || err != nil {
		return names, err
	}
	entries, err := r.entries(ctx, "")
	for _, file := range entries {
		if submodule := r.inner(file.path); file.mode == 0 && below(file.path, dir) && submodule.has("HEAD") {
			inside, insideErr := submodule.Modified(ctx, ".")
			names, err = append(names, joinEach(file.path, inside)...), cmp.Or(err, insideErr)
		}
	}
	return names, err
}

func isFile(mode fs.FileMode) bool { return mode.IsRegular() || mode&fs.ModeSymlink != 0 }

func below(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func unique(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func cleaned(names []string) (clean []string) {
	for _, name := range names {
		if name, err := local(name); err == nil {
			clean = append(clean, name)
		}
	}
	return unique(clean)
}

// parallel calls do for 0 to n-1, on every core.
func parallel(n int, do func(i int)) {
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		group.Go(func() {
			for i := w * n / workers; i < (w+1)*n/workers; i++ {
				do(i)
			}
		})
	}
	group.Wait()
}
