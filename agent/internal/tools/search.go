package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/git"
	"ruleagent/rules"
)

const maxListed = 300

type listInput struct {
	Path    string `json:"path,omitempty"`
	Pattern string `json:"pattern,omitempty"`
}

func list(_ context.Context, v *View, in listInput) (Action, error) {
	run := func(ctx context.Context) (Result, error) {
		s, err := v.search(ctx, in.Path, in.Pattern)
		if err != nil {
			return Result{}, err
		}
		lines := listing(v, s, len(s.files) > maxListed && in.Pattern == "")
		return Result{Text: cmp.Or(strings.Join(lines, "\n"), "No files match. "+unsearched)}, nil
	}
	return Action{About: cmp.Or(strings.TrimSpace(in.Path+" "+in.Pattern), "."), Run: run}, nil
}

// listing gives a line for each file. With fold, folders stand for their files.
func listing(v *View, s search, fold bool) (lines []string) {
	counts := map[string]int{}
	for _, file := range s.files {
		if folder, _, deeper := strings.Cut(strings.TrimPrefix(file, s.prefix), "/"); deeper && fold {
			file = s.prefix + folder + "/"
		}
		counts[file]++
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		line := v.Display(s.path(v, name))
		if strings.HasSuffix(name, "/") {
			line += fmt.Sprintf("/ (%d files)", counts[name])
		}
		lines = append(lines, line)
	}
	if extra := len(lines) - maxListed; extra > 0 {
		return append(lines[:maxListed], fmt.Sprintf("[%d more are left out; narrow the path or the pattern]", extra))
	}
	return lines
}

// search is the files that list or grep was asked about, as their innermost repository names them.
type search struct {
	repo   *git.Repo
	files  []string
	prefix string // of all their names
}

func (v *View) search(ctx context.Context, typed, glob string) (s search, err error) {
	target, err := v.reach(typed)
	if err != nil {
		return s, err
	}
	if !v.Exists(target) {
		return s, fmt.Errorf("there is no %s; %s", typed, whereToLook)
	}
	folder := v.Abs(target)
	if !v.IsDir(folder) {
		folder = filepath.Dir(folder)
	}
	s.repo, err = git.Open(folder)
	if err != nil {
		return s, err
	}
	s.repo.Env = v.Repo.Env
	within, _ := filepath.Rel(s.repo.Root, v.Abs(target)) // both are absolute
	folder, _ = filepath.Rel(s.repo.Root, folder)
	s.prefix = strings.TrimPrefix(filepath.ToSlash(folder)+"/", "./")
	s.files, err = s.repo.Searched(ctx, within)
	if glob == "" || err != nil {
		return s, err
	}
	covers, err := rules.Glob(s.prefix, strings.TrimPrefix(glob, s.prefix))
	s.files = slices.DeleteFunc(s.files, func(file string) bool { return !covers(file) })
	return s, err
}

// path returns one of a search's files as reach would.
func (s search) path(v *View, file string) string {
	abs := filepath.Join(s.repo.Root, file)
	rel, _ := v.Inside(abs)
	return cmp.Or(rel, abs)
}

const unsearched = "Files that git ignores were left out, unless path names them or their folder."

type grepInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty" jsonschema:"only such files, as in *.go"`
	Context int    `json:"context,omitempty" jsonschema:"lines around each match"`
}

func grep(_ context.Context, v *View, in grepInput) (Action, error) {
	const maxMatches = 100
	run := func(ctx context.Context) (Result, error) {
		s, err := v.search(ctx, in.Path, in.Glob)
		if err != nil {
			return Result{}, err
		}
		matches, more, err := s.repo.Search(ctx, in.Pattern, s.files, maxMatches)
		if err != nil {
			return Result{}, err
		}
		found := showMatches(v, s, matches, min(in.Context, 50))
		if more {
			found += "[more matches are left out; narrow the pattern or the path]"
		}
		const none = "No matches in %d files, searched as UTF-8; binary, UTF-16 and unreadable ones were not. %s"
		return Result{Text: cmp.Or(found, fmt.Sprintf(none, len(s.files), unsearched))}, nil
	}
	return Action{About: text.OneLine(in.Pattern + " " + in.Path + " " + in.Glob), Run: run}, nil
}

// showMatches writes as grep does: PATH:LINE: before a match, and PATH-LINE- before a line around it.
func showMatches(v *View, s search, matches []git.Match, around int) string {
	var b strings.Builder
	var lines []string // of the file, if any are to be shown around its matches
	shown := 0         // the last of them that has been
	for i, m := range matches {
		path := s.path(v, m.Path)
		if i == 0 || matches[i-1].Path != m.Path {
			lines, shown = nil, 0
		}
		if v.Private(path) {
			m.Text = leftOut
		} else if around > 0 && lines == nil {
			file, _ := git.ReadFile(v.Abs(path))
			lines = linesOf(string(file.Data))
		}
		last := m.Line + around
		if i+1 < len(matches) && matches[i+1].Path == m.Path {
			last = min(last, matches[i+1].Line-1)
		}
		for n := max(m.Line-around, shown+1); n <= last; n++ {
			if n == m.Line {
				fmt.Fprintf(&b, "%s:%d: %s\n", v.Display(path), n, m.Text)
			} else if n <= len(lines) {
				fmt.Fprintf(&b, "%s-%d- %s\n", v.Display(path), n, text.Clip(lines[n-1], 300))
			}
		}
		shown = last
	}
	return b.String()
}
