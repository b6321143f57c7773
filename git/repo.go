// Package git reads a repository: its root, files, history and changes.
//
// go-git serves what start-up needs, with no process: the root, the branch and the ignore rules. The git program
// serves the rest, since it reads every kind of repository and is several times faster on a large one. Paths are
// relative to the root and use "/". Only Commit and InstallHook write. Only Commit, and a partial clone's fetch in
// Since and Between, run anything that the repository's own configuration names, other than Git LFS and git-crypt.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
)

// Repo is a working tree, or a plain folder outside git. It is safe for concurrent use.
type Repo struct {
	Root  string   // absolute, with symlinks resolved
	InGit bool     // false for a plain folder
	Env   []string // the environment of child processes; nil means ours

	lib *gogit.Repository // nil where go-git cannot open the repository

	findEmpty sync.Once
	empty     string

	mu   sync.Mutex // held while a snapshot is taken
	last seen
}

// Open finds the working tree that holds dir. Outside git, the root is dir itself.
func Open(dir string) (*Repo, error) {
	abs, err := filepath.Abs(dir)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return nil, fmt.Errorf("open the folder %s: %w", dir, err)
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name the folder to work in", dir)
	}
	options := &gogit.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true}
	if lib, err := gogit.PlainOpenWithOptions(abs, options); err == nil {
		if tree, err := lib.Worktree(); err == nil {
			return &Repo{Root: tree.Filesystem.Root(), InGit: true, lib: lib}, nil
		}
	}
	// go-git refuses SHA-256, reftable, sparse checkouts and relative worktrees, whose root is still plain to see.
	for at := abs; ; at = filepath.Dir(at) {
		r := &Repo{Root: at, InGit: true}
		if own, _ := r.Dirs(); own != "" {
			return r, nil
		}
		if at == filepath.Dir(at) {
			return &Repo{Root: abs}, nil
		}
	}
}

// Dirs returns this working tree's git folder, and the one that all worktrees share. Both are "" outside git.
func (r *Repo) Dirs() (own, common string) {
	own = follow(r.Root, ".git", "gitdir:", filepath.Join(r.Root, ".git"))
	if _, err := os.Lstat(filepath.Join(own, "HEAD")); err != nil {
		return "", ""
	}
	return own, follow(own, "commondir", "", own)
}

// Incoming names the commit that an unfinished merge, cherry-pick or rebase is bringing in, or returns "".
func (r *Repo) Incoming() string {
	switch {
	case r.has("MERGE_HEAD"):
		return "MERGE_HEAD"
	case r.has("CHERRY_PICK_HEAD"):
		return "CHERRY_PICK_HEAD"
	case r.has("REBASE_HEAD") && (r.has("rebase-merge") || r.has("rebase-apply")): // git can leave the name behind
		return "REBASE_HEAD"
	}
	return ""
}

// own returns the path of a file in this working tree's git folder.
func (r *Repo) own(name string) string {
	dir, _ := r.Dirs()
	return filepath.Join(cmp.Or(dir, r.abs(".git")), name)
}

func (r *Repo) has(name string) bool {
	_, err := os.Lstat(r.own(name))
	return err == nil
}

// follow reads a file in dir that holds a folder's path after prefix.
func follow(dir, name, prefix, otherwise string) string {
	target := cmp.Or(strings.TrimSpace(strings.TrimPrefix(readText(filepath.Join(dir, name)), prefix)), otherwise)
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}

