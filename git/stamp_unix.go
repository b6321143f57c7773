//go:build unix

package git

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func stampOf(file string) stamp { return stampAt(unix.AT_FDCWD, file) }

// stampIn starts from an open folder, which spares the kernel most of the path.
func stampIn(dir *os.File, name string) stamp { return stampAt(int(dir.Fd()), name) }

// stampAt uses the inode's change time, which `cp -p` and `touch -r` cannot set back.
func stampAt(dir int, name string) stamp {
	var s unix.Stat_t
	err := unix.Fstatat(dir, name, &s, unix.AT_SYMLINK_NOFOLLOW)
	mode := fs.FileMode(s.Mode).Perm()
	if s.Mode&unix.S_IFMT == unix.S_IFLNK {
		mode = linkMode
	} else if err != nil || s.Mode&unix.S_IFMT != unix.S_IFREG {
		return stamp{}
	}
	return stamp{Size: s.Size, Changed: s.Ctim.Nano(), Inode: s.Ino, Mode: mode}
}
