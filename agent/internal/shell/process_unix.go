//go:build unix

package shell

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// detach gives the command a session of its own, so it cannot open the user's terminal.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// stop kills the command's process group, and reports whether it had members. Where /proc lists processes, it kills
// the rest of the session too: `timeout` and job control start groups of their own.
func stop(leader *os.Process) bool {
	found := unix.Kill(-leader.Pid, unix.SIGKILL) == nil
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if session, err := unix.Getsid(pid); err == nil && session == leader.Pid {
				found = unix.Kill(pid, unix.SIGKILL) == nil || found
			}
		}
	}
	return found
}

// watchdog reads the command's id, and waits for its input to end, which happens when we die. It then kills the
// command's group and, where /proc lists them, its session and whatever has inherited the variable named $1.
const watchdog = `read -r leader; read -r _
kill -s KILL -- "-$leader"
for _ in 1 2 3; do
	kill -s KILL $({ grep -ls ") . [0-9]* [0-9]* $leader " /proc/[0-9]*/stat
		grep -ls "$1" /proc/[0-9]*/environ; } | cut -d/ -f3)
done`

// startTethered starts the command so that it ends with us, even if we are killed with no chance to stop it. Call
// untie once it has ended.
func startTethered(cmd *exec.Cmd) (untie func(), err error) {
	mark := "AGENT_COMMAND_" + rand.Text()
	cmd.Env = append(cmd.Env, mark+"=1")
	dog := exec.Command("/bin/sh", "-c", watchdog, "watchdog", mark)
	dog.Env = []string{"PATH=" + os.Getenv("PATH")}
	detach(dog) // or a signal to our group would end it too
	lifeline, err := dog.StdinPipe()
	if err := cmp.Or(err, dog.Start()); err != nil {
		return nil, err
	}
	untie = func() { _, _ = dog.Process.Kill(), dog.Wait() }
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	fmt.Fprintln(lifeline, cmd.Process.Pid)
	return untie, nil
}
