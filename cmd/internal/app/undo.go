package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"ruleagent/agent"
)

// Undo takes back the last turn that changed files. It asks first: a file saved in it may be the user's.
func (c *Command) Undo(ctx context.Context, _ string) (r Result, _ error) {
	report := func(text string) Result { return Result{Value: object{"text": text}, Text: text} }
	u, err := c.Workspace.Undo()
	if err != nil || u == nil {
		return report("There is nothing to undo."), err
	}
	q := agent.Question{Title: fmt.Sprintf("Take back %q?", u.Title), Command: strings.Join(u.Conflicts, "\n"),
		Diff: c.Redact(agent.Diff(u.Changes...))}
	if err := c.Confirm(ctx, q); err != nil {
		return r, err
	}
	if err := u.Apply(); err != nil {
		return r, err
	}
	var lines []string
	if _, err := os.Stat(u.Kept); err == nil { // no folder is made if nothing had to be kept
		lines = append(lines, "Undo keeps copies of what it removes or replaces in "+u.Kept)
	}
	lines = append(lines, u.Conflicts...)
	for _, change := range u.Changes {
		verb := "Restored "
		if change.New == nil {
			verb = "Removed "
		}
		lines = append(lines, verb+change.Path)
	}
	return report(cmp.Or(strings.Join(lines, "\n"), "No file needed restoring.")), nil
}
