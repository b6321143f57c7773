package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"ruleagent/agent"
)

// Undo takes back the last turn that changed files, and returns a report for the user and the model. It asks first:
// a file saved during a command may be the user's.
func (a *App) Undo(ctx context.Context, confirm Confirm) (report string, err error) {
	u, err := a.Workspace.Undo()
	if err != nil {
		return "", err
	}
	if u == nil {
		return "There is nothing to undo.", nil
	}
	q := agent.Question{Title: fmt.Sprintf("Take back %q?", u.Title), Command: strings.Join(u.Conflicts, "\n"),
		Diff: a.Redact(agent.Diff(u.Changes...))}
	if err := confirm(ctx, q); err != nil {
		return "", err
	}
	if err := u.Apply(); err != nil {
		return "", err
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
	return cmp.Or(strings.Join(lines, "\n"), "No file needed restoring."), nil
}
