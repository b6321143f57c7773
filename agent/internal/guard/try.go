package guard

import (
	"context"
	"errors"
	"fmt"

	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Trial is what a proposed check would do, as agent.Trial describes.
type Trial struct {
	Covered, Tripped int
	Ran, Files       bool
}

// Try tests a proposed check on two examples, and counts what it would catch in the repository as it is.
func (g *Guard) Try(ctx context.Context, c rules.Check, pass, fail string) (Trial, error) {
	if check.SubjectOf(c) == check.Runs {
		return Trial{}, nil
	}
	tripsOnPass, passErr := check.Example(c, pass)
	tripsOnFail, failErr := check.Example(c, fail)
	if err := errors.Join(passErr, failErr); err != nil {
		return Trial{}, err
	}
	if tripsOnPass || !tripsOnFail {
		return Trial{}, fmt.Errorf("it does not pass %q and fail %q", pass, fail)
	}
	if check.SubjectOf(c) == check.Commands {
		return Trial{Ran: true}, nil
	}
	set, files, err := g.Workspace.LoadAll(ctx)
	var covered []git.Change
	for _, file := range files {
		if c.Covers(file) {
			covered = append(covered, git.Change{Path: file})
		}
	}
	var report Report
	g.auditFiles(&report, []rules.Check{c}, []*rules.Set{set}, covered, true)
	return Trial{Covered: len(covered), Tripped: len(report.Violations), Ran: true, Files: true}, err
}
