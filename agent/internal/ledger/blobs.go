package ledger

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// digest is the key of some content, and "" for no file.
func digest(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

// blobs keeps each content once, in a file named by its digest.
type blobs struct {
	dir    string
	memory sync.Map // what a version 1 record holds in itself, and what found no room on disk
}

func (b *blobs) path(key string) string { return filepath.Join(b.dir, filepath.Base(key)) }

// Has reports whether the content is on disk.
func (b *blobs) Has(key string) bool {
	_, err := os.Lstat(b.path(key))
	return err == nil
}

// Put needs the ledger's lock. It does not wait for the disk, since a command may have thousands of files to save.
func (b *blobs) Put(data []byte) (key string, err error) {
	key = digest(data)
	if info, err := os.Lstat(b.path(key)); key == "" || err == nil && info.Size() == int64(len(data)) {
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
func (b *blobs) all(keys []string) (contents [][]byte) {
	for _, key := range keys {
		if data, err := b.Get(key); err == nil {
			contents = append(contents, data)
		}
	}
	return contents
}
