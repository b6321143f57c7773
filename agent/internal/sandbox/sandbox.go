// Package sandbox confines a command on Linux: Landlock limits where it writes, and a private network namespace
// leaves it only its own loopback. It contains mistakes, not a determined attacker; docs/sandbox.md lists the gaps.
package sandbox

import (
	"os"
	"syscall"

	"ruleagent/agent/internal/text"
)

// Policy says what a command may touch besides temporary folders and build caches. Paths are absolute.
type Policy struct {
	Root     string   // writable, with its git folder, except for hooks and configuration
	Writable []string // more places to write in
	Hidden   []string // folders that look empty
	ReadOnly []string // folders that stay read-only even inside a writable one

	Network bool // it has the machine's network, localhost included
	Join    int  // or else it shares the loopback of this process, which Wrap confined
}

// Blocked guesses from a command's output whether the sandbox kept it from files or from the network. The kernel gives
// ordinary errors, so this is a reason to offer another try, never a proof.
func Blocked(output string) (files, network bool) {
	return noFiles().MatchString(output), noNetwork().MatchString(output)
}

var noFiles = text.Lazy(`(?i)sandbox: |permission denied|operation not permitted|read-only file system|resource busy|` +
	`eacces|erofs|no new privileges`)

// A service on the real loopback, such as a database, a proxy or a resolver, is absent from the private one.
var noNetwork = text.Lazy(`(?i)eai_again|network is unreachable|enetunreach|getaddrinfo|could not resolve|dns error|` +
	`name resolution|no such host|unknownhost|conn(ection )?refused|(couldn't|could not|failed to) connect`)

// ExitStatus is how a process ended, as a shell gives it: 128 plus the signal, if one ended it.
func ExitStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
