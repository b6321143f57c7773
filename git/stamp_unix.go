//go:build unix

package git

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// stampOf uses the inode's change time, which `cp -p` and `touch -r` cannot set back.
func stampOf(file string) stamp {
	var s unix.Stat_t
	err := unix.Lstat(file, &s)
	mode := fs.FileMode(s.Mode).Perm()
	if s.Mode&unix.S_IFMT == unix.S_IFLNK {
		mode = linkMode
	} else if err != nil || s.Mode&unix.S_IFMT != unix.S_IFREG {
		return stamp{}
	}
	return stamp{Size: s.Size, Changed: s.Ctim.Nano(), Inode: s.Ino, Mode: mode}
}
