//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
	"runtime"
)

func Probe() error { return errors.New("the sandbox needs Linux, and this is " + runtime.GOOS) }

// Wrap fails, so that nothing runs unconfined by mistake.
func Wrap(*exec.Cmd, Policy) error { return Probe() }
