package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ruleagent/agent/internal/store"
	"ruleagent/git"
)

// About says whose turn it is.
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
	folders  map[string]fs.FileMode // as the turn found them; 0 for one that was not there
	surveyed bool                   // they are all there is

	stem    string
	journal *store.Journal
	release func() // ends the sign that it is running
}

// Begin starts a turn, which has no file until its first Write or Watch.
func (l *Ledger) Begin(about About) *Turn {
	return &Turn{l: l, about: about, history: newHistory(), folders: map[string]fs.FileMode{}}
}

// enter takes the turn and the ledger for one writer, and makes sure that there is a journal.
func (t *Turn) enter(ctx context.Context) (leave func(), err error) {
	t.mu.Lock()
	unlock, err := t.l.lock()
	if err != nil {
		t.mu.Unlock()
		return nil, err
	}
	leave = func() {
		unlock()
		t.mu.Unlock()
	}
	if t.closed {
		err = errors.New("the turn is over, so it can change nothing")
	} else if t.journal == nil {
		err = t.create(ctx)
	}
	if err != nil {
		leave()
	}
	return leave, err
}

func (t *Turn) create(ctx context.Context) (err error) {
	if err := t.l.recover(ctx); err != nil { // first, or a killed command would be blamed for what this turn does
		return err
	}
	t.l.prune()
	t.stem = t.l.file(fmt.Sprintf("%d-%s", time.Now().UnixNano(), t.about.Session))
	if t.release, err = store.Lock(t.stem + runningEnding); err != nil {
		return unsaved(err)
	}
	header := store.Header{Version: formatVersion, Time: time.Now(), Title: t.about.Title, Turn: t.about.Turn}
	if t.journal, err = store.CreateWith(t.stem+journalEnding, header); err != nil {
		t.release()
	}
	return unsaved(err)
}

// reopen goes on with a turn that another process began. It needs the ledger's lock.
func (l *Ledger) reopen(stem string) (*Turn, error) {
	r, err := l.readRecord(stem + journalEnding)
	if err != nil {
		return nil, err
	}
	_, session, _ := strings.Cut(filepath.Base(stem), "-")
	t := l.Begin(About{session, r.Turn, r.Title})
	t.stem, t.recorded = stem, len(r.entries) > 0
	t.history.add(r.entries...)
	if t.journal, err = store.Reopen(r.file, r.Size); err != nil {
		return nil, err
	}
	t.release, err = store.Lock(stem + runningEnding)
	return t, err
}

// record adds to the journal. Even if that fails, the turn itself knows of the entries.
func (t *Turn) record(entries ...entry) error {
	t.history.add(entries...)
	for _, e := range entries {
		t.recorded = true
		if err := t.journal.Append(e); err != nil {
			return unsaved(err)
		}
	}
	return nil
}

// Write saves what a file holds and then changes it, unless it is no longer c.Old.
func (t *Turn) Write(c git.Change) error {
	ctx, n := context.Background(), name(c.Path)
	if err := t.l.check(n); err != nil {
		return err
	}
	leave, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	now := t.l.read(n)
	if now.omitted || digest(now.data) != digest(c.Old) {
		return fmt.Errorf("%s changed in the meantime, and was left alone; read it again", c.Path)
	}
	if info, err := os.Lstat(t.l.abs(n)); err == nil && now.data == nil && t.l.obstacle(n) == "" {
		return fmt.Errorf("%s is not a regular file", info.Name())
	}
	c.OldMode, c.NewMode = now.mode, cmp.Or(c.NewMode, now.mode, c.OldMode)
	s, err := t.l.stepOf(c, true)
	for _, dir := range n.parents() {
		if _, seen := t.folders[dir.rel()]; !seen && !t.surveyed {
			t.folders[dir.rel()] = t.l.mode(dir)
		}
	}
	if err == nil {
		err = cmp.Or(t.recordFolders(s), unsaved(t.journal.Append(entry{Step: &s})))
	}
	if err != nil {
		return err
	}
	t.recorded = true
	if err := t.l.write(n, c.New, c.NewMode, nil); err != nil {
		return err
	}
	t.history.add(entry{Step: &s})
	if c.Old == nil || c.New == nil {
		_ = t.findRenames(ctx, []step{s}) // the file is written; at worst, a rename counts as its two halves
	}
	return nil
}

