package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines"`
}

func read(_ context.Context, v *View, in readInput) (Action, error) {
	typed := in.Path
	if _, err := os.Lstat(v.Locate(typed)); err != nil && v.Exists(typed) { // as rules and git give paths
		typed = v.Abs(typed)
	}
	act := Action{About: in.Path, Uses: v.Uses(rules.Touched, typed)}
	rel, err := v.Rel(typed)
	if err != nil {
		rel = skillFile(v, typed)
	}
	if rel == "" {
		return act, Refusal{err}
	}
	if v.Private(rel) || v.Private(v.Locate(typed)) || rel == ".git/config" {
		act.Secret = rel
	}
	act.Run = func(context.Context) (Result, error) { return ReadLines(v, rel, in.Offset, in.Limit) }
	return act, nil
}

// skillFile returns the path of a file that supports one of the user's own skills in force, or "".
func skillFile(v *View, typed string) string {
	file, err := filepath.EvalSymlinks(v.Locate(typed))
	if err != nil {
		return ""
	}
	for _, e := range v.inForce() {
		if !e.Skill() || !workspace.InHome(e.Path) {
			continue
		}
		dir, _ := filepath.EvalSymlinks(v.Abs(path.Dir(e.Path)))
		if rel, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(rel) {
			return path.Dir(e.Path) + "/" + filepath.ToSlash(rel)
		}
	}
	return ""
}

// ReadLines returns numbered lines of a file from offset on, as many as fit.
func ReadLines(v *View, rel string, offset, limit int) (Result, error) {
	file, info, err := v.Open(rel)
	if errors.Is(err, fs.ErrNotExist) {
		return Result{}, fmt.Errorf("there is no file %s; list shows what there is", v.Display(rel))
	} else if err != nil {
		return Result{}, err
	}
	defer file.Close()
	const maxMiB = 256
	if info.Size() > maxMiB<<20 {
		return Result{}, fmt.Errorf("%s is larger than %d MiB; use grep", v.Display(rel), maxMiB)
	}
	hash := sha256.New()
	r := bufio.NewReaderSize(io.TeeReader(file, hash), 8192)
	if head, _ := r.Peek(8192); bytes.IndexByte(head, 0) >= 0 {
		return Result{}, fmt.Errorf("%s is binary or UTF-16 (%d bytes), so its content is left out", v.Display(rel), info.Size())
	}
	page, lastWhole, total := readPage(r, max(offset, 1), limit, v.Limit-200)
	seen := fmt.Sprintf("%x", hash.Sum(nil)[:16])
	digest, lines := v.sight(rel)
	if digest != seen {
		lines = 0
	}
	if offset-1 <= lines { // a file that is read page by page ends up whole
		lines = max(lines, lastWhole)
	}
	if lines < total {
		seen += ":" + strconv.Itoa(lines)
	}
	page = cmp.Or(strings.ToValidUTF8(page, "\uFFFD"), fmt.Sprintf("[the file has %d lines]", total))
	return Result{Text: page, Seen: map[string]string{rel: seen}}, nil
}

// readPage counts all lines, but keeps only those asked for that fit. No line from the first to lastWhole was cut.
func readPage(r *bufio.Reader, first, limit, room int) (page string, lastWhole, total int) {
	lastWhole = first - 1
	var b strings.Builder
	next := 0
	for line, cut, err := readLine(r); err == nil; line, cut, err = readLine(r) {
		total++
		if total < first || next > 0 {
			continue
		}
		if limit > 0 && total >= first+limit || b.Len() > 0 && b.Len()+len(line) > room {
			next = total
			continue
		}
		if cut > 0 {
			line = fmt.Sprintf("%s [%d more bytes of this line are left out]", strings.ToValidUTF8(line, ""), cut)
		} else if lastWhole == total-1 {
			lastWhole = total
		}
		fmt.Fprintf(&b, "%d\t%s\n", total, strings.TrimPrefix(line, bom))
	}
	if next > 0 {
		fmt.Fprintf(&b, "[lines %d to %d are left out; go on with offset %d]", next, total, next)
	}
	return b.String(), lastWhole, total
}

func readLine(r *bufio.Reader) (line string, cut int, err error) {
	const maxLineBytes = 2000
	piece, more, err := r.ReadLine()
	line = string(piece[:min(len(piece), maxLineBytes)])
	cut = len(piece) - len(line)
	for more {
		piece, more, _ = r.ReadLine()
		cut += len(piece)
	}
	return line, cut, err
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
