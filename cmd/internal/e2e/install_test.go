package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestMakeInstallOverwritesNoOtherProgram(t *testing.T) {
	t.Parallel()
	makefile, _ := filepath.Abs("../../../Makefile")
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("make is not installed")
	}
	w := newWorld(t, files{"~/.local/bin/agent": "#!/bin/sh\necho Cursor\n"})
	install := "make -f '" + makefile + "' -o build install"
	w.has(w.shell("mkdir bin && cp "+binary+" bin/ && "+install), "agent is another program")
	w.holds("~/.local/bin/agent", "#!/bin/sh\necho Cursor\n")
	w.has(w.shell("~/.local/bin/ruleagent --help"), "whose rules you can prove")
	w.lacks(w.shell("rm ~/.local/bin/agent && "+install+" && "+install), "another program")
	w.shell("cmp ~/.local/bin/agent bin/agent")
}
