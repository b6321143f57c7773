package app

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
)

const (
	maxReviewed  = 4 << 20 // bytes in a file
	batchBytes   = 48_000  // of diff in a request
	contextLines = 20
	maxLineRunes = 1000 // a longer line is shown as several of one number
	inParallel   = 4
)

// batch is diffs of files that have the same rules.
type batch struct {
	rules, diff string // as the model is shown them
	clauses     []rules.Clause
	lines       []diffLine
	answer      claims // without Findings until a model has answered
	err         error
}

// diffLine has the number of a line in the new file. A removed line has that of the line that now stands there.
type diffLine struct {
	path, mark, text string
	number           int
}

type claims struct {
	Findings []struct {
		Rule    string `json:"rule"`
		Path    string `json:"path"`
		Quote   string `json:"quote"`
		Problem string `json:"problem"`
	} `json:"findings"`
}

// diffLines starts with an entry that has no mark, so that a file whose lines are the same is shown too.
func diffLines(path, before, after string) []diffLine {
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), contextLines) // the edits are its own
	marks := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	lines := []diffLine{{path: path, number: 1}}
	for _, hunk := range diff.Hunks {
		number := hunk.ToLine
		for _, line := range hunk.Lines {
			for part := range slices.Chunk([]rune(line.Content), maxLineRunes) {
				lines = append(lines, diffLine{path, marks[line.Kind], strings.TrimSuffix(string(part), "\n"), number})
			}
			if line.Kind != udiff.Delete {
				number++
			}
		}
	}
	return lines
}

// split cuts groups into batches of about room bytes, between files where it can. Every line of a file is marked, so
// that none can pass for a rule or for another file.
func split(groups []*batch, room int) (batches []*batch) {
	for _, group := range groups {
		var b *batch
		for _, line := range group.lines {
			if b == nil || len(b.diff) > room || line.mark == "" && len(b.diff) > room/2 {
				b = &batch{rules: group.rules, clauses: group.clauses}
				batches = append(batches, b)
			}
			if line.mark == "" || b.lines == nil {
				b.diff += fmt.Sprintf("\nFile %q\n", line.path)
			}
			if line.mark != "" {
				b.diff += fmt.Sprintf("%s%d| %s\n", line.mark, line.number, line.text)
			}
			b.lines = append(b.lines, line)
		}
	}
	return batches
}

// verify wants a clause and a file of the batch, and any quotation to be in that file's added or removed lines.
func (b *batch) verify(place, file, quote string) (f render.Finding, ok bool) {
	colon, number := strings.LastIndex(place, ":"), 0 // no clause is at line 0
	_, _ = fmt.Sscanf(place[colon+1:], "%d", &number)
	at := slices.IndexFunc(b.clauses, func(k rules.Clause) bool { return cites(k, place[:max(colon, 0)], number) })
	if at < 0 || b.clauses[at].Kind == rules.Heading {
		return f, false
	}
	f = render.Finding{Path: file, Line: 1, Quote: quote, Rule: b.clauses[at]}
	f.Rule.Text = f.Rule.Prose()
	if quote == "" {
		return f, slices.ContainsFunc(b.lines, func(line diffLine) bool { return line.path == file })
	}
	ourMarks := regexp.MustCompile(`(?m)^[-+ ]?(\d+\|)?`) // which a model may have copied along with a line
	bare := cmp.Or(strings.TrimSpace(ourMarks.ReplaceAllString(quote, "")), quote)
	line := cmp.Or(b.find(file, quote, "+"), b.find(file, quote, "-"), b.find(file, bare, "+"), b.find(file, bare, "-"))
	f.Line, f.Source = line.number, line.mark+" "+render.OneLine(line.text, 300)
	return f, line.mark != ""
}

// find returns the first line with this mark in a quotation, which may run into the context. White space is ignored.
func (b *batch) find(path, quote, mark string) diffLine {
	squeeze := func(text string) string { return strings.Join(strings.Fields(rules.Escape(text)), "") }
	text, ends := "", []int{0}
	for _, line := range b.lines {
		if line.path == path && (line.mark == mark || line.mark == " ") {
			text += squeeze(line.text)
		}
		ends = append(ends, len(text))
	}
	quote = squeeze(quote)
	for i, line := range b.lines {
		reach := text[max(0, ends[i]-len(quote)+1):min(len(text), ends[i+1]+len(quote)-1)]
		if line.mark == mark && ends[i] < ends[i+1] && strings.Contains(reach, quote) {
			return line
		}
	}
	return diffLine{}
}
