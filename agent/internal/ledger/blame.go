package ledger

import (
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
	Gap   bool   // the record lacks what this turn wrote, so it cannot tell whether the line was among that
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

// Blame finds the turn that wrote a line, counted from 1, of what a file holds now. It takes the line back through the
// agent's own steps, so it loses it at a rename of someone else's.
func (l *Ledger) Blame(path string, data []byte, line int) (Origin, error) {
	records, err := l.records("")
	t := &trail{name(path), data, line - 1}
	broken := false // someone else added the line, unless they only brought back an earlier version whole
	for _, r := range slices.Backward(records) {
		for i, e := range slices.Backward(r.entries) {
			s := e.Step
			if s == nil || s.Path != t.path || s.Foreign || s.Merged || s.Committed {
				continue
			} else if key := digest(t.data); s.Old.Key == key || broken && s.New.Key != key {
				continue
			}
			c, err := l.load(*s)
			gap := r.Version == 1 || err != nil || c.Omitted
			broken = !t.enter(s.Path, c.New)
			if gap || !broken && !l.inherits(r, c, t) {
				return Origin{r.about, string(s.Path), newHistory(record{entries: r.entries[:i+1]}).steps, gap}, nil
			}
		}
	}
	return Origin{}, err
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
