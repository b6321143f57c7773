package term

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent"
	"ruleagent/cmd/internal/render"
)

// describe renders the events that stand alone. Each has its own mark, so they differ without colour too.
func describe(e agent.Event) []row {
	text := strings.TrimRight(Clean(e.Text), "\n")
	switch {
	case e.Type == agent.EventHeld:
		return []row{marked(magenta.on("‖"), magenta.on("Held: ")+cmp.Or(text, oneLine(e.Path)))}
	case text == "" || e.Progress():
		return nil
	case e.Type == agent.EventRules:
		return []row{marked(faint.on("§"), faint.on(text))}
	case e.Type == agent.EventViolation:
		offence, rule, _ := strings.Cut(text, "\n")
		return append([]row{marked(red.on("▲"), red.on("Violation: ")+offence)}, textRows("  ", rule)...)
	case e.Type == agent.EventWhy:
		return textRows(cyan.on("┃ "), text)
	}
	return []row{marked(yellow.on("!"), text)}
}

// How many lines are shown of a command's output, and of a diff or the user's message; and how much of one.
const shortOutput, shortDiff, widest = 5, 40, 240

// callRows shows a call that has ended: whole, or with the end of its output and the start of its diff.
func (t *transcript) callRows(e agent.Event, whole bool) []row {
	mark, status := green.on("✓"), ""
	failed := e.Status != "ok" && e.Status != ""
	if failed {
		mark, status = red.on("✗"), " ("+oneLine(e.Status)+")"
	}
	call, output, diff := bold.on(oneLine(e.Tool))+" "+oneLine(e.Text), outputLines(e.Output), diffRows(Clean(e.Diff))
	if strings.HasPrefix(e.Diff, "--- ") && strings.Count(e.Diff, "\n+++ ") == 1 {
		diff = last(diff, len(diff)-2) // the call has named the file
	}
	if whole {
		return slices.Concat([]row{marked(mark, call+red.on(status))}, outputRows(output, unlimited), diff)
	}
	if n := len(output) - shortOutput; n > 1 {
		output = append([]string{"… " + count(n, "earlier line") + t.unfold}, output[n:]...)
	}
	rows := []row{marked(mark, cut(call, max(min(t.width, widest)-2-len(status), 12))+red.on(status))}
	if e.Tool == "shell" && e.Status != "refused" {
		rows = append(rows, outputRows(output, min(t.width, widest))...)
	} else if failed { // a reason is worth wrapping
		rows = append(rows, outputRows(output, widest)...)
	}
	return append(rows, abridge(diff, t.unfold)...)
}

func outputLines(output string) []string {
	return slices.Collect(strings.Lines(strings.Trim(Clean(newlines(output)), "\n")))
}

func outputRows(lines []string, width int) (rows []row) {
	for _, line := range lines {
		text := cut(strings.TrimSuffix(line, "\n"), width-4)
		rows = append(rows, row{first: faint.on("  │ "), rest: faint.on("  │ "), text: faint.on(text)})
	}
	return rows
}

func abridge(rows []row, unfold string) []row {
	if n := len(rows) - shortDiff; n > 1 {
		return append(rows[:shortDiff], marked(" ", faint.on("… "+count(n, "more line")+unfold)))
	}
	return rows
}

func thoughtRows(text string) []row {
	return textRows("  ", (faint + italic).on(strings.TrimSpace(Clean(text))))
}

func messageRows(text string) []row {
	rows := pie.Map(split(Clean(text)), func(line string) row { return marked(" ", bold.on(line)) })
	rows[0].first = (bold + cyan).on("› ")
	return abridge(rows, "")
}

// textRows keeps each line's indentation when it wraps.
func textRows(margin, text string) (rows []row) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		body := strings.TrimLeft(line, " ")
		indent := margin + line[:len(line)-len(body)]
		rows = append(rows, row{first: indent, rest: indent, text: strings.TrimSuffix(body, "\n")})
	}
	return rows
}

func diffRows(diff string) (rows []row) {
	colours := map[byte]style{'+': green, '-': red, '@': faint}
	for line := range strings.Lines(diff) {
		rows = append(rows, row{"  ", faint.on("↳ "), colours[line[0]].on(strings.TrimSuffix(line, "\n")), true})
	}
	return rows
}

func summary(e agent.Event) (rows []row) {
	for _, c := range e.Citations {
		place := fmt.Sprintf("%s:%d", oneLine(c.Path), c.Line)
		if c.Verified {
			rows = append(rows, marked(green.on("§"), cyan.on(place)+" "+oneLine(c.Text)))
		} else {
			rows = append(rows, marked(red.on("?"), red.on(place+" is not verified: ")+oneLine(c.Reason)))
		}
	}
	if e.Facts != nil {
		rows = append(rows, marked(cyan.on("="), oneLine(e.Facts.String())))
	}
	if e.Usage != nil && e.Usage.Input+e.Usage.Output > 0 {
		rows = append(rows, marked(" ", faint.on("tokens: "+render.Usage(*e.Usage))))
	}
	return rows
}
