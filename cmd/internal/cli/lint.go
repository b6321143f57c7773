package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
)

func addLint(e *env, parent *cobra.Command) {
	var deep bool
	cmd := e.add(parent, "lint", "Find faults in the rules", func(ctx context.Context, _ string) error {
		view, err := e.Lint(ctx, e.mode, deep)
		if view == nil {
			return err
		}
		isError := func(p rules.Problem) bool { return p.Severity == rules.Error }
		if err == nil && slices.ContainsFunc(view.Problems, isError) {
			err = errFound
		}
		return cmp.Or(e.showView(view, cmp.Or(render.Problems(view.Problems), "No problems were found.")), err)
	})
	cmd.Flags().BoolVar(&deep, "deep", false, "also ask the model for subtler conflicts and rewrites")
}
