package rules

import (
	"bytes"
	"cmp"
	_ "embed" // for the default rules
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ruleagent/rules/internal/fault"
)

//go:embed default.md
var defaults []byte

// Loader reads rule files. Only Root must be set. It is not safe for concurrent use.
type Loader struct {
	Root        string
	Home        string                 // the user's home folder; empty for no user rules
	FS          fs.FS                  // read in place of the files in Root, such as a commit's tree
	Ignored     func(dir string) bool  // whether git ignores a folder, or one above it
	Private     func(path string) bool // whether a file of the project is kept from models, and so is not imported
	FormatsOff  []string               // formats that are not read
	UserFormats []string               // other tools' formats whose user-level files are read too
	Extra       map[string]string      // name -> text of plan rules that have no file

	parsed map[string]*Rule     // known again by their bytes, since a file's time can miss an edit
	bare   map[string]time.Time // folders that held no rules, and when they had last changed
}

// Load reads the user's rules, the root's, and those of every folder above one of the paths; it walks no tree.
// Paths are relative to the root, and a folder ends in a slash. Each call sees the files as they are now.
func (l *Loader) Load(paths ...string) *Set {
	if l.parsed == nil {
		l.parsed, l.bare = map[string]*Rule{}, map[string]time.Time{}
	}
	set := &Set{Problems: []Problem{}, root: filepath.ToSlash(l.Root)}
	w := &walk{Loader: l, set: set, byPath: map[string]*Rule{}, skills: map[string]fs.FileInfo{}}
	w.project = source{fs: l.FS, root: l.Root, seen: map[string]fs.FileInfo{}, listed: map[string][]string{}}
	if l.FS == nil {
		w.project.fs = os.DirFS(l.Root)
	}
	w.project.seen["."], _ = fs.Stat(w.project.fs, ".") // the root itself may be a link
	w.home = source{fs: os.DirFS(l.Home), prefix: "~/", listed: map[string][]string{}}
	for _, dir := range folders(paths) {
		if dir == "" || !w.isBare(dir) && (l.Ignored == nil || !l.Ignored(path.Clean(dir))) {
			w.folder(w.project, dir)
		}
	}
	if l.Home != "" {
		w.folder(w.home, "")
	}
	for _, name := range slices.Sorted(maps.Keys(l.Extra)) {
		proto := Rule{Path: name, Scope: Plan, Format: builtIn, tier: userTier, rank: -1, modes: []string{"plan"}}
		w.add(w.parse(proto, []byte(l.Extra[name]), unplaced))
	}
	w.add(w.parse(Rule{Path: builtIn, Scope: Default, Format: builtIn, tier: defaultTier}, defaults, unplaced))
	slices.SortStableFunc(w.set.Rules, func(a, b *Rule) int { // by tier, then deeper folders, then the table of formats
		return cmp.Or(a.tier-b.tier, strings.Count(b.Dir, "/")-strings.Count(a.Dir, "/"), a.rank-b.rank)
	})
	w.followImports()
	w.reportSuperproject()
	for _, r := range w.set.Rules {
		w.set.Problems = append(w.set.Problems, r.problems...)
	}
	return w.set
}

// The tiers of precedence, highest first.
const (
	projectTier = iota
	localTier   // personal .local files
	userTier
	defaultTier
	skillTiers // added to a skill's tier, which puts it below every rule
)

// walk is one call of Load.
type walk struct {
	*Loader
	project, home source
	set           *Set
	byPath        map[string]*Rule
	skills        map[string]fs.FileInfo // by folder and name, to know one that several links lead to
	entered       map[string]bool        // folders below the present place, so that links cannot multiply the work
	total         int                    // bytes read
	full          bool
}

// isBare reports whether a folder of the project can hold no rules. That is so of most, and a long conversation asks
// about hundreds before each request, so those are listed again only once they have changed.
func (w *walk) isBare(dir string) bool {
	info, err := fs.Stat(w.project.fs, path.Clean(dir))
	if changed, known := w.bare[dir]; err != nil || known && changed.Equal(info.ModTime()) {
		return true
	}
	settled := w.FS == nil && time.Since(info.ModTime()) > 2*time.Second // or a coarse clock might hide the next change
	bare := !anyPlace(begunBy(w.project.list(dir)...))
	if bare && settled {
		w.bare[dir] = info.ModTime()
	}
	return bare
}

// folder reads the rules that a folder owns.
func (w *walk) folder(src source, dir string) {
	present := begunBy(src.list(dir)...)
	for rank, f := range table().Formats {
		optedIn := !src.personal() || f.Native || slices.Contains(w.UserFormats, f.Name)
		wanted := optedIn && !slices.Contains(w.FormatsOff, f.Name)
		for _, place := range f.places(src.personal()) {
			if !wanted || !present(place) || place == f.Loose && src.expand(f.Marker) == nil {
				continue
			}
			proto := Rule{Scope: Project, Format: f.Name, Dir: dir, tier: projectTier, rank: rank}
			if src.personal() {
				proto.Scope, proto.tier = User, userTier
			}
			switch {
			case f.Plans:
				proto.Scope, proto.modes = Plan, []string{"plan"}
			case f.Skills:
				proto.tier += skillTiers
			case place == f.Local:
				proto.tier = localTier
			}
			for _, name := range src.expand(dir + strings.TrimSuffix(place, "/")) {
				if dir != "" && name != dir+place && strings.EqualFold(name, dir+place) { // such as docs/agents.md
					w.report(name, "letter-case", place)
					continue
				}
				w.entered = map[string]bool{}
				w.place(src, name, place, proto, nil)
			}
		}
	}
}

