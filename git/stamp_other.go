//go:build !unix

package git

import "os"

func stampIn(dir *os.File, name string) stamp { return stampOf(dir.Name() + "/" + name) }

func stampOf(file string) stamp {
	info, err := os.Lstat(file)
	if err != nil || !isFile(info.Mode()) {
		return stamp{}
	}
	return stamp{Size: info.Size(), Changed: info.ModTime().UnixNano(), Mode: info.Mode()}
}
