package ledger

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ruleagent/agent/internal/store"
)

// Turns that can be undone are pruned, oldest first, past either limit, and so are the copies that undo keeps. The
// newest always stays whole.
const (
	maxTurns = 100
	maxBytes = 256 << 20

	prunedFolder = "pruned" // journals whose contents are gone, which still say what a conversation changed
	undoneFolder = "undone"

	// Content that no turn refers to stays this long, since the next command will probably need it saved too.
	spareFor = time.Hour
)

// prune makes room for a new turn. It needs the ledger's lock. What fails is tried again the next time.
func (l *Ledger) prune() {
	if l.list("", runningEnding) != nil { // a running turn relies on content that its journal does not name yet
		return
	}
	entries, _ := os.ReadDir(l.blobs.dir)
	sizes := map[string]fs.FileInfo{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sizes[entry.Name()] = info
		}
	}
	var total int64
	for i, info := range store.Journals(l.file("")) {
		r, err := l.readRecord(l.file(info.Name()))
		if err != nil {
			return // what it refers to is unknown
		}
		keys := r.keys()
		total += info.Size()
		for _, key := range keys {
			if blob := sizes[key]; blob != nil {
				total += blob.Size()
			}
		}
		if i > 0 && (i+1 >= maxTurns || total > maxBytes) {
			_ = os.MkdirAll(l.file(prunedFolder), 0o700)
			if os.Rename(r.file, filepath.Join(l.file(prunedFolder), info.Name())) == nil {
				continue
			}
		}
		for _, key := range keys {
			delete(sizes, key)
		}
	}
	for key, info := range sizes {
		if time.Since(info.ModTime()) > spareFor {
			_ = os.Remove(l.blobs.path(key))
		}
	}
}

// keys returns the contents that a record refers to.
func (r record) keys() (keys []string) {
	for _, e := range r.entries {
		var steps []step
		if e.Step != nil {
			steps = []step{*e.Step}
		} else if e.Commit != nil {
			steps = e.Commit.Files
		}
		for _, s := range steps {
			keys = append(append(keys, s.Old.Key, s.New.Key), s.Known...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// pruneCopies removes the oldest of the folders that undo has filled, but never newest.
func (l *Ledger) pruneCopies(newest string) {
	if newest == "" {
		return
	}
	entries, _ := os.ReadDir(filepath.Join(l.state, undoneFolder))
	var total int64
	for i, entry := range slices.Backward(entries) {
		dir := filepath.Join(l.state, undoneFolder, entry.Name())
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				total += info.Size()
			}
			return nil
		})
		if dir != newest && (len(entries)-i > maxTurns || total > maxBytes) {
			_ = os.RemoveAll(dir)
		}
	}
}
