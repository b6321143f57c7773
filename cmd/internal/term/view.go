package term

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	xterm "github.com/charmbracelet/x/term"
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

func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && xterm.IsTerminal(f.Fd())
}

// isScreen reports whether w is a terminal whose cursor can be moved.
func isScreen(w io.Writer) bool { return IsTerminal(w) && os.Getenv("TERM") != "dumb" }

// unlimited is the width of a pipe or a file.
const unlimited = 1 << 20

// size leaves the last column free: terminals disagree on what writing there does.
func size(w io.Writer) (width, height int) {
	if !IsTerminal(w) {
		return unlimited, unlimited
	}
	width, height, err := xterm.GetSize(w.(*os.File).Fd())
	if err != nil || width == 0 || height == 0 {
		return 79, 24
	}
	return width - 1, height
}

// display is a stream of finished lines, with live lines under them that are drawn again and again.
type display struct {
	w           io.Writer
	pending     bytes.Buffer // goes out in one write with the next live lines, so that nothing flickers
	drawn, undo string       // what drew the live lines, and what will erase them from the cursor's row down
	above       string       // their text as far as the cursor
}

// print writes finished text to any stream, since that may lead to the same screen.
func (d *display) print(w io.Writer, text string) {
	d.erase()
	if w == d.w {
		d.pending.WriteString(text)
	} else {
		d.flush()
		_, _ = io.WriteString(w, text) // the caller watches its streams
	}
}

func (d *display) flush() { _, _ = d.pending.WriteTo(d.w) }

// erase counts rows at the present width, since a terminal that is narrowed wraps its lines again.
// It goes up row by row: tmux copies the screen to the scrollback when all of it is erased at once.
func (d *display) erase() {
	width, _ := size(d.w)
	rows := strings.Count(ansi.Hardwrap(d.above, width+1, true), "\n")
	d.pending.WriteString(d.undo + strings.Repeat(ansi.CUU1+ansi.EraseLineRight, rows))
	d.drawn, d.undo, d.above = "", "", ""
}

// draw replaces the live lines. Where the cursor cannot be moved there is at most one, and no cursor is given.
func (d *display) draw(lines []string, cursor *tea.Cursor) {
	text, undo, above := strings.Join(lines, "\n"), "", ""
	switch {
	case text == "":
	case !isScreen(d.w):
		undo = "\r" + strings.Repeat(" ", ansi.StringWidth(text)) + "\r"
	case cursor == nil:
		undo, above = "\r"+ansi.EraseLineRight, text
	default: // a terminal may take a line for wider than we do, so it must not wrap one
		back := strings.Repeat(ansi.CUU1, len(lines)-1-cursor.Y) + ansi.CursorHorizontalAbsolute(cursor.X+1)
		text = ansi.ResetModeAutoWrap + text + ansi.SetModeAutoWrap + back
		undo = "\r" + ansi.EraseScreenBelow
		above = strings.Join(append(lines[:cursor.Y], strings.Repeat(" ", cursor.X)), "\n")
	}
	if !strings.HasPrefix(text, d.drawn) {
		d.erase()
	}
	d.pending.WriteString(text[len(d.drawn):])
	d.drawn, d.undo, d.above = text, undo, above
	d.flush()
}
