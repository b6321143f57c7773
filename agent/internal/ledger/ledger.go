// Package ledger knows what the agent changed, in which turn, and holds the bytes to put it back.
//
// In every path that it takes or returns, "~/x" is a file in the home folder, and a path in the repository that
// begins with "~/" is spelled "./~/x". docs/undo.md describes what it stores.
package ledger

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent/internal/store"
	"ruleagent/git"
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
	l := &Ledger{repo: repo, home: home, state: state}
	l.blobs = &blobs{dir: l.file("blobs")}
	return l
}

func (l *Ledger) file(name string) string { return filepath.Join(l.state, "undo", name) }

// lock makes the caller the only writer of the ledger and, among agents, of the files.
func (l *Ledger) lock() (unlock func(), err error) {
	unlock, err = store.Lock(l.file("lock"))
	return unlock, unsaved(err)
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the undo record cannot be saved: %w; free some space there", err)
}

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

// A turn's files share a stem, and have these endings.
const (
	journalEnding = ".jsonl"
	runningEnding = ".running" // locked while the turn runs
	watchEnding   = ".watch"
)

func stemOf(journal string) string { return strings.TrimSuffix(journal, journalEnding) }

func running(journal string) bool { return store.Held(stemOf(journal) + runningEnding) }

// records reads the turns of a conversation that have not been undone, pruned ones too, oldest first.
func (l *Ledger) records(session string) (records []record, err error) {
	ending := "-" + session + journalEnding
	files := append(l.list(prunedFolder, ending), l.list("", ending)...)
	slices.SortFunc(files, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	for _, file := range files {
		r, err := l.readRecord(file)
		if err != nil && !os.IsNotExist(err) { // else another process has just undone it
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}

// Session returns a view of all that a conversation did and has not taken back. It cannot write.
func (l *Ledger) Session(id string) (*Turn, error) {
	records, err := l.records(id)
	t := l.Begin(About{Session: id})
	t.closed = true
	for _, r := range records {
		t.history.add(r.entries...)
	}
	return t, err
}

// Recover finishes the records of turns whose process was killed.
func (l *Ledger) Recover(ctx context.Context) error {
	if l.list("", runningEnding) == nil {
		return nil
	}
	unlock, err := l.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return l.recover(ctx)
}

func (l *Ledger) recover(ctx context.Context) error {
	for _, mark := range l.list("", runningEnding) {
		if store.Held(mark) {
			continue
		}
		if err := l.finishTurn(ctx, strings.TrimSuffix(mark, runningEnding)); err != nil {
			return fmt.Errorf("a turn that was cut short cannot be finished: %w; to give it up, remove %s", err, mark)
		}
	}
	return nil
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
		w, err := t.resume(file)
		if err != nil {
			return err
		}
		if _, err := w.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}
