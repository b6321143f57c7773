package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/sergi/go-diff/diffmatchpatch"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"ruleagent/llm"
)

// ProjectFile is the name of a project's settings, in its root.
const ProjectFile = ".ruleagent.toml"

// file is the shape of a settings file. A new setting is one field: it is then read, checked and shown.
type file struct {
	Profile
	Version     int                  `toml:"version"`
	RouterModel string               `toml:"router_model"` // empty: llm.Router chooses
	MaxSteps    int                  `toml:"max_steps"`
	CompactAt   int                  `toml:"compact_at"`
	Reasoning   string               `toml:"reasoning" oneof:"dim hide"`
	MCP         map[string]MCPServer `toml:"mcp"`
	Profiles    map[string]Profile   `toml:"profiles"`
	Rules       struct {
		Budget      int      `toml:"budget"`
		FormatsOff  []string `toml:"formats_off"`
		UserFormats []string `toml:"user_formats"`
	} `toml:"rules"`
	Sandbox struct {
		Enabled  bool     `toml:"enabled"`
		Writable []string `toml:"writable"`
	} `toml:"sandbox"`
}

// Profile is a way to reach a model: the top of the user's file, or a table [profiles.NAME].
type Profile struct {
	llm.Config
	APIKeyEnv string `toml:"api_key_env"`
	Seconds   int    `toml:"timeout"`
}

// MCPServer is a table [mcp.NAME].
type MCPServer struct {
	Command  string            `toml:"command"`
	Args     []string          `toml:"args"`
	Env      map[string]string `toml:"env"`
	URL      string            `toml:"url"`
	Headers  map[string]string `toml:"headers"`
	ReadOnly []string          `toml:"read_only"` // the tools that Plan and Chat may use
	Timeout  int               `toml:"timeout"`   // seconds
}

// Text reads UTF-8, or the UTF-16 that Windows tools save.
func Text(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes are replaced
	return strings.ToValidUTF8(strings.ReplaceAll(string(text), "\r\n", "\n"), "\uFFFD")
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.ReplaceAll(Text(data), "\r", "\n"), err
}

// ReadUntrusted returns the text of a file that a stranger may have written, or nothing if there is no such file.
func ReadUntrusted(root, name string) (string, error) {
	info, err := os.Lstat(filepath.Join(root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil || !info.Mode().IsRegular() || info.Size() > 64<<10 {
		return "", fmt.Errorf("%s is ignored: it must be a regular file of at most 64 KiB", name)
	}
	return readText(filepath.Join(root, name))
}

// readUser takes a mistyped key as an error: with base_url ignored, code would go to a server that nobody chose.
func (c *Config) readUser() error {
	text, err := readText(Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read settings: %w", err)
	}
	entries, err := parse(text, Path())
	for _, e := range entries {
		if e.problem != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", e.source, e.problem))
		}
		c.record(e.key, e.value, e.source)
	}
	return cmp.Or(err, toml.Unmarshal([]byte(text), &c.file))
}

// readProject applies a stranger's file, which may only tighten.
func (c *Config) readProject(root string) error {
	text, err := ReadUntrusted(root, ProjectFile)
	if err != nil {
		c.Warnings = append(c.Warnings, err.Error())
	}
	entries, err := parse(text, ProjectFile)
	for _, e := range entries {
		allowed := slices.Contains([]string{"version", "max_steps", "rules.formats_off", "sandbox.enabled"}, e.key)
		steps, _ := e.value.(int64)
		switch {
		case e.problem != "" && allowed:
			return fmt.Errorf("%s: %s", e.source, e.problem)
		case e.problem != "":
			c.Warnings = append(c.Warnings, e.source+": "+e.problem)
		case e.key == "max_steps" && steps <= int64(c.MaxSteps):
			c.MaxSteps = int(steps)
			c.record(e.key, steps, e.source)
		case e.key == "sandbox.enabled" && e.value == true:
			c.Sandbox.Enabled = true
			c.record(e.key, true, e.source)
		case e.key == "rules.formats_off":
			for _, name := range e.value.([]any) {
				c.Rules.FormatsOff = append(c.Rules.FormatsOff, name.(string))
			}
			c.record(e.key, c.Rules.FormatsOff, strings.TrimPrefix(c.settings[e.key].Source+", "+e.source, ", "))
		case e.key != "version":
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %s is ignored: a project may only lower max_steps, "+
				"turn the sandbox on and set rules.formats_off; other settings belong in %s", e.source, e.key, Path()))
		}
	}
	return err
}

// An entry is one key of a file. Without a problem, its value has the type that file gives it.
type entry struct {
	key, source, problem string
	value                any
	line                 int
}

