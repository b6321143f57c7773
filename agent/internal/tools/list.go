package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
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
