package agent

import (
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
	var told []string
	if changed := s.wake(); changed != "" {
		s.out.notice("%s", changed)
		told = append(told, changed)
	}
	if ended := s.endedJobs(ctx); ended != "" {
		told = append(told, strings.TrimSpace(ended))
	}
	now := journal.Setting{Date: time.Now().Format(time.DateOnly), Branch: s.w.Repo.Branch(), Root: s.w.Repo.Root, Dir: s.w.Base.Dir}
	if now != s.log.Latest {
		r.Setting = &now
	}
	if s.log.Latest.Date != "" && describeSetting(now) != describeSetting(s.log.Latest) {
		told = append(told, "This has changed: "+describeSetting(now))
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
		told = append(told, "These files have changed since you saw them: "+text.Clip(strings.Join(stale, ", "), 1000))
	}
	if told == nil {
		return s.log.News
	}
	return s.log.News + "(" + strings.Join(told, "\n") + ")\n\n"
}

// outdated takes the place of a digest in what the model has seen, once it has been told that the file has changed.
const outdated = "outdated"

func describeSetting(s journal.Setting) string {
	if s.Branch == "" {
		return "The date is " + s.Date + "."
	}
	return "The date is " + s.Date + ", and the branch is " + s.Branch + "."
}

// Resume continues a conversation in place of this one. The id is as for Workspace.Session.
func (a *Agent) Resume(id string) error {
	id, err := journal.Claim(a.w.logs(), id)
	if err != nil {
		return err
	}
	if id == a.s.log.ID { // any other stays open until its successor is
		a.Reset()
	}
	log, err := journal.Open(a.w.logs(), id)
	if err != nil {
		return err
	}
	a.use(log)
	a.s.out.holding = true
	if log.Torn {
		a.s.out.notice("The last line of the log was cut short and has been dropped; all before it is whole.")
	}
	if a.Model != nil && log.Model != "" && log.Model != a.Model.Name() {
		a.s.out.notice("This conversation was with %s, and goes on with %s; --model chooses.", log.Model, a.Model.Name())
	}
	if was := log.Latest.Root; was != "" && was != a.w.Repo.Root {
		a.s.out.notice("This conversation began in %s. Its undo records and that folder's trust stay behind.", was)
	}
	if was := log.Latest.Dir; log.Latest.Root != "" && was != a.dir && a.w.inner().Exists(was) {
		a.w.Base.Dir = was // or the paths in it would mean other files
		a.s.out.notice("This conversation works in ./%s, as before: paths are taken from there.", was)
	}
	if log.Unsettled > 0 {
		return a.s.ledger.Recover(context.Background())
	}
	return nil
}
