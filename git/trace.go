package git

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

const (
	maxStashes  = 20                 // the latest, which are searched for what a command brought in
	maxSearched = "--max-count=1000" // commits, likewise
)

// refs is which commits exist.
type refs struct {
	Head    string
	Tips    []string
	Stashes []string
}

func (r *Repo) refs(ctx context.Context) (now refs) {
	out, _ := r.git(ctx, "show-ref", "--head") // fails when there are none
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		now.Tips = append(now.Tips, id)
		switch name {
		case "HEAD":
			now.Head = id
		case "refs/stash":
			stashes, _ := r.git(ctx, "rev-list", "--walk-reflogs", "refs/stash", "--")
			now.Stashes = strings.Fields(stashes)
		}
	}
	now.Stashes = now.Stashes[:min(len(now.Stashes), maxStashes)]
	return now
}

// namesBetween lists the files that differ between two commits, sorted. "" is no commit.
func (r *Repo) namesBetween(ctx context.Context, from, to string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	empty := r.emptyTree(ctx)
	out, err := r.git(ctx, "diff-tree", "-r", "-z", "--name-only", cmp.Or(from, empty), cmp.Or(to, empty), "--")
	return unique(fields(out)), err
}

func (r *Repo) emptyTree(ctx context.Context) string {
	id, _ := r.git(ctx, "hash-object", "-t", "tree", "--stdin")
	return id
}

// Trace is what happened since a snapshot, and where its content came from.
type Trace struct {
	Changes []Change               // Known holds the versions of the commits that were brought in
	Commits []Commit               // those that were made, oldest first; Known likewise, and renames as their halves
	Stashes []Commit               // those that were made
	Stashed map[string][][]byte    // the changed files' versions in the stashes that existed
	Mixed   map[string]bool        // the changed files that took in a merge, or a stash that is now gone
	Folders map[string]fs.FileMode // the folders that there were
}

// source is a commit that content may have come from. It counts for the files in which it differs from base.
type source struct{ base, commit string }

// Trace is Changes with the origins. brings says that git was asked to bring content out of commits or the stash.
// A commit that own accepts is the author's doing, so nothing is Known from it.
func (s *Snapshot) Trace(ctx context.Context, brings bool, own func(commit string) bool) (t Trace, err error) {
	r := s.repo
	now := r.refs(ctx)
	t.Folders, t.Mixed, t.Stashed = map[string]fs.FileMode{}, map[string]bool{}, map[string][][]byte{}
	folders := map[string]fs.FileMode{}
	var gone []string
	for dir, mode := range s.Folders {
		t.Folders[strings.TrimSuffix(dir, "/")] = mode
		if mode.IsDir() && !r.isFolder(dir, folders) {
			gone = append(gone, strings.TrimSuffix(dir, "/"))
		}
	}
	t.Changes, err = s.changes(ctx, now.Head, gone)
	if err != nil || !r.hasProgram() {
		return t, err
	}
	if t.Commits, err = s.made(ctx, now); err != nil {
		return t, err
	}
	isOwn := func(id string) bool {
		return own(id) || slices.ContainsFunc(t.Commits, func(c Commit) bool { return c.ID == id })
	}
	sources, err := s.traceCommits(ctx, &t, isOwn)
	if err != nil {
		return t, err
	}
	if now.Head != "" && s.Refs.Head != "" && now.Head != s.Refs.Head {
		sources = append(sources, source{s.Refs.Head, now.Head})
	}
	if brings {
		sources = append(sources, r.incoming(ctx)...)
	}
	sources = slices.DeleteFunc(sources, func(from source) bool { return isOwn(from.commit) })
	if err := r.addKnown(ctx, t.Changes, sources); err != nil {
		return t, err
	}
	for i, c := range t.Changes {
		t.Mixed[c.Path] = c.Known != nil && !c.Committed
		if c.Committed && !isOwn(now.Head) {
			t.Changes[i].Known = append(c.Known, c.New)
		}
	}
	if brings {
		err = s.addFromHistory(ctx, t.Changes, own)
	}
	return t, cmp.Or(err, s.traceStashes(ctx, &t, now, brings))
}

// made lists the new commits: those that no earlier ref or reflog entry reaches, and that were not fetched.
func (s *Snapshot) made(ctx context.Context, now refs) ([]Commit, error) {
	r := s.repo
	if slices.Equal(now.Tips, s.Refs.Tips) {
		return nil, nil
	}
	revs := []string{"HEAD"}
	for _, id := range slices.Concat(s.Refs.Tips, s.Refs.Stashes, s.Reflog) {
		revs = append(revs, "^"+id)
	}
	commits, err := r.log(ctx, revs, "--ignore-missing", "--branches")
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	for line := range strings.Lines(readText(r.own("FETCH_HEAD"))) {
		id, _, _ := strings.Cut(line, "\t")
		revs = append(revs, "^"+id)
	}
	unfetched, err := r.feed(ctx, strings.Join(revs, "\n")+"\n", "rev-list", "--ignore-missing", "--branches", "--stdin")
	// A commit that was pushed and then pulled counts as fetched, but the reflog knows that it was made here.
	reflog, _ := r.git(ctx, "log", "--walk-reflogs", "--max-count=100", "--format=%H %gs", "HEAD", "--")
	return slices.DeleteFunc(commits, func(c Commit) bool {
		return !strings.Contains(unfetched, c.ID) && !strings.Contains(reflog, c.ID+" commit")
	}), err
}

