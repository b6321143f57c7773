package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

type grepInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

func grep(_ context.Context, v *View, in grepInput) (Action, error) {
	const maxMatches = 100
	dir, err := v.within(in.Path)
	run := func(ctx context.Context) (Result, error) {
		matches, more, err := v.Repo.Grep(ctx, in.Pattern, dir, maxMatches)
		if err != nil {
			return Result{}, err
		}
		var b strings.Builder
		for _, m := range matches {
			if v.Private(m.Path) {
				m.Text = leftOut
			}
			fmt.Fprintf(&b, "%s:%d: %s\n", v.Display(m.Path), m.Line, m.Text)
		}
		if more {
			b.WriteString("[more matches are left out; narrow the pattern or the path]")
		}
		return Result{Text: cmp.Or(b.String(), "No matches.")}, nil
	}
	return Action{About: strings.TrimSpace(in.Pattern + " " + in.Path), Run: run}, err
}
