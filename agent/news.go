package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"ruleagent/agent/internal/journal"
	"ruleagent/agent/internal/text"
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
