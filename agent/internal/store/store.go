// Package store keeps data safely on disk: whole files, append-only journals and locks.
package store

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Write replaces a file in one step, so that a crash leaves the old content or the new. Nil data removes the
// file, and with fs.ModeSymlink the data is a link's target. A zero mode means the usual one for a new file.
func Write(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return WriteIn(filepath.Dir(path), filepath.Base(path), data, mode)
}

// WriteIn is Write for a path that cannot leave dir.
func WriteIn(dir, path string, data []byte, mode fs.FileMode) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if data == nil {
		return root.Remove(path)
	} else if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(path), tempPrefix+rand.Text())
	if mode&fs.ModeSymlink != 0 {
		err = root.Symlink(string(data), temp)
	} else {
		err = create(root, temp, path, data, mode)
	}
	if err == nil {
		err = root.Rename(temp, path)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

const tempPrefix = ".agent-tmp-"

// Sweep removes what a Write left in a folder, if it was killed. No other Write may be under way there.
func Sweep(dir string) {
	left, _ := fs.Glob(os.DirFS(dir), tempPrefix+"*")
	for _, name := range left {
		_ = os.Remove(filepath.Join(dir, name))
	}
}

func create(root *os.Root, temp, replaces string, data []byte, mode fs.FileMode) error {
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode, 0o666).Perm())
	if err != nil {
		return err
	}
	if info, err := root.Stat(replaces); err == nil {
		// The type behind Sys differs by system, and on Windows names no owner. Only root can give a file away.
		if sys := reflect.Indirect(reflect.ValueOf(info.Sys())); sys.FieldByName("Uid").IsValid() {
			_ = f.Chown(int(sys.FieldByName("Uid").Uint()), int(sys.FieldByName("Gid").Uint()))
		}
	}
	_, err = f.Write(data)
	if err == nil && mode != 0 {
		err = f.Chmod(mode) // whatever the umask
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// Lock waits until nobody else, in this process or another, holds the lock at path. A killed holder frees it.
func Lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func Held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	got, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !got
}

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
	Path string
	Size int64 // of its whole lines, as Scan finds it; 0 for one that is yet to be made
}

// NewID returns a name for a journal that sorts by time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:4])
}

// Append writes one line, over any that was cut short. The first is a Header, and makes the file. If the disk is
// full, the journal stays as it was.
func (j *Journal) Append(record any) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	flags := os.O_WRONLY
	if j.Size == 0 {
		flags |= os.O_CREATE | os.O_EXCL
		err = os.MkdirAll(filepath.Dir(j.Path), 0o700)
	}
	f, openErr := os.OpenFile(j.Path, flags, 0o600)
	if err := cmp.Or(err, openErr); err != nil {
		return err
	}
	n, err := f.WriteAt(append(line, '\n'), j.Size)
	if err == nil {
		j.Size += int64(n)
	}
	err = cmp.Or(err, f.Truncate(j.Size), f.Close())
	if j.Size == 0 {
		_ = os.Remove(j.Path)
	}
	return err
}

type Scanned struct {
	Header
	Size int64 // of its whole lines
	Torn bool  // a last line was cut short, and is passed over
}

// Scan passes each record of a journal to visit. known is the latest version of its format.
func Scan[T any](path string, known int, visit func(T)) (Scanned, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Scanned{}, err
	}
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	s := Scanned{Size: int64(len(whole)), Torn: len(whole) < len(data)}
	for i, line := range slices.Collect(bytes.Lines(whole)) {
		var record T
		if i == 0 {
			err = json.Unmarshal(line, &s.Header)
		} else {
			err = json.Unmarshal(line, &record)
		}
		if err != nil {
			return s, fmt.Errorf("%s:%d is damaged (%w); remove that line, or the file", path, i+1, err)
		}
		if err := CheckVersion(path, s.Version, known); err != nil {
			return s, err
		} else if i > 0 {
			visit(record)
		}
	}
	return s, nil
}

// CheckVersion refuses data from a later release, which this one might damage.
func CheckVersion(path string, version, known int) error {
	if version > known {
		return fmt.Errorf("%s has format version %d, and this program knows %d; upgrade it", path, version, known)
	}
	return nil
}

// Journals lists the journals in a folder that hold anything, the one last written to first.
func Journals(dir string) (files []os.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, e := range slices.Backward(entries) {
		if info, err := e.Info(); err == nil && strings.HasSuffix(e.Name(), ".jsonl") && info.Size() > 0 {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
