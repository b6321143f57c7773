// Package astgrep starts the ast-grep program for the checks that know syntax.
package astgrep

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"ruleagent/rules/check"
)

// Checker returns one that uses the ast-grep on PATH. Its short name, sg, is another program on most systems.
func Checker(ctx context.Context) check.Checker {
	return check.Checker{AstGrep: func(dir string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "ast-grep", args...)
		cmd.Dir = dir
		out, err := cmd.Output()
		if errors.Is(err, exec.ErrNotFound) {
			return nil, check.ErrNoAstGrep
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok { // the last of its causes is the one to act on
			causes := strings.Split(string(exit.Stderr), "╰▻")
			return nil, fmt.Errorf("ast-grep failed (%w): %s", err, strings.TrimSpace(causes[len(causes)-1]))
		}
		return out, err
	}}
}

// Find returns the program's version, or an error that says how to get it.
func Find() (version string, err error) {
	out, err := Checker(context.Background()).AstGrep("", "--version")
	return strings.TrimSpace(strings.TrimPrefix(string(out), "ast-grep")), err
}
