package term

import (
	xterm "github.com/charmbracelet/x/term"
	"golang.org/x/sys/windows"
)

var makeRaw = xterm.MakeRaw

func raiseInterrupt() { _ = windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0) }
