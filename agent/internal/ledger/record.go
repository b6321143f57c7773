package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"

	"ruleagent/agent/internal/store"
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
	file    string
	entries []entry
}

func (l *Ledger) readRecord(file string) (r record, err error) {
	var lines []json.RawMessage
	r.file = file
	r.Scanned, err = store.ScanUpTo(file, formatVersion, func(line json.RawMessage) { lines = append(lines, line) })
	if err != nil {
		return r, err
	}
	var renames []entry // version 1 may name a file before the step that removes it
	for i, line := range lines {
		var e entry
		if r.Version == 1 {
			var old stepV1
			err = json.Unmarshal(line, &old)
			e.Step = old.migrate(l.blobs)
			if old.From != "" {
				renames = append(renames, entry{Rename: &rename{name(old.From), name(old.Path)}})
			}
		} else {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return r, fmt.Errorf("%s:%d is damaged (%w); remove that line, or the file", file, i+2, err)
		}
		r.entries = append(r.entries, e)
	}
	r.entries = append(r.entries, renames...)
	return r, nil
}

// steps returns all that a record holds, in commits too.
func (r record) steps() (steps []step) {
	for _, e := range r.entries {
		if e.Step != nil {
			steps = append(steps, *e.Step)
		} else if e.Commit != nil {
			steps = append(steps, e.Commit.Files...)
		}
	}
	return steps
}

// stepOf turns a change into a step. key is digest, or saves the content too.
func stepOf(c git.Change, key func([]byte) string) step {
	isStandIn := func(data []byte) bool { return c.Omitted && bytes.HasSuffix(data, []byte(notLoaded)) }
	s := step{Path: name(c.Path), Committed: c.Committed, Dirty: c.Dirty}
	s.Old = versionOf(key(c.Old), c.OldMode, isStandIn(c.Old))
	s.New = versionOf(key(c.New), c.NewMode, isStandIn(c.New))
	for _, data := range c.Known {
		s.Known = append(s.Known, key(data))
	}
	s.Known = unique(s.Known)
	return s
}

// save is stepOf with the contents kept. The step is whole even after an error.
func (l *Ledger) save(c git.Change) (s step, err error) {
	s = stepOf(c, func(data []byte) string {
		key, putErr := l.blobs.Put(data)
		err = cmp.Or(err, putErr)
		return key
	})
	return s, err
}

// load is the reverse of save.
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
		Path: name(s.Path), Old: versionOf(b.remember(s.Old), s.Mode, s.Omitted), New: versionOf(s.New, s.Mode, s.Omitted),
		Foreign: s.Arrived, Committed: s.Arrived && !s.Merged, Dirty: s.Dirty, Merged: s.Merged,
	}
	if s.Arrived {
		migrated.Known = []string{s.New}
	}
	return migrated
}
