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

	"github.com/elliotchance/pie/v2"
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
	store memory
	saved []byte
}

// Snapshot records the files that git does not ignore, and the files named in also. It holds in memory only what
// git could not give back byte for byte, up to 256 MiB; past that, a change is reported as Omitted.
func (r *Repo) Snapshot(ctx context.Context, also []string) (*Snapshot, error) {
	store := memory{}
	saved, _, err := r.Save(ctx, store, also, nil)
	return &Snapshot{r, store, saved}, err
}

// Changes returns what differs from the snapshot, with the exact bytes and modes on disk. A rename is a deletion
// and a new file. A file that was ignored at the snapshot is left out even if it no longer is, as it may be old.
func (s *Snapshot) Changes(ctx context.Context) ([]Change, error) {
	t, err := s.repo.Trace(ctx, s.store, s.saved, false, func(string) bool { return false })
	return slices.DeleteFunc(t.Changes, func(c Change) bool { return c.same(fs.ModeType | fs.ModePerm) }), err
}

// state is the working tree as a commit, and the files that the commit does not give back byte for byte. It is stored.
type state struct {
	Refs   refs
	Reflog []string // where HEAD had been lately
	Files  map[string]saved
	Unseen map[string]bool // ignored files and folders, and nested repositories: what was there is unknown
	Umask  fs.FileMode     // what a file of the commit lacks on disk, unless it is among Files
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
	files    map[string]saved
	index    stamp
	entries  []entry
	sizes    map[string]int64 // of the blobs; converting line ends changes the size
	filtered []string         // a filter may not
}

// Save is Snapshot for Trace, which another process may call: the contents go to a store, and the rest is returned,
// with the paths that it did not look into. Optional files are watched too, and saved if they are few. To be quick,
// it notices a change of permissions in an unchanged file only as git would.
func (r *Repo) Save(ctx context.Context, store Store, also, optional []string) ([]byte, map[string]bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q, settled := r.inquire(ctx), time.Now().Add(-coarsest)
	_, isSnapshot := store.(memory)
	s, unsaved := q.survey(isSnapshot)
	wanted := slices.Concat(r.noteFiles(s, also, settled), r.noteFiles(s, unsaved, settled))
	optional = r.noteFiles(s, optional, settled)
	if len(optional) <= maxOptional {
		wanted = append(wanted, optional...)
	}
	room := int64(maxKept)
	for _, name := range wanted {
		file, last := s.Files[name], r.last.files[name]
		isKept := file.InGit || file.Key != ""
		if q.err != nil || isKept || file.Stamp.Mode == 0 || file.Stamp.Size > min(room, maxFile) {
			continue
		}
		room -= file.Stamp.Size
		if last.Stamp == file.Stamp && !last.Recent && last.Key != "" && store.Has(last.Key) {
			file.Key = last.Key
		} else if now, _ := r.read(name); !now.Omitted && now.Data != nil {
			file.Key, q.err = store.Put(now.Data)
		}
		s.Files[name] = file
	}
	r.last.files = s.Files
	var encoded bytes.Buffer
	q.note(gob.NewEncoder(&encoded).Encode(s))
	return encoded.Bytes(), s.Unseen, q.end()
}

// survey notes what git has to say, and returns the files that it could not give back.
func (q *inquiry) survey(stampAll bool) (s state, unsaved []string) {
	s, index := state{Files: map[string]saved{}, Unseen: map[string]bool{}}, &q.last
	differing := sync.OnceValues(func() (map[string]status, error) { return q.differing(q.ctx, "matching") })
	go differing() //nolint:errcheck // the call below gets its result
	if q.hasProgram() {
		s.Refs, s.Reflog = q.refs(q.ctx), q.reflog(q.ctx, "HEAD", "--max-count=100")
		q.readIndex()
	}
	s.Umask = ^index.index.Mode & 0o666 // git made that file as it makes others
	stamps := make([]stamp, len(index.entries))
	parallel(len(stamps), func(i int) { stamps[i] = stampOf(q.Root + "/" + index.entries[i].path) })
	listed, err := differing()
	q.note(err)
	for name, file := range listed {
		if _, err := os.Lstat(q.abs(name + "/.git")); file.code == "!!" || err == nil {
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
		case absent || file.hidden || among(index.filtered, file.path) || !sized || size != stamps[i].Size:
			s.Files[file.path] = saved{Hidden: file.hidden || absent} // status says nothing behind a loop of links
			unsaved = append(unsaved, file.path)
		case stampAll || stamps[i].Mode != onDisk(file.mode, s.Umask) || size > maxFile:
			s.Files[file.path] = saved{Stamp: stamps[i], InGit: true}
		}
	}
	return s, unsaved
}

func (r *Repo) differing(ctx context.Context, ignored string) (map[string]status, error) {
	if !r.hasProgram() {
		return r.walk(ctx, ".", ignored != "no"), ctx.Err()
	}
	return r.status(ctx, "--ignored="+ignored)
}

// readIndex lists the index, with what tells whether a file that git calls clean has the very bytes of its blob.
func (q *inquiry) readIndex() {
	now := stampOf(q.own("index"))
	if q.last.index == now {
		return
	}
	entries, err := q.entries(q.ctx, "")
	q.note(err)
	const converted = ":(exclude,attr:!filter !ident !working-tree-encoding)"
	filtered := q.run(nil, "--no-literal-pathspecs", "ls-files", "-z", "--", converted)
	watched := pie.Filter(entries, func(file entry) bool { return file.mode != 0 && !file.hidden })
	sizes, ids := map[string]int64{}, pie.Map(watched, func(file entry) string { return file.id })
	// A file whose blob has no size, as in a partial clone, is simply saved.
	out, _ := q.feed(q.ctx, ids, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for f := strings.Fields(out); len(f) >= 2; f = f[2:] {
		if size, err := strconv.ParseInt(f[1], 10, 64); err == nil {
			sizes[f[0]] = size
		}
	}
	if q.err == nil {
		q.last = seen{q.last.files, now, entries, sizes, fields(filtered)}
	}
}

// noteFiles notes the stamps of files. It returns the smallest first, so that data cannot crowd out the user's notes.
func (r *Repo) noteFiles(s state, names []string, settled time.Time) []string {
	names = cleaned(names)
	for i, now := range r.stamps(names) {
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

// onDisk returns the mode that git gives a file on checking it out.
func onDisk(mode, umask fs.FileMode) fs.FileMode {
	if mode == 0 || mode == linkMode {
		return mode
	}
	return (mode | 0o666) &^ (umask | umask&0o444>>2)
}
