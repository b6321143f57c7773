package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"unicode"

	"ruleagent/agent"
	"ruleagent/cmd/internal/config"
	"ruleagent/cmd/internal/render"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// Check applies the rules' checks to a range of changes, whoever made them.
func (a *App) Check(ctx context.Context, r agent.Range) (*agent.Report, error) {
	r.Trust = a.Flags.Trust
	return a.Workspace.Check(ctx, r)
}

func (c *Command) CheckChanges(ctx context.Context, _ string) (Result, error) {
	if c.InstallHook {
		line := "ruleagent check --staged" // the program called agent may be Cursor's
		if _, err := exec.LookPath("ruleagent"); err != nil {
			line = "agent check --staged"
		}
		path, err := c.Workspace.Repo.InstallHook("pre-commit", line)
		return Result{Text: path + " now runs `" + line + "`, and anything that it ran before."}, err
	}
	run := c.Check
	if c.PreCommit {
		run = c.checkForPreCommit
	}
	r, err := run(ctx, c.Range)
	if err != nil {
		return Result{}, err
	}
	return c.report(r, r, render.Summary(r), nil), nil
}

func (c *Command) ReviewChanges(ctx context.Context, _ string) (Result, error) {
	r, err := c.Review(ctx, c.Range, nil, c.warn)
	if r == nil {
		return Result{}, err
	}
	return c.report(r, r.Merged(c.Strict), render.Summary(r.Report)+"\n"+r.Counts(), err), nil
}

// report puts what was found in the format that was asked for. value is its JSON.
func (c *Command) report(value any, r *agent.Report, summary string, failure error) Result {
	text := render.Report(r)
	switch c.Format {
	case "sarif":
		value = render.SARIF(r, c.Flags.Version)
	case "github":
		text = render.GitHub(r)
	}
	missed := slices.ContainsFunc(r.NotRun, func(p rules.Problem) bool { return p.Code != "unjudged" })
	return Result{value, text, summary, cmp.Or(failure,
		unless(len(r.Violations) == 0, "%w", ErrFound), unless(!missed, "%w", Shown{agent.ErrNotRun}))}
}

// checkForPreCommit checks what the pre-commit program was asked to. That tells a hook of --from-ref, but not of
// --all-files or --files, which show only in its naming a file that is not staged. Files are relative to the root.
func (c *Command) checkForPreCommit(ctx context.Context, _ agent.Range) (*agent.Report, error) {
	if from, to := os.Getenv("PRE_COMMIT_FROM_REF"), os.Getenv("PRE_COMMIT_TO_REF"); from != "" && to != "" {
		return c.Check(ctx, agent.Range{Base: from, Head: to})
	}
	staged, err := c.Check(ctx, agent.Range{Staged: true})
	if err != nil || os.Getenv("GIT_INDEX_FILE") != "" { // git sets it for its hooks, so this is a commit
		return staged, err
	}
	paths := git.Paths(staged.Changes)
	if !slices.ContainsFunc(c.Args, func(file string) bool { return !slices.Contains(paths, file) }) {
		return staged, nil
	}
	// Files are judged as if they were new. That cannot see a change to a protected file, so what is staged is added.
	whole, err := c.Check(ctx, agent.Range{All: true, Paths: c.Args})
	for _, v := range staged.Violations {
		same := func(o check.Violation) bool { return o.String() == v.String() }
		if err == nil && !slices.ContainsFunc(whole.Violations, same) {
			whole.Violations = append(whole.Violations, v)
		}
	}
	return whole, err
}

// reviewer holds one change against the clauses that no check decides.
type reviewer struct {
	render.Review
	*App
	named     []rules.Use
	ran       []rules.Check
	standings map[rules.Clause]string // of those that its files give a clause, the last in the alphabet
}

// Review applies the checks to a range of changes, and has a model judge it by the other clauses: with none given,
// that of the settings. If the model fails, all else comes with the error.
func (a *App) Review(ctx context.Context, r agent.Range, m llm.Model, progress func(string)) (*render.Review, error) {
	found, err := a.Check(ctx, r)
	if err != nil {
		return nil, err
	}
	return a.judge(ctx, found, r.Staged || r.Base != "", m, progress)
}

func (p *Prompt) review(ctx context.Context, ref string) (string, error) {
	if p.isSkill("review") { // a common name for one, and the repository's own comes first
		return "", p.turn(ctx, "/review "+ref)
	}
	r, err := p.app.Review(ctx, agent.Range{Base: ref}, p.Agent.Model, p.working)
	if r == nil {
		return "", err
	}
	text := p.app.Redact(render.Report(r.Merged(false)) + render.Summary(r.Report) + "\n" + r.Counts())
	p.Agent.Tell("The user ran a review.\n" + rules.Escape(text))
	return text, err
}