// traceCommits loads the changes of the new commits, and returns all that they brought in.
func (s *Snapshot) traceCommits(ctx context.Context, t *Trace, own func(string) bool) (all []source, err error) {
	if len(t.Commits) == 0 {
		return nil, nil
	}
	r := s.repo
	earlier, _ := r.log(ctx, append([]string{"FETCH_HEAD"}, s.Refs.Tips...), "--ignore-missing", maxSearched)
	authored := map[string]bool{}
	for i := range t.Commits {
		c := &t.Commits[i]
		sources := slices.DeleteFunc(r.sourcesOf(ctx, *c, earlier), func(from source) bool { return own(from.commit) })
		if c.Changes, err = s.committed(ctx, *c, sources); err != nil {
			return nil, err
		}
		for _, change := range c.Changes {
			// Only what the other side of a merge holds exactly is not of this commit's making.
			mine := !c.Merge || !change.isKnown()
			authored[change.Path] = authored[change.Path] || mine
		}
		if len(c.parents) > 0 && s.Refs.Head != "" && !own(c.parents[0]) {
			sources = append(sources, source{s.Refs.Head, c.parents[0]})
		}
		all = append(all, sources...)
	}
	for i, c := range t.Changes {
		t.Changes[i].Committed = c.Committed && !authored[c.Path]
	}
	return all, nil
}

func (c Change) isKnown() bool {
	return slices.ContainsFunc(c.Known, func(version []byte) bool {
		return (version == nil) == (c.New == nil) && bytes.Equal(version, c.New)
	})
}

// committed returns a commit's changes against its first parent, with renames as their halves.
func (s *Snapshot) committed(ctx context.Context, c Commit, sources []source) ([]Change, error) {
	args := []string{"--root", "--no-commit-id", c.ID}
	if len(c.parents) > 0 {
		args = []string{c.parents[0], c.ID}
	}
	changes, err := s.repo.diff(ctx, nil, "diff-tree", args...)
	if err != nil {
		return nil, err
	}
	return changes, s.repo.addKnown(ctx, changes, sources)
}

// sourcesOf returns what a commit merged, reverted, or was copied from.
func (r *Repo) sourcesOf(ctx context.Context, c Commit, earlier []Commit) (sources []source) {
	for _, parent := range c.parents[min(1, len(c.parents)):] {
		sources = append(sources, r.merged(ctx, c.parents[0], parent))
	}
	for _, m := range regexp.MustCompile(`(?m)^This reverts commit (\w+)`).FindAllStringSubmatch(c.Message, maxStashes) {
		sources = append(sources, r.undone(ctx, m[1])...)
	}
	for _, original := range earlier {
		if original.authorship == c.authorship {
			sources = append(sources, r.picked(ctx, original))
		}
	}
	return sources
}

func (r *Repo) merged(ctx context.Context, ours, theirs string) source {
	base, err := r.git(ctx, "merge-base", ours, theirs)
	if err != nil {
		base = r.emptyTree(ctx)
	}
	return source{base, theirs}
}

func (r *Repo) picked(ctx context.Context, c Commit) source {
	if len(c.parents) == 0 {
		return source{r.emptyTree(ctx), c.ID}
	}
	return source{c.parents[0], c.ID}
}

// undone returns what reverting a commit brings back, or nothing if there is no such commit.
func (r *Repo) undone(ctx context.Context, rev string) (sources []source) {
	commits, _ := r.log(ctx, []string{rev}, "--max-count=1")
	for _, c := range commits {
		sources = append(sources, source{c.ID, r.picked(ctx, c).base})
	}
	return sources
}

// incoming returns what an unfinished merge, squash, cherry-pick, rebase or revert is bringing in.
func (r *Repo) incoming(ctx context.Context) (sources []source) {
	heads := strings.Fields(readText(r.own("MERGE_HEAD")))
	if _, rest, ok := strings.Cut(readText(r.own("SQUASH_MSG")), "\ncommit "); ok {
		id, _, _ := strings.Cut(rest, "\n")
		heads = append(heads, id)
	}
	heads = slices.DeleteFunc(heads, func(id string) bool { return checkRef(id) != nil })
	for _, id := range heads {
		sources = append(sources, r.merged(ctx, "HEAD", id))
	}
	if name := r.Incoming(); name != "" && name != "MERGE_HEAD" {
		commits, _ := r.log(ctx, []string{name}, "--max-count=1")
		for _, c := range commits {
			sources = append(sources, r.picked(ctx, c))
		}
	}
	if r.has("REVERT_HEAD") {
		sources = append(sources, r.undone(ctx, "REVERT_HEAD")...)
	}
	return sources
}

