package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ruleagent/rules"
)

const maxListed = 300

type listInput struct {
	Path    string `json:"path,omitempty"`
	Pattern string `json:"pattern,omitempty"`
}

func list(_ context.Context, v *View, in listInput) (Action, error) {
	dir, err := v.within(in.Path)
	prefix := strings.TrimPrefix(dir+"/", "/")
	run := func(ctx context.Context) (Result, error) {
		files, err := v.Repo.Files(ctx, dir)
		if in.Pattern != "" {
			filter := rules.Check{Dir: prefix, In: []string{strings.TrimPrefix(in.Pattern, prefix)}}
			files = slices.DeleteFunc(files, func(file string) bool { return !filter.Covers(file) })
		}
		lines := listing(v, files, prefix, len(files) > maxListed && in.Pattern == "")
		return Result{Text: cmp.Or(strings.Join(lines, "\n"), "No files match.")}, err
	}
	return Action{About: cmp.Or(strings.TrimSpace(in.Path+" "+in.Pattern), "."), Run: run}, err
}

// listing gives a line for each file. With fold, the folders below prefix stand for their files.
func listing(v *View, files []string, prefix string, fold bool) (lines []string) {
	counts := map[string]int{}
	for _, file := range files {
		line := v.Display(file)
		if folder, _, deeper := strings.Cut(strings.TrimPrefix(file, prefix), "/"); deeper && fold {
			line = v.Display(prefix+folder) + "/"
		}
		if counts[line] == 0 {
			lines = append(lines, line)
		}
		counts[line]++
	}
	for i, line := range lines {
		if strings.HasSuffix(line, "/") {
			lines[i] += fmt.Sprintf(" (%d files)", counts[line])
		}
	}
	if extra := len(lines) - maxListed; extra > 0 {
		return append(lines[:maxListed], fmt.Sprintf("[%d more are left out; narrow the path or the pattern]", extra))
	}
	return lines
}

// within returns the folder or file that a search is limited to, with "" for the root.
func (v *View) within(typed string) (string, error) {
	if !filepath.IsAbs(typed) || typed == "/" {
		typed = cmp.Or(strings.TrimPrefix(typed, "/"), ".")
	}
	rel, err := v.Rel(typed)
	if err != nil {
		return "", Refusal{err}
	}
	if rel == "." {
		return "", nil
	}
	return rel, nil
}
