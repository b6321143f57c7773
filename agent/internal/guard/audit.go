package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Range says what to compare. With nothing set, it is the working tree against HEAD.
type Range struct {
	Staged bool     // the index against HEAD
	All    bool     // every file, as if it were new
	Base   string   // the working tree against the commit at which HEAD left this ref
	Head   string   // with Base: this commit in place of the working tree
	Paths  []string // with All: only these files
	Trust  bool     // run commands that the user has not trusted
	NoRun  bool     // run no command at all, and report those that were due
}

type Report struct {
	Violations []check.Violation `json:"violations"`
	NotRun     []rules.Problem   `json:"not_run"`
	Waivers    []check.Violation `json:"waivers"`
	Files      int               `json:"files"`
	Checks     int               `json:"checks"`
	Lifted     []string          `json:"lifted"`   // rules whose checks do not hold here, and why
	Warnings   []check.Violation `json:"warnings"` // of checks that are marked warn
	Changes    []git.Change      `json:"-"`        // what was compared; with All, paths only
	Set, Older *rules.Set        `json:"-"`        // the rules at the end of the range, and at its start
}

// Audit judges anyone's changes by the checks of both states, so that none passes by deleting the check that it breaks.
func Audit(ctx context.Context, w *workspace.Workspace, r Range) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx) // ends the processes behind git's trees
	defer cancel()
	changes, compareErr := compare(ctx, w.Repo, r)
	newer, older, loadErr := load(ctx, w, r, changes)
	if err := cmp.Or(compareErr, loadErr); err != nil {
		return nil, err
	}
	// The older checks hold as those do that an author removes in a conversation.
	g := &Guard{Workspace: w, State: &State{Pins: rules.Resolve(older, w.Base).Checks()}, Trust: r.Trust || r.NoRun}
	view := workspace.View{Resolution: rules.Resolve(newer, w.Base), Set: newer}
	checks, paths := g.checks(view), git.Paths(changes)
	var commits []git.Commit
	var err error
	if r.Base != "" && len(about(check.Messages, checks)) > 0 {
		commits, err = w.Repo.Commits(ctx, r.Base, cmp.Or(r.Head, "HEAD"))
	}
	var found check.Result
	if r.All {
		found = asNew(astgrep.Checker(ctx), w, checks, view.Set, paths)
	} else {
		found = g.judge(ctx, view, changes, commits...)
		found.Violations = append(found.Violations, check.Whole(checks, paths)...)
	}
	committing := r.Staged || r.All || r.Base != ""
	due := pie.Filter(check.Due(checks, paths), func(c rules.Check) bool { return committing || !c.BeforeCommit })
	ran := g.RunChecks(ctx, due, func(ctx context.Context, c rules.Check) (*check.Violation, error) {
		if r.NoRun {
			return nil, errors.New("`agent check` runs commands")
		}
		return Run(ctx, w, c, nil)
	})
	v := g.add(Verdict{Violations: []check.Violation{}, Warnings: []check.Violation{}},
		slices.Concat(found.Violations, ran.Violations, ran.Warnings)...)
	report := &Report{
		Violations: v.Violations, Warnings: v.Warnings, Waivers: found.Waivers, NotRun: []rules.Problem{},
		Lifted: []string{}, Files: len(changes), Checks: len(checks), Changes: changes, Set: newer, Older: older,
	}
	report.noteUnusable(view)
	for _, v := range slices.Concat(found.NotRun, ran.NotRun) {
		report.missed(v)
	}
	return report, cmp.Or(err, ctx.Err())
}

// compare returns the changes in a range. With All, their contents are read later.
func compare(ctx context.Context, repo *git.Repo, r Range) (changes []git.Change, err error) {
	switch {
	case r.All:
		if r.Paths == nil {
			r.Paths, err = repo.Files(ctx, "")
		}
		return pie.Map(r.Paths, func(path string) git.Change { return git.Change{Path: path} }), err
	case !repo.InGit:
		return nil, errors.New("this is not a git repository, so there are no changes to check; use --all")
	case r.Staged:
		return repo.Staged(ctx)
	case r.Base == "":
		return repo.Worktree(ctx)
	case r.Head != "":
		return repo.Between(ctx, r.Base, r.Head)
	}
	return repo.Since(ctx, r.Base)
}

