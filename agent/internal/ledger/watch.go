package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"ruleagent/agent/internal/store"
	"ruleagent/git"
)

// Scope is what is known of a command before it runs. Every file that git does not ignore is watched anyway.
type Scope struct {
	Files   []string // saved and watched even if ignored
	Dirs    []string // searched for ignored files that Covers accepts
	Covers  func(string) bool
	Git     bool // the command has git bring content from commits or the stash
	OnlyGit bool // and does nothing else to files
}

// Watch is the state of the files before a command. Its exported fields are stored.
type Watch struct {
	Version      int
	Git, OnlyGit bool
	Steps        int // that the turn had taken
	Snapshot     []byte
	Folders      map[name]fs.FileMode // as the turn found them

	t      *Turn
	file   string
	late   bool // its process was killed
	trace  git.Trace
	effect Effect
}

// Effect is what a command did.
type Effect struct {
	Changes   []git.Change // with renames paired, and less what merely arrived
	Discarded []string     // paths whose uncommitted work, not the agent's own, it replaced from a commit
	Commits   []git.Commit // those that it made, each with its changes against its first parent
}

// Watch saves what a command could destroy. After an error, the command must not run.
func (t *Turn) Watch(ctx context.Context, scope Scope) (*Watch, error) {
	w := &Watch{Version: formatVersion, Git: scope.Git || scope.OnlyGit, OnlyGit: scope.OnlyGit, t: t}
	return w, t.writing(ctx, func() error { return w.start(ctx, scope) })
}

func (w *Watch) start(ctx context.Context, scope Scope) error {
	t := w.t
	covered, listErr := t.l.repo.IgnoredFiles(ctx, relative(scope.Dirs))
	covered = slices.DeleteFunc(covered, func(file string) bool { return !scope.Covers(string(inRepo(file))) })
	// What the turn has changed stays in view even if git ignores it, so that its record has no gaps.
	named := slices.DeleteFunc(t.history.names(), func(n name) bool { return !t.history.of(n).worked })
	snapshot, unseen, err := t.l.repo.Save(ctx, t.l.blobs, append(relative(named), relative(scope.Files)...), covered)
	if t.folders["."] == 0 && err == nil {
		t.survey(".", unseen)
	}
	w.file = fmt.Sprintf("%s.%d%s", t.stem, time.Now().UnixNano(), watchEnding)
	w.Steps, w.Snapshot, w.Folders = t.history.steps, snapshot, t.folders
	var encoded bytes.Buffer
	if err := cmp.Or(listErr, err, gob.NewEncoder(&encoded).Encode(w)); err != nil {
		return err
	}
	return unsaved(store.Write(w.file, encoded.Bytes(), 0o600))
}

// survey notes a folder and those below it, since git lists no empty one.
func (t *Turn) survey(dir string, unseen map[string]bool) {
	entries, _ := os.ReadDir(t.l.abs(inRepo(dir)))
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" && !unseen[dir] {
			t.survey(path.Join(dir, entry.Name()), unseen)
		}
	}
	t.found(inRepo(dir))
}

// Done finds and records what changed. If only the recording fails, the effect is returned with the error.
func (w *Watch) Done(ctx context.Context) (Effect, error) {
	ctx = context.WithoutCancel(ctx) // a command that was interrupted has changed files too
	err := w.t.writing(ctx, func() error { return w.finish(ctx) })
	return w.effect, err
}

// finishLate is Done for a watch that a killed process left in a file.
func (t *Turn) finishLate(ctx context.Context, file string) error {
	w := &Watch{t: t, file: file, late: true, Folders: t.folders}
	data, err := os.ReadFile(file)
	err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(data)).Decode(w))
	if err := cmp.Or(store.CheckVersion(file, w.Version, formatVersion), err); err != nil {
		return err
	}
	return w.finish(ctx)
}

