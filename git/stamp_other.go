//go:build !unix

package git

import "os"

func stampOf(file string) stamp {
	info, err := os.Lstat(file)
	if err != nil || !isFile(info.Mode()) {
		return stamp{}
	}
	return stamp{Size: info.Size(), Changed: info.ModTime().UnixNano(), Mode: info.Mode()}
}
