package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/store"
	"ruleagent/git"
)

type About struct {
	Session string // "" outside a conversation
	Turn    int
	Title   string
}

// Turn gathers the changes that one undo takes back. It is safe for concurrent use.
type Turn struct {
	l     *Ledger
	about About

	mu       sync.Mutex
	history  *history // what it did, and what it adopted
	recorded bool
	closed   bool
	folders  map[name]fs.FileMode // as the turn found them; once the root is among them, there were no others
	failure  error                // the present writer's first, after which it goes on, so that the turn knows all

	stem    string
	journal store.Journal
	release func() // ends the sign that it is running; nil until then
}

// Begin starts a turn, which has no file until its first Write or Watch.
func (l *Ledger) Begin(about About) *Turn {
	return &Turn{l: l, about: about, history: newHistory(), folders: map[name]fs.FileMode{}}
}

// open marks the turn as running, and continues its journal after size bytes.
func (t *Turn) open(stem string, size int64) (err error) {
	t.stem, t.journal = stem, store.Journal{Path: stem + journalEnding, Size: size}
	if size == 0 {
		_ = os.Remove(t.journal.Path) // a kill may have left part of a header
		err = t.journal.Append(store.Header{
			Version: formatVersion, Time: time.Now(), Title: t.about.Title, Turn: t.about.Turn,
		})
	}
	if err == nil {
		t.release, err = store.Lock(stem + runningEnding)
	}
	return unsaved(err)
}

// writing runs do as the only writer of the turn and the ledger, with a journal.
func (t *Turn) writing(ctx context.Context, do func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return errors.New("the turn is over, so it can change nothing")
	}
	return t.l.locked(ctx, func() error {
		if t.release == nil {
			t.l.prune()
			if err := t.open(t.l.file(fmt.Sprintf("%d-%s", time.Now().UnixNano(), t.about.Session)), 0); err != nil {
				return err
			}
		}
		t.failure = nil
		return do()
	})
}

func (t *Turn) note(err error) { t.failure = cmp.Or(t.failure, err) }

// record adds to the journal. Even if that fails, the turn itself knows of the entry.
func (t *Turn) record(e entry) {
	t.history.add(e)
	t.recorded = true
	t.note(unsaved(t.journal.Append(e)))
}

// recordStep first records the folders that a step may fill or empty, if they were there before the turn.
func (t *Turn) recordStep(s step) {
	for _, dir := range s.Path.parents() {
		mode := t.found(dir)
		if mode.IsDir() && t.history.folders[dir] == 0 && s.Old.Kind != s.New.Kind {
			t.record(entry{Step: &step{Path: dir, Old: versionOf("", mode, false)}})
		}
	}
	t.record(entry{Step: &s})
}

// found returns the mode that a folder had when the turn first looked, or 0 if it was not there.
func (t *Turn) found(dir name) fs.FileMode {
	if _, seen := t.folders[dir]; !seen && t.folders["."] == 0 {
		t.folders[dir] = stat(t.l.abs(dir)).mode
	}
	return t.folders[dir]
}

// Write saves what a file holds and then changes it, unless it is no longer c.Old.
func (t *Turn) Write(c git.Change) error {
	return t.writing(context.Background(), func() error { return t.write(c) })
}

func (t *Turn) write(c git.Change) error {
	n := name(c.Path)
	if err := t.l.check(n); err != nil {
		return err
	}
	now := t.l.read(n)
	if now.Omitted || digest(now.Data) != digest(c.Old) {
		return fmt.Errorf("%s changed in the meantime, and was left alone; read it again", n)
	} else if now.Data == nil && stat(t.l.abs(n)).exists && t.l.obstacle(n) == "" {
		return fmt.Errorf("%s is not a regular file", n)
	}
	c.OldMode, c.NewMode = now.Mode, cmp.Or(c.NewMode, now.Mode, c.OldMode)
	if s := t.save(c, true); t.failure == nil {
		t.recordStep(s)
	}
	if t.failure != nil {
		return t.failure
	}
	err := t.l.write(n, c.New, c.NewMode)
	if err == nil && (c.Old == nil || c.New == nil) {
		t.findMoves(context.Background(), c) // if that fails, a rename counts as its two halves
	}
	return err
}

// findMoves pairs the versions that have left their paths with the files that hold them now, after some changes.
func (t *Turn) findMoves(ctx context.Context, changes ...git.Change) {
	changed, left := map[name]bool{}, map[name]bool{}
	for _, c := range changes {
		changed[name(c.Path)] = true
		if c.Old != nil && (c.New == nil || 2*len(without(c.Old, c.New)) > len(c.Old)) {
			left[name(c.Path)] = true
		}
	}
	var gone, holders []step
	for _, n := range t.history.names() {
		tr := t.history.of(n)
		if !tr.worked || n.inHome() || len(tr.steps) == 0 {
			continue
		}
		if (tr.base.Key != "" || tr.origins != nil) && (left[n] || tr.last.Key == "" && tr.movedTo == "") {
			gone = append(gone, step{Path: n, Old: tr.steps[len(tr.steps)-1].Old})
		}
		if tr.last.Key != "" && (changed[n] || len(left) > 0 && tr.origins == nil) {
			holders = append(holders, step{Path: n, New: tr.last})
		}
	}
	if gone == nil || holders == nil {
		return
	}
	paired, err := t.l.pair(ctx, slices.Concat(gone, holders))
	t.note(err)
	for _, c := range paired {
		if c.From != "" && c.From != c.Path {
			t.record(entry{Rename: &rename{name(c.From), name(c.Path)}})
		}
	}
}

// pair loads the steps that change something and have not been pruned, and joins renames.
func (l *Ledger) pair(ctx context.Context, steps []step) ([]git.Change, error) {
	var changes []git.Change
	for _, s := range steps {
		if c, err := l.load(s); err == nil && s.Old.Key != s.New.Key {
			changes = append(changes, c)
		}
	}
	return git.PairRenames(ctx, changes)
}

func (t *Turn) Changed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.recorded
}

// Close ends the turn. A watch that is not done is left for Recover.
func (t *Turn) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.release != nil && !t.closed {
		if unlock, err := store.Lock(t.l.file("lock")); err == nil {
			defer unlock()
		}
		t.end()
	}
	t.closed = true
}

func (t *Turn) end() {
	t.release()
	if len(t.watchFiles()) > 0 {
		return
	}
	if !t.recorded {
		_ = os.Remove(t.journal.Path)
	}
	_ = os.Remove(t.stem + runningEnding)
}

func (t *Turn) watchFiles() []string {
	return pie.Filter(t.l.list("", watchEnding), func(file string) bool { return strings.HasPrefix(file, t.stem+".") })
}
