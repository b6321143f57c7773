package rules

import (
	"bytes"
	"cmp"
	_ "embed" // for the table
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/elliotchance/pie/v2"
)

//go:embed formats.jsonc
var tableFile []byte

// table is formats.jsonc, which explains the fields. It is read at every start, and YAML took a millisecond.
var table = sync.OnceValue(func() (t struct {
	Formats   []*format
	Triggers  map[string]Trigger
	Modes     map[string]string
	Strangers []string
}) {
	_ = json.Unmarshal(tableFile[bytes.IndexByte(tableFile, '{'):], &t) // a fault in this file fails every test
	return t
})

// format holds all that sets a tool apart: no code tests names.
type format struct {
	Name, Local, Override, Settings, Loose, Marker, Only, Otherwise, GlobsKey, GlobsAs string
	Project, User, Also, AllBut, Skips, ModeAfter, Heeds                               []string
	Native, Plans, Skills, AnyType, AnyDepth                                           bool
}

const builtIn = "built-in" // the format of a rule that has no file

// unplaced is the row of a file that lies at no tool's place, such as one that is built in or imported.
var unplaced = &format{}

// Formats returns the names that Loader.FormatsOff and Loader.UserFormats take.
func Formats() []string { return pie.Map(table().Formats, func(f *format) string { return f.Name }) }

// GlobsKey returns the header key, with its value, in which the format of the rule file at path writes patterns.
func GlobsKey(path string, globs []string) Key {
	f, _ := formatAt(path, strings.HasPrefix(path, "~/"))
	name, joined := cmp.Or(f.GlobsKey, "globs"), strings.Join(globs, ",")
	switch f.GlobsAs {
	case "string":
		return Key{name, joined}
	case "bare":
		return Key{name, verbatim(oneLine(joined))}
	}
	return Key{name, globs}
}

func (r *Rule) row() *format {
	return pie.FirstOr(pie.Filter(table().Formats, func(f *format) bool { return f.Name == r.Format }), unplaced)
}

func (f *format) places(personal bool) []string {
	if personal {
		return f.User
	}
	return f.Project
}

// holds reports whether a file within one of the format's folders is a rule, not a stray.
func (f *format) holds(name string) bool {
	if f.Only != "" {
		return strings.EqualFold(name, f.Only)
	}
	ext := strings.ToLower(path.Ext(name))
	wanted := markdown(name) || slices.Contains(f.Also, ext) || f.AllBut != nil && !slices.Contains(f.AllBut, ext)
	return wanted && !startsWithAny(name, ".#") && !strings.HasSuffix(name, "~")
}

// formatAt returns the format at one of whose places a path lies, in any folder, and that place, or "" for none.
func formatAt(name string, personal bool) (*format, string) {
	full, folded := "/"+name+"/", strings.ToLower("/"+name+"/") // at the root, any letter case will do
	for _, f := range table().Formats {
		for _, place := range f.places(personal) {
			mark, _, _ := strings.Cut("/"+strings.TrimSuffix(place, "/")+"/", "*")
			there := strings.Contains(full, mark) || strings.HasPrefix(folded, strings.ToLower(mark))
			fits := strings.HasSuffix(place, "/") || isNamed(path.Base(name), path.Base(place))
			if there && fits && place != f.Loose && (!f.Skills || f.holds(path.Base(name))) {
				return f, place
			}
		}
	}
	return unplaced, ""
}

// isNamed reports whether a name is the last segment of a place, which may end in a star, and has any letter case.
func isNamed(name, segment string) bool {
	prefix, starred := strings.CutSuffix(segment, "*")
	return strings.EqualFold(name, segment) || starred && strings.HasPrefix(name, prefix)
}

// dialectAt returns the row by which a header is read at one of the format's places.
func (f *format) dialectAt(place string) *format {
	if strings.HasSuffix(place, "/") || place == f.Loose {
		return f
	}
	return unplaced
}

var errOutside = errors.New("it leads outside the repository; copy the file in")

// source is a tree that rule files come from: the project, or the user's home.
type source struct {
	fs     fs.FS
	prefix string                 // put before a path to show it
	root   string                 // if set, links may not leave this folder
	seen   map[string]fs.FileInfo // each path is asked about once in a Load
	listed map[string][]string
}

func (s source) personal() bool { return s.prefix != "" }

// stat returns the real path of a file, and what is there. The user's own links may lead anywhere, but a project's
// stay inside it, out of .git, and out of a folder named ~, whose files would pass for the user's.
func (s source) stat(name string) (string, fs.FileInfo, error) {
	if s.personal() {
		info, err := fs.Stat(s.fs, name)
		return name, info, err
	}
	done, todo := ".", strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		next := path.Join(done, todo[0])
		todo = todo[1:]
		if !fs.ValidPath(next) || next == "~" || strings.EqualFold(path.Base(next), ".git") {
			return "", nil, errOutside
		}
		if s.seen[next] == nil {
			info, err := fs.Lstat(s.fs, next)
			if err != nil {
				return "", nil, err
			}
			s.seen[next] = info
		}
		if s.seen[next].Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		links++
		target, err := fs.ReadLink(s.fs, next)
		switch {
		case err != nil:
			return "", nil, err
		case links > maxLinks:
			return "", nil, errors.New("its links form a loop; point them at a file")
		case filepath.IsAbs(target):
			done = "."
			target, err = filepath.Rel(s.root, target)
		}
		if err != nil {
			return "", nil, errOutside
		}
		todo = append(strings.Split(filepath.ToSlash(target), "/"), todo...)
	}
	return done, s.seen[done], nil
}

// list returns the sorted names in a folder. There are none if the folder is missing, or out of bounds.
func (s source) list(dir string) []string {
	resolved, info, err := s.stat(path.Clean(dir))
	if err == nil && info.IsDir() && s.listed[resolved] == nil {
		entries, _ := fs.ReadDir(s.fs, resolved)
		s.listed[resolved] = pie.Map(entries, fs.DirEntry.Name)
	}
	return s.listed[resolved]
}

// expand returns the paths that a place stands for.
func (s source) expand(place string) []string {
	dir, last := path.Split(place)
	names := pie.Filter(s.list(dir), func(name string) bool { return isNamed(name, last) })
	if _, err := fs.Lstat(s.fs, place); err == nil && names == nil { // behind a link that leads out, to be reported
		return []string{place}
	}
	return pie.Map(names, func(name string) string { return dir + name })
}

// begunBy returns a test of whether a place begins with one of a folder's names. It spares most places a disk call.
func begunBy(names ...string) func(place string) bool {
	all := strings.ToLower("/" + strings.Join(names, "/") + "/")
	return func(place string) bool {
		first, _, _ := strings.Cut(place, "/")
		mark, _, _ := strings.Cut(strings.ToLower("/"+first+"/"), "*")
		return strings.Contains(all, mark)
	}
}

func anyPlace(test func(place string) bool) bool {
	return slices.ContainsFunc(table().Formats, func(f *format) bool { return slices.ContainsFunc(f.Project, test) })
}

// folders returns the root and the folders above the paths that may own rules.
func folders(paths []string) []string {
	own := map[string]bool{"": true}
	for _, p := range paths {
		for end := range len(p) {
			if p[end] != '/' || own[p[:end+1]] {
				continue
			}
			name := path.Base(p[:end])
			tools := name[0] == '.' && name != ".github" && anyPlace(begunBy(name)) // .claude/ belongs to its parent
			if !fs.ValidPath(p[:end]) || slices.Contains(table().Strangers, name) || tools {
				break
			}
			own[p[:end+1]] = true
		}
	}
	return slices.Sorted(maps.Keys(own))
}
