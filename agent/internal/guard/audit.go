package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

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

// Report is what the checks found.
type Report struct {
	Violations []check.Violation `json:"violations"`
	NotRun     []rules.Problem   `json:"not_run"`
	Waivers    []check.Violation `json:"waivers"`
	Files      int               `json:"files"`
	Checks     int               `json:"checks"`
	Lifted     []string          `json:"lifted"`   // rules whose checks do not hold here, and why
	Warnings   []check.Violation `json:"warnings"` // of checks that are marked warn
	Changes    []git.Change      `json:"-"`        // what was compared; with All, paths only
	Sets       []*rules.Set      `json:"-"`        // the rules of the newer state, and then of any older one
}

// Audit judges anyone's changes by the checks of both states, so that none passes by deleting the check that it breaks.
func (g *Guard) Audit(ctx context.Context, r Range) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx) // ends the processes behind git's trees
	defer cancel()
	changes, older, err := g.compare(ctx, r)
	if err != nil {
		return nil, err
	}
	paths := workspace.Paths(changes)
	sets, err := g.load(ctx, r, older, changes)
	if err != nil {
		return nil, err
	}
	var checks []rules.Check
	for _, set := range sets {
		checks = check.Merge(checks, rules.Resolve(set, g.Workspace.Base).Checks())
	}
	report := &Report{
		Violations: []check.Violation{}, Waivers: []check.Violation{}, NotRun: []rules.Problem{}, Lifted: []string{},
		Warnings: []check.Violation{}, Files: len(changes), Checks: len(checks), Changes: changes, Sets: sets,
	}
	report.noteUnusable(sets[0], g.Workspace.Base)
	g.auditFiles(ctx, report, checks, sets, changes, r.All)
	if !r.All {
		report.add(check.Whole(checks, paths)...)
	}
	if r.Base != "" && len(about(check.Messages, checks)) > 0 {
		commits, err := g.Workspace.Repo.Commits(ctx, r.Base, cmp.Or(r.Head, "HEAD"))
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			report.add(g.judgeMessage(ctx, checks, commit, paths)...)
		}
	}
	for _, c := range check.Due(checks, paths) {
		if !c.BeforeCommit || r.Staged || r.All || r.Base != "" {
			g.auditRun(ctx, report, c, r.NoRun)
		}
	}
	return report, ctx.Err()
}

// compare returns the changes, and the commit that they start from. With All, contents are read later.
func (g *Guard) compare(ctx context.Context, r Range) (changes []git.Change, older string, err error) {
	repo := g.Workspace.Repo
	switch {
	case r.All:
		if r.Paths == nil {
			r.Paths, err = repo.Files(ctx, "")
		}
		return named(r.Paths), "", err
	case !repo.InGit:
		return nil, "", errors.New("this is not a git repository, so there are no changes to check; use --all")
	case r.Staged:
		changes, err = repo.Staged(ctx)
		return changes, "HEAD", err
	case r.Base == "":
		changes, err = repo.Worktree(ctx)
		return changes, "HEAD", err
	case r.Head != "":
		changes, err = repo.Between(ctx, r.Base, r.Head)
		return changes, r.Base, err
	}
	older, baseErr := repo.MergeBase(ctx, r.Base)
	changes, err = repo.Since(ctx, r.Base)
	return changes, older, cmp.Or(baseErr, err)
}

func named(paths []string) (changes []git.Change) {
	for _, path := range paths {
		changes = append(changes, git.Change{Path: path})
	}
	return changes
}

// load returns the rules of the newer state, and then those of the older one.
func (g *Guard) load(ctx context.Context, r Range, older string, changes []git.Change) (sets []*rules.Set, err error) {
	w, paths := g.Workspace, workspace.Paths(changes)
	newer := rules.Loader{
		Root: w.Repo.Root, Home: w.Loader.Home, Ignored: w.Loader.Ignored, Private: w.Private,
		FormatsOff: w.Loader.FormatsOff, UserFormats: w.Loader.UserFormats,
	}
	if r.Staged || r.Head != "" {
		newer.FS, err = w.Repo.Tree(ctx, r.Head)
		if err != nil {
			return nil, err
		}
	}
	sets = []*rules.Set{newer.Load(paths...)}
	mayAlterRules := func(c git.Change) bool { // listing a large commit costs more than all else
		isRule := sets[0].IsRuleFile(c.Path) || slices.ContainsFunc(sets[0].Rules, (*rules.Rule).Imported)
		return isRule || c.New == nil || c.From != "" || !(c.OldMode | c.NewMode).IsRegular() || path.Base(c.Path)[0] == '.'
	}
	if older == "" || !slices.ContainsFunc(changes, mayAlterRules) {
		return sets, nil
	}
	tree, err := w.Repo.Tree(ctx, older)
	if err != nil {
		return nil, err
	}
	old := rules.Loader{Root: w.Repo.Root, FS: tree}
	if !slices.Contains(paths, workspace.SettingsFile) { // else turning a format off would lift its checks
		old.FormatsOff = newer.FormatsOff
	}
	return append(sets, old.Load(paths...)), nil
}

