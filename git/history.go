package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const maxOutput = 30_000 // bytes of a query's answer

// Query answers what `git status`, `diff`, `log`, `show` or `blame` would, cut to 30 kB. ref and path may be empty;
// diff then compares the tracked files of the working tree with HEAD.
func (r *Repo) Query(ctx context.Context, what, ref, path string) (string, error) {
	path, err := local(path)
	if err := cmp.Or(err, checkRef(ref)); err != nil {
		return "", err
	}
	patch := []string{
		"--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", "--ignore-submodules=dirty",
		"--src-prefix=a/", "--dst-prefix=b/", // callers find file names by them, whatever the user has set
	}
	options := map[string][]string{
		"status": {"--porcelain", "--branch", "--ignore-submodules=dirty"},
		"diff":   patch,
		"log":    {"--no-color", "--max-count=50", "--date=short", "--format=%h %ad %an: %s"},
		"show":   append(patch, "--pretty=medium", "--stat", "--patch"),
		"blame":  {"--no-textconv", "--date=short"},
	}
	switch {
	case options[what] == nil:
		return "", fmt.Errorf("git %q is not offered; ask for status, diff, log, show or blame", what)
	case what == "blame" && path == ".":
		return "", fmt.Errorf("git blame needs the path of a file")
	case what == "diff" && ref == "":
		ref = cmp.Or(r.refs(ctx).Head, "HEAD")
	}
	args := append([]string{what}, options[what]...)
	if ref != "" && what != "status" {
		args = append(args, ref)
	}
	// Given just two operands, diff would compare them as files, even outside the repository.
	args = append(args, "--")
	if path != "." || what == "diff" {
		args = append(args, path)
	}
	out, err := r.output(ctx, maxOutput+1, nil, args)
	if isBinary([]byte(out)) {
		return "[binary content left out]\n", err
	}
	if len(out) > maxOutput {
		out = out[:maxOutput] + "\n[cut at 30 kB; name a path or a narrower ref for the rest]\n"
	}
	return strings.ToValidUTF8(out, "\ufffd"), err
}

// MergeBase returns the id of the commit at which HEAD left ref.
func (r *Repo) MergeBase(ctx context.Context, ref string) (string, error) {
	return r.mergeBase(ctx, ref, "HEAD")
}

func (r *Repo) mergeBase(ctx context.Context, ref, tip string) (string, error) {
	if err := cmp.Or(checkRef(ref), checkRef(tip)); err != nil {
		return "", err
	}
	id, err := r.git(ctx, "merge-base", ref, tip)
	if err == nil {
		return id, nil
	}
	switch shallow, broken := r.git(ctx, "rev-parse", "--is-shallow-repository"); {
	case broken != nil:
		return "", broken
	case shallow == "true":
		return "", fmt.Errorf("this shallow clone lacks the commit where %s left %s; fetch that branch and run "+
			"`git fetch --unshallow` (with actions/checkout, set fetch-depth: 0)", tip, ref)
	case foundNothing(err):
		return "", fmt.Errorf("%s shares no history with %s; name the branch that it started from", tip, ref)
	}
	return "", fmt.Errorf("cannot compare with %s; check the name, or fetch it: %w", ref, err)
}

// Commits lists the commits that to reaches and from does not, oldest first and without their Changes.
func (r *Repo) Commits(ctx context.Context, from, to string) ([]Commit, error) {
	if err := cmp.Or(checkRef(from), checkRef(to)); err != nil {
		return nil, err
	}
	return r.log(ctx, []string{to, "^" + from})
}

func (r *Repo) log(ctx context.Context, revs []string, options ...string) (commits []Commit, err error) {
	args := []string{"log", "-z", "--reverse", "--date-order", "--encoding=UTF-8", "--format=%H%n%P%n%at %ae %s%n%B"}
	out, err := r.feed(ctx, revs, slices.Concat(args, options, []string{"--stdin"})...)
	for _, record := range fields(out) {
		if f := strings.SplitN(record, "\n", 4); len(f) == 4 {
			c := Commit{ID: f[0], authorship: f[2], Message: strings.TrimRight(f[3], "\n")}
			c.parents = strings.Fields(cmp.Or(f[1], r.emptyTree()))
			c.Merge = len(c.parents) > 1
			commits = append(commits, c)
		}
	}
	return commits, err
}

// Reached returns those of the commits that HEAD or a branch still reaches.
func (r *Repo) Reached(ctx context.Context, ids []string) ([]string, error) {
	out, err := r.feed(ctx, ids, "rev-list", "--ignore-missing", "--stdin", "--not", "HEAD", "--branches", "--")
	lost := strings.Fields(out)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(lost, id) }), err
}

// treeID resolves a revision to its tree. A HEAD with no commit yet is the empty tree.
func (r *Repo) treeID(ctx context.Context, rev string) (string, error) {
	if err := checkRef(rev); err != nil {
		return "", err
	}
	id, err := r.git(ctx, "rev-parse", "--quiet", "--verify", rev+"^{tree}")
	switch {
	case !foundNothing(err):
		return id, err
	case rev == "HEAD":
		return r.emptyTree(), nil
	}
	return "", fmt.Errorf("there is no commit %s; check the name, or fetch it", rev)
}

func checkRef(ref string) error {
	if strings.HasPrefix(ref, "-") {
		return fmt.Errorf("%q is an option, not a ref; name a branch, a tag or a commit", ref)
	}
	return nil
}
