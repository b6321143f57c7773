//go:build unix

package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAReplacedFileKeepsItsOwner(t *testing.T) {
	file := filepath.Join(t.TempDir(), "f")
	if err := errors.Join(os.WriteFile(file, nil, 0o644), os.Chown(file, 1234, 5678)); err != nil {
		t.Skip("only root can give a file away: ", err)
	}
	var now syscall.Stat_t
	if err := errors.Join(Write(file, []byte("new"), 0o644), syscall.Stat(file, &now)); err != nil {
		t.Fatal(err)
	}
	if now.Uid != 1234 || now.Gid != 5678 {
		t.Errorf("the owner is %d:%d", now.Uid, now.Gid)
	}
}
