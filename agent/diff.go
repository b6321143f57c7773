package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"ruleagent/git"
	"ruleagent/rules"
)

// Diff returns changes as a unified diff. It leaves out the lines of binary files, and of those that look secret.
func Diff(changes ...git.Change) string { return diffHiding(rules.Secret, changes) }

func diffHiding(private func(path string) bool, changes []git.Change) string {
	var b strings.Builder
	for _, c := range changes {
		b.WriteString(diffOf(c, private))
	}
	return b.String()
}

func diffOf(c git.Change, private func(path string) bool) string {
	from, to := "a/"+cmp.Or(c.From, c.Path), "b/"+c.Path
	if c.Old == nil {
		from = "/dev/null"
	} else if c.New == nil {
		to = "/dev/null"
	}
	binary := bytes.IndexByte(c.Old, 0) >= 0 || bytes.IndexByte(c.New, 0) >= 0
	if !binary && !private(c.Path) && !private(c.From) {
		if diff := udiff.Unified(from, to, string(c.Old), string(c.New)); diff != "" {
			return strings.ReplaceAll(diff, "\r\n", "\n")
		}
	}
	switch {
	case c.From != "":
		return fmt.Sprintf("renamed %s to %s\n", c.From, c.Path)
	case !bytes.Equal(c.Old, c.New), (c.Old == nil) != (c.New == nil), c.OldMode != c.NewMode:
		return fmt.Sprintf("%s and %s differ (no lines are shown)\n", from, to)
	}
	return ""
}
