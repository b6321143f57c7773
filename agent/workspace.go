package agent

import (
	"context"
	"strings"

	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Workspace is a repository with its rules, and what the user has stored about it. Its fields are Repo, Loader, and
// Base: the rules.Situation that flags and settings make, whose Dir is where the user started.
type Workspace workspace.Workspace

func (w *Workspace) inner() *workspace.Workspace { return (*workspace.Workspace)(w) }

// OpenWorkspace finds the repository around dir. It walks no tree and starts no process. Logs, undo records and
// trust are kept below stateDir, and the user's rules are read from home.
func OpenWorkspace(dir, home, stateDir string) (*Workspace, error) {
	w, err := workspace.Open(dir, home, stateDir)
	return (*Workspace)(w), err
}

// Abs returns the place on disk of a path that is relative to the root, or that begins with ~/.
func (w *Workspace) Abs(path string) string { return w.inner().Abs(strings.TrimLeft(path, "/")) }

// Rel returns the real path, relative to the root, of a path as someone typed it. It may not exist yet, but must
// lie inside the root once links are followed. A folder of the repository's that is named ~ comes back as ./~.
func (w *Workspace) Rel(typed string) (string, error) { return w.inner().Rel(typed) }

// Targets returns what rules call a typed path: the file's own path, and its link's. A folder's ends in a slash.
func (w *Workspace) Targets(typed string) ([]string, error) { return w.inner().Targets(typed) }

// Private reports whether a file, given relative to the root, looks secret or is named by another tool's ignore file.
func (w *Workspace) Private(path string) bool { return w.inner().Private(path) }

// LoadAll reads the rules of the whole repository, which takes a listing of its files. It returns that too.
func (w *Workspace) LoadAll(ctx context.Context) (*rules.Set, []string, error) {
	return w.inner().LoadAll(ctx)
}

// FindRule looks near the starting folder first, and then through the whole repository.
func (w *Workspace) FindRule(ctx context.Context, name string) (*rules.Rule, error) {
	return w.inner().FindRule(ctx, name)
}

// RuleChange asks for a rule to be created, updated or deleted. Empty fields of an update stay as they are.
type RuleChange workspace.RuleChange

// PrepareRule works out a change to a rule file without making it. The result is known to read back cleanly.
func (w *Workspace) PrepareRule(ctx context.Context, rc RuleChange) (*git.Change, error) {
	return w.inner().PrepareRule(ctx, workspace.RuleChange(rc))
}

// Choices is what the user has decided about one repository. It is kept outside it, where a clone cannot bring it.
type Choices workspace.Choices

// Choices reads the user's choices as they are now.
func (w *Workspace) Choices() (Choices, error) {
	c, err := w.inner().Choices()
	return Choices(c), err
}

// Choose changes the user's choices and saves them.
func (w *Workspace) Choose(change func(*Choices)) error {
	return w.inner().Choose(func(c *workspace.Choices) { change((*Choices)(c)) })
}

// Trusts reports whether the user has trusted exactly this text: see TrustText.
func (w *Workspace) Trusts(text string) bool { return w.inner().Trusts(text) }

// TrustText is what the user is shown of a run check, and what is recorded when they trust it.
func TrustText(c rules.Check) string { return workspace.TrustText(c) }

func (w *Workspace) ledger() *ledger.Ledger {
	return ledger.Open(w.Repo, w.Loader.Home, w.inner().State())
}

// Apply makes a change outside a conversation, in such a way that Undo can take it back.
func (w *Workspace) Apply(title string, c git.Change) error {
	work := w.ledger().Begin(ledger.About{Title: title})
	defer work.Close()
	if err := work.Write(c); err != nil || c.Old != nil {
		return err
	}
	return w.inner().Created(c.Path)
}

// Undo is what taking back the last turn that changed files would do.
type Undo ledger.Undo

// Undo prepares to take back the last turn. It returns nil if there is none.
func (w *Workspace) Undo() (*Undo, error) {
	u, err := w.ledger().Undo(context.Background())
	return (*Undo)(u), err
}

// Apply restores the files and forgets the turn, so that the next Undo is of the one before.
func (u *Undo) Apply() error { return (*ledger.Undo)(u).Apply() }

// Range says what to compare. With nothing set, it is the working tree against HEAD.
type Range = guard.Range

// Report is what the checks found.
type Report = guard.Report

// Check holds anyone's changes against the checks, as the agent's own are held. It needs no model or conversation.
// The checks of both states apply, so that no change passes by deleting the check that it breaks.
func (w *Workspace) Check(ctx context.Context, r Range) (*Report, error) {
	return guard.Audit(ctx, w.inner(), r)
}

// Try enforces a proposed check on an example that must pass and one that must fail. Getting either wrong is an error.
// It returns how many existing files the check covers, and how many of their lines would trip it.
func (w *Workspace) Try(ctx context.Context, c rules.Check, pass, fail string) (covered, tripped int, err error) {
	return guard.Try(ctx, w.inner(), c, pass, fail)
}

// RunCheck runs a run check's command unconfined, and returns a violation if it fails. The caller must verify trust.
func (w *Workspace) RunCheck(ctx context.Context, c rules.Check) (*check.Violation, error) {
	return guard.Run(ctx, w.inner(), c, nil)
}

// ProbeSyntax returns the version of ast-grep, which checks that know syntax need, or how to get it.
func ProbeSyntax() (version string, err error) { return astgrep.Find() }
