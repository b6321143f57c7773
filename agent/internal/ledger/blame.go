package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"ruleagent/git"
)

// Origin is the turn that wrote a line. Its Session is "" if none did.
type Origin struct {
	About
	Path  string // as the file was named then
	Steps int    // that the turn had taken by then
	Gap   string // why the record cannot tell whether this turn wrote it, if it cannot
}

func (t *Turn) Steps() int { return t.history.steps }

// trail is a line, counted from 0, of one version of a file.
type trail struct {
	path name
	data []byte
	line int
}

// enter moves to the same line of another version, if that has it. A line that both have just once may be anywhere.
func (t *trail) enter(path name, data []byte) bool {
	split := func(data []byte) []string { return strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n") }
	here, there := split(t.data), split(data)
	text, line := here[t.line], t.line
	for _, d := range lcs.DiffLines(here, there) {
		if t.line >= d.End {
			line = t.line - d.End + d.ReplEnd
		} else if t.line >= d.Start {
			line = -1
		}
	}
	once := func(lines []string) bool { return !slices.Contains(lines[slices.Index(lines, text)+1:], text) }
	if once(here) && once(there) {
		line = slices.Index(there, text)
	}
	if line < 0 || text == "" && line == len(there)-1 { // what follows the last line break is no line
		return false
	}
	*t = trail{path, data, line}
	return true
}

// Blame finds the turn that wrote a line, counted from 1, of what a file holds now.
func (l *Ledger) Blame(ctx context.Context, path string, data []byte, line int) (Origin, error) {
	records, err := l.records("")
	t := &trail{name(path), data, line - 1}
	origin := l.trace(records, t)
	for i := len(records) - 1; i >= 0 && origin.Path == ""; i-- {
		if from := l.renamedSince(ctx, records[i], *t); from != "" {
			t.path = from
			origin = l.trace(records[:i+1], t)
		}
	}
	return origin, err
}

// trace takes a trail back through the agent's own steps, to the one that added its line.
func (l *Ledger) trace(records []record, t *trail) Origin {
	broken := false // someone else added the line, unless they only brought back an earlier version whole
	for _, r := range slices.Backward(records) {
		for i, e := range slices.Backward(r.entries) {
			s := e.Step
			if s == nil || s.Path != t.path || s.Foreign || s.Merged || s.Committed {
				continue
			} else if key := digest(t.data); s.Old.Key == key || broken && s.New.Key != key {
				continue
			}
			origin := Origin{About: r.about, Path: string(s.Path)}
			c, err := l.load(*s)
			if r.Version == 1 {
				origin.Gap = "its record is of version 1"
			} else if err != nil || c.Omitted {
				origin.Gap = "what it wrote has been pruned, or was too large to keep"
			}
			broken = !t.enter(s.Path, c.New)
			if origin.Gap != "" || !broken && !l.inherits(r, c, t) {
				origin.Steps = newHistory(record{entries: r.entries[:i+1]}).steps
				return origin
			}
		}
	}
	return Origin{}
}

// inherits moves a trail to what had its line before a change: the file, a commit of it, or one renamed to it.
func (l *Ledger) inherits(r record, c git.Change, t *trail) bool {
	enter := func(data []byte) bool { return t.enter(t.path, data) }
	return enter(c.Old) || slices.ContainsFunc(c.Known, enter) || slices.ContainsFunc(r.entries, func(e entry) bool {
		moves := func(other entry) bool { return other.Rename != nil && *other.Rename == rename{e.Step.Path, t.path} }
		if e.Step == nil || !slices.ContainsFunc(r.entries, moves) {
			return false
		}
		data, _ := l.blobs.Get(e.Step.Old.Key) // it is pruned only with the change's own contents
		return t.enter(e.Step.Path, data)
	})
}

// renamedSince returns a file of a turn's that is gone, and that someone else has made into the trail's, or "".
func (l *Ledger) renamedSince(ctx context.Context, r record, t trail) name {
	changes := []git.Change{{Path: string(t.path), New: t.data}}
	for _, e := range r.entries {
		if e.Step != nil && e.Step.New.Key != "" && l.blobs.Has(e.Step.New.Key) && !l.exists(e.Step.Path) {
			data, _ := l.blobs.Get(e.Step.New.Key)
			changes = append(changes, git.Change{Path: string(e.Step.Path), Old: data})
		}
	}
	paired, _ := git.PairRenames(ctx, changes)
	// If the repository had this file before that turn, the other one was a copy of it.
	if paired[0].From == "" || len(l.repo.Committed(ctx, fmt.Sprintf("HEAD@{%d}", r.Time.Unix()-1), t.path.rel())) > 0 {
		return ""
	}
	return name(paired[0].From)
}
