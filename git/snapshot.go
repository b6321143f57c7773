package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	maxKept     = 256 << 20       // bytes of content that a snapshot saves
	maxOptional = 1000            // optional files that it saves; of more, it only notes the stamps
	coarsest    = 2 * time.Second // the slowest clock of any common file system
)

// Store keeps contents, each once.
type Store interface {
	Put(data []byte) (key string, err error)
	Get(key string) ([]byte, error)
	Has(key string) bool
}

type memory map[string][]byte

func (m memory) Get(key string) ([]byte, error) { return m[key], nil }
func (m memory) Has(key string) bool            { return m[key] != nil }

func (m memory) Put(data []byte) (string, error) {
	sum := sha256.Sum256(data)
	m[string(sum[:])] = data
	return string(sum[:]), nil
}

// Snapshot remembers the working tree, so that what a command then did to it can be found and undone.
type Snapshot struct {
	repo  *Repo
	store Store
	state
}

// state is the working tree as a commit, and the files that the commit does not give back byte for byte. It is stored.
type state struct {
	Refs    refs
	Reflog  []string // where HEAD had been lately
	Files   map[string]saved
	Unseen  map[string]bool // ignored files and folders, and nested repositories: what was there is unknown
	Folders map[string]fs.FileMode
	Umask   fs.FileMode // what most files of the commit lack on disk
}

// stamp tells that a file is as it was without reading it. It is zero for an absent file.
type stamp struct {
	Size, Changed int64
	Inode         uint64
	Mode          fs.FileMode
}

// saved is a file's earlier state. If it was there, and is neither in the store nor in git, its content was not kept.
type saved struct {
	Stamp  stamp
	Key    string // in the store
	InGit  bool
	Staged string // the index's blob, where that was not HEAD's
	Dirty  bool   // status listed it
	Hidden bool   // status passes over it
	Recent bool   // another write could have left the same stamp
}

// seen is what a snapshot leaves for the next, which need not look again at what has not changed.
type seen struct {
	files   map[string]saved
	folders map[string]listing

	index    stamp
	entries  []entry
	sizes    map[string]int64 // of the blobs; converting line ends changes the size
	filtered map[string]bool  // a filter may not
}

// listing is a folder's subfolders, which stay the same while its time does.
type listing struct {
	modified time.Time
	inside   []string
}

// Snapshot records the files that git does not ignore, and the files named in also. It holds in memory only what
// git could not give back byte for byte, up to 256 MiB; past that, a change is reported as Omitted.
func (r *Repo) Snapshot(ctx context.Context, also []string) (*Snapshot, error) {
	s := &Snapshot{repo: r, store: memory{}}
	return s, s.take(ctx, also, nil, true)
}

// Save is Snapshot for Trace, which another process may call: the contents go to a store, and the rest is returned.
// Optional files are watched too, and saved if they are few. To be quick, it notices a change of permissions in an
// unchanged file only as git would.
func (r *Repo) Save(ctx context.Context, store Store, also, optional []string) ([]byte, error) {
	s := &Snapshot{repo: r, store: store}
	var encoded bytes.Buffer
	err := cmp.Or(s.take(ctx, also, optional, false), gob.NewEncoder(&encoded).Encode(s.state))
	return encoded.Bytes(), err
}

func (s *Snapshot) take(ctx context.Context, also, optional []string, stampAll bool) error {
	r := s.repo
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last.sizes == nil {
		r.last.sizes, r.last.folders = map[string]int64{}, map[string]listing{}
	}
	s.Files, s.Unseen, s.Folders = map[string]saved{}, map[string]bool{}, map[string]fs.FileMode{}
	settled := time.Now().Add(-coarsest)
	unsaved, err := s.survey(ctx, stampAll)
	if err != nil {
		return err
	}
	s.noteFolders(".", settled)
	wanted := slices.Concat(s.noteFiles(also, settled), s.noteFiles(unsaved, settled))
	optional = s.noteFiles(optional, settled)
	if len(optional) <= maxOptional {
		wanted = append(wanted, optional...)
	}
	room := int64(maxKept)
	for _, name := range wanted {
		file, last := s.Files[name], r.last.files[name]
		if file.InGit || file.Key != "" || file.Stamp.Mode == 0 || file.Stamp.Size > min(room, maxFile) {
			continue
		}
		room -= file.Stamp.Size
		if last.Stamp == file.Stamp && !last.Recent && last.Key != "" && s.store.Has(last.Key) {
			file.Key = last.Key
		} else if now, _ := r.read(name); !now.Omitted && now.Data != nil {
			file.Key, err = s.store.Put(now.Data)
		}
		if err != nil {
			return err
		}
		s.Files[name] = file
	}
	r.last.files = s.Files
	return ctx.Err()
}

