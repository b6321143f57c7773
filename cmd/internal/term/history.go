package term

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/cmd/internal/app"
)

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
	if len(sent) > 0 {
		c.search(pie.Map(sent, func(text string) app.Suggestion { return app.Suggestion{Text: text} }))
	}
}
