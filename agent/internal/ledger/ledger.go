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
func (l *Ledger) list(folder, ending string) (files []string) {
	entries, _ := os.ReadDir(l.file(folder)) // there may be none yet
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ending) {
			files = append(files, filepath.Join(l.file(folder), entry.Name()))
		}
	}
	return files
}

// lock makes the caller the only writer of the ledger and, among agents, of the files. It first finishes the turns
// whose process was killed, or their last commands would be blamed for what the caller does.
func (l *Ledger) lock(ctx context.Context) (unlock func(), err error) {
	unlock, err = store.Lock(l.file("lock"))
	if err != nil {
		return nil, unsaved(err)
	}
	for _, mark := range slices.DeleteFunc(l.list("", runningEnding), store.Held) {
		if err := l.finishTurn(ctx, strings.TrimSuffix(mark, runningEnding)); err != nil {
			unlock()
			return nil, fmt.Errorf("a turn that was cut short cannot be finished: %w; to give it up, remove %s", err, mark)
		}
	}
	return unlock, nil
}

// Recover finishes the records of turns whose process was killed.
func (l *Ledger) Recover(ctx context.Context) error {
	if l.list("", runningEnding) == nil {
		return nil
	}
	unlock, err := l.lock(ctx)
	if err == nil {
		unlock()
	}
	return err
}

func (l *Ledger) finishTurn(ctx context.Context, stem string) error {
	t, err := l.reopen(stem)
	if os.IsNotExist(err) {
		return os.Remove(stem + runningEnding)
	} else if err != nil {
		return err
	}
	defer t.end()
	if t.history.latest != "" {
		store.Sweep(l.abs(t.history.latest))
	}
	for _, file := range t.watchFiles() {
		if err := t.finishLate(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func stemOf(journal string) string { return strings.TrimSuffix(journal, journalEnding) }

// records reads the turns that have not been undone, pruned ones too, oldest first: of one conversation, if named.
func (l *Ledger) records(session string) (records []record, err error) {
	ending := journalEnding
	if session != "" {
		ending = "-" + session + ending
	}
	files := append(l.list(prunedFolder, ending), l.list("", ending)...)
	slices.SortFunc(files, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	for _, file := range files {
		r, err := l.readRecord(file)
		if err == nil {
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
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
