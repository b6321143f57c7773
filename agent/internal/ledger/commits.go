package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"ruleagent/git"
)

// recordCommits records the commits and stashes that a command made, and returns the commits.
func (w *Watch) recordCommits(ctx context.Context, trace git.Trace) (commits []git.Commit, err error) {
	made := slices.Concat(trace.Commits, trace.Stashes)
	made = slices.DeleteFunc(made, func(c git.Commit) bool { return w.t.history.made(c.ID) })
	known, err := w.knownBefore(ctx, made)
	for _, c := range made {
		record := commit{ID: c.ID, Message: c.Message, Merge: c.Merge}
		record.Stash = slices.ContainsFunc(trace.Stashes, func(stash git.Commit) bool { return stash.ID == c.ID })
		for i := range c.Changes {
			change := &c.Changes[i]
			change.Known = append(change.Known, known[change.Path]...)
			change.Path = string(inRepo(change.Path))
			touched := w.t.history.of(name(change.Path)).touched()
			if !touched && w.stored.OnlyGit {
				change.Known = append(change.Known, change.New)
			}
			if isKnown(*change) && (!touched || record.Stash) {
				continue
			}
			s, saveErr := w.t.l.stepOf(*change, true)
			record.Files, err = append(record.Files, s), cmp.Or(err, saveErr)
		}
		err = cmp.Or(err, w.t.record(entry{Commit: &record}))
		if !record.Stash {
			paired, pairErr := git.PairRenames(ctx, c.Changes)
			c.Changes, err = paired, cmp.Or(err, pairErr)
			commits = append(commits, c)
		}
	}
	return commits, err
}

// knownBefore returns, for each file of the commits, the versions from before the command that are not the agent's.
func (w *Watch) knownBefore(ctx context.Context, commits []git.Commit) (map[string][][]byte, error) {
	var paths []string
	for _, c := range commits {
		for _, change := range c.Changes {
			paths = append(paths, change.Path)
		}
	}
	if paths == nil {
		return nil, nil
	}
	known, err := w.snapshot.Versions(ctx, paths)
	for path, versions := range known {
		tr := w.t.history.of(inRepo(path))
		known[path] = w.t.l.notTheAgents(tr, versions[0])
		if !tr.touched() {
			known[path] = append(known[path], versions...)
		} else if tr.worked {
			known[path] = append(known[path], w.t.l.blobs.all([]string{tr.base.Key})...)
		}
	}
	return known, err
}

// Commits returns the turn's commits, adopted ones too, that a branch or HEAD still reaches. Each file appears once,
// in the newest commit that touched it, against what it held before the first.
func (t *Turn) Commits(ctx context.Context) ([]git.Commit, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	reached, err := t.l.reached(ctx, t.history.commits)
	if err != nil {
		return nil, err
	}
	commits := make([]git.Commit, len(reached))
	files, newest := map[name]step{}, map[name]int{}
	for i, c := range reached {
		commits[i] = git.Commit{ID: c.ID, Message: c.Message, Merge: c.Merge}
		for _, s := range c.Files {
			if earlier, ok := files[s.Path]; ok {
				s.Old, s.Known = earlier.Old, slices.Concat(earlier.Known, s.Known)
			}
			files[s.Path], newest[s.Path] = s, i
		}
	}
	var changes []git.Change
	for _, n := range slices.Sorted(maps.Keys(files)) {
		if c, err := t.l.load(files[n]); err == nil && files[n].Old.Key != files[n].New.Key { // else it was pruned
			changes = append(changes, c)
		}
	}
	changes, err = git.PairRenames(ctx, changes)
	for _, c := range changes {
		in := &commits[newest[name(c.Path)]]
		in.Changes = append(in.Changes, c)
	}
	return commits, err
}

func (l *Ledger) reached(ctx context.Context, commits []commit) ([]commit, error) {
	var ids []string
	for _, c := range commits {
		if !c.Stash {
			ids = append(ids, c.ID)
		}
	}
	if ids == nil {
		return nil, nil
	}
	ids, err := l.repo.Reached(ctx, ids)
	return slices.DeleteFunc(slices.Clone(commits), func(c commit) bool { return !slices.Contains(ids, c.ID) }), err
}

// load is the reverse of stepOf.
func (l *Ledger) load(s step) (git.Change, error) {
	before, err := l.blobs.Get(s.Old.Key)
	now, newErr := l.blobs.Get(s.New.Key)
	return git.Change{
		Path: string(s.Path), Old: before, New: now, OldMode: s.Old.mode(), NewMode: s.New.mode(),
		Omitted: s.Old.Omitted || s.New.Omitted, Known: l.blobs.all(s.Known),
	}, cmp.Or(err, newErr)
}
