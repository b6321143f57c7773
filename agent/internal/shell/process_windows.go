package shell

import (
	"fmt"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// startTethered starts the command so that cancelling it kills its descendants. Once it has exited they cannot be
// found, and here it outlives an agent that is killed.
func startTethered(cmd *exec.Cmd) (sweep func() bool, err error) {
	const ownConsole = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW // so that it cannot read the user's
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: ownConsole}
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", fmt.Sprint(cmd.Process.Pid)).Run() }
	return func() bool { return false }, cmd.Start()
}
