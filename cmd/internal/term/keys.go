package term

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	xterm "github.com/charmbracelet/x/term"
	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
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

// menu completes the word at the cursor or, given a list of whole lines, searches that for the draft's words.
type menu struct {
	list     []app.Suggestion
	word     string // what the items were found for
	items    []app.Suggestion
	selected int
	moved    bool // the user has chosen an item, so Enter takes it
}

// Offer has the user pick a line to send. It reports false where no menu can be drawn.
func (c *Console) Offer(list []app.Suggestion) bool {
	c.with(func() { c.search(list) })
	return isScreen(c.o.Out)
}

func (c *Console) search(list []app.Suggestion) {
	if isScreen(c.o.Out) && len(list) > 0 {
		c.menu = menu{list: list, items: list}
	}
}

// suggest keeps the menu in step with the draft.
func (c *Console) suggest() {
	word, list := c.draft.word(), c.menu.list
	if list != nil {
		word = c.draft.text()
	}
	if word == c.menu.word {
		return
	}
	c.menu = menu{list: list, word: word, items: slices.Clone(list)}
	for part := range strings.FieldsSeq(strings.ToLower(word)) {
		c.menu.items = slices.DeleteFunc(c.menu.items, func(item app.Suggestion) bool {
			return !strings.Contains(strings.ToLower(item.Text+" "+item.Hint), part)
		})
	}
	if list == nil && c.session != nil && strings.IndexAny(word, "/@") == 0 {
		c.menu.items = c.session.Complete(word)
	}
}

// menuKey reports whether the menu took the key.
func (c *Console) menuKey(name string) bool {
	m, n, searching := &c.menu, len(c.menu.items), c.menu.list != nil
	switch {
	case name == "esc" && n > 0, searching && (name == "esc" || name == "ctrl+c"):
		*m = menu{word: c.draft.word()}
	case n == 0 && name == "tab":
		m.word = "" // opens it again
	case n == 0:
		return searching && name == "enter"
	case searching && (name == "tab" || name == "enter"):
		c.draft.set(m.items[m.selected].Text)
		*m = menu{word: c.draft.word()}
		return name == "tab" // Enter goes on to send it
	case name == "tab" || name == "enter" && m.moved:
		text := m.items[m.selected].Text
		if !strings.HasSuffix(text, "/") {
			text += " "
		}
		c.draft.erase(m.word)
		c.draft.insert(text)
	case name == "up":
		m.selected, m.moved = (m.selected+n-1)%n, true
	case name == "down", searching && name == "ctrl+r":
		m.selected, m.moved = (m.selected+1)%n, true
	default:
		m.moved = false
		return false
	}
	return true
}

// These have a terminal mark a paste, and tell Shift+Enter from Enter.
const (
	modesOn  = ansi.SetModeBracketedPaste + ansi.SetModifyOtherKeys2 + "\x1b[>1u"
	modesOff = ansi.ResetModeBracketedPaste + ansi.ResetModifyOtherKeys + "\x1b[<u"
)

// keyboard is a terminal that hands over each key, and echoes none.
type keyboard struct{ stop func() }

// listen takes the keyboard. What has been typed already arrives too, even an unfinished line.
func (c *Console) listen() {
	in := c.o.In.(*os.File)
	var state *xterm.State
	reader, err := uv.NewCancelReader(in)
	if err == nil {
		state, err = makeRaw(in.Fd())
	}
	if err != nil {
		c.end(err)
		return
	}
	c.control(modesOn)
	events := make(chan uv.Event, 256)
	k := &keyboard{stop: func() {
		for open := reader.Cancel(); open; { // a read left waiting would take keys from whoever reads next
			_, open = <-events
		}
		_, _ = reader.Close(), xterm.Restore(in.Fd(), state) // they fail only if the terminal has gone
	}}
	c.keyboard, c.draft = k, cmp.Or(c.draft, newInput())
	go func() {
		_ = uv.NewTerminalReader(reader, os.Getenv("TERM")).StreamEvents(context.Background(), events)
		close(events)
	}()
	go func() {
		burst := "" // text that came faster than the text area takes keys, which it takes quickly as a paste
		for event := range events {
			if key, _ := event.(uv.KeyPressEvent); key.Text != "" && len(events) > 0 {
				burst += key.Text
				continue
			}
			c.with(func() {
				c.input(uv.PasteEvent{Content: burst})
				c.input(event)
			})
			burst = ""
		}
		c.with(func() {
			if c.keyboard == k { // it was not released, so the terminal has gone
				c.end(context.Canceled)
			}
		})
	}()
}

func (c *Console) release() {
	if c.keyboard != nil {
		c.control(modesOff)
		c.display.flush()
		c.keyboard.stop()
		c.keyboard = nil
	}
}

// rescue gives the keyboard back before a panic ends the program.
func (c *Console) rescue() {
	if fault := recover(); fault != nil {
		c.release()
		panic(fault)
	}
}

// control sends a sequence to a terminal that takes them.
func (c *Console) control(sequence string) {
	if isScreen(c.display.w) {
		c.display.print(c.display.w, sequence)
	}
}
