package term

import (
	"fmt"
	"math"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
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
