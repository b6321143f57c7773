package git

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
)

const (
	linkMode = fs.ModeSymlink | fs.ModePerm
	maxNamed = 100 // paths on one command line; past that, git lists all and we choose
)

// entry is a file of a commit or of the index.
type entry struct {
	path, id string
	mode     fs.FileMode // 0 for a submodule, and for an absent file
	hidden   bool        // status passes over it: assume-unchanged or skip-worktree
}

func gitMode(octal string) fs.FileMode {
	switch octal {
	case "120000":
		return linkMode
	case "100755":
		return 0o755
	case "160000", "000000":
		return 0
	}
	return 0o644
}

// entries lists the files of a commit, or of the index when rev is "". Given names, it lists at least those.
func (r *Repo) entries(ctx context.Context, rev string, names ...string) ([]entry, error) {
	args := []string{"ls-files", "-z", "--stage", "-v"}
	if rev != "" {
		id, err := r.treeID(ctx, rev)
		if err != nil {
			return nil, err
		}
		args = withPaths([]string{"ls-tree", "-z", "-r", id}, names)
	}
	out, err := r.git(ctx, args...)
	var entries []entry
	for _, line := range fields(out) {
		about, name, _ := strings.Cut(line, "\t")
		if rev == "" { // "H 100644 ID 0"
			entries = append(entries, entry{name, about[9 : len(about)-2], gitMode(about[2:8]), about[0] != 'H'})
		} else { // "100644 blob ID"
			entries = append(entries, entry{name, about[strings.LastIndex(about, " ")+1:], gitMode(about[:6]), false})
		}
	}
	return entries, err
}

func withPaths(args, names []string) []string {
	if len(names) > maxNamed {
		names = nil
	}
	return slices.Concat(args, []string{"--"}, names)
}

// lookUp finds files in a commit. Where there is none, or no git program, it finds nothing.
func (r *Repo) lookUp(ctx context.Context, rev string, names []string) (map[string]entry, error) {
	found := map[string]entry{}
	if rev == "" || len(names) == 0 || !r.hasProgram() {
		return found, nil
	}
	entries, err := r.entries(ctx, rev, names...)
	for _, file := range entries {
		found[file.path] = file
	}
	return found, err
}

// contents loads files of a commit.
func (r *Repo) contents(ctx context.Context, rev string, names []string) (map[string]content, error) {
	found, err := r.lookUp(ctx, rev, names)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	blobs, err := r.objects(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.in.Close()
	files := map[string]content{}
	for _, name := range names {
		if files[name], err = blobs.read(found[name].id, found[name].mode); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Committed returns what HEAD holds of the named files. One that it lacks is nil.
func (r *Repo) Committed(ctx context.Context, names []string) (map[string][]byte, error) {
	files, err := r.contents(ctx, "HEAD", names)
	data := map[string][]byte{}
	for name, file := range files {
		data[name] = file.data
	}
	return data, err
}

// diff loads both sides of what a diff-tree or diff-index command lists: of the sorted names only, if there are any.
func (r *Repo) diff(ctx context.Context, names []string, command string, args ...string) ([]Change, error) {
	out, err := r.git(ctx, withPaths(append([]string{command, "-r", "--raw", "-z"}, args...), names)...)
	if err != nil || out == "" {
		return nil, err
	}
	blobs, err := r.objects(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.in.Close()
	var changes []Change
	for f := fields(out); len(f) >= 2; f = f[2:] {
		about, from := strings.Fields(f[0][1:]), "" // ":MODE MODE ID ID STATUS"
		if about[4][0] == 'R' {
			from, f = f[1], f[1:]
		}
		if _, wanted := slices.BinarySearch(names, f[1]); !wanted && names != nil {
			continue
		}
		before, err := blobs.read(about[2], gitMode(about[0]))
		after, afterErr := blobs.read(about[3], gitMode(about[1]))
		if err := cmp.Or(err, afterErr); err != nil {
			return nil, err
		}
		c := newChange(f[1], before, after)
		c.From = from
		if c.Old != nil || c.New != nil { // else a submodule
			changes = append(changes, c)
		}
	}
	return changes, nil
}
