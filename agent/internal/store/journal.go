package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Version is the format version of conversations and choices.
const Version = 1

// Header is the first line of a journal.
type Header struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Title   string    `json:"title"`
	Turn    int       `json:"turn,omitempty"` // of an undo record, in its conversation
}

// Journal is a private file of JSON lines that only grows. A line counts once its line end is written.
type Journal struct {
	file *os.File
	size int64
}

// NewID returns a name for a journal that sorts by time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:4])
}

// Create starts a journal.
func Create(path, title string) (*Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: f}
	if err := j.Append(Header{Version: Version, Time: time.Now(), Title: title}); err != nil {
		return nil, errors.Join(err, j.Close(), os.Remove(path))
	}
	return j, nil
}

// Reopen continues a journal after its first size bytes, which Scan has found whole. With 0, it needs a header.
func Reopen(path string, size int64) (*Journal, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &Journal{f, size}, f.Truncate(size)
}

// Append writes one line. If the disk is full, the journal stays as it was.
func (j *Journal) Append(record any) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	n, err := j.file.WriteAt(append(line, '\n'), j.size)
	if err != nil {
		_ = j.file.Truncate(j.size)
		return err
	}
	j.size += int64(n)
	return nil
}

// Close closes the file.
func (j *Journal) Close() error { return j.file.Close() }

// Scanned is what Scan learned of a journal.
type Scanned struct {
	Header
	Size int64 // of its whole lines
	Torn bool  // a last line was cut short, and is passed over
}

// Scan passes each record of a journal to visit.
func Scan[T any](path string, visit func(T)) (Scanned, error) { return ScanUpTo(path, Version, visit) }

// ScanUpTo is Scan for a format whose latest version is known.
func ScanUpTo[T any](path string, known int, visit func(T)) (Scanned, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Scanned{}, err
	}
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	s := Scanned{Size: int64(len(whole)), Torn: len(whole) < len(data)}
	n := 0
	for line := range bytes.Lines(whole) {
		var record T
		n++
		if n == 1 {
			err = json.Unmarshal(line, &s.Header)
		} else if err = json.Unmarshal(line, &record); err == nil {
			visit(record)
		}
		if err != nil {
			return s, fmt.Errorf("%s:%d is damaged (%w); remove that line, or the file", path, n, err)
		}
		if err := CheckUpTo(path, s.Version, known); err != nil {
			return s, err
		}
	}
	return s, nil
}

// CheckVersion refuses data from a later release, which this one might damage.
func CheckVersion(path string, version int) error { return CheckUpTo(path, version, Version) }

// CheckUpTo is CheckVersion for a format whose latest version is known.
func CheckUpTo(path string, version, known int) error {
	if version > known {
		return fmt.Errorf("%s has format version %d, and this program knows %d; upgrade it", path, version, known)
	}
	return nil
}

// Journals lists the journals in a folder that hold anything, the one last written to first.
func Journals(dir string) []os.FileInfo {
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, e := range slices.Backward(entries) {
		if info, err := e.Info(); err == nil && strings.HasSuffix(e.Name(), ".jsonl") && info.Size() > 0 {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
