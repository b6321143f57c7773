package tools

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/llm"
	"ruleagent/rules"
)

// MaxImage is the size in bytes of the largest image. Encoded, that is the 5 MiB which providers take.
const MaxImage = 5 << 20 * 3 / 4

var ErrLargeImage = errors.New("the image is larger than 3.75 MiB; crop it, or scale it down")

type Page struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines"`
	Skip   int    `json:"skip,omitempty" jsonschema:"bytes of a very long first line"`
}

func read(_ context.Context, v *View, in Page) (Action, error) {
	act := Action{About: in.Path}
	if !v.Exists(v.Locate(in.Path)) && v.Exists(in.Path) {
		in.Path = v.Abs(in.Path) // as rules and git give paths
	}
	path, err := v.reach(in.Path)
	if v.Private(path) || v.Private(v.Locate(in.Path)) || path == ".git/config" {
		act.Secret = path
	}
	in.Path, act.Uses = path, v.Uses(rules.Touched, in.Path)
	act.Run = func(context.Context) (Result, error) { return Read(v, in) }
	return act, err
}

// Read returns an image, or as many numbered lines of a text as fit. The page's path is one that Abs takes.
func Read(v *View, page Page) (Result, error) {
	name := v.Display(page.Path)
	data, _, err := v.ReadUpTo(page.Path, 64)
	if data == nil || err != nil {
		return Result{}, cmp.Or(err, fmt.Errorf("there is no file %s; %s", name, whereToLook))
	}
	switch kind := http.DetectContentType(data); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		if len(data) > MaxImage {
			return Result{}, ErrLargeImage
		}
		return Result{Text: "[the image " + name + "]", Images: []llm.Image{{MediaType: kind, Data: data}}}, nil
	}
	content, charset, err := rules.Decode(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s is binary (%d bytes), so its content is left out", name, len(data))
	}
	lines := linesOf(strings.TrimPrefix(content, bom))
	shown, last := page.cut(lines, v.Limit-300)
	if charset != "" {
		shown = "[it is not valid UTF-8, and was read as " + charset + "]\n" + shown
	}
	seen, known := text.Digest(data), v.linesSeen(page.Path, data)
	if page.Offset-1 <= known && page.Skip == 0 { // a file that is read page by page ends up whole
		known = max(known, last)
	}
	if known < len(lines) && v.Seen(page.Path) != seen {
		seen += ":" + strconv.Itoa(known)
	}
	return Result{Text: shown, Seen: map[string]string{page.Path: seen}}, nil
}

// linesSeen returns how many of the first lines of this content the model has been shown, if it has yet to see all.
func (v *View) linesSeen(path string, data []byte) int {
	_, count, _ := strings.Cut(v.Seen(path), text.Digest(data)+":")
	lines, _ := strconv.Atoi(count)
	return lines
}

func linesOf(content string) (lines []string) {
	for line := range strings.Lines(content) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	return lines
}

// cut shows those of the page's lines that fit, and returns the number of the last that it shows to its end.
func (p Page) cut(lines []string, room int) (shown string, last int) {
	first := max(p.Offset, 1)
	if first > len(lines) {
		return fmt.Sprintf("[the file has %d lines]", len(lines)), 0
	}
	line := lines[first-1][min(p.Skip, len(lines[first-1])):]
	part := strings.ToValidUTF8(line[:min(room, len(line))], "")
	b := fmt.Appendf(nil, "%d\t%s\n", first, part)
	if len(line) > room {
		return fmt.Sprintf("%s[%d more bytes of this line are left out; go on with offset %d and skip %d]",
			b, len(line)-len(part), first, p.Skip+len(part)), first - 1
	}
	for n := first + 1; n <= len(lines); n++ {
		if n == first+p.Limit || len(b)+len(lines[n-1]) > room {
			return fmt.Sprintf("%s[lines %d to %d are left out; go on with offset %[2]d]", b, n, len(lines)), n - 1
		}
		b = fmt.Appendf(b, "%d\t%s\n", n, lines[n-1])
	}
	return string(b), len(lines)
}

const whereToLook = "paths start at the working folder, and list shows what there is"

//go:embed dependencies.txt
var dependencies string

// packages matches the folders that hold dependencies wherever they lie.
var packages = text.Lazy(`[/\\](node_modules|site-packages|dist-packages|gems)([/\\]|$)`)

// reach returns the path of what may be read: in the repository, a dependency, or one of the user's skills in force.
func (v *View) reach(typed string) (string, error) {
	rel, err := v.Rel(typed)
	if err == nil {
		return rel, nil
	}
	folders := text.Folders(dependencies, os.Environ())
	for _, e := range v.Sent.Entries {
		if e.InForce() && e.Skill() && workspace.InHome(e.Path) {
			folders = append(folders, v.Abs(path.Dir(e.Path)))
		}
	}
	resolved, _ := filepath.EvalSymlinks(v.Locate(typed))
	holds := func(folder string) bool {
		folder, _ = filepath.EvalSymlinks(folder)
		below, err := filepath.Rel(folder, resolved)
		return folder != "" && err == nil && filepath.IsLocal(below)
	}
	if packages().MatchString(resolved) || slices.ContainsFunc(folders, holds) {
		return resolved, nil
	}
	return "", Refusal{err}
}
