package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ruleagent/agent/internal/store"
	"ruleagent/agent/internal/text"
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

// digest is the key of some content, and "" for no file.
var digest = text.Digest

// blobs keeps each content once, in a file named by its digest.
type blobs struct {
	dir    string
	memory sync.Map // what a version 1 record holds in itself, and what found no room on disk
}

func (b *blobs) path(key string) string { return filepath.Join(b.dir, filepath.Base(key)) }

// Has reports whether the content is on disk.
func (b *blobs) Has(key string) bool { return stat(b.path(key)).exists }

// Put needs the ledger's lock. It does not wait for the disk, since a command may have thousands of files to save.
func (b *blobs) Put(data []byte) (key string, err error) {
	key = digest(data)
	if kept := stat(b.path(key)); key == "" || kept.exists && kept.size == int64(len(data)) {
		return key, nil
	}
	temp := b.path("partial")
	err = errors.Join(os.MkdirAll(b.dir, 0o700), os.WriteFile(temp, data, 0o600))
	if err == nil {
		err = os.Rename(temp, b.path(key))
	}
	if err != nil {
		_ = os.Remove(temp)
		b.remember(data)
	}
	return key, unsaved(err)
}

func (b *blobs) remember(data []byte) (key string) {
	key = digest(data)
	b.memory.Store(key, data)
	return key
}

// Get returns nil for the key "".
func (b *blobs) Get(key string) ([]byte, error) {
	if key == "" {
		return nil, nil
	}
	if data, ok := b.memory.Load(key); ok {
		return data.([]byte), nil
	}
	data, err := os.ReadFile(b.path(key))
	if err == nil && digest(data) != key {
		return nil, fmt.Errorf("%s is damaged", b.path(key))
	}
	return data, err
}

// all returns those of the contents that are still kept.
func (b *blobs) all(keys ...string) (contents [][]byte) {
	for _, key := range keys {
		if data, err := b.Get(key); err == nil {
			contents = append(contents, data)
		}
	}
	return contents
}

// prune makes room for a new turn. It needs the ledger's lock. What fails is tried again the next time.
func (l *Ledger) prune() {
	if l.list("", runningEnding) != nil { // a running turn relies on content that its journal does not name yet
		return
	}
	needed := map[string]bool{"": true}
	var total int64
	for i, info := range store.Journals(l.file("")) {
		r, err := l.readRecord(l.file(info.Name()))
		if err != nil {
			return // what it refers to is unknown
		}
		var keys []string
		for _, s := range r.steps() {
			keys = append(append(keys, s.Old.Key, s.New.Key), s.Known...)
		}
		keys = slices.DeleteFunc(unique(keys), func(key string) bool { return needed[key] })
		total += info.Size()
		for _, key := range keys {
			total += stat(l.blobs.path(key)).size
		}
		if i > 0 && (i+1 >= maxTurns || total > maxBytes) {
			_ = os.MkdirAll(l.file(prunedFolder), 0o700)
			if os.Rename(r.file, filepath.Join(l.file(prunedFolder), info.Name())) == nil {
				continue
			}
		}
		for _, key := range keys {
			needed[key] = true
		}
	}
	for _, file := range l.list("blobs", "") {
		if !needed[filepath.Base(file)] && time.Since(stat(file).modified) > spareFor {
			_ = os.Remove(file)
		}
	}
}

// pruneCopies removes the oldest of the folders that undo has filled, but never newest.
func (l *Ledger) pruneCopies(newest string) {
	var total int64
	dirs := l.list(filepath.Join("..", undoneFolder), "")
	for i, dir := range slices.Backward(dirs) {
		_ = filepath.WalkDir(dir, func(file string, _ fs.DirEntry, _ error) error {
			total += stat(file).size
			return nil
		})
		if newest != "" && dir != newest && (len(dirs)-i > maxTurns || total > maxBytes) {
			_ = os.RemoveAll(dir)
		}
	}
}