// survey notes what git has to say, and returns the files that it could not give back.
func (s *Snapshot) survey(ctx context.Context, stampAll bool) (unsaved []string, err error) {
	r, index := s.repo, &s.repo.last
	differing := sync.OnceValues(func() (map[string]status, error) { return r.differing(ctx, true) })
	go differing() //nolint:errcheck // the call below gets its result
	if r.hasProgram() {
		reflog, _ := r.git(ctx, "rev-list", "--walk-reflogs", "--max-count=100", "HEAD", "--") // there may be none
		s.Refs, s.Reflog = r.refs(ctx), strings.Fields(reflog)
		err = r.readIndex(ctx)
	}
	stamps := make([]stamp, len(index.entries))
	root, openErr := os.Open(r.Root)
	if openErr != nil {
		return nil, openErr
	}
	defer root.Close()
	parallel(len(stamps), func(i int) { stamps[i] = stampIn(root, index.entries[i].path) })
	now, statusErr := differing()
	s.Umask = usualUmask(stamps)
	for name, file := range now {
		if _, err := os.Lstat(r.abs(name + "/.git")); file.code == "!!" || err == nil {
			s.Unseen[name] = true
		} else {
			s.Files[name] = saved{Dirty: true, Staged: file.staged}
			unsaved = append(unsaved, name)
		}
	}
	for i, file := range index.entries {
		size, sized := index.sizes[file.id]
		switch absent := stamps[i].Mode == 0; {
		case file.mode == 0:
			s.Unseen[file.path] = true
		case s.Files[file.path].Dirty || absent && file.hidden:
		case absent || file.hidden || index.filtered[file.path] || !sized || size != stamps[i].Size:
			s.Files[file.path] = saved{Hidden: file.hidden || absent} // status says nothing behind a loop of links
			unsaved = append(unsaved, file.path)
		case stampAll || stamps[i].Mode != onDisk(file.mode, s.Umask) || size > maxFile:
			s.Files[file.path] = saved{Stamp: stamps[i], InGit: true}
		}
	}
	return unsaved, cmp.Or(err, statusErr)
}

func (r *Repo) differing(ctx context.Context, ignored bool) (map[string]status, error) {
	if !r.hasProgram() {
		return r.walk(ctx, ".", ignored), ctx.Err()
	} else if ignored {
		return r.status(ctx, "--ignored=matching")
	}
	return r.status(ctx)
}

// readIndex lists the index, with what tells whether a file that git calls clean has the very bytes of its blob.
func (r *Repo) readIndex(ctx context.Context) error {
	last, now := &r.last, stampOf(r.own("index"))
	if last.index == now {
		return nil
	}
	entries, err := r.entries(ctx, "")
	filtered, listErr := r.git(ctx, "ls-files", "-z", "--", ":(exclude,attr:!filter !ident !working-tree-encoding)")
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	last.index, last.entries, last.filtered = now, entries, map[string]bool{}
	for _, name := range fields(filtered) {
		last.filtered[name] = true
	}
	var unknown []string
	for _, file := range entries {
		if _, known := last.sizes[file.id]; !known && file.mode != 0 && !file.hidden {
			unknown = append(unknown, file.id)
		}
	}
	// A file whose blob has no size, as in a partial clone, is simply saved.
	out, _ := r.feed(ctx, unknown, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.SplitSeq(out, "\n") {
		id, text, _ := strings.Cut(line, " ")
		if size, err := strconv.ParseInt(text, 10, 64); err == nil {
			last.sizes[id] = size
		}
	}
	return nil
}

// noteFiles notes the stamps of files. It returns the smallest first, so that data cannot crowd out the user's notes.
func (s *Snapshot) noteFiles(names []string, settled time.Time) []string {
	names = cleaned(names)
	for i, now := range s.repo.stamps(names) {
		file := s.Files[names[i]]
		file.Stamp, file.Recent = now, now.Changed > settled.UnixNano()
		s.Files[names[i]] = file
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(s.Files[a].Stamp.Size, s.Files[b].Stamp.Size) })
	return names
}

// stamps takes the stamps of files. One that lies behind a link is absent.
func (r *Repo) stamps(names []string) []stamp {
	stamps, isFolder := make([]stamp, len(names)), map[string]bool{}
	parallel(len(names), func(i int) { stamps[i] = stampOf(r.Root + "/" + names[i]) })
	for i, name := range names {
		dir := path.Dir(name)
		isFolder[dir] = isFolder[dir] || r.isFolder(dir)
		if !isFolder[dir] {
			stamps[i] = stamp{}
		}
	}
	return stamps
}

// noteFolders notes dir and the folders below it, since git lists no empty one.
func (s *Snapshot) noteFolders(dir string, settled time.Time) {
	r := s.repo
	info, err := os.Lstat(r.abs(dir))
	if err != nil || !info.IsDir() {
		return
	}
	s.Folders[dir] = info.Mode()
	if s.Unseen[dir] {
		return
	}
	listed := r.last.folders[dir]
	if !listed.modified.Equal(info.ModTime()) {
		listed = listing{modified: info.ModTime()}
		entries, _ := os.ReadDir(r.abs(dir))
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != ".git" {
				listed.inside = append(listed.inside, path.Join(dir, entry.Name()))
			}
		}
	}
	if listed.modified.Before(settled) {
		r.last.folders[dir] = listed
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
