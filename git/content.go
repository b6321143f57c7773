package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const maxFile = 16 << 20 // bytes; no larger file is loaded

// content is one state of a file. The zero value is an absent file.
type content struct {
	data    []byte
	mode    fs.FileMode
	omitted bool // data is a stand-in
}

// standIn takes the place of content that was not loaded. It starts with NUL, so that it is taken for binary.
func standIn(size int64, mode fs.FileMode) content {
	return content{fmt.Appendf(nil, "\x00%d bytes, not loaded\n", size), mode, true}
}

// read loads a file or a symlink's target. Anything else, or a path through a symlink, is absent, as it is to git.
func (r *Repo) read(name string) (content, error) {
	file := r.abs(name)
	dir, _ := filepath.EvalSymlinks(filepath.Dir(file))
	info, err := os.Lstat(file)
	switch {
	case os.IsPermission(err):
		return content{}, err
	case dir != filepath.Dir(file) || info == nil || !isFile(info.Mode()):
		return content{}, nil
	case !info.Mode().IsRegular():
		target, err := os.Readlink(file)
		return content{data: []byte(target), mode: fs.ModeSymlink | fs.ModePerm}, err
	case info.Size() > maxFile:
		return standIn(info.Size(), info.Mode()), nil
	}
	data, err := os.ReadFile(file)
	return content{data: data, mode: info.Mode()}, err
}

// objects reads git's objects through one `git cat-file`, because a process for each would cost more than all else.
type objects struct {
	in  io.WriteCloser
	out *bufio.Reader
}

// objects starts a process that ends when in is closed or ctx ends.
func (r *Repo) objects(ctx context.Context) (*objects, error) {
	cmd := r.reader(ctx, "cat-file", "--batch")
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return &objects{in: in, out: bufio.NewReader(out)}, nil
}

// read loads a blob. With no mode, the file is absent.
func (o *objects) read(id string, mode fs.FileMode) (content, error) {
	if mode == 0 {
		return content{}, nil
	}
	fmt.Fprintln(o.in, id) // a failure shows in the reply
	header, _ := o.out.ReadString('\n')
	var kind string
	var size int64
	if _, err := fmt.Sscan(header, new(string), &kind, &size); err != nil {
		return content{}, fmt.Errorf("git cannot read object %s; in a partial clone, run `git show %[1]s` to fetch it", id)
	}
	if size > maxFile && kind == "blob" {
		_, err := io.CopyN(io.Discard, o.out, size+1)
		return standIn(size, mode), err
	}
	data := make([]byte, size+1) // a newline follows
	_, err := io.ReadFull(o.out, data)
	return content{data: data[:size:size], mode: mode}, err
}
