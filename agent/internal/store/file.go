// Package store keeps data safely on disk: whole files, append-only journals and locks.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Write replaces a file in one step, so that a crash leaves the old content or the new. Nil data removes the
// file, and with fs.ModeSymlink the data is a link's target. A zero mode means the usual one for a new file.
func Write(path string, data []byte, mode fs.FileMode) error {
	if data == nil {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return WriteIn(root, filepath.Base(path), data, mode)
}

// WriteIn is Write for a path that cannot leave root, in a folder that exists.
func WriteIn(root *os.Root, path string, data []byte, mode fs.FileMode) (err error) {
	if data == nil {
		return root.Remove(path)
	}
	temp := filepath.Join(filepath.Dir(path), tempPrefix(path)+rand.Text()[:8]+"."+tempSuffix)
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

// Sweep removes what a Write to path left behind, if it was killed. No other Write to path may be under way.
func Sweep(path string) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempPrefix(path)) && strings.HasSuffix(entry.Name(), tempSuffix) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}

const tempSuffix = "agent-tmp"

func tempPrefix(path string) string {
	name := filepath.Base(path)
	return "." + name[:min(len(name), 200)] + "."
}

func create(root *os.Root, temp, replaces string, data []byte, mode fs.FileMode) error {
	perm := mode.Perm()
	if mode == 0 {
		perm = 0o666
	}
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if info, err := root.Stat(replaces); err == nil {
		keepOwner(f, info)
	}
	if _, err = f.Write(data); err == nil && mode != 0 {
		err = f.Chmod(mode) // whatever the umask
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// Read returns a file's content, or a link's target, without following the link. Data is nil if there is no file.
func Read(path string) (data []byte, mode fs.FileMode, err error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(target), info.Mode(), err
	case !info.Mode().IsRegular():
		return nil, 0, errors.New(filepath.Base(path) + " is not a regular file")
	}
	data, err = os.ReadFile(path)
	return data, info.Mode(), err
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

// Held reports whether someone holds the lock at path.
func Held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	got, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !got
}
