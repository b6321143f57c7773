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
	w       io.Writer
	pending bytes.Buffer // goes out in one write with the next live lines, so that nothing flickers
	drawn   string       // the live lines, as they were written
	above   []string     // those of them that are over the cursor
	typing  bool         // the cursor is in a field, and not at their end
}

// print writes finished text to any stream, since that may lead to the same screen.
func (d *display) print(w io.Writer, text string) {
	d.erase()
	if w == d.w {
		d.pending.WriteString(text)
		return
	}
	d.flush()
	_, _ = io.WriteString(w, text) // the caller watches its streams
}

func (d *display) flush() { _, _ = d.pending.WriteTo(d.w) }

// draw replaces the live lines. Where the cursor cannot be moved there is at most one, and no cursor is given.
func (d *display) draw(lines []string, cursor *tea.Cursor) {
	defer d.flush()
	text, row := strings.Join(lines, "\n"), max(len(lines)-1, 0)
	if cursor != nil { // a terminal may take a line for wider than we do, so it must not wrap one
		row = cursor.Y
		back := strings.Repeat(ansi.CUU1, len(lines)-1-row) + ansi.CursorHorizontalAbsolute(cursor.X+1)
		text = ansi.ResetModeAutoWrap + text + ansi.SetModeAutoWrap + back
	}
	if !strings.HasPrefix(text, d.drawn) {
		d.erase()
	}
	d.pending.WriteString(text[len(d.drawn):])
	d.drawn, d.above, d.typing = text, lines[:row], cursor != nil
}

// erase goes up line by line: tmux copies the screen to the scrollback when all of it is erased at once.
func (d *display) erase() {
	switch {
	case d.drawn == "":
	case !isScreen(d.w):
		d.pending.WriteString("\r" + strings.Repeat(" ", ansi.StringWidth(d.drawn)) + "\r")
	case d.typing:
		d.pending.WriteString("\r" + ansi.EraseScreenBelow)
	default:
		d.pending.WriteString("\r" + ansi.EraseLineRight)
	}
	for _, line := range d.above {
		width, _ := size(d.w)
		rows := 1 + (ansi.StringWidth(line)-1)/(width+1) // a window that has narrowed has folded the line
		d.pending.WriteString(strings.Repeat(ansi.CUU1+ansi.EraseLineRight, rows))
	}
	d.drawn, d.above = "", nil
}
