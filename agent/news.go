package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/text"
	"ruleagent/git"
)

// news returns what has happened since the last turn, for the model, and notes in r what it has then been told.
func (s *session) news(ctx context.Context, r *journal.Record) string {
	told := s.wake()
	if told != "" {
		s.out.notice("%s", told)
	}
	told += strings.TrimRight(s.endedJobs(ctx), "\n")
	today := time.Now().Format(time.DateOnly)
	now := journal.Setting{Date: today, Branch: s.w.Repo.Branch(), Root: s.w.Repo.Root, Dir: s.w.Base.Dir}
	if now != s.log.Latest {
		r.Setting = &now
	}
	if s.log.Latest.Date != "" && describeSetting(now) != describeSetting(s.log.Latest) {
		told += "\nThis has changed: " + describeSetting(now)
	}
	var stale []string
	for _, path := range slices.Sorted(maps.Keys(s.log.Seen)) {
		if seen, _, _ := strings.Cut(s.log.Seen[path], ":"); seen != outdated && r.Seen[path] == "" {
			if data, _, err := s.w.Read(path); err == nil && text.Digest(data) != seen {
				stale, r.Seen[path] = append(stale, s.w.Display(path)), outdated
			}
		}
	}
	if stale != nil {
		told += "\nThese files have changed since you saw them: " + text.Clip(strings.Join(stale, ", "), 1000)
	}
	if told == "" {
		return s.log.News
	}
	return s.log.News + "(" + strings.TrimSpace(told) + ")\n\n"
}

// outdated takes the place of a digest in what the model has seen, once it has been told that the file has changed.
const outdated = "outdated"

func describeSetting(s journal.Setting) string {
	return "The date is " + s.Date + ", and the branch is " + cmp.Or(s.Branch, "none") + "."
}

// watchIdle keeps the files in view until the next turn, if jobs are running. Nothing tells a job's changes from the
// user's own, so they are an undo step apart, and what they break is shown but not held against the agent.
func (s *session) watchIdle(ctx context.Context) {
	running := s.jobs.running()
	if len(running) == 0 {
		return
	}
	title := text.Title("what you or a job changed between turns: " + s.options.redact(running[0].line))
	work := s.ledger.Begin(ledger.About{Title: title})
	watching, err := work.Watch(ctx, ledger.Scope{})
	s.idle = func() (news string) {
		defer work.Close()
		var effect ledger.Effect
		if err == nil {
			effect, err = watching.Done(ctx)
		}
		judge := guard.Guard{Workspace: s.w, State: &guard.State{}, Rules: s.rules.view, Turn: work}
		v, judgeErr := judge.After(ctx, nil, effect.Changes, nil)
		if err := cmp.Or(err, judgeErr); err != nil {
			return "What the jobs changed between turns could not be recorded and checked: " + err.Error()
		} else if len(effect.Changes) == 0 {
			return ""
		}
		paths := text.Clip(strings.Join(git.Paths(effect.Changes), ", "), 500)
		return strings.TrimSpace("Between turns, a job or the user changed " + paths + ".\n" + guard.Describe(v.Violations))
	}
}

// wake ends what watchIdle began, and returns what it found.
func (s *session) wake() (news string) {
	if s.idle != nil {
		news, s.idle = s.idle(), nil
	}
	return news
}
