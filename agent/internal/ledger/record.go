package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/store"
	"ruleagent/agent/internal/text"
	"ruleagent/git"
)

// formatVersion is that of a turn's journal and of its watches.
const formatVersion = 2

// entry is one line of a turn's journal, with one field set.
type entry struct {
	Step   *step   `json:"step,omitempty"`
	Rename *rename `json:"rename,omitempty"`
	Commit *commit `json:"commit,omitempty"`
}

// step is one change to one file, or a folder that was there before the turn.
type step struct {
	Path      name     `json:"path"`
	Old       version  `json:"old,omitzero"`
	New       version  `json:"new,omitzero"`
	Known     []string `json:"known,omitempty"`     // keys of versions that are not the agent's doing
	Foreign   bool     `json:"foreign,omitempty"`   // New is not the agent's doing
	Committed bool     `json:"committed,omitempty"` // New is what HEAD held already, or came with it
	Dirty     bool     `json:"dirty,omitempty"`     // Old was uncommitted work
	Merged    bool     `json:"merged,omitempty"`    // git mixed other work in, which may now exist nowhere else
	Late      bool     `json:"late,omitempty"`      // found after a kill, so the user may have had a hand in it
}

// rename says that what one file held has gone into another.
type rename struct {
	From name `json:"from"`
	To   name `json:"to"`
}

// commit is one that the agent made, or a stash, with the files in which it holds the agent's work.
type commit struct {
	ID      string `json:"id"`
	Message string `json:"message,omitempty"`
	Merge   bool   `json:"merge,omitempty"`
	Stash   bool   `json:"stash,omitempty"`
	Files   []step `json:"files,omitempty"`
}

// version is one state of a path. The zero value is nothing there.
type version struct {
	Kind    string      `json:"kind"` // file, link or folder
	Perm    fs.FileMode `json:"perm,omitempty"`
	Key     string      `json:"key,omitempty"`
	Omitted bool        `json:"omitted,omitempty"` // the key is that of a stand-in
}

var kinds = map[string]fs.FileMode{"file": 0, "link": fs.ModeSymlink, "folder": fs.ModeDir}

func versionOf(key string, mode fs.FileMode, omitted bool) version {
	for kind, bits := range kinds {
		if mode.Type() == bits && (key != "" || mode.IsDir()) {
			return version{kind, mode.Perm(), key, omitted}
		}
	}
	return version{}
}

func (v version) mode() fs.FileMode { return kinds[v.Kind] | v.Perm }

// storedName holds a path as bytes, since a JSON string would alter a name that is not UTF-8.
type storedName struct {
	Base  string `json:"base"` // repository or home
	Bytes []byte `json:"bytes"`
}

func (n name) MarshalJSON() ([]byte, error) {
	if n.inHome() {
		return json.Marshal(storedName{"home", []byte(n.rel())})
	}
	return json.Marshal(storedName{"repository", []byte(n.rel())})
}

func (n *name) UnmarshalJSON(data []byte) error {
	var stored storedName
	err := json.Unmarshal(data, &stored)
	*n = inRepo(string(stored.Bytes))
	if stored.Base == "home" {
		*n = name("~/" + string(stored.Bytes))
	}
	return err
}

// record is a journal as it was read.
type record struct {
	store.Scanned
	stem    string
	about   About
	entries []entry
}

func (l *Ledger) readRecord(file string) (r record, err error) {
	type line struct { // of either version
		entry
		stepV1
	}
	var renames []entry // version 1 may name a file before the step that removes it
	r.Scanned, err = store.Scan(file, formatVersion, func(e line) {
		if e.Path != "" {
			e.Step = e.migrate(l.blobs)
		}
		if e.From != "" {
			renames = append(renames, entry{Rename: &rename{name(e.From), name(e.Path)}})
		}
		r.entries = append(r.entries, e.entry)
	})
	r.stem, r.entries = strings.TrimSuffix(file, journalEnding), append(r.entries, renames...)
	_, session, _ := strings.Cut(filepath.Base(r.stem), "-")
	r.about = About{session, r.Turn, r.Title}
	return r, err
}

// keys names all the contents that a record refers to, in commits too.
func (r record) keys() (keys []string) {
	for _, e := range r.entries {
		for _, s := range append(cmp.Or(e.Commit, &commit{}).Files, *cmp.Or(e.Step, &step{})) {
			keys = append(append(keys, s.Old.Key, s.New.Key), s.Known...)
		}
	}
	return unique(keys)
}

// save turns a change into a step, and keeps its contents if asked to.
func (t *Turn) save(c git.Change, keep bool) step {
	put := func(data []byte, mode fs.FileMode) version {
		if keep {
			_, err := t.l.blobs.Put(data)
			t.note(err)
		}
		return versionOf(digest(data), mode, c.Omitted && bytes.HasSuffix(data, []byte(" bytes, not loaded\n")))
	}
	s := step{Path: name(c.Path), Old: put(c.Old, c.OldMode), New: put(c.New, c.NewMode)}
	s.Known = unique(pie.Map(c.Known, func(data []byte) string { return put(data, 0).Key }))
	s.Committed, s.Dirty = c.Committed, c.Dirty
	return s
}

func (l *Ledger) load(s step) (git.Change, error) {
	before, err := l.blobs.Get(s.Old.Key)
	now, newErr := l.blobs.Get(s.New.Key)
	return git.Change{
		Path: string(s.Path), Old: before, New: now, OldMode: s.Old.mode(), NewMode: s.New.mode(),
		Omitted: s.Old.Omitted || s.New.Omitted, Known: l.blobs.all(s.Known...),
	}, cmp.Or(err, newErr)
}

// stepV1 is a line of version 1, which holds the old content itself and only a digest of the new.
type stepV1 struct {
	Path, From, New                 string
	Old                             []byte
	Mode                            fs.FileMode
	Omitted, Arrived, Dirty, Merged bool
}

func (s stepV1) migrate(b *blobs) *step {
	migrated := &step{
		Path: name(s.Path), Foreign: s.Arrived, Committed: s.Arrived && !s.Merged, Dirty: s.Dirty, Merged: s.Merged,
		Old: versionOf(b.remember(s.Old), s.Mode, s.Omitted), New: versionOf(s.New, s.Mode, s.Omitted),
	}
	if s.Arrived {
		migrated.Known = []string{s.New}
	}
	return migrated
}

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
// Content that was cut short shows by its size.
func (b *blobs) Put(data []byte) (key string, err error) {
	key = digest(data)
	if kept := stat(b.path(key)); key == "" || kept.exists && kept.size == int64(len(data)) {
		return key, nil
	}
	err = cmp.Or(os.MkdirAll(b.dir, 0o700), os.WriteFile(b.path(key), data, 0o600))
	if err != nil {
		_ = os.Remove(b.path(key))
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
	if kept, ok := b.memory.Load(key); ok || key == "" {
		data, _ := kept.([]byte)
		return data, nil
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
