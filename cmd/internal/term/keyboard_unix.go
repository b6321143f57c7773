//go:build unix

package term

import (
	xterm "github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

// makeRaw leaves output as it was: other programs may be writing lines to this terminal.
func makeRaw(fd uintptr) (*xterm.State, error) {
	before, err := xterm.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	raw, err := xterm.GetState(fd)
	if err != nil {
		return nil, err
	}
	raw.Oflag = before.Oflag
	return before, xterm.SetState(fd, raw)
}

// raiseInterrupt does what Ctrl-C does while the terminal has the keyboard.
func raiseInterrupt() { _ = unix.Kill(0, unix.SIGINT) }
