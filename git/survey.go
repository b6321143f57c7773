package git

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// tracked is the index, with what tells whether a file that git calls clean has the very bytes of its blob.
type tracked struct {
	stamp    stamp // of the index file
	entries  []entry
	names    []string
	sizes    map[string]int64 // of the blobs; converting line ends changes the size
	filtered map[string]bool  // a filter may not
}

// index lists the index, unless it is as it was the last time.
func (r *Repo) index(ctx context.Context) (*tracked, error) {
	t := &tracked{stamp: stampOf(r.own("index")), sizes: map[string]int64{}, filtered: map[string]bool{}}
	if r.tracked != nil && r.tracked.stamp == t.stamp {
		return r.tracked, nil
	} else if r.tracked != nil {
		t.sizes = r.tracked.sizes
	}
	var err error
	if t.entries, err = r.entries(ctx, ""); err != nil {
		return nil, err
	}
	var unknown strings.Builder
	for _, file := range t.entries {
		t.names = append(t.names, file.path)
		if _, known := t.sizes[file.id]; !known && file.mode != 0 && !file.hidden {
			unknown.WriteString(file.id + "\n")
		}
	}
	// A file whose blob has no size, as in a partial clone, is simply saved.
	out, _ := r.feed(ctx, unknown.String(), "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.SplitSeq(out, "\n") {
		id, text, _ := strings.Cut(line, " ")
		if size, err := strconv.ParseInt(text, 10, 64); err == nil {
			t.sizes[id] = size
		}
	}
	out, err = r.git(ctx, "ls-files", "-z", "--", ":(exclude,attr:!filter !ident !working-tree-encoding)")
	if err != nil {
		return nil, err
	}
	for _, name := range fields(out) {
		t.filtered[name] = true
	}
	r.tracked = t
	return t, nil
}

// differing is status, or without the git program every file as untracked.
func (r *Repo) differing(ctx context.Context, options ...string) (status, error) {
	if r.hasProgram() {
		return r.status(ctx, options...)
	}
	files, skipped, err := r.walk(ctx, ".")
	s := status{codes: map[string]string{}}
	for _, name := range files {
		s.codes[name] = "??"
	}
	for _, name := range skipped {
		if options != nil {
			s.codes[name] = "!!"
		}
	}
	return s, err
}

// survey notes all that needs no content, and returns the files that git could not give back.
func (s *Snapshot) survey(ctx context.Context, stampAll bool) (unsaved []string, err error) {
	r := s.repo
	var (
		now       status
		statusErr error
		group     sync.WaitGroup
	)
	group.Go(func() { now, statusErr = r.differing(ctx, "--ignored=matching") })
	index := &tracked{}
	if r.hasProgram() {
		reflog, _ := r.git(ctx, "rev-list", "--walk-reflogs", "--max-count=100", "HEAD", "--") // there may be none
		s.Refs, s.Reflog = r.refs(ctx), strings.Fields(reflog)
		index, err = r.index(ctx)
	}
	var stamps []stamp
	if err == nil {
		stamps = r.stamps(index.names, s.Folders)
	}
	group.Wait()
	if err := cmp.Or(err, statusErr); err != nil {
		return nil, err
	}
	s.Codes, s.Umask = now.codes, usualUmask(stamps)
	for name, code := range s.Codes {
		if _, err := os.Lstat(r.abs(name + "/.git")); code == "!!" || err == nil {
			s.Unseen[name] = true
			delete(s.Codes, name)
		} else {
			unsaved = append(unsaved, name)
		}
	}
	s.noteFolders("", time.Now().Add(-coarsest))
	for name, file := range now.staged {
		s.Staged[name] = file.id
	}
	for i, file := range index.entries {
		size, sized := index.sizes[file.id]
		switch {
		case file.mode == 0:
			s.Unseen[file.path] = true
		case s.Codes[file.path] != "" || stamps[i].Mode == 0 && file.hidden:
		case stamps[i].Mode == 0: // behind a loop of links, where status says nothing
			s.Files[file.path] = saved{Hidden: true}
		case file.hidden || index.filtered[file.path] || !sized || size != stamps[i].Size:
			s.Files[file.path] = saved{Hidden: file.hidden}
			unsaved = append(unsaved, file.path)
		case stampAll || stamps[i].Mode != onDisk(file.mode, s.Umask) || size > maxFile:
			s.Files[file.path] = saved{Stamp: stamps[i], Blob: file.id}
		}
	}
	return unsaved, nil
}

// listing is a folder's subfolders, which stay the same while its time does.
type listing struct {
	modified time.Time
	inside   []string
}

// noteFolders notes the folders below dir, since git lists no empty one.
func (s *Snapshot) noteFolders(dir string, settled time.Time) {
	r := s.repo
	info, err := os.Lstat(r.abs(dir))
	if err != nil || !info.IsDir() {
		return
	}
	s.Folders[dir] = info.Mode()
	if s.Unseen[strings.TrimSuffix(dir, "/")] {
		return
	}
	listed := r.folders[dir]
	if !listed.modified.Equal(info.ModTime()) {
		listed = listing{modified: info.ModTime()}
		entries, _ := os.ReadDir(r.abs(dir))
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != ".git" {
				listed.inside = append(listed.inside, dir+entry.Name()+"/")
			}
		}
		if listed.modified.Before(settled) {
			r.folders[dir] = listed
		}
	}
	for _, inside := range listed.inside {
		s.noteFolders(inside, settled)
	}
}

// usualUmask returns the permissions to read and write that most files lack.
func usualUmask(stamps []stamp) fs.FileMode {
	var counts [0o777]int
	for _, file := range stamps {
		if file.Mode != 0 {
			counts[^file.Mode&0o666]++
		}
	}
	return fs.FileMode(slices.Index(counts[:], slices.Max(counts[:])))
}

// onDisk returns the mode that git gives a file on checking it out.
func onDisk(mode, umask fs.FileMode) fs.FileMode {
	if mode == 0 || mode == linkMode {
		return mode
	}
	return (mode | 0o666) &^ (umask | umask&0o444>>2)
}
