package term

import (
	"time"

	"golang.org/x/sys/windows"
)

// hasInput drops what waits instead: a console counts a released key as input, and reading that would block.
func hasInput(fd int, _ time.Duration) bool {
	_ = windows.FlushConsoleInputBuffer(windows.Handle(fd)) // drain has shown that fd is a console
	return false
}
