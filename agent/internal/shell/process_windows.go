package shell

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach gives the command a hidden console of its own, so it cannot read the user's.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// stop kills the command and its descendants. Once it has exited they cannot be found, and its id may be another's.
func stop(leader *os.Process) bool {
	if err := leader.Signal(syscall.Signal(0)); !errors.Is(err, syscall.EWINDOWS) {
		return false // only a live process gets as far as "not supported"
	}
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() == nil
}

// startTethered only starts the command: here it outlives an agent that is killed.
func startTethered(cmd *exec.Cmd) (untie func(), err error) { return func() {}, cmd.Start() }