func (w *Watch) finish(ctx context.Context) (err error) {
	t := w.t
	w.trace, err = t.l.repo.Trace(ctx, t.l.blobs, w.Snapshot, w.Git, t.history.made)
	if err != nil {
		return err
	}
	w.recall()
	for _, c := range w.trace.Commits {
		if !t.history.made(c.ID) {
			w.recordCommit(ctx, c)
		}
	}
	for _, c := range w.trace.Changes {
		w.recordChange(c)
	}
	t.findMoves(ctx, w.effect.Changes...)
	w.effect.Changes, err = git.PairRenames(ctx, w.effect.Changes)
	if err := cmp.Or(t.failure, err); err != nil {
		return err
	}
	return os.Remove(w.file)
}

// recall takes up what earlier turns did to files that they stashed, now that the command may have brought it back.
func (w *Watch) recall() {
	if len(w.trace.Stashed) == 0 {
		return
	}
	session, err := w.t.l.Session(w.t.about.Session)
	w.t.note(err)
	for _, c := range w.trace.Changes {
		n, earlier := inRepo(c.Path), session.history.of(inRepo(c.Path))
		if !c.Committed && !w.t.history.of(n).touched() && slices.ContainsFunc(w.trace.Stashed[c.Path], earlier.isOwn) {
			w.t.history.open(n).account = earlier.account
		}
	}
}

// recordCommit records a commit or stash with its files of the agent's work, and adds earlier versions to their Known.
func (w *Watch) recordCommit(ctx context.Context, c git.Commit) {
	l, record := w.t.l, commit{ID: c.ID, Message: c.Message, Merge: c.Merge, Stash: c.Stash}
	for i := range c.Changes {
		change := &c.Changes[i]
		earlier, tr := w.trace.Earlier[change.Path], w.t.history.of(inRepo(change.Path))
		change.Path = string(inRepo(change.Path))
		change.Known = append(change.Known, l.known(&tr.account, earlier[0])...)
		switch {
		case tr.worked:
			change.Known = append(change.Known, l.blobs.all(cmp.Or(l.renamedFrom(&tr.account).base, tr.base).Key)...)
		case !tr.touched() && w.OnlyGit:
			change.Known = append(change.Known, change.New)
		case !tr.touched():
			change.Known = append(change.Known, earlier...)
		}
		if !change.IsKnown() || tr.touched() && !c.Stash {
			record.Files = append(record.Files, w.t.save(*change, true))
		}
	}
	w.t.record(entry{Commit: &record})
	if !c.Stash {
		paired, err := git.PairRenames(ctx, c.Changes)
		w.t.note(err)
		made := git.Commit{ID: c.ID, Message: c.Message, Merge: c.Merge, Changes: paired}
		w.effect.Commits = append(w.effect.Commits, made)
	}
}

// recordChange records the part of a change that the turn has not recorded since the watch began, and whose it is.
func (w *Watch) recordChange(c git.Change) {
	t, rel := w.t, c.Path
	c.Path = string(inRepo(rel))
	tr := t.history.of(name(c.Path))
	if tr.seen > w.Steps {
		if tr.last.Key == digest(c.New) {
			return
		} else if data, err := t.l.blobs.Get(tr.last.Key); err == nil {
			c.Old, c.OldMode = data, cmp.Or(tr.last.mode(), c.NewMode)
		}
	}
	c.Known = append(c.Known, slices.DeleteFunc(w.trace.Stashed[rel], tr.isOwn)...)
	s := t.save(c, !c.Committed || c.Dirty || tr.touched()) // a switch may bring thousands, which git has
	s.Foreign = c.IsKnown() || !tr.touched() && (c.Committed || w.OnlyGit || w.trace.PutAway[rel] && c.New == nil)
	s.Merged, s.Late = w.Git && w.trace.Mixed[rel], w.late
	if s.discards(tr.first(s)) {
		w.effect.Discarded = append(w.effect.Discarded, c.Path)
	}
	if !s.Foreign && !s.Committed && (s.Old != s.New || c.Omitted) {
		w.effect.Changes = append(w.effect.Changes, c)
	}
	t.recordStep(s)
}

// discards reports whether a step replaces, from a commit, work that the file held before the turn's first step. The
// agent may take back its own work, or a merge, without a word.
func (s step) discards(first step) bool {
	replaced := s.Committed || s.Foreign && !s.Merged
	return replaced && s.Dirty && first.Old.Key != "" && first.Old.Key != s.New.Key && (first.Dirty || !first.Merged)
}
