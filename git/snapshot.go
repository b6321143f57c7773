package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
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
	Codes   map[string]string      // from status
	Staged  map[string]string      // the blobs that were in the index and not in the commit
	Unseen  map[string]bool        // ignored files and folders, and nested repositories: what was there is unknown
	Folders map[string]fs.FileMode // see isFolder
	Umask   fs.FileMode            // what most files of the commit lack on disk
}

// stamp tells that a file is as it was without reading it. It is zero for an absent file.
type stamp struct {
	Size, Changed int64
	Inode         uint64
	Mode          fs.FileMode
}

// saved is a file's earlier state. If it was there and has neither key nor blob, its content was not kept.
type saved struct {
	Stamp  stamp
	Key    string // in the store
	Blob   string // in git
	Recent bool   // another write could have left the same stamp
	Hidden bool   // status passes over it
}

// Snapshot records the files that git does not ignore, and the files named in also. It holds in memory only what
// git could not give back byte for byte, up to 256 MiB; past that, a change is reported as Omitted.
func (r *Repo) Snapshot(ctx context.Context, also []string) (*Snapshot, error) {
	return r.snapshot(ctx, memory{}, also, nil, true)
}

// Save is Snapshot with the contents put in a store. Optional files are watched too, and saved if they are few.
// To be quick, it notices a change of permissions in an unchanged file only as git would.
func (r *Repo) Save(ctx context.Context, store Store, also, optional []string) (*Snapshot, error) {
	return r.snapshot(ctx, store, also, optional, false)
}

func (r *Repo) snapshot(ctx context.Context, store Store, also, optional []string, stampAll bool) (*Snapshot, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &Snapshot{repo: r, store: store}
	s.Files, s.Staged, s.Unseen = map[string]saved{}, map[string]string{}, map[string]bool{}
	s.Folders = map[string]fs.FileMode{}
	if r.folders == nil {
		r.folders = map[string]listing{}
	}
	settled := time.Now().Add(-coarsest).UnixNano()
	unsaved, err := s.survey(ctx, stampAll)
	if err != nil {
		return nil, err
	}
	room := int64(maxKept)
	for group, names := range [][]string{also, unsaved, optional} { // in order of their claim to the room
		names = slices.DeleteFunc(cleaned(names), func(name string) bool {
			return s.Files[name].Key != "" || s.Files[name].Blob != ""
		})
		for i, now := range r.stamps(names, s.Folders) {
			s.Files[names[i]] = saved{Stamp: now, Recent: now.Changed > settled, Hidden: s.Files[names[i]].Hidden}
		}
		if group == 2 && len(names) > maxOptional {
			break
		}
		// The smallest go first, so that a folder of data cannot crowd out the user's notes.
		slices.SortFunc(names, func(a, b string) int { return cmp.Compare(s.Files[a].Stamp.Size, s.Files[b].Stamp.Size) })
		for _, name := range names {
			file := s.Files[name]
			if file.Stamp.Mode == 0 || file.Stamp.Size > min(room, maxFile) {
				continue
			}
			room -= file.Stamp.Size
			if file.Key, err = s.keep(name, file.Stamp); err != nil {
				return nil, err
			}
			s.Files[name] = file
		}
	}
	r.last = s.Files
	return s, ctx.Err()
}

func cleaned(names []string) (clean []string) {
	for _, name := range names {
		if name, err := local(name); err == nil {
			clean = append(clean, name)
		}
	}
	return unique(clean)
}

// keep puts a file in the store. It returns no key for one that cannot be read.
func (s *Snapshot) keep(name string, now stamp) (key string, err error) {
	if last := s.repo.last[name]; last.Stamp == now && !last.Recent && last.Key != "" && s.store.Has(last.Key) {
		return last.Key, nil
	}
	file := s.repo.readOrOmit(name, now)
	if file.omitted || file.data == nil {
		return "", nil
	}
	return s.store.Put(file.data)
}

// stamps takes the stamps of files. One that lies behind a link is absent.
func (r *Repo) stamps(names []string, folders map[string]fs.FileMode) []stamp {
	stamps := make([]stamp, len(names))
	parallel(len(names), func(i int) { stamps[i] = stampOf(r.Root + "/" + names[i]) })
	for i, name := range names {
		if dir, _ := path.Split(name); !r.isFolder(dir, folders) {
			stamps[i] = stamp{}
		}
	}
	return stamps
}

// isFolder reports whether dir, which ends in a slash, is a folder with no link on the way. It notes the mode of
// each folder that it sees, and 0 for anything else.
func (r *Repo) isFolder(dir string, seen map[string]fs.FileMode) bool {
	if mode, ok := seen[dir]; ok || dir == "" {
		return mode.IsDir() || dir == ""
	}
	parent, _ := path.Split(dir[:len(dir)-1])
	seen[dir] = 0
	if info, err := os.Lstat(r.abs(dir)); err == nil && info.IsDir() && r.isFolder(parent, seen) {
		seen[dir] = info.Mode()
	}
	return seen[dir].IsDir()
}

