package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"ruleagent/git"
	"ruleagent/rules"
)

// Diff returns changes as a unified diff. It leaves out the lines of binary files, and of those that look secret.
func Diff(changes ...git.Change) string { return diffHiding(rules.Secret, changes) }

func diffHiding(private func(path string) bool, changes []git.Change) string {
	var b strings.Builder
	for _, c := range changes {
		from, to := "a/"+cmp.Or(c.From, c.Path), "b/"+c.Path
		if c.Old == nil {
			from = "/dev/null"
		} else if c.New == nil {
			to = "/dev/null"
		}
		binary := bytes.IndexByte(c.Old, 0) >= 0 || bytes.IndexByte(c.New, 0) >= 0
		differs := !bytes.Equal(c.Old, c.New)
		switch {
		case differs && !binary && !private(c.Path) && !private(c.From):
			b.WriteString(strings.ReplaceAll(udiff.Unified(from, to, string(c.Old), string(c.New)), "\r\n", "\n"))
		case c.From != "":
			fmt.Fprintf(&b, "renamed %s to %s\n", c.From, c.Path)
		case differs, (c.Old == nil) != (c.New == nil), c.OldMode != c.NewMode:
			fmt.Fprintf(&b, "%s and %s differ (no lines are shown)\n", from, to)
		}
	}
	return b.String()
}
