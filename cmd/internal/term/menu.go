package term

import (
	"slices"
	"strings"

	"ruleagent/cmd/internal/app"
)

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
	if isScreen(c.o.Out) {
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
