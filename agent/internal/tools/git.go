package tools

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/workspace"
	"ruleagent/rules"
)

const leftOut = "[left out: the file looks secret]"

type gitInput struct {
	What string `json:"what" enum:"status diff log show blame"`
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
}

func askGit(_ context.Context, v *View, in gitInput) (Action, error) {
	act := Action{About: text.OneLine(in.What + " " + in.Ref + " " + in.Path)}
	path, err := v.Rel(cmp.Or(in.Path, v.Abs("")))
	if err != nil {
		return act, Refusal{err}
	}
	named := slices.DeleteFunc([]string{path}, func(name string) bool { return name == "." })
	if colon := strings.LastIndex(in.Ref, ":"); colon >= 0 { // as in HEAD:.env
		named = append(named, strings.TrimPrefix(in.Ref[colon+1:], "./"))
	}
	if slices.ContainsFunc(named, v.Private) {
		act.Secret = act.About
	}
	act.Run = func(ctx context.Context) (Result, error) {
		output, err := v.Repo.Query(ctx, in.What, in.Ref, path)
		shown, files := readDiff(output, func(file string) bool { return act.Secret == "" && v.Private(file) })
		return Result{Text: shown, Uses: workspace.UsesOf(rules.Touched, append(files, named...))}, err
	}
	return act, nil
}

// diffHeader matches the line that opens a file's section of a diff, plain or combined, and captures its paths.
var diffHeader = text.Lazy(`(?m)^diff --(?:git (".*"|.*?) (".*"|b/.*|\S+)|\w+ (.*))$`)

// readDiff empties the sections of a diff whose files are to be hidden, and returns all its files.
func readDiff(diff string, hide func(file string) bool) (shown string, files []string) {
	sections := diffHeader().Split(diff, -1) // what precedes the first header, and what follows each
	for i, header := range diffHeader().FindAllStringSubmatch(diff, -1) {
		file := cmp.Or(unquote(header[3]), strings.TrimPrefix(unquote(header[2]), "b/"))
		if hide(file) || hide(strings.TrimPrefix(unquote(header[1]), "a/")) {
			sections[i+1] = "\n" + leftOut + "\n"
		}
		sections[i] += header[0]
		files = append(files, file)
	}
	return strings.Join(sections, ""), files
}

func unquote(path string) string {
	plain, _ := strconv.Unquote(path)
	return cmp.Or(plain, path)
}