// readOrOmit keeps one unreadable file from hiding every other change.
func (r *Repo) readOrOmit(name string, at stamp) content {
	file, err := r.read(name)
	if err != nil {
		return standIn(at.Size, at.Mode)
	}
	return file
}

// Encode returns what Resume needs, besides the store, to go on in another process.
func (s *Snapshot) Encode() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(s.state)
	return out.Bytes(), err
}

// Resume returns a snapshot that was encoded.
func (r *Repo) Resume(store Store, encoded []byte) (*Snapshot, error) {
	s := &Snapshot{repo: r, store: store}
	return s, gob.NewDecoder(bytes.NewReader(encoded)).Decode(&s.state)
}

// Changes returns what differs from the snapshot, with the exact bytes and modes on disk. A rename is a deletion
// and a new file. A file that was ignored at the snapshot is left out even if it no longer is, as it may be old.
func (s *Snapshot) Changes(ctx context.Context) ([]Change, error) {
	trace, err := s.Trace(ctx, false, func(string) bool { return false })
	return slices.DeleteFunc(trace.Changes, func(c Change) bool { return c.same(fs.ModeType | fs.ModePerm) }), err
}

// changes finds the files that differ, given where HEAD is now. Those that match HEAD are marked Committed.
func (s *Snapshot) changes(ctx context.Context, head string, goneFolders []string) (changes []Change, err error) {
	r := s.repo
	now, err := r.differing(ctx)
	if err != nil {
		return nil, err
	}
	moved, err := r.namesBetween(ctx, s.Refs.Head, head)
	if err != nil {
		return nil, err
	}
	for _, dir := range goneFolders { // status passes over what lies behind a loop of links
		if stampOf(r.abs(dir)).Mode != linkMode {
			continue
		}
		lost, _ := r.lookUp(ctx, head, []string{dir})
		for name := range lost {
			if name != dir {
				now.codes[name] = ".D"
			}
		}
	}
	names := unique(slices.Concat(moved, slices.Collect(maps.Keys(s.Files)), slices.Collect(maps.Keys(now.codes))))
	onlyStaged := func(name string) bool { // a new version is in the index, and not on disk
		_, hasMoved := slices.BinarySearch(moved, name)
		file := now.staged[name]
		return file.mode != 0 && file.id != s.Staged[name] && now.codes[name][1] != '.' && !hasMoved
	}
	var suspects []string
	stamps := map[string]stamp{}
	for i, stamp := range r.stamps(names, map[string]fs.FileMode{}) {
		was, noted := s.Files[names[i]]
		if !noted || stamp != was.Stamp || onlyStaged(names[i]) || was.Recent && was.Key != "" || was.Blob != "" && now.codes[names[i]] != "" {
			suspects = append(suspects, names[i])
			stamps[names[i]] = stamp
		}
	}
	before, err := s.before(ctx, suspects)
	if err != nil {
		return nil, err
	}
	for _, name := range suspects {
		_, noted := s.Files[name]
		c := newChange(name, before[name], r.readOrOmit(name, stamps[name]))
		c.Dirty = s.Codes[name] != ""
		if onlyStaged(name) || !c.same(fs.ModeType|fs.ModePerm) && (noted || c.Old != nil || !s.wasUnseen(name)) {
			changes = append(changes, c)
		}
	}
	inHead, err := r.lookUp(ctx, head, pathsOf(changes))
	for i, c := range changes {
		_, hasMoved := slices.BinarySearch(moved, c.Path)
		isTracked := inHead[c.Path].mode != 0 || hasMoved && c.New == nil
		isClean := now.codes[c.Path] == "" && !s.Files[c.Path].Hidden
		changes[i].Committed = isTracked && isClean && !c.same(fs.ModeType|0o100)
	}
	return changes, cmp.Or(err, ctx.Err())
}

// before returns files as they were at the snapshot.
func (s *Snapshot) before(ctx context.Context, names []string) (map[string]content, error) {
	fromGit := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		was, noted := s.Files[name]
		return noted && was.Blob == ""
	})
	committed, err := s.repo.contents(ctx, s.Refs.Head, fromGit)
	files := map[string]content{}
	for _, name := range names {
		file := committed[name]
		switch was, noted := s.Files[name]; {
		case !noted:
			file.mode = onDisk(file.mode, s.Umask)
		case was.Blob != "":
			file.mode = was.Stamp.Mode
		case was.Key != "":
			data, getErr := s.store.Get(was.Key)
			file, err = content{data: data, mode: was.Stamp.Mode}, cmp.Or(err, getErr)
		case was.Stamp.Mode != 0:
			file = standIn(was.Stamp.Size, was.Stamp.Mode)
		}
		files[name] = file
	}
	return files, err
}

// wasUnseen reports whether the path lay in a place that the snapshot did not look into.
func (s *Snapshot) wasUnseen(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if s.Unseen[name] {
			return true
		}
	}
	return false
}

func pathsOf(changes []Change) (names []string) {
	for _, c := range changes {
		names = append(names, c.Path)
	}
	return names
}
