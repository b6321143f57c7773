package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

const maxNamed = 100 // paths on one command line; past that, git lists all and we choose

func withPaths(names []string, args ...string) []string {
	if len(names) > maxNamed {
		names = nil
	}
	return slices.Concat(args, []string{"--"}, names)
}

// gitModes gives 0 for a submodule, and for an absent file.
var gitModes = map[string]fs.FileMode{"100644": 0o644, "100664": 0o644, "100755": 0o755, "120000": linkMode}

// entry is a file of a commit or of the index.
type entry struct {
	path, id string
	mode     fs.FileMode
	hidden   bool // status passes over it: assume-unchanged or skip-worktree
}

// entries lists the files of a tree, or of the index when tree is "".
func (r *Repo) entries(ctx context.Context, tree string) (entries []entry, err error) {
	args := []string{"ls-files", "-z", "--stage", "-v"}
	if tree != "" {
		args = []string{"ls-tree", "-z", "-r", tree}
	}
	out, err := r.git(ctx, args...)
	for _, line := range fields(out) {
		about, name, _ := strings.Cut(line, "\t")
		if tree == "" { // "H 100644 ID 0"
			entries = append(entries, entry{name, about[9 : len(about)-2], gitModes[about[2:8]], about[0] != 'H'})
		} else { // "100644 blob ID"
			entries = append(entries, entry{name, about[strings.LastIndex(about, " ")+1:], gitModes[about[:6]], false})
		}
	}
	return entries, err
}

// objects reads git's objects through one `git cat-file`, because a process for each would cost more than all else.
type objects struct {
	in  io.WriteCloser
	out *bufio.Reader
}

// objects starts a process that ends when in is closed or ctx ends.
func (r *Repo) objects(ctx context.Context) (*objects, error) {
	cmd := r.reader(ctx, "cat-file", "--batch")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return &objects{in: in, out: bufio.NewReader(out)}, nil
}

// read loads a blob. With no mode, the file is absent.
func (o *objects) read(id string, mode fs.FileMode) (content, error) {
	if mode == 0 {
		return content{}, nil
	}
	fmt.Fprintln(o.in, id) // a failure shows in the reply
	header, _ := o.out.ReadString('\n')
	var size int64
	if _, err := fmt.Sscan(header, new(string), new(string), &size); err != nil {
		return content{}, fmt.Errorf("git cannot read object %s; in a partial clone, run `git show %[1]s` to fetch it", id)
	}
	if size > maxFile {
		_, err := io.CopyN(io.Discard, o.out, size+1)
		return standIn(size, mode), err
	}
	data := make([]byte, size+1) // a newline follows
	_, err := io.ReadFull(o.out, data)
	return content{data: data[:size:size], mode: mode}, err
}

// diff loads both sides of what a diff-tree or diff-index command lists: of the sorted names only, if there are any.
func (r *Repo) diff(ctx context.Context, names []string, args ...string) (changes []Change, err error) {
	out, err := r.git(ctx, withPaths(names, append(args, "-r", "--raw", "-z")...)...)
	if err != nil || out == "" {
		return nil, err
	}
	blobs, err := r.objects(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.in.Close()
	for f := fields(out); len(f) >= 2; f = f[2:] {
		about, from := strings.Fields(f[0][1:]), "" // ":MODE MODE ID ID STATUS"
		if about[4][0] == 'R' {
			from, f = f[1], f[1:]
		}
		if _, wanted := slices.BinarySearch(names, f[1]); !wanted && names != nil {
			continue
		}
		before, err := blobs.read(about[2], gitModes[about[0]])
		after, afterErr := blobs.read(about[3], gitModes[about[1]])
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

// contents loads files of a commit or a tree. Outside git, rev is "".
func (r *Repo) contents(ctx context.Context, rev string, names []string) (map[string]content, error) {
	files := map[string]content{}
	if rev == "" || len(names) == 0 {
		return files, nil
	}
	changes, err := r.diff(ctx, unique(slices.Clone(names)), "diff-tree", r.emptyTree(), rev)
	for _, c := range changes {
		files[c.Path] = content{c.New, c.NewMode, c.Omitted}
	}
	return files, err
}

// Committed returns what HEAD holds of the named files, which is nothing if git cannot say.
func (r *Repo) Committed(ctx context.Context, names []string) map[string][]byte {
	files, _ := r.contents(ctx, "HEAD", names)
	data := map[string][]byte{}
	for name, file := range files {
		data[name] = file.data
	}
	return data
}

// emptyTree returns an id that git always knows, and that stands for the time before the first commit.
func (r *Repo) emptyTree() string {
	r.findEmpty.Do(func() { r.empty, _ = r.git(context.Background(), "hash-object", "-t", "tree", "--stdin") })
	return r.empty
}
