package term

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"ruleagent/cmd/internal/app"
)

// spare is how many lines the view leaves free, and so how many are printed at once: Bubble Tea garbles the
// scrollback unless the view and the lines that it inserts fit on the screen together.
func (m *model) spare() int { return max(m.height/4, 1) }

func (m *model) resize() {
	m.width, m.height = size(m.o.Out)
	for _, in := range []*input{m.draft, m.reply} {
		in.MaxHeight = max(m.height/3, 1)
		in.SetWidth(m.width)
		in.press(nil) // scrolls to the cursor
	}
	m.refresh()
}

func (m *model) View() tea.View {
	if m.err != nil && m.cancel == nil {
		return tea.NewView("")
	}
	in := m.field()
	field := split(in.View())
	lines := slices.Concat(field, m.below())
	room := max(m.height-m.spare(), len(field))
	lines = lines[:min(len(lines), room)]
	above := last(m.above(room-len(lines)), room-len(lines))
	lines = slices.Concat(above, lines)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	if m.printing { // Printing moves the cursor, and Bubble Tea puts it back only when the view differs.
		lines[0] += ansi.ResetStyle
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.Cursor = in.Cursor()
	if view.Cursor != nil {
		view.Cursor.Y += len(above)
	}
	return view
}

// above returns the lines over the input. If there are more than room, the first ones will be left out.
func (m *model) above(room int) []string {
	if m.field() == m.reply {
		choices := choiceRows(m.ask.Question)
		if lines := wrap(choices, m.width); len(lines) <= room {
			return lines
		}
		return wrap(choices, unlimited) // better to lose the end of each choice than the whole of the first
	}
	lines := slices.Clone(m.live)
	if m.ask != nil {
		lines = append(lines, "", yellow.on("? A question is waiting"))
	} else if m.cancel != nil && time.Since(m.began) >= frame {
		lines = append(lines, "", m.spinner(" · esc stops"))
	}
	for _, text := range m.queue {
		lines = append(lines, faint.on("↳ next: "+oneLine(cut(text, m.width))))
	}
	return append(lines, "")
}

func (m *model) below() []string {
	const menuLines = 6
	switch {
	case m.field() == m.reply:
		return []string{faint.on("  answer, then enter · esc stops")}
	case m.warned:
		return []string{faint.on("  ctrl+c again quits")}
	case len(m.menu.items) == 0:
		return []string{m.statusLine()}
	}
	n := min(menuLines, max(m.height/3, 1), len(m.menu.items))
	top := max(m.menu.selected-n+1, 0)
	var names, hints []string
	for _, item := range m.menu.items[top : top+n] {
		names = append(names, "  "+oneLine(item.Text))
		hints = append(hints, "  "+faint.on(oneLine(item.Hint)))
	}
	names[m.menu.selected-top] = cyan.on("▸" + names[m.menu.selected-top][1:])
	return split(lipgloss.JoinHorizontal(lipgloss.Top, strings.Join(names, "\n"), strings.Join(hints, "\n")))
}

// statusLine gives up the model's name first when the screen is narrow.
func (m *model) statusLine() string {
	s := m.status
	if s == (app.Status{}) {
		return ""
	}
	mode, rest := "  "+cyan.on(oneLine(s.Mode)), " · "+count(s.Rules, "rule")
	if s.Window > 0 {
		rest += fmt.Sprintf(" · %d%% context", 100*s.Tokens/s.Window)
	} else if s.Tokens > 0 {
		rest += " · " + tokens(s.Tokens) + " tokens"
	}
	if room := m.width - ansi.StringWidth(mode+rest); room >= 10 && s.Model != "" {
		rest = cut(" · "+oneLine(s.Model), room) + rest
	}
	return mode + faint.on(rest)
}
