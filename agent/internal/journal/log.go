package journal

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elliotchance/pie/v2"
	"github.com/gofrs/flock"
	"ruleagent/agent/internal/store"
	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

// Log is a conversation that is open for writing, in this process alone.
type Log struct {
	*Conversation
	Torn bool // its last line was cut short, and has been dropped

	file store.Journal
	lock *flock.Flock // the system releases it however the process ends
}

// Named is New with an id that the caller chooses.
func Named(dir, id string) *Log {
	c := &Conversation{ID: id, Seen: map[string]string{}, texts: map[string][]rules.Clause{}}
	lock := flock.New(filepath.Join(dir, id+".lock"), flock.SetPermissions(0o600))
	return &Log{Conversation: c, file: store.Journal{Path: filepath.Join(dir, id+".jsonl")}, lock: lock}
}

// New starts a conversation in a folder of logs. It has no file until it has a record.
func New(dir string) *Log { return Named(dir, store.NewID()) }

// List returns the ids of a folder's conversations, the latest first.
func List(dir string) []string {
	return pie.Map(store.Journals(dir), func(f os.FileInfo) string { return strings.TrimSuffix(f.Name(), ".jsonl") })
}

// Find picks an id from a List. It takes a whole id, its start or its end, or "" for the latest.
func Find(ids []string, id string) (string, error) {
	ids = slices.DeleteFunc(ids, func(whole string) bool {
		return !strings.HasPrefix(whole, id) && !strings.HasSuffix(whole, id)
	})
	switch {
	case len(ids) == 0 && id == "":
		return "", errors.New("this repository has no conversation yet; start one with `agent`")
	case len(ids) == 0 || len(ids) > 1 && id != "":
		return "", fmt.Errorf("%d conversations match %q; `agent sessions` lists their ids", len(ids), id)
	}
	return ids[0], nil
}

// Claim is Find for going on. The latest is one of our own, not another agent's, and a whole id may be that of a
// repository which has since been moved.
func Claim(dir, id string) (string, error) {
	foreign := func(other string) bool { return id == "" && other >= "A" } // ours begin with the year
	whole, err := Find(slices.DeleteFunc(List(dir), foreign), id)
	if err == nil {
		return whole, nil
	}
	projects, _ := os.ReadDir(filepath.Join(dir, "..", ".."))
	for _, project := range projects {
		from := filepath.Join(dir, "..", "..", project.Name(), filepath.Base(dir))
		if !slices.Contains(List(from), id) {
			continue
		}
		c, err := Read(from, id)
		if _, gone := os.Stat(c.Latest.Root); err != nil || gone == nil {
			return "", cmp.Or(err, fmt.Errorf("conversation %s belongs to %s; resume it there", id, c.Latest.Root))
		}
		return id, cmp.Or(os.MkdirAll(dir, 0o700), os.Rename(Named(from, id).file.Path, Named(dir, id).file.Path))
	}
	return "", err
}

// Read returns a conversation, even one that another process has open.
func Read(dir, id string) (*Conversation, error) {
	l := Named(dir, id)
	return l.Conversation, l.read()
}

// ReadTurn returns a conversation as a turn left it, with the rules of the request that took it to so many steps.
func ReadTurn(dir, id string, turn, steps int) (*Conversation, error) {
	c, taken, over := Named(dir, id), false, false
	_, err := store.Scan(c.file.Path, store.Version, func(r Record) {
		over = over || c.Turns == turn && r.Prompt != ""
		if taken {
			r.Sent = nil
		}
		if !over {
			c.apply(r)
		}
		taken = taken || c.Turns == turn && r.Steps >= steps
	})
	return c.Conversation, err
}

func (l *Log) read() error {
	scanned, err := store.Scan(l.file.Path, store.Version, l.apply)
	l.Title, l.Torn, l.file.Size = cmp.Or(scanned.Title, l.Title), scanned.Torn, scanned.Size
	if info, err := os.Stat(l.file.Path); err == nil {
		l.Updated = info.ModTime()
	}
	return err
}

func Open(dir, id string) (*Log, error) {
	l := Named(dir, id)
	if err := l.take(); err != nil {
		return nil, err
	}
	err := l.read()
	if err != nil || l.file.Size == 0 { // the second: not even its header is whole
		l.Close()
		l = New(dir)
		l.Torn = true
	}
	return l, err
}

func (l *Log) take() error {
	locked, err := l.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("conversation %s is open in another process; close that, or start a new one", l.ID)
	}
	return err
}

// Append logs a record and then applies it, so that the conversation never holds more than its log.
func (l *Log) Append(r Record) (err error) {
	if l.file.Size == 0 {
		err = l.file.Append(store.Header{Version: store.Version, Time: time.Now(), Title: text.Title(r.Prompt)})
	}
	if err == nil {
		err = cmp.Or(l.take(), l.file.Append(r)) // only a file that was made just now is not taken yet
	}
	if err != nil {
		return fmt.Errorf("the conversation cannot be saved: %w; "+
			"free some space or set XDG_STATE_HOME, then use --continue", err)
	}
	l.apply(r)
	return nil
}

// Note logs an event, if the conversation has begun. A full disk is reported with the next message.
func (l *Log) Note(e Event) {
	if l.file.Size > 0 {
		_ = l.file.Append(Record{Event: &e})
	}
}

// Tell keeps news for the next prompt, in the log too if the conversation has begun.
func (l *Log) Tell(news string) {
	if l.file.Size == 0 || l.Append(Record{News: news}) != nil {
		l.News += news
	}
}

// Close lets another process open the conversation.
func (l *Log) Close() {
	l.file.Size = 0 // nothing more can be written, as a journal is made only once
	_ = l.lock.Close()
}
