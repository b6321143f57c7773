package agent

import (
	"context"

	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
)

func ledgerOf(w *workspace.Workspace) *ledger.Ledger {
	return ledger.Open(w.Repo, w.Loader.Home, w.State())
}

// Apply makes a change outside a conversation, in such a way that Undo can take it back.
func (w *Workspace) Apply(title string, c git.Change) error {
	work := ledgerOf(w.inner()).Begin(ledger.About{Title: title})
	defer work.Close()
	if err := work.Write(c); err != nil || c.Old != nil {
		return err
	}
	return w.inner().Created(c.Path)
}

// Undo is what taking back the last turn that changed files would do.
type Undo struct {
	Title     string // the turn's prompt
	Changes   []git.Change
	Conflicts []string // why some files are left alone
	Kept      string   // the folder that gets a copy of all that is removed or replaced

	plan *ledger.Undo
}

// Undo prepares to take back the last turn. It returns nil if there is none.
func (w *Workspace) Undo() (*Undo, error) {
	plan, err := ledgerOf(w.inner()).Undo(context.Background())
	if plan == nil {
		return nil, err
	}
	return &Undo{Title: plan.Title, Changes: plan.Changes, Conflicts: plan.Conflicts, Kept: plan.Kept, plan: plan}, err
}

// Apply restores the files and forgets the turn, so that the next Undo is of the one before.
func (u *Undo) Apply() error {
	u.plan.Changes = u.Changes // a caller may have left some out
	return u.plan.Apply()
}
