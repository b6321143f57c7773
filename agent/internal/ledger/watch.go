package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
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

// Watch is the state of the files before a command.
type Watch struct {
	t        *Turn
	file     string
	snapshot *git.Snapshot
	late     bool // its process was killed
	stored   storedWatch
}

type storedWatch struct {
	Version      int
	Git, OnlyGit bool
	Steps        int // that the turn had taken
	Snapshot     []byte
}

// Effect is what a command did.
type Effect struct {
	Changes   []git.Change // with renames paired, and less what merely arrived
	Discarded []string     // paths whose uncommitted work, not the agent's own, it replaced from a commit
	Commits   []git.Commit // those that it made, each with its changes against its first parent
}

// Watch saves what a command could destroy. After an error, the command must not run.
func (t *Turn) Watch(ctx context.Context, scope Scope) (*Watch, error) {
	leave, err := t.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	w := &Watch{t: t, file: fmt.Sprintf("%s.%d%s", t.stem, time.Now().UnixNano(), watchEnding)}
	w.stored = storedWatch{Version: formatVersion, Git: scope.Git || scope.OnlyGit, OnlyGit: scope.OnlyGit}
	w.stored.Steps = t.history.steps
	// What the turn has changed stays in view even if git ignores it, so that its record has no gaps.
	named := slices.DeleteFunc(t.history.names(), func(n name) bool { return !t.history.of(n).worked })
	named = append(named, namesOf(scope.Files)...)
	covered, err := t.l.covered(ctx, scope)
	if err != nil {
		return nil, err
	}
	if w.snapshot, err = t.l.repo.Save(ctx, t.l.blobs, relative(named), covered); err != nil {
		return nil, err
	}
	if w.stored.Snapshot, err = w.snapshot.Encode(); err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(w.stored); err != nil {
		return nil, err
	}
	if err := store.Write(w.file, encoded.Bytes(), 0o600); err != nil {
		return nil, unsaved(err)
	}
	return w, nil
}

// covered lists the ignored files that the scope asks for.
func (l *Ledger) covered(ctx context.Context, scope Scope) ([]string, error) {
	if len(scope.Dirs) == 0 || scope.Covers == nil {
		return nil, nil
	}
	files, err := l.repo.IgnoredFiles(ctx, relative(namesOf(scope.Dirs)))
	return slices.DeleteFunc(files, func(file string) bool { return !scope.Covers(string(inRepo(file))) }), err
}

func (t *Turn) watchFiles() []string {
	return slices.DeleteFunc(t.l.list("", watchEnding), func(file string) bool {
		return !strings.HasPrefix(file, t.stem+".")
	})
}

func (t *Turn) resume(file string) (*Watch, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	w := &Watch{t: t, file: file, late: true}
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&w.stored)
	if err := cmp.Or(store.CheckUpTo(file, w.stored.Version, formatVersion), err); err != nil {
		return nil, err
	}
	w.snapshot, err = t.l.repo.Resume(t.l.blobs, w.stored.Snapshot)
	return w, err
}

// Done finds and records what changed. If only the recording fails, the effect is returned with the error.
func (w *Watch) Done(ctx context.Context) (Effect, error) {
	ctx = context.WithoutCancel(ctx) // a command that was interrupted has changed files too
	leave, err := w.t.enter(ctx)
	if err != nil {
		return Effect{}, err
	}
	defer leave()
	return w.finish(ctx)
}

func (w *Watch) finish(ctx context.Context) (effect Effect, err error) {
	t := w.t
	trace, err := w.snapshot.Trace(ctx, w.stored.Git, t.history.made)
	if err != nil {
		return effect, err
	}
	if !t.surveyed {
		maps.Copy(trace.Folders, t.folders)
		t.folders, t.surveyed = trace.Folders, true
	}
	recallErr := t.recall(trace)
	effect.Commits, err = w.recordCommits(ctx, trace)
	errs := []error{recallErr, err}
	var steps []step
	for _, c := range trace.Changes {
		c, isNew := w.unrecorded(c)
		if !isNew {
			continue
		}
		tr := t.history.of(name(c.Path))
		foreign := w.attribute(&c, tr, trace)
		s, err := t.l.stepOf(c, c.Dirty || !c.Committed || tr.touched()) // a switch may bring thousands that git has
		s.Foreign, s.Late = foreign, w.late
		s.Merged = w.stored.Git && trace.Mixed[s.Path.rel()]
		if tr.discards(s) {
			effect.Discarded = append(effect.Discarded, c.Path)
		}
		if !s.Foreign && !s.Committed && (s.Old != s.New || c.Omitted) {
			effect.Changes = append(effect.Changes, c)
		}
		steps = append(steps, s)
		errs = append(errs, err, t.recordFolders(s), t.record(entry{Step: &s}))
	}
	errs = append(errs, t.findRenames(ctx, steps))
	effect.Changes, err = git.PairRenames(ctx, effect.Changes)
	if err := cmp.Or(append(errs, err)...); err != nil {
		return effect, err
	}
	return effect, os.Remove(w.file)
}

// unrecorded returns the part of a change that the turn has not recorded since the watch began.
func (w *Watch) unrecorded(c git.Change) (rest git.Change, isNew bool) {
	c.Path = string(inRepo(c.Path))
	tr := w.t.history.of(name(c.Path))
	if tr.seen <= w.stored.Steps {
		return c, true
	}
	if data, err := w.t.l.blobs.Get(tr.last.Key); err == nil {
		c.Old, c.OldMode = data, cmp.Or(tr.last.mode(), c.NewMode)
	}
	return c, tr.last.Key != digest(c.New)
}

// attribute adds the stashes that are not the agent's to what is Known, and reports whether the change merely arrived.
func (w *Watch) attribute(c *git.Change, tr *track, trace git.Trace) (foreign bool) {
	rel := name(c.Path).rel()
	for _, data := range trace.Stashed[rel] {
		if !tr.wrote[digest(data)] {
			c.Known = append(c.Known, data)
		}
	}
	stashed := slices.ContainsFunc(trace.Stashes, func(stash git.Commit) bool {
		return slices.ContainsFunc(stash.Changes, func(in git.Change) bool { return in.Path == rel })
	})
	return isKnown(*c) || !tr.touched() && (c.Committed || w.stored.OnlyGit || stashed && c.New == nil)
}

func isKnown(c git.Change) bool {
	return slices.ContainsFunc(c.Known, func(data []byte) bool {
		return (data == nil) == (c.New == nil) && bytes.Equal(data, c.New)
	})
}

// discards reports whether a step replaces, from a commit, work that the file held before the turn. The agent may
// take back its own work, or a merge, without a word.
func (t *track) discards(s step) bool {
	first := append(t.steps, s)[0]
	replaced := s.Committed || s.Foreign && !s.Merged
	return replaced && s.Dirty && first.Old.Key != "" && first.Old.Key != s.New.Key && (first.Dirty || !first.Merged)
}

// recall takes up what earlier turns did to files that they stashed, now that the command may have brought it back.
func (t *Turn) recall(trace git.Trace) error {
	if len(trace.Stashed) == 0 {
		return nil
	}
	session, err := t.l.Session(t.about.Session)
	for _, c := range trace.Changes {
		n := inRepo(c.Path)
		earlier := session.history.of(n)
		own := slices.ContainsFunc(trace.Stashed[c.Path], func(data []byte) bool { return earlier.wrote[digest(data)] })
		if own && !c.Committed && !t.history.of(n).touched() {
			t.history.adopt(n, earlier)
		}
	}
	return err
}
