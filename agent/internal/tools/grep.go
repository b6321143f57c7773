package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/git"
)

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
