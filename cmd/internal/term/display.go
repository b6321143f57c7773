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

// IsTerminal reports whether a stream is a terminal.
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
	drawn, undo string       // what drew the live lines, and what will erase them
}

// print writes finished text to any stream, since that may lead to the same screen.
func (d *display) print(w io.Writer, text string) {
	d.pending.WriteString(d.undo)
	d.drawn, d.undo = "", ""
	if w == d.w {
		d.pending.WriteString(text)
	} else {
		d.flush()
		_, _ = io.WriteString(w, text) // the caller watches its streams
	}
}

func (d *display) flush() { _, _ = d.pending.WriteTo(d.w) }

// draw replaces the live lines. Where the cursor cannot be moved there is at most one, and no cursor is given.
// Erasing goes up line by line: tmux copies the screen to the scrollback when all of it is erased at once.
func (d *display) draw(lines []string, cursor *tea.Cursor) {
	const eraseAbove = ansi.CUU1 + ansi.EraseLineRight
	text, undo := strings.Join(lines, "\n"), ""
	switch {
	case text == "":
	case !isScreen(d.w):
		undo = "\r" + strings.Repeat(" ", ansi.StringWidth(text)) + "\r"
	case cursor == nil:
		undo = "\r" + ansi.EraseLineRight + strings.Repeat(eraseAbove, len(lines)-1)
	default: // a terminal may take a line for wider than we do, so it must not wrap one
		back := strings.Repeat(ansi.CUU1, len(lines)-1-cursor.Y) + ansi.CursorHorizontalAbsolute(cursor.X+1)
		text = ansi.ResetModeAutoWrap + text + ansi.SetModeAutoWrap + back
		undo = "\r" + ansi.EraseScreenBelow + strings.Repeat(eraseAbove, cursor.Y)
	}
	more, grown := strings.CutPrefix(text, d.drawn)
	if !grown {
		more = d.undo + text
	}
	d.pending.WriteString(more)
	d.drawn, d.undo = text, undo
	d.flush()
}