// load returns the rules at both ends of a range.
func load(ctx context.Context, w *workspace.Workspace, r Range, all []git.Change) (newer, older *rules.Set, err error) {
	paths := git.Paths(all)
	loader := rules.Loader{
		Root: w.Repo.Root, Home: w.Loader.Home, Ignored: w.Loader.Ignored, Private: w.Private,
		FormatsOff: w.Loader.FormatsOff, UserFormats: w.Loader.UserFormats,
	}
	if r.Staged || r.Head != "" {
		loader.FS, err = w.Repo.Tree(ctx, r.Head)
	}
	newer = loader.Load(paths...)
	imported := func(r *rules.Rule) bool { return r.Imported }
	mayAlterRules := func(c git.Change) bool { // listing a large commit costs more than all else
		isRule := newer.IsRuleFile(c.Path) || slices.ContainsFunc(newer.Rules, imported)
		return isRule || c.New == nil || c.From != "" || !(c.OldMode | c.NewMode).IsRegular() || path.Base(c.Path)[0] == '.'
	}
	if err != nil || r.All || !slices.ContainsFunc(all, mayAlterRules) {
		return newer, newer, err
	}
	start := cmp.Or(r.Base, "HEAD")
	if r.Base != "" && r.Head == "" {
		start, err = w.Repo.MergeBase(ctx, r.Base)
	}
	tree, treeErr := w.Repo.Tree(ctx, start)
	old := rules.Loader{Root: w.Repo.Root, FS: tree}
	if !slices.Contains(paths, workspace.SettingsFile) { // else turning a format off would lift its checks
		old.FormatsOff = loader.FormatsOff
	}
	return newer, old.Load(paths...), cmp.Or(err, treeErr)
}

// asNew judges files on the disk as if they were new.
func asNew(k check.Checker, w *workspace.Workspace, checks []rules.Check, set *rules.Set, paths []string) check.Result {
	reading := slices.Concat(about(check.Lines, checks), about(check.NewPaths, checks)) // the second, for waivers
	return k.Each(reading, len(paths), func(i int) check.Change {
		c := check.Change{Path: paths[i]}
		if slices.ContainsFunc(reading, func(k rules.Check) bool { return k.Covers(c.Path) }) {
			if file, _ := git.ReadFile(w.Abs(c.Path)); file.Mode.IsRegular() { // unreadable is Omitted
				c.New, c.Unread, c.RuleFile = file.Data, file.Omitted, set.IsRuleFile(c.Path)
			}
		}
		return c
	})
}

// missed notes a check that did not run. One that only warns cannot fail the report by that either.
func (r *Report) missed(v check.Violation) {
	code := map[string]string{untrusted: "untrusted", check.Unread: "unread"}[v.Message]
	v.Message = fmt.Sprintf("`%s` was not run: %s", v.Rule.Arg, v.Message)
	if code == "untrusted" {
		v.Message += ", or pass --trust in CI"
	}
	if v.Rule.Warn {
		r.Warnings = append(r.Warnings, v)
	} else {
		r.skip(v.Path, v.Line, cmp.Or(code, "not-run"), v.Message)
	}
}

func (r *Report) skip(path string, line int, code, message string) {
	r.NotRun = append(r.NotRun, rules.Problem{Path: path, Line: line, Code: code, Severity: rules.Error, Message: message})
}

// noteUnusable reports checks that are malformed, that stand in a broken rule, or that do not hold here.
func (r *Report) noteUnusable(view workspace.View) {
	r.NotRun = append(r.NotRun, pie.Filter(view.Set.Problems, func(p rules.Problem) bool { return p.Code == "check" })...)
	for _, e := range view.Entries {
		switch {
		case len(e.Checks) == 0:
		case e.Status == rules.Broken:
			r.skip(e.Path, e.Checks[0].Line, "broken", "this rule's checks did not run: "+e.Reason)
		case e.Status == rules.Disabled:
			r.Lifted = append(r.Lifted, e.Path+": "+e.Reason)
		case e.Trigger == rules.ModelDecision || e.Trigger == rules.Manual:
			r.Lifted = append(r.Lifted,
				fmt.Sprintf("%s: its checks hold only in a conversation that loads it (%s)", e.Path, e.Trigger))
		}
	}
}

// Try tests a proposed check on two examples. It returns how many files the check covers in the repository as it is,
// and how many lines of those would trip it.
func Try(ctx context.Context, w *workspace.Workspace, c rules.Check, pass, fail string) (int, int, error) {
	checker := astgrep.Checker(ctx)
	tripsOnPass, passErr := checker.Example(c, pass)
	tripsOnFail, failErr := checker.Example(c, fail)
	_, vetErr := w.Vet(ctx, c)
	set, files, loadErr := w.LoadAll(ctx)
	if err := cmp.Or(passErr, failErr, vetErr, loadErr); err != nil {
		return 0, 0, err
	}
	if tripsOnPass || !tripsOnFail {
		return 0, 0, fmt.Errorf("it does not pass %q and fail %q", pass, fail)
	}
	files = pie.Filter(files, c.Covers)
	return len(files), len(asNew(checker, w, []rules.Check{c}, set, files).Violations), nil
}