// addKnown adds the sources' versions to changes, which are in order of path.
func (r *Repo) addKnown(ctx context.Context, changes []Change, sources []source) error {
	names := pathsOf(changes)
	for _, from := range sources {
		if len(changes) == 0 || from.base == from.commit {
			continue
		}
		theirs, err := r.diff(ctx, names, "diff-tree", from.base, from.commit)
		if err != nil {
			return err
		}
		for _, c := range theirs {
			i, _ := slices.BinarySearch(names, c.Path)
			changes[i].Known = append(changes[i].Known, c.New)
		}
	}
	return nil
}

// addFromHistory makes a file's content Known if an earlier commit has exactly that at its path, as after
// `git checkout REF -- FILE`.
func (s *Snapshot) addFromHistory(ctx context.Context, changes []Change, own func(string) bool) error {
	r := s.repo
	var unknown []int
	var names []string
	for i, c := range changes {
		if c.NewMode != 0 && c.NewMode.IsRegular() && !c.isKnown() && len(names) < maxNamed {
			unknown, names = append(unknown, i), append(names, c.Path)
		}
	}
	if len(names) == 0 || len(s.Refs.Tips) == 0 {
		return nil
	}
	ids, err := r.git(ctx, withPaths([]string{"hash-object"}, names)...)
	if err != nil {
		return err
	}
	isStash := func(id string) bool { return slices.Contains(s.Refs.Stashes, id) }
	tips := slices.DeleteFunc(slices.Clone(s.Refs.Tips), isStash)
	args := []string{
		"log", "--ignore-missing", "--stdin", "-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-follow",
		"--full-history", maxSearched, "--format=%x01%H",
	}
	out, err := r.feed(ctx, strings.Join(tips, "\n")+"\n", withPaths(args, names)...)
	for record := range strings.SplitSeq(out, "\x01") {
		commit, raw, _ := strings.Cut(record, "\x00")
		for n, id := range strings.Fields(ids) {
			c := &changes[unknown[n]]
			holds := strings.Contains(raw, id+" M\x00"+c.Path+"\x00") || strings.Contains(raw, id+" A\x00"+c.Path+"\x00")
			if holds && !own(commit) && !c.isKnown() {
				c.Known = append(c.Known, c.New)
			}
		}
	}
	return err
}

// traceStashes notes what new stashes hold, and what the earlier ones hold of the changed files.
func (s *Snapshot) traceStashes(ctx context.Context, t *Trace, now refs, brings bool) error {
	for _, id := range unique(slices.Concat(s.Refs.Stashes, now.Stashes)) {
		isNew, isGone := !slices.Contains(s.Refs.Stashes, id), !slices.Contains(now.Stashes, id)
		names := pathsOf(t.Changes)
		if isNew {
			names = nil
		} else if names == nil || !brings && !isGone {
			continue
		}
		changes, err := s.repo.diff(ctx, names, "diff-tree", id+"^", id)
		if err != nil {
			return err
		}
		untracked, _ := s.repo.diff(ctx, names, "diff-tree", "--root", "--no-commit-id", id+"^3") // most have none
		changes = append(changes, untracked...)
		if isNew {
			t.Stashes = append(t.Stashes, Commit{ID: id, Changes: changes})
			continue
		}
		for _, c := range changes {
			t.Stashed[c.Path] = append(t.Stashed[c.Path], c.New)
			t.Mixed[c.Path] = t.Mixed[c.Path] || isGone
		}
	}
	return nil
}

// Versions returns what the named files held at the snapshot: on disk, in HEAD and in the index.
func (s *Snapshot) Versions(ctx context.Context, names []string) (map[string][][]byte, error) {
	onDisk, err := s.before(ctx, names)
	inHead, headErr := s.repo.contents(ctx, s.Refs.Head, names)
	if err := cmp.Or(err, headErr); err != nil {
		return nil, err
	}
	blobs, err := s.repo.objects(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.in.Close()
	versions := map[string][][]byte{}
	for _, name := range names {
		versions[name] = [][]byte{onDisk[name].data}
		if file := inHead[name]; file.data != nil {
			versions[name] = append(versions[name], file.data)
		}
		if id := s.Staged[name]; id != "" {
			staged, _ := blobs.read(id, 0o644) // a staged deletion has no blob
			versions[name] = append(versions[name], staged.data)
		}
	}
	return versions, nil
}
