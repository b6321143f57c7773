package rules

import (
	"bytes"
	"cmp"
	_ "embed" // for the table
	"encoding/json"
	"path"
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
	if i := slices.IndexFunc(table().Formats, func(f *format) bool { return f.Name == r.Format }); i >= 0 {
		return table().Formats[i]
	}
	return unplaced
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
