package term

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Editor returns the command that opens a file. As in git, the setting is a shell command; the path is its argument.
func Editor(path string) *exec.Cmd {
	editor := strings.TrimSpace(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")))
	if runtime.GOOS == "windows" {
		words := strings.Fields(cmp.Or(editor, "notepad"))
		return exec.Command(words[0], append(words[1:], path)...)
	}
	return exec.Command("sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", path)
}

// edit has the user change the draft in their editor.
func (c *Console) edit() error {
	file, err := os.CreateTemp("", "message-*.md")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(c.draft.text())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	editor := Editor(file.Name())
	editor.Stdin, editor.Stdout, editor.Stderr = c.o.In, c.display.w, c.o.Err
	if err := c.lend(editor.Run); err != nil {
		return err
	}
	data, err := os.ReadFile(file.Name())
	if err == nil {
		c.draft.set(strings.TrimRight(string(data), "\r\n"))
	}
	return err
}

// lend gives the terminal to another program. The turn's events wait meanwhile.
func (c *Console) lend(run func() error) error {
	c.release()
	defer c.listen()
	return run()
}
