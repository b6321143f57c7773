package guard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/shell"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Command is a command line with the repository's files that it visibly concerns. The rest is found only afterwards.
type Command struct {
	Script                  *shell.Script
	Uses                    []rules.Use
	Written, Moved, Removed []string
	Restored                []string // what it has git check out or restore

	secret string // says that it names a file which looks secret, if it does
}

// ReadCommand works out what a command line would touch, run in the starting folder.
func ReadCommand(w *workspace.Workspace, line string) (*Command, error) {
	script, err := shell.Parse(line)
	if err != nil {
		return nil, err
	}
	cmd := &Command{Script: script, Moved: filesBelow(w, script.Moves), Removed: filesBelow(w, script.Removes)}
	copies := pie.Filter(expand(w, script.Into), func(abs string) bool { return w.IsDir(filepath.Dir(abs)) })
	for _, abs := range append(expand(w, script.Writes), copies...) {
		cmd.Uses = append(cmd.Uses, w.Uses(rules.Written, abs)...)
		if rel, err := w.Rel(abs); err == nil && !w.IsDir(abs) {
			cmd.Written = append(cmd.Written, rel)
		}
	}
	restores := cmd.hasGit("checkout", "restore")
	for _, abs := range expand(w, script.Words) {
		resolved, _ := filepath.EvalSymlinks(abs)
		if resolved != "" || filepath.Ext(abs) != "" {
			cmd.Uses = append(cmd.Uses, w.Uses(rules.Touched, abs)...)
		}
		if resolved != "" && (w.Private(abs) || w.Private(resolved)) {
			cmd.secret = "it names " + filepath.Base(abs) + ", which looks secret"
		}
		if rel, err := w.Inside(abs); err == nil && restores {
			cmd.Restored = append(cmd.Restored, rel)
			if dir := path.Dir(rel); dir != "." { // which may be a repository of its own
				cmd.Restored = append(cmd.Restored, dir)
			}
		}
	}
	return cmd, nil
}

func (cmd *Command) hasGit(subcommands ...string) bool {
	return slices.ContainsFunc(cmd.Script.Commands, func(args []string) bool {
		return len(args) > 1 && args[0] == "git" && slices.Contains(subcommands, args[1])
	})
}

// expand makes absolute paths of a command's words, as the shell would.
func expand(w *workspace.Workspace, words []string) (paths []string) {
	isDotFile := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	for _, word := range words {
		if workspace.InHome(word) {
			word = w.Abs(word)
		} else if !filepath.IsAbs(word) {
			word = filepath.Join(w.Abs(w.Base.Dir), word)
		}
		matches, _ := filepath.Glob(word)
		if !isDotFile(word) { // the shell's wildcards pass over those
			matches = pie.FilterNot(matches, isDotFile)
		}
		if len(matches) == 0 {
			matches = []string{word}
		}
		paths = append(paths, matches...)
	}
	return paths[:min(len(paths), workspace.MaxNamed)]
}

func filesBelow(w *workspace.Workspace, words []string) (files []string) {
	for _, place := range expand(w, words) {
		_ = filepath.WalkDir(place, func(name string, entry fs.DirEntry, err error) error {
			rel, outside := w.Inside(name)
			if outside != nil || len(files) > 10*workspace.MaxNamed {
				return fs.SkipAll
			}
			if err == nil && !entry.IsDir() {
				files = append(files, rel)
			}
			return nil
		})
	}
	return files
}

func (g *Guard) beforeCommand(ctx context.Context, view workspace.View, cmd *Command) (Verdict, error) {
	g.State.Turn.Commands++
	checks := g.checks(view)
	// A nested rule speaks of commands that run in its folder, or name something there.
	near := pie.Filter(checks, func(c rules.Check) bool {
		named := slices.ContainsFunc(cmd.Uses, func(u rules.Use) bool { return strings.HasPrefix(u.Target, c.Dir) })
		return named || strings.HasPrefix(g.Workspace.Base.Dir, c.Dir)
	})
	v := Verdict{Reason: cmp.Or(cmd.Script.Destructive(), cmd.secret)}
	for _, simple := range cmd.Script.Commands {
		v = g.add(v, check.Command(near, simple)...)
	}
	var changes []git.Change
	for _, path := range slices.Concat(cmd.Written, cmd.Moved, cmd.Removed) {
		c := git.Change{Path: path, New: []byte{0}} // as yet unknown: only the checks of paths look at a binary file
		if g.Workspace.Exists(path) {
			c.Old = []byte{}
		}
		if _, worked := g.Turn.SinceStart(c); !worked { // else it may be putting the file back
			changes = append(changes, c)
		}
		if v.Reason == "" && view.Guarded(path) {
			v.Reason = fmt.Sprintf("it changes %s, which holds rules or settings", path)
		}
	}
	v = g.add(v, g.judge(ctx, view, changes).Violations...)
	commit, commits := cmd.Script.Commit()
	if !commits || v.Denies() || len(checks) == 0 || !g.Workspace.Repo.InGit {
		return v, nil
	}
	committing, err := g.beforeGitCommit(ctx, commit)
	committing.Reason, committing.Warnings = v.Reason, v.Warnings // the commit's own are told once it is made
	return committing, err
}