// place reads a rule file or, if the place is a folder, all that is below name. above holds the folders on the way.
func (w *walk) place(src source, name, place string, proto Rule, above []string) {
	proto.Path = src.prefix + name
	f, inFolder := proto.row(), len(above) > 0
	if inFolder && w.isFull(proto.Path) {
		return
	}
	resolved, info, err := src.stat(name)
	switch isDir := err == nil && info.IsDir(); {
	case isDir && (slices.Contains(above, resolved) || len(above) > maxDepth):
		w.report(proto.Path, "link loop")
	case isDir && strings.HasSuffix(place, "/") && !w.entered[resolved]:
		w.entered[resolved] = true
		children := src.list(name)
		if i := slices.IndexFunc(children, f.holds); i >= 0 && f.Only != "" && inFolder {
			children = children[i : i+1]
		}
		for _, child := range children {
			if !slices.Contains(f.Skips, child) {
				w.place(src, name+"/"+child, place, proto, append(above, resolved))
			}
		}
	case isDir:
	case !inFolder && !f.Skills, f.holds(path.Base(name)), f.Skills && errors.Is(err, errOutside):
		r := w.read(src, proto, resolved, info, err, f.dialectAt(place))
		if !f.Skills || !os.SameFile(w.skills[r.Dir+r.Name], info) {
			w.skills[r.Dir+r.Name] = info
			w.add(r)
		}
	case errors.Is(err, errOutside):
		w.report(proto.Path, "link", err)
	}
}

// isFull stops rules folders and imports at the limits. Single files such as AGENTS.md still load.
func (w *walk) isFull(next string) bool {
	if !w.full && (len(w.byPath) >= maxRules || w.total > maxTotal) {
		w.full = true
		w.report(next, "too-many", maxRules, maxTotal>>20)
	}
	return w.full
}

func (w *walk) report(path, name string, args ...any) {
	code, severity, message := fault.Describe(name, args...)
	w.set.Problems = append(w.set.Problems, Problem{path, 1, code, Severity(severity), message})
}

// reportSuperproject names the strongest rule that a repository around this submodule has for it.
func (w *walk) reportSuperproject() {
	for dir, up := filepath.Dir(w.Root), "../"; dir != filepath.Dir(dir); dir, up = filepath.Dir(dir), up+"../" {
		if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); err != nil {
			continue
		}
		own, _ := filepath.Rel(dir, w.Root)
		outer := (&Loader{Root: dir, FormatsOff: w.FormatsOff}).Load(filepath.ToSlash(own))
		if r := outer.Rules[0]; !r.BuiltIn() {
			w.report(up+r.Path, "superproject", dir)
			return
		}
	}
}

// read returns the rule at proto.Path, given what source.stat said of it.
func (w *walk) read(src source, proto Rule, resolved string, info fs.FileInfo, err error, dialect *format) *Rule {
	var data []byte
	switch {
	case err != nil:
	case !info.Mode().IsRegular(): // opening a FIFO would hang
		err = errors.New("it is not a regular file; replace it with one")
	case info.Size() > maxFileSize:
		err = fmt.Errorf("it is larger than %d MiB; split or shorten it", maxFileSize>>20)
	case Secret(resolved):
		err = errors.New("it is, or links to, a file that looks secret; name another")
	default:
		data, err = fs.ReadFile(src.fs, resolved)
		w.total += len(data)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it is a link to nothing; mend or remove it")
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("it cannot be read (%w); mend that", pathErr.Err)
	}
	r := w.parse(proto, data, dialect)
	r.real = src.prefix + resolved
	if err != nil {
		r.problems = nil
		r.report(1, "unreadable", err)
	}
	dir, name := path.Split(r.Path)
	override := w.byPath[dir+r.row().Override]
	if strings.EqualFold(name, "AGENTS.md") && override != nil && override.Chars > 0 {
		r.off = "replaced by " + override.Path
	}
	return r
}

// parse returns a copy of what it keeps for the next Load, since the rest of a rule depends on other files.
func (w *walk) parse(proto Rule, data []byte, dialect *format) *Rule {
	key := proto.Format + ":" + proto.Path
	if kept := w.parsed[key]; kept == nil || !bytes.Equal(kept.data, data) {
		w.parsed[key] = newRule(proto, data, dialect)
		w.parsed[key].data = data
	}
	r := *w.parsed[key]
	r.problems = slices.Clip(r.problems)
	return &r
}

func (w *walk) add(r *Rule) {
	w.set.Rules = append(w.set.Rules, r)
	w.byPath[r.Path] = r
}
