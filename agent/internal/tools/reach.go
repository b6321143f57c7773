package tools

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
)

const whereToLook = "paths start at the working folder, and list shows what there is"

//go:embed dependencies.txt
var dependencies string

// packages matches the folders that hold dependencies wherever they lie.
var packages = text.Lazy(`[/\\](node_modules|site-packages|dist-packages|gems)([/\\]|$)`)

// reach returns the path of what may be read: in the repository, a dependency, or one of the user's skills in force.
func (v *View) reach(typed string) (string, error) {
	rel, err := v.Rel(typed)
	if err == nil {
		return rel, nil
	}
	folders := text.Folders(dependencies, os.Environ())
	for _, e := range v.Sent.Entries {
		if e.InForce() && e.Skill() && workspace.InHome(e.Path) {
			folders = append(folders, v.Abs(path.Dir(e.Path)))
		}
	}
	resolved, _ := filepath.EvalSymlinks(v.Locate(typed))
	holds := func(folder string) bool {
		folder, _ = filepath.EvalSymlinks(folder)
		below, err := filepath.Rel(folder, resolved)
		return folder != "" && err == nil && filepath.IsLocal(below)
	}
	if packages().MatchString(resolved) || slices.ContainsFunc(folders, holds) {
		return resolved, nil
	}
	return "", Refusal{err}
}

// search is the files that list or grep was asked about, as their innermost repository names them.
type search struct {
	repo   *git.Repo
	files  []string
	prefix string // of all their names
}

func (v *View) search(ctx context.Context, typed, glob string) (s search, err error) {
	target, err := v.reach(typed)
	if err != nil {
		return s, err
	}
	if !v.Exists(target) {
		return s, fmt.Errorf("there is no %s; %s", typed, whereToLook)
	}
	folder := v.Abs(target)
	if !v.IsDir(folder) {
		folder = filepath.Dir(folder)
	}
	s.repo, err = git.Open(folder)
	if err != nil {
		return s, err
	}
	s.repo.Env = v.Repo.Env
	within, _ := filepath.Rel(s.repo.Root, v.Abs(target)) // both are absolute
	folder, _ = filepath.Rel(s.repo.Root, folder)
	s.prefix = strings.TrimPrefix(filepath.ToSlash(folder)+"/", "./")
	s.files, err = s.repo.Searched(ctx, within)
	if glob == "" || err != nil {
		return s, err
	}
	covers, err := rules.Glob(s.prefix, strings.TrimPrefix(glob, s.prefix))
	s.files = slices.DeleteFunc(s.files, func(file string) bool { return !covers(file) })
	return s, err
}

// path returns one of a search's files as reach would.
func (s search) path(v *View, file string) string {
	abs := filepath.Join(s.repo.Root, file)
	rel, _ := v.Inside(abs)
	return cmp.Or(rel, abs)
}
