package term

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"ruleagent/agent"
)

// field returns the input that has the keyboard.
func (m *model) field() *input {
	if m.ask != nil && m.ask.open {
		return m.reply
	}
	return m.draft
}

func (m *model) key(k tea.KeyPressMsg) {
	name, warned := k.String(), m.warned
	m.warned = false
	switch {
	case !m.deadline.IsZero():
	case m.field() == m.draft && m.menuKey(name):
	case (name == "esc" || name == "ctrl+c") && (m.cancel != nil || m.ask != nil):
		m.interrupt()
	case m.field() == m.reply:
		m.replyKey(k)
	case name == "ctrl+c" && warned, name == "ctrl+d" && m.draft.Value() == "":
		m.quit(nil)
	case name == "ctrl+c":
		m.draft.set("")
		m.warned, m.recalled = true, len(m.history)-1
	case name == "ctrl+z":
		m.cmds = append(m.cmds, tea.Suspend)
	default:
		m.typed = time.Now()
		m.draftKey(k)
	}
}

func (m *model) draftKey(k tea.KeyPressMsg) {
	in, name := m.draft, k.String()
	switch place := in.LineInfo(); {
	case name == "enter" && strings.HasSuffix(in.word(), `\`):
		in.erase(`\`)
		in.insert("\n")
	case name == "alt+enter" || name == "shift+enter" || name == "ctrl+j":
		in.insert("\n")
	case name == "enter":
		m.send()
	case name == "up" && in.Line() == 0 && place.RowOffset == 0:
		m.recall(m.recalled - 1)
	case name == "down" && in.Line() == in.LineCount()-1 && place.RowOffset >= place.Height-1:
		m.recall(m.recalled + 1)
	case name == "ctrl+g":
		m.edit()
	case name == "shift+tab" && (m.cancel == nil || m.switches > 0):
		m.switches++
	default:
		in.press(k)
	}
}

// replyKey edits the answer. No key answers by itself: advance reads the line once Enter has ended it.
func (m *model) replyKey(k tea.KeyPressMsg) {
	m.typed = time.Now()
	switch name := k.String(); {
	case name != "enter" && name != "ctrl+j":
		m.reply.press(k)
	case m.reply.text() != "":
		m.reply.CursorEnd()
		m.reply.insert("\n")
		m.ask.entered = m.typed
	}
}

func (m *model) notice(text string) { m.t.emit(agent.Event{Type: agent.EventNotice, Text: text}) }

func (m *model) send() {
	text := m.draft.text()
	if strings.TrimSpace(text) == "" {
		return
	}
	m.draft.set("")
	m.history[len(m.history)-1] = text
	m.queue, m.history = append(m.queue, text), append(slices.Compact(m.history), "")
	m.recalled, m.typed = len(m.history)-1, time.Time{}
	if err := saveHistory(m.o, text); err != nil {
		m.o.History = ""
		m.notice("History is not being saved: " + err.Error())
	}
}

func (m *model) recall(i int) {
	if i < 0 || i >= len(m.history) {
		return
	}
	if m.recalled == len(m.history)-1 {
		m.history[m.recalled] = m.draft.text()
	}
	m.recalled = i
	m.draft.set(m.history[i])
	m.menu.close(m.draft.word()) // or it would take the next Up
}

// menu holds the completions of a word.
type menu struct {
	word     string
	items    []Suggestion
	selected int
	moved    bool // the user has chosen an item, so Enter takes it
	loading  bool
	wanted   bool // Tab came before the items did
}

func (u *menu) close(word string) { *u = menu{word: word, loading: u.loading} }

// complete keeps the menu in step with the word at the cursor, with one request at a time.
func (m *model) complete() {
	word, session := m.draft.word(), m.session
	switch {
	case !strings.HasPrefix(word, "/") && !strings.HasPrefix(word, "@"):
		m.menu.close("")
	case word != m.menu.word && !m.menu.loading && session != nil:
		m.menu.word, m.menu.loading = word, true
		m.cmds = append(m.cmds, func() tea.Msg {
			items := session.Complete(word)
			return func() {
				if m.menu.loading = false; m.menu.word != word || m.draft.word() != word {
					m.menu.word = ""
					return
				}
				wanted := m.menu.wanted
				if m.menu = (menu{word: word, items: items}); wanted && len(items) > 0 {
					m.menuKey("tab")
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
	case name == "tab" && (n == 0 || u.loading):
		if u.wanted = true; !u.loading {
			u.word = "" // ask again: the menu may have been closed
		}
	case n == 0:
		return false
	case name == "tab" || name == "enter" && u.moved:
		text := u.items[u.selected].Text
		if !strings.HasSuffix(text, "/") {
			text += " "
		}
		m.draft.erase(m.draft.word())
		m.draft.insert(text)
		u.close("")
	case name == "up":
		u.selected, u.moved = (u.selected+n-1)%n, true
	case name == "down":
		u.selected, u.moved = (u.selected+1)%n, true
	case name == "esc":
		u.close(m.draft.word())
	default:
		u.moved = false
		return false
	}
	return true
}
