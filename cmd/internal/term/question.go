package term

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"ruleagent/agent"
)

// typingPause is how long a rest in typing a question waits for.
const typingPause = 700 * time.Millisecond

func (c *Console) CanAsk() bool { return IsTerminal(c.o.In) && IsTerminal(c.o.Err) }

// Ask puts a question. No key answers by itself: the reply is a line, with whatever was pasted along with it.
func (c *Console) Ask(ctx context.Context, q agent.Question) agent.Answer {
	if !c.CanAsk() {
		return agent.Answer{Reason: "there is no terminal on which to ask the user"}
	}
	c.asking.Lock()
	defer c.asking.Unlock()
	if c.session == nil { // a single turn takes the keyboard only for this, and drops what was typed ahead
		c.with(c.listen)
		defer c.with(c.release)
	}
	c.with(func() { c.working, c.entered = "A question is waiting", false })
	defer c.with(func() { c.working, c.response = "", nil })
	if !c.settles(ctx, func() bool { return time.Since(c.typed) > typingPause }) {
		return agent.Answer{}
	}
	c.with(func() {
		c.show(other, questionRows(q)...)
		c.display.print(c.o.Err, "\a")
		c.response, c.approved = newInput(), q.Diff
	})
	answered := c.settles(ctx, func() bool { return c.entered })
	var answer agent.Answer
	c.with(func() {
		if answered {
			answer = decide(q, c.response.text())
			c.typed = time.Time{} // the next question need not wait
		}
		c.write(other, wrap([]row{marked(" ", faint.on("→ "+said(q, answer)))}, c.width))
	})
	return answer
}

// settles waits until something has held for several looks in a row, by when any key that was on its way has come.
func (c *Console) settles(ctx context.Context, holds func() bool) bool {
	for looks := 0; looks < 4 && ctx.Err() == nil; looks++ {
		time.Sleep(15 * time.Millisecond)
		c.mu.Lock()
		if !holds() {
			looks = 0
		}
		c.mu.Unlock()
	}
	return ctx.Err() == nil
}

func (c *Console) responseKey(k tea.KeyPressMsg) {
	switch name := k.String(); {
	case name == "ctrl+d" && c.response.Value() == "":
		c.entered = true
	case name != "enter" && name != "ctrl+j":
		c.response.press(k)
	case c.response.Value() != "":
		c.response.CursorEnd()
		c.response.insert("\n")
		c.entered = true
	}
}

// questionRows shows all that is to be approved. The margin tells a new line from a wrapped one.
func questionRows(q agent.Question) []row {
	rows := []row{marked((bold + yellow).on("?"), bold.on(reveal(q.Title)))}
	rows = append(rows, textRows("  ", reveal(q.Reason))...)
	for line := range strings.Lines(reveal(q.Command)) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", faint.on("⇥   "))
		rows = append(rows, row{faint.on("  │ "), faint.on("  ↳ "), line, true})
	}
	choice := func(key, text string) row { return row{first: "  " + bold.on(key) + " ", rest: "    ", text: text} }
	rows = append(rows, diffRows(reveal(q.Diff))...)
	rows = append(rows, choice("y", "yes, once"))
	if q.Always != "" {
		rows = append(rows, choice("a", "always for `"+reveal(q.Always)+"` in this project"))
	}
	return append(rows, choice("n", "no, with a reason if you like"))
}

func said(q agent.Question, a agent.Answer) string {
	switch {
	case a.Always:
		return "always for `" + reveal(q.Always) + "`"
	case a.Yes:
		return "yes"
	}
	return strings.TrimSuffix("no: "+Clean(a.Reason), ": ")
}

// decide reads a whole answer. Whatever is more than a plain yes is a refusal, and its words are the reason.
func decide(q agent.Question, line string) agent.Answer {
	line = strings.TrimSpace(line)
	switch strings.ToLower(line) {
	case "y", "yes":
		return agent.Answer{Yes: true}
	case "a", "always":
		return agent.Answer{Yes: q.Always != "", Always: q.Always != ""}
	case "n", "no":
		return agent.Answer{}
	}
	return agent.Answer{Reason: strings.TrimPrefix(line, "n ")}
}
