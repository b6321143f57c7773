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
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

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
	lib, err := gogit.PlainOpenWithOptions(abs, &gogit.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err == nil {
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
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return otherwise
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(data), prefix))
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
