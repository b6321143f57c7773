//go:build unix

package term

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// hasInput waits for input without reading it: a read left waiting would take a line from whoever reads next.
func hasInput(fd int, wait time.Duration) bool {
	var readable unix.FdSet
	readable.Set(fd)
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	n, err := unix.Select(fd+1, &readable, nil, nil, &timeout)
	if errors.Is(err, unix.EINTR) {
		return hasInput(fd, wait)
	}
	return n > 0
}
