package git

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

const maxSearched = "--max-count=1000" // the latest commits, which are searched for what a command brought in

// refs is which commits exist.
type refs struct {
	Head    string // the empty tree, before the first commit
	Tips    []string
	Stashes []string
}

func (r *Repo) refs(ctx context.Context) refs {
	now := refs{Head: r.emptyTree()}
	out, _ := r.git(ctx, "show-ref", "--head") // fails when there are none
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch name {
		case "refs/stash":
			stashes, _ := r.git(ctx, "rev-list", "--walk-reflogs", "--max-count=20", "refs/stash", "--") // the latest
			now.Stashes = strings.Fields(stashes)
			continue
		case "HEAD":
			now.Head = id
		}
		now.Tips = append(now.Tips, id)
	}
	return now
}

// source is a commit that content may have come from. It counts for the files in which it differs from base.
type source struct{ base, commit string }

// traceCommits finds the new commits, and makes Known what they and the command brought in.
func (s *Snapshot) traceCommits(ctx context.Context, t *Trace, now refs, brings bool, own func(string) bool) error {
	r := s.repo
	made, earlier, err := s.made(ctx, now)
	isOwn := func(from source) bool {
		return own(from.commit) || slices.ContainsFunc(made, func(c Commit) bool { return c.ID == from.commit })
	}
	all, authored := []source{{s.Refs.Head, now.Head}}, map[string]bool{}
	for _, c := range made {
		sources := slices.DeleteFunc(r.sourcesOf(ctx, c, earlier), isOwn)
		changes, diffErr := r.diff(ctx, nil, "diff-tree", c.parents[0], c.ID)
		c.Changes, err = changes, cmp.Or(err, diffErr, r.addKnown(ctx, changes, sources))
		for _, change := range changes {
			// Only what the other side of a merge holds exactly is not of this commit's making.
			authored[change.Path] = authored[change.Path] || !c.Merge || !change.IsKnown()
		}
		t.Commits = append(t.Commits, c)
		all = append(append(all, sources...), source{s.Refs.Head, c.parents[0]})
	}
	if brings {
		all = append(all, r.incoming(ctx)...)
	}
	err = cmp.Or(err, r.addKnown(ctx, t.Changes, slices.DeleteFunc(all, isOwn)))
	for i := range t.Changes {
		c := &t.Changes[i]
		c.Committed = c.Committed && !authored[c.Path]
		t.Mixed[c.Path] = c.Known != nil && !c.Committed
		if c.Committed && !isOwn(source{commit: now.Head}) {
			c.Known = append(c.Known, c.New)
		}
	}
	if err != nil || !brings {
		return err
	}
	return s.addFromHistory(ctx, t.Changes, own)
}

// made lists the unfetched commits that no earlier ref or reflog entry reaches, and those they may be copies of.
func (s *Snapshot) made(ctx context.Context, now refs) (made, earlier []Commit, err error) {
	r := s.repo
	if slices.Equal(now.Tips, s.Refs.Tips) {
		return nil, nil, nil
	}
	revs := []string{"HEAD"}
	for _, id := range slices.Concat(s.Refs.Tips, s.Refs.Stashes, s.Reflog) {
		revs = append(revs, "^"+id)
	}
	made, err = r.log(ctx, revs, "--ignore-missing", "--branches")
	if err != nil || len(made) == 0 {
		return nil, nil, err
	}
	for line := range strings.Lines(readText(r.own("FETCH_HEAD"))) {
		id, _, _ := strings.Cut(line, "\t")
		revs = append(revs, "^"+id)
	}
	unfetched, err := r.feed(ctx, revs, "rev-list", "--ignore-missing", "--branches", "--stdin")
	// A commit that was pushed and then pulled counts as fetched, but the reflog knows that it was made here.
	reflog, _ := r.git(ctx, "log", "--walk-reflogs", "--max-count=100", "--format=%H %gs", "HEAD", "--")
	made = slices.DeleteFunc(made, func(c Commit) bool {
		return !strings.Contains(unfetched, c.ID) && !strings.Contains(reflog, c.ID+" commit")
	})
	earlier, _ = r.log(ctx, append([]string{"FETCH_HEAD"}, s.Refs.Tips...), "--ignore-missing", maxSearched)
	return made, earlier, err
}

// sourcesOf returns what a commit merged, reverted, or was copied from.
func (r *Repo) sourcesOf(ctx context.Context, c Commit, earlier []Commit) (sources []source) {
	for _, parent := range c.parents[1:] {
		sources = append(sources, r.merged(ctx, c.parents[0], parent))
	}
	for _, m := range regexp.MustCompile(`(?m)^This reverts commit (\w+)`).FindAllStringSubmatch(c.Message, 20) {
		undone := r.picked(ctx, m[1])
		sources = append(sources, source{undone.commit, undone.base})
	}
	for _, original := range earlier {
		if original.authorship == c.authorship {
			sources = append(sources, source{original.parents[0], original.ID})
		}
	}
	return sources
}

