package rules

import (
	"cmp"
	_ "embed" // for the table
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed formats.txt
var formatTable string

// format is a row of formats.txt, which explains the fields. They hold all that sets a tool apart: no code tests names.
type format struct {
	name, local, override, settings, loose, marker, only, otherwise, globsKey, globsAs string
	project, user, also, allBut, skips, modeAfter, heeds                               []string
	native, plans, skills, anyType, anyDepth                                           bool
}

var formats = sync.OnceValue(func() []*format { return parseFormats(formatTable) })

func parseFormats(table string) (rows []*format) {
	var f format
	fields := map[string]any{"name": &f.name, "project": &f.project, "user": &f.user, "native": &f.native,
		"plans": &f.plans, "skills": &f.skills, "local": &f.local, "override": &f.override, "settings": &f.settings,
		"loose": &f.loose, "marker": &f.marker, "also": &f.also, "all-but": &f.allBut, "skips": &f.skips,
		"mode-after": &f.modeAfter, "heeds": &f.heeds, "otherwise": &f.otherwise, "any-type": &f.anyType,
		"any-depth": &f.anyDepth, "globs-key": &f.globsKey, "globs-as": &f.globsAs, "only": &f.only}
	for _, row := range strings.Split(table, "\nformat ")[1:] {
		f = format{}
		for line := range strings.Lines("name " + row) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			switch field := fields[key].(type) {
			case *bool:
				*field = true
			case *string:
				*field = strings.TrimSpace(value)
			case *[]string:
				*field = append(*field, strings.Fields(value)...)
			}
		}
		rows = append(rows, new(f))
	}
	return rows
}

const builtIn = "built-in" // the format of a rule that has no file

// unplaced is the row of a file that lies at no tool's place, such as one that is built in or imported.
var unplaced = &format{}

// Formats returns the names that Loader.FormatsOff and Loader.UserFormats take.
func Formats() (names []string) {
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// GlobsKey returns the header key, with its value, in which the format of the rule file at path writes patterns.
func GlobsKey(path string, globs []string) Key {
	f, _ := formatAt(path, strings.HasPrefix(path, "~/"))
	name, joined := cmp.Or(f.globsKey, "globs"), strings.Join(globs, ",")
	switch f.globsAs {
	case "string":
		return Key{name, joined}
	case "bare":
		return Key{name, verbatim(oneLine(joined))}
	}
	return Key{name, globs}
}

func (r *Rule) row() *format {
	if i := slices.IndexFunc(formats(), func(f *format) bool { return f.name == r.Format }); i >= 0 {
		return formats()[i]
	}
	return unplaced
}

func (f *format) places(personal bool) []string {
	if personal {
		return f.user
	}
	return f.project
}

// holds reports whether a file within one of the format's folders is a rule, not a stray.
func (f *format) holds(name string) bool {
	if f.only != "" {
		return strings.EqualFold(name, f.only)
	}
	ext := strings.ToLower(path.Ext(name))
	wanted := markdown(name) || slices.Contains(f.also, ext) || f.allBut != nil && !slices.Contains(f.allBut, ext)
	return wanted && !startsWithAny(name, ".#") && !strings.HasSuffix(name, "~")
}

func anyPlace(test func(place string) bool) bool {
	return slices.ContainsFunc(formats(), func(f *format) bool { return slices.ContainsFunc(f.project, test) })
}

// formatAt returns the format at one of whose places a path lies, in any folder, and that place, or "" for none.
func formatAt(name string, personal bool) (*format, string) {
	parts := strings.Split(name, "/")
	for _, f := range formats() {
		for _, place := range f.places(personal) {
			pattern, folder := strings.CutSuffix(place, "/")
			n := strings.Count(pattern, "/") + 1
			for end := len(parts); end >= n && place != f.loose && (folder || end == len(parts)); end-- {
				here := strings.Join(parts[end-n:end], "/")
				matches, _ := path.Match(pattern, here)
				matches = matches || end == n && strings.EqualFold(pattern, here)
				if matches && (!f.skills || f.holds(path.Base(name))) {
					return f, place
				}
			}
		}
	}
	return unplaced, ""
}

// dialectAt returns the row by which a header is read at one of the format's places.
func (f *format) dialectAt(place string) *format {
	if strings.HasSuffix(place, "/") || place == f.loose {
		return f
	}
	return unplaced
}

// signs is what a header says about when its rule applies. Tools heed different signs, in different orders.
type signs struct {
	named       Trigger // by trigger, inclusion or type
	invented    string  // that key's word, if no tool knows it
	always, not bool    // alwaysApply is true, or is false
	described   bool
	globs       []string
	globKey     string
	userOnly    bool // disable-model-invocation
}

// narrow reports whether the signs ask for less than always.
func (s signs) narrow() bool {
	someFiles := slices.ContainsFunc(s.globs, func(g string) bool { return strings.Trim(g, "*/") != "" })
	return !s.always && s.named != AlwaysOn && (s.named != "" || s.not || someFiles)
}

// trigger goes by the first sign that the format heeds and the header shows.
func (f *format) trigger(s signs) Trigger {
	unscoped := s.named == "" && !s.not && len(s.globs) == 0
	catchAll := len(s.globs) == 1 && slices.Contains([]string{"*", "**", "**/*"}, s.globs[0])
	for _, sign := range f.heeds {
		switch {
		case sign == "named" && s.named != "":
			return s.named
		case sign == "always" && s.always, sign == "unscoped" && unscoped, sign == "catch-all" && catchAll:
			return AlwaysOn
		case sign == "globs" && len(s.globs) > 0, sign == "paths" && s.globKey == "paths":
			return FileGlob
		case sign == "described" && s.described:
			return ModelDecision
		case sign == "not" && s.not, sign == "user-only" && s.userOnly:
			return Manual
		}
	}
	return cmp.Or(Trigger(f.otherwise), AlwaysOn)
}