func (c *Conversation) working(text string) {
	c.Agent.Listen(agent.Event{Type: agent.EventWorking, Text: text})
}

// secondOpinion reviews a turn's changes, whose checks have held.
func (c *Conversation) secondOpinion(ctx context.Context, changes []git.Change) (string, error) {
	found := &agent.Report{Changes: changes, Set: c.app.Workspace.Loader.Load(git.Paths(changes)...)}
	r, err := c.app.judge(ctx, found, false, c.Agent.Model, c.working)
	if r == nil {
		return "", err
	}
	text := c.app.Redact(render.Report(r.Merged(false)))
	c.Agent.Listen(agent.Event{Type: agent.EventNotice, Text: text + r.Counts()})
	if err != nil || len(r.Findings) == 0 {
		return "", err
	}
	return "A review found this, and may be wrong. Mend each finding, or say why it is none.\n" +
		rules.Escape(text), nil
}

func (a *App) judge(ctx context.Context, found *agent.Report, committing bool, model llm.Model,
	progress func(string)) (*render.Review, error) {
	named, err := a.named(ctx)
	if err != nil {
		return nil, err
	}
	v := &reviewer{App: a, named: named, standings: map[rules.Clause]string{}, Review: render.Review{Report: found,
		Findings: []render.Finding{}, LeftOut: []rules.Problem{},
		Coverage: map[string]int{"checked": 0, "judged": 0, "unjudged": 0}}}
	checks := rules.Resolve(found.Set, a.Workspace.Base).Checks()
	v.ran = slices.DeleteFunc(checks, func(c rules.Check) bool { return c.BeforeCommit && !committing })
	batches := v.groups()
	if model == nil && len(batches) > 0 {
		model, _, _, err = a.Models(ctx)
	}
	if err == nil && len(batches) > 0 {
		room := min(batchBytes, cmp.Or(model.Window(ctx), batchBytes)) // in bytes, so a quarter of the window
		batches = split(batches, room)
		v.ask(ctx, model, batches, progress)
	}
	for _, b := range batches {
		v.record(b)
		err = cmp.Or(err, modelFault(b.err))
	}
	for _, standing := range v.standings {
		v.Coverage[cmp.Or(standing, "unjudged")]++
	}
	return &v.Review, err
}

// groups returns the diffs that are to be judged, in one batch for each set of clauses.
func (v *reviewer) groups() (groups []*batch) {
	for _, c := range v.Changes {
		b := v.rulesFor(c.Path)
		before, after := v.Redact(config.Text(c.Old)), v.Redact(config.Text(c.New))
		switch {
		case !slices.ContainsFunc(b.clauses, asks):
		case v.Workspace.Private(c.Path) || c.From != "" && v.Workspace.Private(c.From):
			v.leaveOut(c.Path, 1, rules.Warning, "it is private, or may hold secrets")
		case max(len(c.Old), len(c.New)) > maxReviewed || strings.Contains(before+after, "\x00"):
			v.leaveOut(c.Path, 1, rules.Warning, "it is binary, or larger than 4 MiB")
		default:
			at := slices.IndexFunc(groups, func(o *batch) bool { return o.rules == b.rules })
			if at < 0 {
				at, groups = len(groups), append(groups, b)
			}
			groups[at].lines = append(groups[at].lines, diffLines(c.Path, before, after)...)
		}
	}
	return groups
}

// inForce returns the rules that hold for a file. There is no router: every rule that it could choose is taken.
func (v *reviewer) inForce(set *rules.Set, file string) []rules.Entry {
	s := v.Workspace.Base
	s.Mode, s.Dir = "review", ""
	s.Uses = append(slices.Clip(v.named), rules.Use{Kind: rules.Touched, Target: file, Current: true})
	for _, rule := range rules.Resolve(set, s).Candidates() {
		s.Uses = append(s.Uses, rules.Use{Kind: rules.Chosen, Target: rule.Path})
	}
	return slices.DeleteFunc(rules.Resolve(set, s).Entries, func(e rules.Entry) bool {
		if e.Status == rules.Broken && set == v.Set {
			v.leaveOut(e.Path, 1, rules.Warning, e.Reason)
		}
		return e.BuiltIn() || !e.InForce() && e.Status != rules.Dropped
	})
}