// Scope returns what is watched even if git ignores it: rule files, what a check protects, and what cmd, which may be
// nil, visibly changes.
func (g *Guard) Scope(view workspace.View, cmd *Command) (scope ledger.Scope) {
	if cmd != nil {
		scope.Files = slices.Concat(cmd.Written, cmd.Moved, cmd.Removed)
		scope.Git, scope.OnlyGit = cmd.Script.Restores()
	}
	ruleFiles := pie.Map(view.Set.Rules, func(r *rules.Rule) string { return r.Path })
	scope.Files = append(scope.Files, pie.Filter(pie.FilterNot(ruleFiles, workspace.InHome), g.Workspace.Exists)...)
	checks := about(check.Paths, g.checks(view))
	for _, c := range checks {
		for _, pattern := range pie.Filter(c.In, func(pattern string) bool { return pattern[0] != '!' }) {
			literal := pattern[:strings.IndexAny(pattern+"*", "*?[{")]
			scope.Dirs = append(scope.Dirs, path.Dir(c.Dir+strings.TrimPrefix(literal, "/")+"x"))
		}
	}
	scope.Covers = func(file string) bool {
		return slices.ContainsFunc(checks, func(c rules.Check) bool { return c.Covers(file) })
	}
	return scope
}

// After judges the files that a command changed, since the turn began, and its commits. cmd is nil for no command line.
func (g *Guard) After(ctx context.Context, cmd *Command, changes []git.Change, commits []git.Commit) (Verdict, error) {
	if cmd != nil && cmd.hasGit("rebase", "cherry-pick", "pull", "am") && !cmd.hasGit("commit") {
		ids := pie.Map(commits, func(c git.Commit) string { return c.ID })
		g.State.Turn.Replayed = append(g.State.Turn.Replayed, ids...)
	}
	var err error
	if len(changes) > 0 {
		g.Changed()
		changes, err = g.Turn.Work(ctx, git.Paths(changes)...)
	}
	return g.verdict(g.judge(ctx, g.rulesOf(pathsIn(changes, commits)), changes, commits...)), err
}

// BeforeCommit judges the author's part in a commit of these changes against HEAD, and its message if known.
func (g *Guard) BeforeCommit(ctx context.Context, changes []git.Change, message string) (Verdict, error) {
	session, err := g.Session()
	if err != nil {
		return Verdict{}, err
	}
	var own []git.Change
	for _, c := range changes {
		if sinceStart, worked := session.SinceStart(c); worked {
			sinceStart.Known = slices.Concat(sinceStart.Known, c.Known, [][]byte{c.Old})
			own = append(own, sinceStart)
		}
	}
	paths := git.Paths(changes)
	view := g.rulesOf(paths)
	checks := concerning(g.checks(view), paths)
	v := g.verdict(g.judge(ctx, view, own))
	if message != "" && g.Workspace.Repo.Incoming() == "" {
		v = g.add(v, check.Message(checks, message)...)
	}
	v.Due = pie.Filter(checks, func(c rules.Check) bool { return c.BeforeCommit })
	return v, nil
}

// WithCommand adds to a verdict one simple command that is run for the author.
func (g *Guard) WithCommand(v Verdict, args ...string) Verdict {
	return g.add(v, check.Command(g.checks(g.Rules()), args)...)
}

// beforeGitCommit judges what a command would commit: the index, with what the command stages taken from the disk.
func (g *Guard) beforeGitCommit(ctx context.Context, commit shell.Commit) (Verdict, error) {
	onDisk, diskErr := g.Workspace.Repo.Worktree(ctx)
	staged, indexErr := g.Workspace.Repo.Staged(ctx)
	if err := cmp.Or(diskErr, indexErr); err != nil {
		return Verdict{}, err
	}
	var places []string
	for _, abs := range expand(g.Workspace, commit.Paths) {
		if rel, err := g.Workspace.Inside(abs); err == nil {
			places = append(places, strings.TrimPrefix(rel+"/", "./"))
		}
	}
	all := commit.All && (g.Workspace.Base.Dir == "" || len(places) == 0) // in a subfolder, "git add ." stays there
	stagedAnew := func(c git.Change) bool {
		return all || slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(c.Path+"/", place) })
	}
	staged = slices.DeleteFunc(staged, stagedAnew)
	v, err := g.BeforeCommit(ctx, slices.Concat(staged, pie.Filter(onDisk, stagedAnew)), commit.Message)
	if err != nil || v.Denies() || len(v.Due) == 0 {
		return v, err
	}
	// A run check sees the disk, so it says nothing of a commit that would hold something else.
	must := fmt.Sprintf("%s:%d must be checked just before a commit", v.Due[0].Path, v.Due[0].Line)
	if commit.Chained {
		return Verdict{Refusal: must + "; run git commit on its own, or after git add only"}, nil
	}
	for _, c := range staged {
		same := func(now git.Change) bool { return now.Path == c.Path && bytes.Equal(now.New, c.New) }
		covered := slices.ContainsFunc(v.Due, func(due rules.Check) bool { return due.Covers(c.Path) })
		if c.New != nil && covered && !slices.ContainsFunc(onDisk, same) {
			reason := fmt.Sprintf("%s, and %s is staged in another version than is on disk; stage it again", must, c.Path)
			return Verdict{Refusal: reason}, nil
		}
	}
	return v, nil
}
