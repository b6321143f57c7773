package term

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"ruleagent/cmd/internal/render"
)

const answerHint = "  Answer, then Enter"

// draw brings the live lines up to date, and keeps frames coming: for the spinner, and when idle for jobs and resizes.
func (c *Console) draw() {
	if !isScreen(c.display.w) || c.session != nil && !isScreen(c.o.Out) {
		c.display.draw(c.plainLine(), nil)
		return
	}
	c.display.draw(c.view())
	pause := 3 * frame
	if c.running {
		pause = frame
	}
	if !c.ticking && (c.running || c.keyboard != nil) {
		c.ticking = true
		time.AfterFunc(pause, func() {
			c.with(func() { c.ticking, c.changing = false, c.tail() })
		})
	}
}

// plainLine is the prompt where the cursor cannot be moved: the end of what is being typed.
func (c *Console) plainLine() []string {
	label := ""
	switch {
	case c.keyboard == nil || !IsTerminal(c.display.w):
		return nil
	case c.response != nil:
		label = answerHint + ": "
	case c.cancel == nil:
		label = oneLine(c.session.Status().Mode) + "> "
	}
	line := label + strings.ReplaceAll(c.field().Value(), "\n", "↵")
	return []string{ansi.TruncateLeft(line, ansi.StringWidth(line)-c.width, "")}
}

// view returns the live lines. If the screen is too short, those over the field give way first.
func (c *Console) view() ([]string, *tea.Cursor) {
	_, height := size(c.display.w)
	in := c.field()
	if c.keyboard == nil {
		return last(c.progress(), height-1), nil
	}
	in.MaxHeight = max(height/3, 1)
	in.SetWidth(c.width)
	in.press(nil) // scrolls to the cursor
	above, lines := append(c.progress(), ""), append(split(in.View()), c.below(min(in.MaxHeight, 8))...)
	above = last(above, height-1-len(lines))
	lines = slices.Concat(above, lines[:min(len(lines), height)])
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.TrimRight(line, " "), c.width, "…")
	}
	cursor := in.Cursor()
	cursor.Y += len(above)
	return lines, cursor
}

// progress returns what is under way, and what waits for it.
func (c *Console) progress() []string {
	if c.response != nil || !c.running || c.cancel == nil {
		return nil
	}
	lines := slices.Clone(c.changing)
	if c.session != nil {
		lines = append(lines, "", c.spinner(" · esc stops"))
	} else if time.Since(c.began) > frame { // a quick turn leaves the terminal alone
		lines = append(lines, c.spinner(""))
	}
	for _, text := range c.queue {
		lines = append(lines, faint.on("↳ next: "+oneLine(cut(text, c.width))))
	}
	return lines
}

func (c *Console) below(room int) []string {
	switch m := c.menu; {
	case c.response != nil:
		return []string{faint.on(answerHint + " · esc stops")}
	case c.warned:
		return []string{faint.on("  ctrl+c again quits")}
	case m.list != nil:
		const keys = "type to search · enter sends · tab edits · esc closes"
		return append(m.lines(room), faint.on(fmt.Sprintf("  %d of %d · %s", len(m.items), len(m.list), keys)))
	case len(m.items) > 0:
		return m.lines(room)
	case c.session == nil:
		return nil
	}
	return c.statusLines()
}

func (m menu) lines(room int) []string {
	var rows [][]string
	for i, item := range m.items[:min(max(m.selected+1, room), len(m.items))] {
		name := "  " + oneLine(item.Text)
		if i == m.selected {
			name = cyan.on("▸ " + oneLine(item.Text))
		}
		rows = append(rows, []string{name, faint.on(oneLine(item.Hint))})
	}
	return split(render.Table(last(rows, room)))
}

// statusLines gives up the model's name first when the screen is narrow.
func (c *Console) statusLines() []string {
	s := c.session.Status()
	mode, rest := "  "+cyan.on(oneLine(s.Mode)), " · "+count(s.Rules, "rule")
	if s.Window > 0 {
		rest += fmt.Sprintf(" · %d%% context", 100*s.Tokens/s.Window)
	} else if s.Tokens > 0 {
		rest += " · " + render.Tokens(s.Tokens) + " tokens"
	}
	if room := c.width - ansi.StringWidth(mode+rest); room >= 10 && s.Model != "" {
		rest = cut(" · "+oneLine(s.Model), room) + rest
	}
	lines := []string{mode + faint.on(rest)}
	if len(s.Jobs) > 0 {
		lines = append(lines, "  "+green.on(count(len(s.Jobs), "job"))+faint.on(": "+oneLine(strings.Join(s.Jobs, " · "))))
	}
	return lines
}
