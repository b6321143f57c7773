package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/llm"
	"ruleagent/rules"
)

// MaxImage is the size in bytes of the largest image. Encoded, that is the 5 MiB which providers take.
const MaxImage = 5 << 20 * 3 / 4

// ErrLargeImage refuses one that is larger.
var ErrLargeImage = errors.New("the image is larger than 3.75 MiB; crop it, or scale it down")

// Page is a part of a file to read.
type Page struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines"`
	Skip   int    `json:"skip,omitempty" jsonschema:"bytes of a very long first line"`
}

func read(_ context.Context, v *View, in Page) (Action, error) {
	act, typed := Action{About: in.Path}, in.Path
	if _, err := os.Lstat(v.Locate(typed)); err != nil && v.Exists(typed) { // as rules and git give paths
		typed = v.Abs(typed)
	}
	path, err := v.reach(typed)
	if v.Private(path) || v.Private(v.Locate(typed)) || path == ".git/config" {
		act.Secret = path
	}
	in.Path, act.Uses = path, v.Uses(rules.Touched, typed)
	act.Run = func(context.Context) (Result, error) { return Read(v, in) }
	return act, err
}

// Read returns an image, or as many numbered lines of a text as fit. The page's path is one that Place takes.
func Read(v *View, page Page) (Result, error) {
	name := v.Name(page.Path)
	data, err := load(v, page.Path)
	if err != nil {
		return Result{}, err
	}
	if kind := http.DetectContentType(data); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		if len(data) > MaxImage {
			return Result{}, ErrLargeImage
		}
		return Result{Text: "[the image " + name + "]", Images: []llm.Image{{MediaType: kind, Data: data}}}, nil
	}
	content, charset, err := rules.Decode(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s is binary (%d bytes), so its content is left out", name, len(data))
	}
	shown, lastWhole, total := page.cut(strings.TrimPrefix(content, bom), v.Limit-300)
	if charset != "" {
		shown = "[it is not valid UTF-8, and was read as " + charset + "]\n" + shown
	}
	seen := text.Digest(data)
	digest, lines := v.sight(page.Path)
	if digest != seen {
		lines = 0
	}
	if page.Offset-1 <= lines { // a file that is read page by page ends up whole
		lines = max(lines, lastWhole)
	}
	if lines < total {
		seen += ":" + strconv.Itoa(lines)
	}
	return Result{Text: shown, Seen: map[string]string{page.Path: seen}}, nil
}

func load(v *View, path string) ([]byte, error) {
	const maxMiB = 64
	info, err := os.Stat(v.Place(path))
	switch {
	case err != nil:
		return nil, fmt.Errorf("there is no file %s; list shows what there is", v.Name(path))
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, fmt.Errorf("%s is not a file; use list for a folder", v.Name(path))
	case info.Size() > maxMiB<<20:
		return nil, fmt.Errorf("%s is larger than %d MiB; use grep", v.Name(path), maxMiB)
	case filepath.IsAbs(path):
		return os.ReadFile(path)
	}
	file, _, err := v.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// cut counts all lines, but shows only those of the page that fit. No line from its first to lastWhole was cut.
func (p Page) cut(content string, room int) (shown string, lastWhole, total int) {
	first := max(p.Offset, 1)
	var b strings.Builder
	lastWhole, rest := first-1, ""
	for line := range strings.Lines(content) {
		total++
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		switch {
		case total < first || rest != "":
		case p.Limit > 0 && total >= first+p.Limit, total > first && b.Len()+len(line) > room:
			rest = fmt.Sprintf("[lines %d to END are left out; go on with offset %[1]d]", total)
		case total == first && (len(line) > room || p.Skip > 0):
			part := strings.ToValidUTF8(line[min(p.Skip, len(line)):min(p.Skip+room, len(line))], "")
			fmt.Fprintf(&b, "%d\t%s\n", total, part)
			if end := p.Skip + len(part); p.Skip+room < len(line) {
				rest = fmt.Sprintf("[%d more bytes of this line are left out; go on with offset %d and skip %d]", len(line)-end, total, end)
			}
		default:
			fmt.Fprintf(&b, "%d\t%s\n", total, line)
			if lastWhole == total-1 {
				lastWhole = total
			}
		}
	}
	shown = b.String() + strings.Replace(rest, "END", strconv.Itoa(total), 1)
	return cmp.Or(shown, fmt.Sprintf("[the file has %d lines]", total)), lastWhole, total
}

const whole = math.MaxInt

// sight returns what the model knows of a file: the digest of one version, and how many of its first lines it has
// been shown. That is stored as DIGEST:N, or for the whole file as the digest alone.
func (v *View) sight(path string) (digest string, lines int) {
	digest, count, partial := strings.Cut(v.Seen(path), ":")
	if !partial {
		return digest, whole
	}
	lines, _ = strconv.Atoi(count)
	return digest, lines
}

// Printed returns what the model knows of the named files that an output, as of cat, holds from end to end.
func Printed(v *View, output string, named []rules.Use) map[string]string {
	seen := map[string]string{}
	for _, u := range named[:min(len(named), 20)] {
		c, err := v.Draft(u.Target)
		if err == nil && len(c.Old) > 0 && strings.Contains(output, string(c.Old)) {
			seen[c.Path] = text.Digest(c.Old)
		}
	}
	return seen
}
