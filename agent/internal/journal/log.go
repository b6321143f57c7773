package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"ruleagent/agent/internal/store"
	"ruleagent/agent/internal/text"
)

// Log is a conversation that is open for writing, in this process alone.
type Log struct {
	*Conversation
	Torn bool // its last line was cut short, and has been dropped

	path string
	file *store.Journal
	lock *flock.Flock
}

func pathOf(dir, id string) string { return filepath.Join(dir, id+".jsonl") }

// New starts a conversation in a folder of logs. It has no file until it has a record.
func New(dir string) *Log {
	id := store.NewID()
	return &Log{Conversation: newConversation(id), path: pathOf(dir, id)}
}

// List returns the ids of a folder's conversations, the latest first.
func List(dir string) []string {
	var ids []string
	for _, info := range store.Journals(dir) {
		ids = append(ids, strings.TrimSuffix(info.Name(), ".jsonl"))
	}
	return ids
}

// Find takes a whole id, its start or its end, or "" for the latest.
func Find(dir, id string) (string, error) {
	ids := slices.DeleteFunc(List(dir), func(whole string) bool {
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

// Read returns a conversation, even one that another process has open.
func Read(dir, id string) (*Conversation, error) {
	c, _, err := read(dir, id)
	return c, err
}

// ReadTurn returns a conversation as a turn left it, with the rules of the request that took it to so many steps.
func ReadTurn(dir, id string, turn, steps int) (*Conversation, error) {
	c, taken, over := newConversation(id), false, false
	_, err := store.Scan(pathOf(dir, id), func(r Record) {
		over = over || c.Turns == turn && r.Prompt != ""
		if taken {
			r.Sent = nil
		}
		if !over {
			c.apply(r)
		}
		taken = taken || c.Turns == turn && r.Steps >= steps
	})
	return c, err
}

func read(dir, id string) (*Conversation, store.Scanned, error) {
	c := newConversation(id)
	scanned, err := store.Scan(pathOf(dir, id), func(r Record) {
		c.apply(r)
		if r.Prompt != "" {
			c.Events = append(c.Events, Event{Type: "prompt", Text: r.Prompt})
		}
		if r.Event != nil {
			c.Events = append(c.Events, *r.Event)
		}
		if r.isReply() {
			c.Requests = append(c.Requests, c.sent)
		}
	})
	c.Title = scanned.Title
	if info, err := os.Stat(pathOf(dir, id)); err == nil {
		c.Updated = info.ModTime()
	}
	return c, scanned, err
}

// Open continues a conversation.
func Open(dir, id string) (*Log, error) {
	l := &Log{path: pathOf(dir, id)}
	if err := l.take(id); err != nil {
		return nil, err
	}
	c, scanned, err := read(dir, id)
	if err == nil && scanned.Size == 0 { // not even its header is whole
		l.Close()
		l = New(dir)
	} else if err == nil {
		l.Conversation = c
		l.file, err = store.Reopen(l.path, scanned.Size)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.Torn = scanned.Torn
	return l, nil
}

// take gets a lock that the system releases however the process ends.
func (l *Log) take(id string) error {
	l.lock = flock.New(strings.TrimSuffix(l.path, ".jsonl")+".lock", flock.SetPermissions(0o600))
	locked, err := l.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("conversation %s is open in another process; close that, or start a new one", id)
	}
	return err
}

// Append logs a record and then applies it, so that the conversation never holds more than its log.
func (l *Log) Append(r Record) error {
	if err := l.write(r); err != nil {
		return fmt.Errorf("the conversation cannot be saved: %w; "+
			"free some space or set XDG_STATE_HOME, then use --continue", err)
	}
	l.apply(r)
	return nil
}

func (l *Log) write(r Record) error {
	if l.file == nil {
		title := text.Title(r.Prompt)
		file, err := store.Create(l.path, title)
		if err != nil {
			return err
		}
		l.file, l.Title = file, title
		if err := l.take(l.ID); err != nil {
			return err
		}
	}
	return l.file.Append(r)
}

// Note logs an event, if the conversation has begun. A full disk is reported with the next message.
func (l *Log) Note(e Event) {
	if l.file != nil {
		_ = l.file.Append(Record{Event: &e})
	}
}

// Close lets another process open the conversation.
func (l *Log) Close() {
	if l.file != nil {
		_ = l.file.Close() // every line has been written
	}
	if l.lock != nil {
		_ = l.lock.Close()
	}
}
