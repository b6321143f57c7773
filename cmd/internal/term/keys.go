package term

import (
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

func (m *model) field() *input {
	if m.ask != nil && m.ask.open {
		return m.reply
	}
	return m.draft
}

func (m *model) key(k tea.KeyPressMsg) {
	name, warned := k.String(), m.warned
	m.typed, m.warned, m.entered = time.Now(), false, false
	switch {
	case m.err != nil:
	case m.field() == m.draft && m.menuKey(name):
	case (name == "esc" || name == "ctrl+c") && m.busy():
		m.interrupt()
	case m.field() == m.reply && name != "enter" && name != "ctrl+j":
		m.reply.press(k)
	case m.field() == m.reply: // no key answers by itself: the line is read once nothing has followed it
		m.entered = m.reply.text() != ""
		if m.entered {
			m.reply.CursorEnd()
			m.reply.insert("\n")
		}
	default:
		m.draftKey(k, warned)
	}
}

func (m *model) draftKey(k tea.KeyPressMsg, warned bool) {
	in, name := m.draft, k.String()
	switch place := in.LineInfo(); {
	case name == "ctrl+c" && warned, name == "ctrl+d" && in.Value() == "":
		m.quit(io.EOF)
	case name == "ctrl+c":
		in.set("")
		m.warned, m.recalled = true, 0
	case name == "ctrl+z":
		m.cmds = append(m.cmds, tea.Suspend)
	case name == "enter" && strings.HasSuffix(in.word(), `\`):
		in.erase(`\`)
		in.insert("\n")
	case name == "alt+enter" || name == "shift+enter" || name == "ctrl+j":
		in.insert("\n")
	case name == "enter":
		m.send()
	case name == "up" && in.Line() == 0 && place.RowOffset == 0:
		m.recall(m.recalled + 1)
	case name == "down" && in.Line() == in.LineCount()-1 && place.RowOffset >= place.Height-1:
		m.recall(m.recalled - 1)
	case name == "ctrl+g":
		m.edit()
	case name == "shift+tab" && (m.cancel == nil || m.switches > 0):
		m.switches++
	default:
		in.press(k)
	}
}

func (m *model) notice(text string) { m.emit(agent.Event{Type: agent.EventNotice, Text: text}) }

func (m *model) send() {
	text := m.draft.text()
	if strings.TrimSpace(text) == "" {
		return
	}
	m.draft.set("")
	m.history[len(m.history)-1] = text
	m.queue, m.history = append(m.queue, text), append(slices.Compact(m.history), "")
	m.recalled, m.typed = 0, time.Time{}
	if err := saveHistory(m.o, text); err != nil {
		m.o.History = ""
		m.notice("History is not being saved: " + err.Error())
	}
}

func (m *model) recall(back int) {
	newest := len(m.history) - 1
	if back < 0 || back > newest {
		return
	}
	if m.recalled == 0 {
		m.history[newest] = m.draft.text()
	}
	m.recalled = back
	m.draft.set(m.history[newest-back])
	m.menu = menu{word: m.draft.word()} // closed, or it would take the next Up
}

type menu struct {
	word     string
	items    []app.Suggestion
	selected int
	moved    bool // the user has chosen an item, so Enter takes it
	wanted   bool // Tab came before the items did
}

// complete keeps the menu in step with the word at the cursor, with one request at a time.
func (m *model) complete() {
	word, session := m.draft.word(), m.session
	switch {
	case !strings.HasPrefix(word, "/") && !strings.HasPrefix(word, "@"):
		m.menu = menu{}
	case word == m.menu.word && m.menu.wanted && len(m.menu.items) > 0:
		m.menuKey("tab")
	case word != m.menu.word && !m.completing && session != nil:
		m.completing = true
		m.cmds = append(m.cmds, func() tea.Msg {
			items := session.Complete(word)
			return func() {
				m.completing = false
				if m.draft.word() == word && m.menu.word != word {
					m.menu = menu{word: word, items: items, wanted: m.menu.wanted}
				}
			}
		})
	}
}

// menuKey reports whether the menu took the key.
func (m *model) menuKey(name string) bool {
	u, n := &m.menu, len(m.menu.items)
	u.wanted = false
	switch {
	case name == "tab" && (n == 0 || m.completing):
		*u = menu{wanted: true} // asks again, since the menu may have been closed
	case n == 0:
		return false
	case name == "tab" || name == "enter" && u.moved:
		text := u.items[u.selected].Text
		if !strings.HasSuffix(text, "/") {
			text += " "
		}
		m.draft.erase(m.draft.word())
		m.draft.insert(text)
		*u = menu{}
	case name == "up":
		u.selected, u.moved = (u.selected+n-1)%n, true
	case name == "down":
		u.selected, u.moved = (u.selected+1)%n, true
	case name == "esc":
		*u = menu{word: m.draft.word()}
	default:
		u.moved = false
		return false
	}
	return true
}