// auditFiles judges changes, reading their content from the disk if it has not been loaded.
func (g *Guard) auditFiles(
	ctx context.Context, report *Report, checks []rules.Check, sets []*rules.Set, changes []git.Change, read bool,
) {
	isRule := func(path string) bool {
		return slices.ContainsFunc(sets, func(set *rules.Set) bool { return set.IsRuleFile(path) })
	}
	reading := slices.Concat(about(check.Lines, checks), about(check.NewPaths, checks)) // the second, for waivers
	for chunk := range slices.Chunk(changes, 2000) {                                    // this bounds the memory of a look at every file
		chunk = slices.Clone(chunk)
		for i, c := range chunk {
			if read && slices.ContainsFunc(reading, func(k rules.Check) bool { return k.Covers(c.Path) }) {
				if file, _ := git.ReadFile(g.Workspace.Abs(c.Path)); file.Mode.IsRegular() { // unreadable is Omitted
					chunk[i].New, chunk[i].Omitted = file.Data, file.Omitted
				}
			} else if read {
				chunk[i].New = []byte{} // enough for the checks of its path
			}
		}
		found := judge(ctx, checks, isRule, chunk...)
		report.add(found.Violations...)
		for _, v := range found.NotRun {
			report.missed(v, "not-run")
		}
		report.Waivers = append(report.Waivers, found.Waivers...)
	}
}

func (g *Guard) auditRun(ctx context.Context, report *Report, c rules.Check, noRun bool) {
	skip := func(code, why string) {
		report.missed(check.Violation{Path: c.Path, Line: c.Line, Message: why, Rule: c}, code)
	}
	err := g.MayRun(c)
	switch {
	case errors.Is(err, ErrGone):
	case noRun:
		skip("not-run", "`agent check` runs commands")
	case err != nil:
		skip("untrusted", err.Error()+", or pass --trust in CI")
	default:
		violation, err := Run(ctx, g.Workspace, c, nil)
		if err != nil {
			skip("not-run", err.Error())
		} else if violation != nil {
			report.add(*violation)
		}
	}
}

func (r *Report) add(found ...check.Violation) {
	r.Violations = append(r.Violations, filter(found, func(v check.Violation) bool { return !v.Rule.Warn })...)
	r.Warnings = append(r.Warnings, filter(found, func(v check.Violation) bool { return v.Rule.Warn })...)
}

// missed notes a check that did not run. One that only warns cannot fail the report by that either.
func (r *Report) missed(v check.Violation, code string) {
	why := v.Message
	v.Message = fmt.Sprintf("`%s` was not run: %s", v.Rule.Arg, why)
	switch {
	case v.Rule.Warn:
		r.add(v)
	case why == unread:
		r.skip(v.Path, 1, "unread", "its lines were not checked: "+why)
		r.NotRun = slices.Compact(r.NotRun) // once for a file, however many checks cover it
	default:
		r.skip(v.Path, max(v.Line, 1), code, v.Message)
	}
}

func (r *Report) skip(path string, line int, code, message string) {
	r.NotRun = append(r.NotRun, rules.Problem{Path: path, Line: line, Code: code, Severity: rules.Error, Message: message})
}

// noteUnusable reports checks that are malformed, that stand in a broken rule, or that do not hold here.
func (r *Report) noteUnusable(set *rules.Set, s rules.Situation) {
	r.NotRun = append(r.NotRun, filter(set.Problems, func(p rules.Problem) bool { return p.Code == "check" })...)
	for _, e := range rules.Resolve(set, s).Entries {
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

// Trial is what a proposed check would do.
type Trial struct {
	Covered, Tripped int  // existing files that it covers, and violations in them
	Ran              bool // it was tested: a run check is not
	Files            bool // it is about files, not commands
}

// Try tests a proposed check on two examples, and counts what it would catch in the repository as it is.
func (g *Guard) Try(ctx context.Context, c rules.Check, pass, fail string) (Trial, error) {
	if check.SubjectOf(c) == check.Runs {
		return Trial{}, nil
	}
	checker := astgrep.Checker(ctx)
	tripsOnPass, passErr := checker.Example(c, pass)
	tripsOnFail, failErr := checker.Example(c, fail)
	_, vetErr := g.Workspace.Vet(ctx, c)
	if err := cmp.Or(passErr, failErr, vetErr); err != nil {
		return Trial{}, err
	}
	if tripsOnPass || !tripsOnFail {
		return Trial{}, fmt.Errorf("it does not pass %q and fail %q", pass, fail)
	}
	if subject := check.SubjectOf(c); subject == check.Commands || subject == check.Messages {
		return Trial{Ran: true}, nil
	}
	set, files, err := g.Workspace.LoadAll(ctx)
	covered := named(filter(files, c.Covers))
	var report Report
	g.auditFiles(ctx, &report, []rules.Check{c}, []*rules.Set{set}, covered, true)
	return Trial{Covered: len(covered), Tripped: len(report.Violations) + len(report.Warnings), Ran: true, Files: true}, err
}