// incoming returns what an unfinished merge, squash, cherry-pick, rebase or revert is bringing in.
func (r *Repo) incoming(ctx context.Context) (sources []source) {
	ids := regexp.MustCompile(`(?m)^(?:commit )?([0-9a-f]{40,})$`)
	heads := ids.FindAllStringSubmatch(readText(r.own("MERGE_HEAD")), -1)
	for _, m := range append(heads, ids.FindAllStringSubmatch(readText(r.own("SQUASH_MSG")), 1)...) {
		sources = append(sources, r.merged(ctx, "HEAD", m[1]))
	}
	if name := r.Incoming(); name != "" && name != "MERGE_HEAD" {
		sources = append(sources, r.picked(ctx, name))
	}
	if r.has("REVERT_HEAD") {
		undone := r.picked(ctx, "REVERT_HEAD")
		sources = append(sources, source{undone.commit, undone.base})
	}
	return sources
}

func (r *Repo) merged(ctx context.Context, ours, theirs string) source {
	base, _ := r.git(ctx, "merge-base", ours, theirs) // they may share no history
	return source{cmp.Or(base, r.emptyTree()), theirs}
}

// picked returns what one commit changed, which is nothing if there is no such commit.
func (r *Repo) picked(ctx context.Context, rev string) source {
	if commits, _ := r.log(ctx, []string{rev}, "--max-count=1"); commits != nil {
		return source{commits[0].parents[0], commits[0].ID}
	}
	return source{}
}

// addKnown adds the sources' versions to changes, which are in order of path.
func (r *Repo) addKnown(ctx context.Context, changes []Change, sources []source) (err error) {
	names := pathsOf(changes)
	for _, from := range sources {
		if len(changes) == 0 || from.base == from.commit {
			continue
		}
		theirs, diffErr := r.diff(ctx, names, "diff-tree", from.base, from.commit)
		err = cmp.Or(err, diffErr)
		for _, c := range theirs {
			i, _ := slices.BinarySearch(names, c.Path)
			changes[i].Known = append(changes[i].Known, c.New)
		}
	}
	return err
}

// addFromHistory makes content Known if an earlier commit has it at that path, as after `git checkout REF -- FILE`.
func (s *Snapshot) addFromHistory(ctx context.Context, changes []Change, own func(string) bool) error {
	var unknown []*Change
	var names []string
	for i, c := range changes {
		if c.NewMode != 0 && c.NewMode.IsRegular() && !c.IsKnown() && len(names) < maxNamed {
			unknown, names = append(unknown, &changes[i]), append(names, c.Path)
		}
	}
	if len(names) == 0 || len(s.Refs.Tips) == 0 {
		return nil
	}
	ids, err := s.repo.git(ctx, withPaths(names, "hash-object")...)
	out, logErr := s.repo.feed(ctx, s.Refs.Tips, withPaths(names, "log", "--ignore-missing", "--stdin", "-z", "--raw",
		"--root", "--no-abbrev", "--no-renames", "--no-follow", "--full-history", maxSearched, "--format=%x01%H")...)
	for record := range strings.SplitSeq(out, "\x01") {
		commit, raw, _ := strings.Cut(record, "\x00")
		for i, id := range strings.Fields(ids) {
			c := unknown[i]
			holds := strings.Contains(raw, id+" M\x00"+c.Path+"\x00") || strings.Contains(raw, id+" A\x00"+c.Path+"\x00")
			if holds && !own(commit) && !c.IsKnown() {
				c.Known = append(c.Known, c.New)
			}
		}
	}
	return cmp.Or(err, logErr)
}

// traceStashes notes what new stashes hold, and what the earlier ones hold of the changed files.
func (s *Snapshot) traceStashes(ctx context.Context, t *Trace, now refs, brings bool) (err error) {
	for _, id := range unique(slices.Concat(s.Refs.Stashes, now.Stashes)) {
		isNew, isGone := !slices.Contains(s.Refs.Stashes, id), !slices.Contains(now.Stashes, id)
		names := pathsOf(t.Changes)
		if isNew {
			names = nil
		} else if names == nil || !brings && !isGone {
			continue
		}
		changes, diffErr := s.repo.diff(ctx, names, "diff-tree", id+"^", id)
		untracked, _ := s.repo.diff(ctx, names, "diff-tree", s.repo.emptyTree(), id+"^3") // most have none
		changes, err = append(changes, untracked...), cmp.Or(err, diffErr)
		if isNew {
			t.Stashes = append(t.Stashes, Commit{ID: id, Changes: changes})
			continue
		}
		for _, c := range changes {
			t.Stashed[c.Path] = append(t.Stashed[c.Path], c.New)
			t.Mixed[c.Path] = t.Mixed[c.Path] || isGone
		}
	}
	return err
}

func pathsOf(changes []Change) (names []string) {
	for _, c := range changes {
		names = append(names, c.Path)
	}
	return names
}