// rulesFor starts a batch with the clauses that a model should see beside a file, and accounts for the others.
func (v *reviewer) rulesFor(file string) *batch {
	b, holding := &batch{}, map[string]bool{}
	for _, e := range v.inForce(v.Set, file) {
		clauses := v.undecided(e, file)
		b.clauses = append(b.clauses, clauses...)
		for _, c := range e.Clauses {
			holding[c.Prose()] = true
		}
		b.rules += fmt.Sprintf("<agent-rule path=%q description=%q>\n%s</agent-rule>\n", rules.Escape(e.Path),
			rules.Escape(render.OneLine(e.Description, 400)), rules.Escape(render.Numbered(clauses)))
	}
	if v.Older == nil || v.Older == v.Set { // the change leaves the rules alone
		return b
	}
	for _, e := range v.inForce(v.Older, file) {
		for _, c := range e.Clauses {
			if !holding[c.Prose()] && asks(c) {
				v.stand(c, "unjudged")
				v.leaveOut(c.Path, c.Line, rules.Warning, "this change removes, rewords or narrows the rule: "+c.Prose())
			}
		}
	}
	return b
}

// undecided returns those of a rule's clauses that fit the budget, and that no check has decided for the file.
func (v *reviewer) undecided(e rules.Entry, file string) (clauses []rules.Clause) {
	for _, c := range e.Clauses {
		ran := func(k rules.Check) bool { return cites(c, k.Path, k.Line) }
		missed := func(p rules.Problem) bool { return cites(c, p.Path, p.Line) || p.Path == file }
		switch {
		case slices.ContainsFunc(v.ran, ran) && !slices.ContainsFunc(v.NotRun, missed):
			v.standings[c] = max(v.standings[c], "checked")
		case e.Status == rules.Active || slices.Contains(e.Sent, c):
			clauses = append(clauses, c)
			v.stand(c, "")
		case asks(c):
			v.stand(c, "unjudged")
			v.leaveOut(c.Path, c.Line, rules.Warning, "it does not fit the budget for rules: "+render.OneLine(c.Prose(), 200))
		}
	}
	return clauses
}

func cites(c rules.Clause, path string, line int) bool {
	return c.Path == path && c.Line <= line && line <= c.EndLine
}

// asks reports whether a clause can ask for something. Headings and code only go with those that do.
func asks(c rules.Clause) bool {
	return c.Kind == rules.Prose && strings.ContainsFunc(c.Prose(), unicode.IsLetter)
}

func (v *reviewer) stand(c rules.Clause, standing string) {
	if asks(c) {
		v.standings[c] = max(v.standings[c], standing)
	}
}

func (v *reviewer) leaveOut(path string, line int, level rules.Severity, why string) {
	p := rules.Problem{Path: path, Line: line, Code: "unjudged", Severity: level,
		Message: "left out of the review: " + why}
	if !slices.Contains(v.LeftOut, p) {
		v.LeftOut = append(v.LeftOut, p)
	}
}

func (v *reviewer) ask(ctx context.Context, model llm.Model, batches []*batch, progress func(string)) {
	whole := fmt.Sprintf("\nThe whole change has %d files. Among them:\n", len(v.Changes))
	for _, c := range v.Changes[:min(len(v.Changes), 200)] {
		whole += fmt.Sprintf("%q: new: %t, deleted: %t, renamed from: %q\n", c.Path, c.Old == nil, c.New == nil, c.From)
	}
	done, slots := make(chan bool), make(chan bool, inParallel)
	for _, b := range batches {
		go func() {
			slots <- true
			messages := []llm.Message{{Role: "system", Content: instructions("review")},
				{Role: "user", Content: v.Redact(b.rules + rules.Escape(whole+b.diff))}}
			b.answer, _, b.err = llm.Ask[claims](ctx, model, messages, nil)
			done <- <-slots
		}()
	}
	for i := range batches {
		progress(fmt.Sprintf("Reviewing with %s: %d of %d batches done", model.Name(), i, len(batches)))
		<-done
	}
}

// record notes what a batch judged, and keeps those of its findings that code can verify.
func (v *reviewer) record(b *batch) {
	standing := "judged"
	for i, line := range b.lines {
		if b.answer.Findings == nil && (i == 0 || line.mark == "") {
			standing = "unjudged"
			v.leaveOut(line.path, line.number, rules.Error, "no model judged its changes from here on")
		}
	}
	for _, c := range b.clauses {
		v.stand(c, standing)
	}
	for _, claim := range b.answer.Findings {
		f, ok := b.verify(claim.Rule, path.Clean(claim.Path), strings.TrimSpace(claim.Quote))
		f.Message = render.OneLine(claim.Problem, 1000)
		same := func(o render.Finding) bool { return o.Path == f.Path && o.Line == f.Line && o.Rule == f.Rule }
		if !ok {
			v.Dropped++
		} else if !slices.ContainsFunc(v.Findings, same) {
			v.Findings = append(v.Findings, f)
		}
	}
}
