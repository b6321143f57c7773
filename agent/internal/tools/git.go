package tools

import (
	"context"
	"slices"
	"strings"

	"ruleagent/agent/internal/text"
	"ruleagent/rules"
)

const leftOut = "[left out: the file looks secret]"

type gitInput struct {
	What string `json:"what" enum:"status diff log show blame"`
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
}

func gitTool() Tool {
	return define("git", "Show git's branch and status, diff, log, a commit, or blame.", askGit)
}

func askGit(_ context.Context, v *View, in gitInput) (Action, error) {
	act := Action{About: text.OneLine(in.What + " " + in.Ref + " " + in.Path)}
	path := ""
	if in.Path != "" {
		var err error
		path, err = v.within(in.Path)
		if err != nil {
			return act, err
		}
	}
	colon := strings.LastIndex(in.Ref, ":") // as in HEAD:.env
	if rules.Secret(path) || colon >= 0 && rules.Secret(in.Ref[colon+1:]) {
		act.Secret = act.About
	}
	act.Run = func(ctx context.Context) (Result, error) {
		output, err := v.Repo.Query(ctx, in.What, in.Ref, path)
		if act.Secret == "" {
			output = withoutSecrets(output)
		}
		return Result{Text: output}, err
	}
	return act, nil
}

// withoutSecrets empties each section of a diff, plain or combined, whose header names a file that looks secret.
func withoutSecrets(diff string) string {
	var b strings.Builder
	hiding := false
	for line := range strings.Lines(diff) {
		if !strings.HasPrefix(line, "diff --") {
			if !hiding {
				b.WriteString(line)
			}
			continue
		}
		b.WriteString(line)
		names := strings.Fields(strings.ReplaceAll(line, `"`, ""))
		hiding = slices.ContainsFunc(names, rules.Secret)
		if hiding {
			b.WriteString(leftOut + "\n")
		}
	}
	return b.String()
}