// stepOf turns a change into a step, and saves its contents if asked to.
func (l *Ledger) stepOf(c git.Change, save bool) (s step, err error) {
	key := func(data []byte) string {
		if !save {
			return digest(data)
		}
		key, putErr := l.blobs.Put(data)
		err = cmp.Or(err, putErr)
		return key
	}
	isStandIn := func(data []byte) bool { return c.Omitted && bytes.HasSuffix(data, []byte(" bytes, not loaded\n")) }
	s = step{Path: name(c.Path), Committed: c.Committed, Dirty: c.Dirty}
	s.Old = versionOf(key(c.Old), c.OldMode, isStandIn(c.Old))
	s.New = versionOf(key(c.New), c.NewMode, isStandIn(c.New))
	for _, data := range c.Known {
		s.Known = append(s.Known, key(data))
	}
	slices.Sort(s.Known)
	s.Known = slices.Compact(s.Known)
	return s, err
}

// recordFolders records the folders that a step may have filled or emptied, if they were there before the turn.
func (t *Turn) recordFolders(s step) (err error) {
	for _, dir := range s.Path.parents() {
		_, recorded := t.history.folders[dir]
		if mode := t.folders[dir.rel()]; mode.IsDir() && !recorded && s.Old.Kind != s.New.Kind {
			err = cmp.Or(err, t.record(entry{Step: &step{Path: dir, Old: versionOf("", mode, false)}}))
		}
	}
	return err
}

// findRenames pairs the versions that have left their paths with the files that hold them now, after some steps.
func (t *Turn) findRenames(ctx context.Context, steps []step) error {
	left, fresh := map[name][]byte{}, map[name]bool{}
	for _, s := range steps {
		fresh[s.Path] = true
		c, err := t.l.load(s)
		if err == nil && c.Old != nil && !s.Foreign && (c.New == nil || 2*len(without(c.Old, c.New)) > len(c.Old)) {
			left[s.Path] = c.Old
		}
	}
	var gone, holders []git.Change
	for _, n := range t.history.names() {
		tr := t.history.of(n)
		if !tr.worked || n.inHome() || len(tr.steps) == 0 {
			continue
		}
		last := tr.steps[len(tr.steps)-1]
		if tr.base.Key != "" && !last.Old.Omitted && (left[n] != nil || tr.last.Key == "" && tr.movedTo == "") {
			for _, data := range t.l.blobs.all([]string{last.Old.Key}) {
				gone = append(gone, git.Change{Path: string(n), Old: data})
			}
		}
		if tr.last.Key != "" && !tr.last.Omitted && (fresh[n] || len(left) > 0 && tr.from == "") {
			holders = append(holders, git.Change{Path: string(n)})
		}
	}
	if gone == nil {
		return nil
	}
	for i, c := range holders {
		holders[i].New, _ = t.l.blobs.Get(t.history.of(name(c.Path)).last.Key)
	}
	paired, err := git.PairRenames(ctx, slices.Concat(gone, holders))
	for _, c := range paired {
		if c.From != "" && c.From != c.Path {
			err = errors.Join(err, t.record(entry{Rename: &rename{name(c.From), name(c.Path)}}))
		}
	}
	return err
}

// Changed reports whether the turn has recorded anything.
func (t *Turn) Changed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.recorded
}

// Close ends the turn. A watch that is not done is left for Recover.
func (t *Turn) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.journal != nil && !t.closed {
		if unlock, err := t.l.lock(); err == nil {
			defer unlock()
		}
		t.end()
	}
	t.closed = true
}

func (t *Turn) end() {
	_ = t.journal.Close() // every line has been written
	t.release()
	if t.watchFiles() != nil {
		return
	}
	if !t.recorded {
		_ = os.Remove(t.stem + journalEnding)
	}
	_ = os.Remove(t.stem + runningEnding)
}
