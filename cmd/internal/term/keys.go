package term

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"ruleagent/agent"
)

// field returns where keys go.
func (c *Console) field() *input { return cmp.Or(c.response, c.draft) }

func (c *Console) input(event uv.Event) {
	key, isKey := event.(uv.KeyPressEvent)
	paste, _ := event.(uv.PasteEvent)
	if !isKey && paste.Content == "" || c.keyboard == nil {
		return
	}
	name, warned := key.String(), c.warned
	c.typed, c.warned, c.entered = time.Now(), false, false
	switch in := c.field(); {
	case !isKey:
		in.insert(paste.Content)
	case in == c.draft && c.menuKey(name):
	case (name == "esc" || name == "alt+esc" || name == "ctrl+c") && c.cancel != nil: // two quick Escs read as Alt+Esc
		c.interrupt()
	case name == "ctrl+z":
		_ = c.lend(uv.Suspend) // Windows has no such thing
	case in == c.response:
		c.responseKey(tea.KeyPressMsg(key))
	case c.session != nil:
		c.draftKey(tea.KeyPressMsg(key), warned)
	}
	c.suggest()
}

func (c *Console) draftKey(k tea.KeyPressMsg, warned bool) {
	in, name := c.draft, k.String()
	if name == "ctrl+j" && !isScreen(c.o.Out) { // as such a terminal may send Enter
		name = "enter"
	}
	switch place := in.LineInfo(); {
	case name == "ctrl+c" && warned, name == "ctrl+d" && in.Value() == "":
		c.end(io.EOF)
	case name == "ctrl+c":
		in.set("")
		c.warned, c.recalled = true, 0
	case name == "backspace" && slices.Contains(in.folded, in.since("[text ")):
		in.erase(in.since("[text ")) // a part of a label would be sent in place of its text
	case name == "enter" && strings.HasSuffix(in.word(), `\`):
		in.erase(`\`)
		in.insert("\n")
	case name == "alt+enter" || name == "shift+enter" || name == "ctrl+j":
		in.insert("\n")
	case name == "enter":
		c.send()
	case name == "up" && in.Line() == 0 && place.RowOffset == 0:
		c.recall(c.recalled + 1)
	case name == "down" && in.Line() == in.LineCount()-1 && place.RowOffset >= place.Height-1:
		c.recall(c.recalled - 1)
	case name == "ctrl+r":
		c.searchHistory()
	case name == "ctrl+o" && c.lastCall.Type != "":
		c.show(other, c.callRows(c.lastCall, true)...)
	case name == "ctrl+g":
		if err := c.edit(); err != nil {
			c.notice("The editor failed (" + err.Error() + "). Check $VISUAL, $EDITOR and $TMPDIR.")
		}
	case name == "shift+tab" && c.cancel == nil:
		c.mu.Unlock() // it may use the UI. Nothing starts meanwhile, since the next key waits
		defer c.mu.Lock()
		c.session.NextMode()
	default:
		in.press(k)
	}
}

func (c *Console) notice(text string) { c.emit(agent.Event{Type: agent.EventNotice, Text: text}) }

func (c *Console) send() {
	text := c.draft.text()
	if strings.TrimSpace(text) == "" {
		return
	}
	c.draft.set("")
	c.history[len(c.history)-1] = text
	c.history, c.recalled = append(slices.Compact(c.history), ""), 0
	c.queue = append(c.queue, text)
	if c.cancel == nil { // this turn's first question need not wait
		c.typed = time.Time{}
	}
	if err := saveHistory(c.o, text); err != nil {
		c.o.History = ""
		c.notice("History is not being saved: " + err.Error())
	}
	c.startNext()
}
