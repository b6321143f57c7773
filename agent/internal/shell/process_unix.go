//go:build unix

package shell

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// watchdog reads the command's id, and waits for its input to end, which also happens when we die. It then kills the
// command's group and, where /proc lists them, its session (`timeout` and job control start groups of their own) and
// whatever has inherited the variable named $1. It succeeds if there was anything to kill.
const watchdog = `read -r leader || exit; read -r _
kill -s KILL -- "-$leader" && found=yes
for _ in 1 2 3; do
	left=$(grep -ls ") . [0-9]* [0-9]* $leader " /proc/[0-9]*/stat; grep -ls "$1" /proc/[0-9]*/environ)
	test "$left" && found=yes || break
	kill -s KILL $(echo "$left" | cut -d/ -f3)
done
test "$found"`

// startTethered starts the command so that it ends with us, even if we are killed with no chance to stop it. Once it
// has ended, call sweep, which kills what it left running and reports whether there was any.
func startTethered(cmd *exec.Cmd) (sweep func() bool, err error) {
	mark := "AGENT_COMMAND_" + rand.Text()
	cmd.Env = append(cmd.Env, mark+"=1")
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid = true // so that it cannot open the user's terminal
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	dog := exec.Command("/bin/sh", "-c", watchdog, "watchdog", mark)
	dog.Env = []string{"PATH=" + os.Getenv("PATH")}
	dog.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // or a signal to our group would end it too
	lifeline, err := dog.StdinPipe()
	if err := cmp.Or(err, dog.Start()); err != nil {
		return nil, err
	}
	sweep = func() bool { return cmp.Or(lifeline.Close(), dog.Wait()) == nil }
	if err := cmd.Start(); err != nil {
		sweep()
		return nil, err
	}
	fmt.Fprintln(lifeline, cmd.Process.Pid)
	return sweep, nil
}
