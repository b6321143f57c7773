// Package ledger knows what the agent changed, in which turn, and holds the bytes to put it back.
//
// In every path that it takes or returns, "~/x" is a file in the home folder, and a path in the repository that
// begins with "~/" is spelled "./~/x". docs/undo.md describes what it stores.
package ledger

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/store"
	"ruleagent/git"
)

// A turn's files share a stem, and have these endings.
const (
	journalEnding = ".jsonl"
	runningEnding = ".running" // locked while the turn runs
	watchEnding   = ".watch"
)

// Ledger is the record of one working tree, which several processes may share.
type Ledger struct {
	repo  *git.Repo
	home  string
	state string
	blobs *blobs
}

// Open touches no file. state is the project's state folder.
func Open(repo *git.Repo, home, state string) *Ledger {
	return &Ledger{repo, home, state, &blobs{dir: filepath.Join(state, "undo", "blobs")}}
}

func (l *Ledger) file(name string) string { return filepath.Join(l.state, "undo", name) }

// list returns the files of the ledger with this ending, in order of name, which is that of time.
func (l *Ledger) list(folder, ending string) []string {
	entries, _ := os.ReadDir(l.file(folder)) // there may be none yet
	entries = pie.Filter(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ending) })
	return pie.Map(entries, func(e os.DirEntry) string { return filepath.Join(l.file(folder), e.Name()) })
}

// locked runs do as the only writer of the ledger and, among agents, of the files. It first finishes the turns whose
// process was killed, or their last commands would be blamed for what do does.
func (l *Ledger) locked(ctx context.Context, do func() error) error {
	unlock, err := store.Lock(l.file("lock"))
	if err != nil {
		return unsaved(err)
	}
	defer unlock()
	for _, mark := range slices.DeleteFunc(l.list("", runningEnding), store.Held) {
		if err := l.finishTurn(ctx, strings.TrimSuffix(mark, runningEnding)); err != nil {
			return fmt.Errorf("a turn that was cut short cannot be finished: %w; to give it up, remove %s", err, mark)
		}
	}
	return do()
}

// Recover finishes the records of turns whose process was killed.
func (l *Ledger) Recover(ctx context.Context) error {
	if l.list("", runningEnding) == nil {
		return nil
	}
	return l.locked(ctx, func() error { return nil })
}

// Abandon drops the watches that are open, so that nobody is blamed for what has changed since they began.
func (l *Ledger) Abandon() {
	for _, file := range l.list("", watchEnding) {
		_ = os.Remove(file) // one that stays is finished as usual
	}
}

// finishTurn goes on with a turn that another process began.
func (l *Ledger) finishTurn(ctx context.Context, stem string) error {
	r, err := l.readRecord(stem + journalEnding)
	t := l.Begin(r.about)
	t.history, t.recorded = newHistory(r), len(r.entries) > 0
	if err == nil || os.IsNotExist(err) {
		err = t.open(stem, r.Size)
	}
	if err != nil {
		return err
	}
	defer t.end()
	if t.history.latest != "" {
		store.Sweep(filepath.Dir(l.abs(t.history.latest)))
	}
	for _, file := range t.watchFiles() {
		err = cmp.Or(err, t.finishLate(ctx, file))
	}
	return err
}

// records reads the turns that have not been undone, pruned ones too, oldest first: of one conversation, if named.
func (l *Ledger) records(session string) (records []record, err error) {
	ending := journalEnding
	if session != "" {
		ending = "-" + session + ending
	}
	files := append(l.list(prunedFolder, ending), l.list("", ending)...)
	slices.SortFunc(files, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	for _, file := range files {
		if r, err := l.readRecord(file); err == nil {
			records = append(records, r)
		} else if !os.IsNotExist(err) { // else another process has just undone it
			return nil, err
		}
	}
	return records, nil
}

// Session returns a view of all that a conversation did and has not taken back. It cannot write.
func (l *Ledger) Session(id string) (_ *Turn, err error) {
	var records []record
	if id != "" {
		records, err = l.records(id)
	}
	return &Turn{l: l, history: newHistory(records...), closed: true}, err
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the undo record cannot be saved: %w; free some space there", err)
}

func unique[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Past either limit, turns are pruned, oldest first; past the first, so are undo's copies. The newest stays whole.
const (
	maxTurns = 100
	maxBytes = 256 << 20

	prunedFolder = "pruned" // journals whose contents are gone, which still say what a conversation changed
	undoneFolder = "undone"

	// Content that no turn refers to stays this long, since the next command will probably need it saved too.
	spareFor = time.Hour
)

// prune makes room for a new turn. It needs the lock. What fails is tried again the next time.
func (l *Ledger) prune() {
	if l.list("", runningEnding) != nil { // a running turn relies on content that its journal does not name yet
		return
	}
	needed := map[string]bool{"": true}
	var total int64
	for i, info := range store.Journals(l.file("")) {
		file := l.file(info.Name())
		if i+1 >= maxTurns || total > maxBytes {
			_ = os.MkdirAll(l.file(prunedFolder), 0o700)
			_ = os.Rename(file, filepath.Join(l.file(prunedFolder), info.Name()))
			continue
		}
		r, err := l.readRecord(file)
		if err != nil {
			return // what it refers to is unknown
		}
		total += info.Size()
		for _, key := range slices.DeleteFunc(r.keys(), func(key string) bool { return needed[key] }) {
			needed[key] = true
			total += stat(l.blobs.path(key)).size
		}
	}
	for _, file := range l.list("blobs", "") {
		if !needed[filepath.Base(file)] && time.Since(stat(file).modified) > spareFor {
			_ = os.Remove(file)
		}
	}
	copies := l.list(filepath.Join("..", undoneFolder), "")
	for _, dir := range copies[:max(0, len(copies)-maxTurns)] {
		_ = os.RemoveAll(dir)
	}
}
