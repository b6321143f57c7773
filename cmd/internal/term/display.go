package term

import (
	"bytes"
	"io"
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	xterm "github.com/charmbracelet/x/term"
)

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
