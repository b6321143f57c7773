package workspace

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"ruleagent/agent/internal/store"
	"ruleagent/rules"
)

const choicesVersion = 1

// Choices is what the user has decided about one repository. It is kept outside it, where a clone cannot bring it.
type Choices struct {
	Version  int      `json:"version"`
	Trusted  []string `json:"trusted"`  // the exact text of what may be run
	Approved []string `json:"approved"` // command prefixes and tools that need no prompt
	Disabled []string `json:"disabled"` // paths of rules
}

func (w *Workspace) choicesPath() string { return filepath.Join(w.state, "choices.json") }

// Choices reads the user's choices as they are now.
func (w *Workspace) Choices() (Choices, error) {
	var c Choices
	data, _, err := store.Read(w.choicesPath())
	if data == nil {
		return c, err
	}
	if err := json.Unmarshal(data, &c); err != nil {
		return c, fmt.Errorf("%s is damaged (%w); mend or remove it", w.choicesPath(), err)
	}
	return c, store.CheckVersion(w.choicesPath(), c.Version)
}

// Choose changes the user's choices and saves them. Other processes wait their turn.
func (w *Workspace) Choose(change func(*Choices)) error {
	unlock, err := store.Lock(filepath.Join(w.state, "choices.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	c, err := w.Choices()
	if err != nil {
		return err
	}
	change(&c)
	c.Version = choicesVersion
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	w.Base.Disabled = c.Disabled
	return store.Write(w.choicesPath(), data, 0o600)
}

// Created turns a new rule on, even if a deleted one at its path was off.
func (w *Workspace) Created(path string) error {
	if c, err := w.Choices(); err != nil || !slices.Contains(c.Disabled, path) {
		return err
	}
	return w.Choose(func(c *Choices) {
		c.Disabled = slices.DeleteFunc(c.Disabled, func(off string) bool { return off == path })
	})
}

// Trusts reports whether the user has trusted exactly this text: see TrustText.
func (w *Workspace) Trusts(text string) bool {
	c, err := w.Choices()
	return err == nil && slices.Contains(c.Trusted, text)
}

// TrustText is what the user is shown of a run check, and what is recorded when they trust it.
func TrustText(c rules.Check) string {
	if c.Dir == "" {
		return c.Arg
	}
	return fmt.Sprintf("(in %q) %s", c.Dir, c.Arg)
}
