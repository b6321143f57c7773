package term

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"github.com/elliotchance/pie/v2"
	"ruleagent/cmd/internal/app"
)

// tab stands for a tab while editing, because the text area would turn a real one into spaces.
const tab = "⇥"

// input is a field that gives back exactly what was put into it.
type input struct {
	textarea.Model
	folded []string // pairs of a label and the long text that it stands for
}

func newInput() *input {
	in := &input{Model: textarea.New()}
	in.ShowLineNumbers, in.DynamicHeight, in.MaxWidth, in.MaxContentHeight = false, true, 0, math.MaxInt32
	in.SetStyles(textarea.Styles{Cursor: textarea.CursorStyle{Blink: true}})
	in.SetVirtualCursor(false)
	in.SetPromptFunc(2, func(p textarea.PromptInfo) string {
		if p.LineNumber == 0 {
			return bold.on("› ")
		}
		return "  "
	})
	in.Focus()
	return in
}

// press drops the text area's commands, which only blink the cursor and use the clipboard.
func (in *input) press(msg tea.Msg) { in.Model, _ = in.Update(msg) }

// insert folds a long text into a label: the text area is slow with one, and cuts a very long one.
func (in *input) insert(text string) {
	text = Clean(newlines(text))
	if lines := len(split(text)); lines > 50 || len(text) > 4000 || strings.ContainsAny(text, tab+"\ufffd") {
		label := fmt.Sprintf("[text %d: %s]", len(in.folded)/2+1, count(lines, "line"))
		in.folded, text = append(in.folded, label, text), label
	}
	in.press(tea.PasteMsg{Content: strings.ReplaceAll(text, "\t", tab)})
}

func (in *input) set(text string) {
	in.Reset()
	in.folded = nil
	in.insert(text)
}

func (in *input) text() string {
	return strings.NewReplacer(append([]string{tab, "\t"}, in.folded...)...).Replace(in.Value())
}

// since returns the cursor's line from its last mark before the cursor, or else from its start, up to the cursor.
func (in *input) since(mark string) string {
	line := string([]rune(strings.Split(in.Value(), "\n")[in.Line()])[:in.Column()])
	return line[max(strings.LastIndex(line, mark), 0):]
}

func (in *input) word() string { return strings.TrimPrefix(in.since(" "), " ") }

// erase removes text, which is just before the cursor.
func (in *input) erase(text string) {
	for start := max(in.Column()-len([]rune(text)), 0); in.Column() > start; {
		in.press(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
}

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

const historyEntries = 500

// loadHistory returns the latest messages, and drops the older ones from the file. The file holds one quoted message
// a line, so a damaged line costs only itself. If it cannot be used at all, the first attempt to save says so.
func loadHistory(path string) (entries []string) {
	data, _ := os.ReadFile(path)
	lines := split(string(data))
	if len(lines) > historyEntries {
		lines = last(lines, historyEntries)
		_ = os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
	}
	for _, line := range lines {
		if entry, err := strconv.Unquote(line); err == nil {
			entries = append(entries, entry)
		}
	}
	return slices.Compact(entries)
}

// saveHistory appends, since another terminal may be adding to the same file.
func saveHistory(o Options, entry string) error {
	const historyBytes = 8 << 10 // a longer message is recalled only until the program ends
	entry = o.Redact(entry)
	if o.History == "" || len(entry) > historyBytes {
		return nil
	}
	_ = os.MkdirAll(filepath.Dir(o.History), 0o700) // a failure shows on opening
	f, err := os.OpenFile(o.History, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(strconv.Quote(entry) + "\n")
	return errors.Join(err, f.Close())
}

func (c *Console) recall(back int) {
	newest := len(c.history) - 1
	if back < 0 || back > newest {
		return
	}
	if c.recalled == 0 {
		c.history[newest] = c.draft.text()
	}
	c.recalled = back
	c.draft.set(c.history[newest-back])
	c.menu = menu{word: c.draft.word()} // closed, or it would take the next Up
}

func (c *Console) searchHistory() {
	sent := pie.Reverse(c.history[:len(c.history)-1])
	c.search(pie.Map(sent, func(text string) app.Suggestion { return app.Suggestion{Text: text} }))
}
