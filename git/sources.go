package git

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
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
			now.Stashes = r.reflog(ctx, "refs/stash", "--max-count=20")
			continue
		case "HEAD":
			now.Head = id
		}
		now.Tips = append(now.Tips, id)
	}
	return now
}

// reflog lists where a ref has been, latest first.
func (r *Repo) reflog(ctx context.Context, args ...string) []string {
	out, _ := r.git(ctx, withPaths(nil, append([]string{"log", "--walk-reflogs", "--format=%H"}, args...)...)...)
	return strings.Fields(out) // it may have no log
}

// source is a commit that content may have come from. It counts for the files in which it differs from base.
type source struct{ base, commit string }

func (s source) reversed() source { return source{s.commit, s.base} }

func (q *inquiry) changedIn(from source, names []string) []Change {
	if from.base == from.commit {
		return nil
	}
	return q.diff(names, "diff-tree", from.base, from.commit)
}

// addKnown adds the sources' versions to changes, which are in order of path.
func (q *inquiry) addKnown(changes []Change, sources []source) {
	names := Paths(changes)
	for i := 0; i < len(sources) && names != nil; i++ {
		for _, c := range q.changedIn(sources[i], names) {
			at, _ := slices.BinarySearch(names, c.Path)
			changes[at].Known = append(changes[at].Known, c.New)
		}
	}
}

// sourcesOf returns what a commit merged, reverted, or was copied from.
func (q *inquiry) sourcesOf(c Commit, earlier []Commit) (sources []source) {
	for _, parent := range c.parents[1:] {
		base, _ := q.git(q.ctx, "merge-base", c.parents[0], parent) // they may share no history
		sources = append(sources, source{cmp.Or(base, q.emptyTree()), parent})
	}
	for _, id := range idsIn(c.Message, "This reverts commit ", 20) {
		sources = append(sources, q.picked(id).reversed())
	}
	for _, original := range earlier {
		if original.authorship == c.authorship {
			sources = append(sources, source{original.parents[0], original.ID})
		}
	}
	return sources
}

// incoming returns what an unfinished merge, squash, cherry-pick, rebase or revert is bringing in.
func (q *inquiry) incoming() []source {
	merged, squashed := idsIn(readText(q.own("MERGE_HEAD")), "", -1), idsIn(readText(q.own("SQUASH_MSG")), "commit ", 1)
	sources := q.sourcesOf(Commit{parents: slices.Concat([]string{"HEAD"}, merged, squashed)}, nil)
	if name := q.Incoming(); name != "" && name != "MERGE_HEAD" {
		sources = append(sources, q.picked(name))
	}
	if q.has("REVERT_HEAD") {
		sources = append(sources, q.picked("REVERT_HEAD").reversed())
	}
	return sources
}

// idsIn returns the ids that follow a prefix at the start of a line, up to a number of them unless that is -1.
func idsIn(text, prefix string, most int) []string {
	return pie.Map(regexp.MustCompile(`(?m)^`+prefix+`([0-9a-f]{7,})`).FindAllStringSubmatch(text, most), pie.Last)
}

// picked returns what one commit changed, which is nothing if there is no such commit.
func (q *inquiry) picked(rev string) source {
	if commits, _ := q.log(q.ctx, []string{rev}, "--max-count=1"); commits != nil {
		return source{commits[0].parents[0], commits[0].ID}
	}
	return source{}
}

// findCommits finds the new commits, and makes Known what they and the command brought in.
func (t *tracing) findCommits() {
	made, earlier := t.made()
	isOwn := func(from source) bool {
		return t.byAuthor(from.commit) || slices.ContainsFunc(made, func(c Commit) bool { return c.ID == from.commit })
	}
	all, authored := []source{{t.was.Refs.Head, t.now.Head}}, map[string]bool{}
	for _, c := range made {
		sources := slices.DeleteFunc(t.sourcesOf(c, earlier), isOwn)
		c.Changes = t.diff(nil, "diff-tree", c.parents[0], c.ID)
		t.addKnown(c.Changes, sources)
		for _, change := range c.Changes {
			// Only what the other side of a merge holds exactly is not of this commit's making.
			authored[change.Path] = authored[change.Path] || !c.Merge || !change.IsKnown()
		}
		t.Commits = append(t.Commits, c)
		all = append(append(all, sources...), source{t.was.Refs.Head, c.parents[0]})
	}
	if t.brings {
		all = append(all, t.incoming()...)
	}
	t.addKnown(t.Changes, slices.DeleteFunc(all, isOwn))
	for i := range t.Changes {
		c := &t.Changes[i]
		c.Committed = c.Committed && !authored[c.Path]
		t.Mixed[c.Path] = t.Mixed[c.Path] || c.Known != nil && !c.Committed
		if c.Committed && !isOwn(source{commit: t.now.Head}) {
			c.Known = append(c.Known, c.New)
		}
	}
}

