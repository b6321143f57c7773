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
	"os"
	"path"
	"path/filepath"
	"strings"

	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

const (
	maxLineBytes = 2000
	maxReadBytes = 256 << 20
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line"`
	Limit  int    `json:"limit,omitempty" jsonschema:"lines"`
}

func readTool() Tool { return define("read", "Read a file.", read) }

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
	if info.Size() > maxReadBytes {
		return Result{}, fmt.Errorf("%s is larger than %d MiB; use grep", v.Display(rel), maxReadBytes>>20)
	}
	hash := sha256.New()
	r := bufio.NewReaderSize(io.TeeReader(file, hash), 8192)
	if head, _ := r.Peek(8192); bytes.IndexByte(head, 0) >= 0 {
		return Result{}, fmt.Errorf("%s is binary or UTF-16 (%d bytes), so its content is left out", v.Display(rel), info.Size())
	}
	p := readPage(r, max(offset, 1), limit, v.Limit-200)
	p.digest = fmt.Sprintf("%x", hash.Sum(nil)[:16])
	return Result{
		Text: cmp.Or(strings.ToValidUTF8(p.text, "\uFFFD"), fmt.Sprintf("[the file has %d lines]", p.total)),
		Seen: map[string]string{rel: parseSight(v.Seen(rel)).plus(p).String()},
	}, nil
}

// page is a run of a file's lines.
type page struct {
	text      string
	digest    string // of the whole file
	first     int
	lastWhole int // no line from the first to this one was cut
	total     int
}

// readPage reads to the end, to count the lines, but keeps only those that are asked for and fit.
func readPage(r *bufio.Reader, first, limit, room int) page {
	p := page{first: first, lastWhole: first - 1}
	var b strings.Builder
	next := 0
	for {
		line, cut, err := readLine(r)
		if err != nil {
			break
		}
		p.total++
		if p.total < first || next > 0 {
			continue
		}
		if limit > 0 && p.total >= first+limit || b.Len() > 0 && b.Len()+len(line) > room {
			next = p.total
			continue
		}
		if cut > 0 {
			line = fmt.Sprintf("%s [%d more bytes of this line are left out]", strings.ToValidUTF8(line, ""), cut)
		} else if p.lastWhole == p.total-1 {
			p.lastWhole = p.total
		}
		fmt.Fprintf(&b, "%d\t%s\n", p.total, strings.TrimPrefix(line, bom))
	}
	if next > 0 {
		fmt.Fprintf(&b, "[lines %d to %d are left out; go on with offset %d]", next, p.total, next)
	}
	p.text = b.String()
	return p
}

// readLine returns the start of the next line, and how many bytes of it are left out.
func readLine(r *bufio.Reader) (line string, cut int, err error) {
	piece, more, err := r.ReadLine()
	line = string(piece[:min(len(piece), maxLineBytes)])
	cut = len(piece) - len(line)
	for more {
		piece, more, _ = r.ReadLine()
		cut += len(piece)
	}
	return line, cut, err
}