// parse checks each key of a text, and traces it to its line.
func parse(text, name string) ([]entry, error) {
	var top map[string]toml.Primitive
	meta, err := toml.Decode(text, &top)
	if syntax, broken := errors.AsType[toml.ParseError](err); broken {
		if isHidden(syntax.LastKey) || strings.Contains(strings.ToLower(syntax.LastKey), "key") {
			syntax.Message = "bad value for " + syntax.LastKey // the parser's message would quote the value
		}
		return nil, fmt.Errorf(`%s:%d: %s; write key = "text", key = 5 or key = true, one to a line`,
			name, syntax.Position.Line, syntax.Message)
	}
	entries := walk(&meta, nil, top, reflect.TypeFor[file]())
	for i := range entries {
		e := &entries[i]
		if e.line == 0 { // a table that is only implied, as a is by [a.b]
			start := strings.Index(text, e.key[strings.LastIndex(e.key, ".")+1:]+".")
			e.line = 1 + strings.Count(text[:max(0, start)], "\n")
		}
		e.source = fmt.Sprintf("%s:%d", name, e.line)
		if version, _ := e.value.(int64); e.key == "version" && version > 1 {
			return nil, fmt.Errorf("%s: version %d is newer than this agent, which reads version 1: upgrade it",
				e.source, version)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.line - b.line })
	return entries, err
}

// lineFinder refuses every value, because the library tells a key's line only in an error.
type lineFinder struct{}

func (lineFinder) UnmarshalTOML(any) error { return errors.ErrUnsupported }

// walk checks a table against the struct or map type that will hold it.
func walk(meta *toml.MetaData, path toml.Key, table map[string]toml.Primitive, holder reflect.Type) (all []entry) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		fields := fieldsOf(holder)
		key := append(slices.Clone(path), name)
		refusal, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(table[name], &lineFinder{}))
		e := entry{key: key.String(), line: refusal.Position.Line}
		_ = meta.PrimitiveDecode(table[name], &e.value) // any value fits
		want, choices := fields[name].Type, strings.Fields(fields[name].Tag.Get("oneof"))
		if holder.Kind() == reflect.Map {
			want = holder.Elem()
		}
		if want != nil && want.Kind() == reflect.Pointer {
			want = want.Elem()
		}
		_, isTable := e.value.(map[string]any)
		number, _ := e.value.(int64)
		text, _ := e.value.(string)
		switch {
		case want == nil && fieldsOf(reflect.TypeFor[file]())[name].Type != nil:
			e.problem = fmt.Sprintf("unknown key %s; move %s above the first [table]", e.key, name)
		case want == nil:
			e.problem = "unknown key " + e.key + "; " + suggest(name, slices.Sorted(maps.Keys(fields)))
		case shapes[want.Kind()] == "" && isTable:
			var inner map[string]toml.Primitive
			_ = meta.PrimitiveDecode(table[name], &inner) // it is a table
			all = append(all, walk(meta, key, inner, want)...)
			continue
		case shapes[want.Kind()] == "":
			e.problem = fmt.Sprintf("%s must be a table, under a line such as [%s]", e.key, name)
		case meta.PrimitiveDecode(table[name], reflect.New(want).Interface()) != nil,
			want.Kind() == reflect.Int && number < 1, want.Kind() == reflect.Float64 && fmt.Sprint(e.value)[0] == '-':
			e.problem = e.key + " must be " + shapes[want.Kind()]
		case len(choices) > 0 && !slices.Contains(choices, text):
			e.problem = fmt.Sprintf("%s cannot be %q; %s", e.key, text, suggest(text, choices))
		case strings.HasSuffix(fields[name].Name, "URL") && origin(text) == "":
			e.problem = e.key + " must begin with https:// or http://"
		}
		all = append(all, e)
	}
	return all
}

func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	if t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			fields[strings.Trim(field.Tag.Get("toml"), "-")] = field
		}
	}
	delete(fields, "")
	return fields
}

// shapes describes each kind of value that is not a table.
var shapes = map[reflect.Kind]string{
	reflect.Int:     "a whole number above 0, without quotes",
	reflect.Float32: "a number, without quotes",
	reflect.Float64: "a number of 0 or more, without quotes",
	reflect.Bool:    "true or false, without quotes",
	reflect.Slice:   `a list such as ["a", "b"]`,
	reflect.String:  "text in quotes",
}

func suggest(word string, choices []string) string {
	best := slices.MinFunc(choices, func(a, b string) int { return typos(word, a) - typos(word, b) })
	if typos(word, best) <= 2 {
		return "did you mean " + best + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}

func typos(typed, meant string) int {
	diff := diffmatchpatch.New()
	return diff.DiffLevenshtein(diff.DiffMain(strings.ToLower(typed), meant, false))
}