// made lists the unfetched commits that no earlier ref or reflog entry reaches, and those they may be copies of.
func (t *tracing) made() (made, earlier []Commit) {
	if slices.Equal(t.now.Tips, t.was.Refs.Tips) {
		return nil, nil
	}
	notIn := func(ids []string) []string { return []string{strings.Join(append([]string{"HEAD"}, ids...), "\n^")} }
	old := slices.Concat(t.was.Refs.Tips, t.was.Refs.Stashes, t.was.Reflog)
	made, err := t.log(t.ctx, notIn(old), "--ignore-missing", "--branches")
	t.note(err)
	old = append(old, idsIn(readText(t.own("FETCH_HEAD")), "", -1)...)
	unfetched := t.run(notIn(old), "rev-list", "--ignore-missing", "--branches", "--stdin")
	// A commit that was pushed and then pulled counts as fetched, but the reflog knows that it was made here.
	here := t.reflog(t.ctx, "HEAD", "--max-count=100", "-E", "--grep-reflog=^commit")
	made = slices.DeleteFunc(made, func(c Commit) bool {
		return !strings.Contains(unfetched, c.ID) && !slices.Contains(here, c.ID)
	})
	earlier, _ = t.log(t.ctx, append([]string{"FETCH_HEAD"}, t.was.Refs.Tips...), "--ignore-missing", maxSearched)
	return made, earlier
}

// searchHistory makes content Known if an earlier commit has it at that path, as after `git checkout REF -- FILE`.
func (t *tracing) searchHistory() {
	var unknown []*Change
	var names []string
	for i, c := range t.Changes {
		if c.NewMode != 0 && c.NewMode.IsRegular() && !c.IsKnown() && len(names) < maxNamed {
			unknown, names = append(unknown, &t.Changes[i]), append(names, c.Path)
		}
	}
	if !t.brings || names == nil || t.was.Refs.Tips == nil {
		return
	}
	log := t.run(t.was.Refs.Tips, withPaths(names, "log", "--ignore-missing", "--stdin", "-z", "--raw",
		"--root", "--no-abbrev", "--no-renames", "--no-follow", "--full-history", maxSearched, "--format=%x01%H")...)
	for i, id := range strings.Fields(t.run(nil, withPaths(names, "hash-object")...)) {
		c := unknown[i]
		holds := func(record string) bool {
			commit, raw, _ := strings.Cut(record, "\x00")
			has := strings.Contains(raw, id+" M\x00"+c.Path+"\x00") || strings.Contains(raw, id+" A\x00"+c.Path+"\x00")
			return has && !t.byAuthor(commit)
		}
		if slices.ContainsFunc(strings.Split(log, "\x01"), holds) {
			c.Known = append(c.Known, c.New)
		}
	}
}

// findStashes notes what new stashes hold, and what the earlier ones hold of the changed files.
func (t *tracing) findStashes() {
	for _, id := range unique(slices.Concat(t.was.Refs.Stashes, t.now.Stashes)) {
		isGone := !slices.Contains(t.now.Stashes, id)
		if !slices.Contains(t.was.Refs.Stashes, id) {
			t.Commits = append(t.Commits, Commit{ID: id, Stash: true, Changes: t.stashed(id, nil)})
		} else if t.Changes != nil && (t.brings || isGone) {
			for _, c := range t.stashed(id, Paths(t.Changes)) {
				t.Stashed[c.Path] = append(t.Stashed[c.Path], c.New)
				t.Mixed[c.Path] = t.Mixed[c.Path] || isGone
			}
		}
	}
}

// stashed is diff for a stash, whose third parent, if it has one, holds untracked files.
func (q *inquiry) stashed(id string, names []string) []Change {
	return append(q.changedIn(source{id + "^", id}, names), q.changedIn(q.picked(id+"^3"), names)...)
}

// Paths returns the paths that changes touch, with both of a rename.
func Paths(changes []Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
		if c.From != "" {
			paths = append(paths, c.From)
		}
	}
	return paths
}