// Branch returns the current branch, even one with no commit yet. It is "" when HEAD is detached, and outside git.
func (r *Repo) Branch() string {
	if r.lib != nil {
		if head, err := r.lib.Reference(plumbing.HEAD, false); err == nil {
			return strings.TrimPrefix(head.Target().String(), "refs/heads/")
		}
	}
	name, _ := r.git(context.Background(), "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(name, "refs/heads/")
}

func (r *Repo) abs(path string) string { return filepath.Join(r.Root, filepath.FromSlash(path)) }

// local cleans a caller's path, giving "." for the root, and refuses one that leaves the root.
func local(path string) (string, error) {
	clean := filepath.Clean(path)
	if !filepath.IsLocal(clean) {
		return "", fmt.Errorf("%s is outside the repository; give a path relative to its root", path)
	}
	return filepath.ToSlash(clean), nil
}

// hasProgram reports whether the git program can serve this folder.
func (r *Repo) hasProgram() bool {
	_, err := exec.LookPath("git")
	return r.InGit && err == nil
}

// plain prepares git as the user would run it. A hook's GIT_DIR is dropped, since Open chose the repository, but
// its GIT_INDEX_FILE is kept: that index is what is being committed.
func (r *Repo) plain(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Root, r.Env, time.Second
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || strings.HasSuffix(name, "_PATHSPECS")
	})
	if !r.InGit {
		cmd.Err = fmt.Errorf("%s is not in a git repository; run `git init` there first", r.Root)
	} else if cmd.Err != nil {
		cmd.Err = fmt.Errorf("install git, which this needs: %w", cmd.Err)
	}
	return cmd
}

// reader prepares a git command that writes nothing, fetches nothing, and runs no program the repository names.
func (r *Repo) reader(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{
		"--no-pager", "--literal-pathspecs", "--work-tree=" + r.Root, "-c", "core.fsmonitor=",
		"-c", "core.quotePath=false", "-c", "log.showSignature=false", "-c", "diff.autoRefreshIndex=false",
	}
	if slices.Contains([]string{"status", "diff", "diff-index", "blame", "hash-object"}, args[0]) {
		for _, driver := range r.ownFilters(ctx) {
			// The value comes from the environment because -c cannot spell a filter with "=" in its name.
			for _, key := range []string{"clean", "smudge", "process", "required"} {
				options = append(options, "--config-env=filter."+driver+"."+key+"=EMPTY")
			}
		}
	}
	cmd := r.plain(ctx, append(options, args...)...)
	cmd.Env = append(cmd.Env,
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "LC_ALL=C", "EMPTY=")
	return cmd
}

// ownFilters names the content filters that the repository's configuration defines, which are never run. The user's
// own stay on, and so do Git LFS and git-crypt as they set themselves up.
func (r *Repo) ownFilters(ctx context.Context) (drivers []string) {
	usual := []string{"git-lfs clean -- %f", "git-lfs filter-process", `"git-crypt" clean`}
	out, _ := r.git(ctx, "config", "-z", "--show-scope", "--get-regexp", `^filter\..*\.(clean|process)$`)
	for f := fields(out); len(f) >= 2; f = f[2:] {
		key, command, _ := strings.Cut(f[1], "\n")
		if (f[0] == "local" || f[0] == "worktree") && !slices.Contains(usual, command) {
			drivers = append(drivers, key[len("filter."):strings.LastIndex(key, ".")])
		}
	}
	return unique(drivers)
}

// git runs a reading command and returns its output, less the final newline.
func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return r.feed(ctx, nil, args...)
}

// feed is git with lines on standard input.
func (r *Repo) feed(ctx context.Context, lines []string, args ...string) (string, error) {
	out, err := r.output(ctx, math.MaxInt64, lines, args)
	return strings.TrimSuffix(out, "\n"), err
}

// output runs a reading command, and stops it once it has printed most bytes.
func (r *Repo) output(ctx context.Context, most int64, lines, args []string) (string, error) {
	cmd := r.reader(ctx, args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(lines, "\n")), &stderr
	pipe, err := cmd.StdoutPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		return "", err
	}
	if _, err := io.CopyN(&stdout, pipe, most); !errors.Is(err, io.EOF) {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	} else if err := cmd.Wait(); err != nil && ctx.Err() == nil {
		return stdout.String(), fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return stdout.String(), ctx.Err()
}

// foundNothing reports git's exit status 1, which means an empty answer and not a failure.
func foundNothing(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

// fields splits the output of a command run with -z.
func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}
