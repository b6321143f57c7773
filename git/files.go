package git

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Files lists the files and symlinks that exist in and below dir, tracked or not, sorted. It leaves out what git
// ignores, and the contents of submodules and nested repositories.
func (r *Repo) Files(ctx context.Context, dir string) ([]string, error) {
	dir, err := local(dir)
	if err != nil {
		return nil, err
	}
	if !r.hasProgram() {
		files, _, err := r.walk(ctx, dir)
		return files, err
	}
	out, err := r.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", literal+dir)
	if err != nil {
		return nil, err
	}
	files := unique(fields(out))
	parallel(len(files), func(i int) {
		if info, err := os.Lstat(r.abs(files[i])); err != nil || !isFile(info.Mode()) {
			files[i] = ""
		}
	})
	return slices.DeleteFunc(files, func(name string) bool { return name == "" }), nil
}

// walk is Files without the git program. It also returns the files and folders that it passed over.
func (r *Repo) walk(ctx context.Context, within string) (files, skipped []string, err error) {
	var visit func(dir string, depth int, rules []ignoreRule)
	visit = func(dir string, depth int, rules []ignoreRule) {
		entries, err := os.ReadDir(r.abs(dir))
		if err != nil || ctx.Err() != nil {
			skipped = append(skipped, dir)
			return
		}
		rules = r.rulesIn(dir, depth, rules)
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case !below(name, within) && !below(within, name):
			case ignores(rules, strings.Split(name, "/"), entry.IsDir()):
				skipped = append(skipped, name)
			case entry.IsDir():
				visit(name, depth+1, rules)
			case isFile(entry.Type()) && below(name, within):
				files = append(files, name)
			}
		}
	}
	visit(".", 0, r.excludes())
	return unique(files), skipped, ctx.Err()
}

// status is what differs from HEAD or the index.
type status struct {
	codes  map[string]string // git's two letters, with "." for no change; "??" is untracked and "!!" ignored
	staged map[string]entry  // the index's version, where it is not HEAD's
}

func (r *Repo) status(ctx context.Context, options ...string) (status, error) {
	out, err := r.git(ctx, append([]string{
		"status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all",
	}, options...)...)
	s := status{codes: map[string]string{}, staged: map[string]entry{}}
	for _, line := range fields(out) {
		switch line[0] {
		case '?', '!':
			s.codes[strings.TrimSuffix(line[2:], "/")] = line[:1] + line[:1]
		case 'u':
			s.codes[strings.SplitN(line, " ", 11)[10]] = "UU"
		case '1':
			f := strings.SplitN(line, " ", 9) // "1 XY SUB MODE MODE MODE ID ID PATH": HEAD, the index, the disk
			s.codes[f[8]] = f[1]
			if f[1][0] != '.' {
				s.staged[f[8]] = entry{path: f[8], id: f[7], mode: gitMode(f[4])}
			}
		}
	}
	return s, err
}

// Modified lists the tracked files in and below dir whose changes a checkout of dir would discard. With
// submodule.recurse, that takes in the files of submodules.
func (r *Repo) Modified(ctx context.Context, dir string) (names []string, err error) {
	if !r.hasProgram() {
		return nil, nil
	}
	now, err := r.status(ctx, "--untracked-files=no", "--", dir)
	names = slices.Sorted(maps.Keys(now.codes))
	if recurse, _ := r.git(ctx, "config", "--bool", "submodule.recurse"); recurse != "true" || err != nil {
		return names, err
	}
	entries, err := r.entries(ctx, "")
	for _, file := range entries {
		submodule := &Repo{Root: r.abs(file.path), InGit: true, Env: r.Env}
		if file.mode == 0 && below(file.path, dir) && submodule.has("HEAD") {
			inside, insideErr := submodule.Modified(ctx, ".")
			err = cmp.Or(err, insideErr)
			for _, name := range inside {
				names = append(names, file.path+"/"+name)
			}
		}
	}
	return names, err
}

func isFile(mode fs.FileMode) bool { return mode.IsRegular() || mode&fs.ModeSymlink != 0 }

func below(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func unique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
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
