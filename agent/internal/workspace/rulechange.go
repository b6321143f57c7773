package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/astgrep"
	"ruleagent/agent/internal/text"
	"ruleagent/git"
	"ruleagent/rules"
	"ruleagent/rules/check"
)

// RuleChange asks for a rule to be created, updated or deleted. Empty fields of an update stay as they are.
type RuleChange struct {
	Action, Name               string
	Scope                      rules.Scope // of a new rule
	Trigger, Description, Body string
	Globs                      []string
	Old, New                   string // replaces one piece of the file
}

// PrepareRule works out a change to a rule file without making it. The result is known to read back cleanly.
func (w *Workspace) PrepareRule(ctx context.Context, rc RuleChange) (*git.Change, error) {
	path, err := w.rulePath(ctx, rc)
	if err != nil {
		return nil, err
	}
	c, err := w.Draft(path)
	switch {
	case err != nil, rc.Action == "delete":
		return c, err
	case rc.Action == "create" && c.Old != nil:
		return nil, fmt.Errorf("%s exists already; update it, or choose another name", path)
	case strings.HasPrefix(rc.Body, "---"):
		return nil, errors.New("the body starts with a header; give the trigger, description and globs on their own")
	case rc.Old == "" && rc.New != "":
		return nil, errors.New("new needs old, the text that it replaces; to add text, repeat a line in both")
	}
	if rc.Trigger == "" && len(rc.Globs) > 0 {
		rc.Trigger = string(rules.FileGlob)
	}
	c.New, err = w.ruleEdit(rc, c).Apply(c.Old)
	if err := cmp.Or(err, w.readsBack(ctx, rc, c)); err != nil {
		return nil, fmt.Errorf("nothing was written to %s: %w", path, err)
	}
	return c, nil
}

// Vet returns an error for a check that cannot fire in this repository, and a caveat for one that cannot yet.
func (w *Workspace) Vet(ctx context.Context, c rules.Check) (caveat string, err error) {
	if check.SubjectOf(c) == check.Lines {
		if _, unusable := astgrep.Checker(ctx).Example(c, "\n"); unusable != nil {
			if _, missing := astgrep.Find(); missing != nil {
				return fmt.Sprintf("The check %s will not run yet: %v.", c, missing), nil
			}
			return "", fmt.Errorf("the check %s cannot fire: %w", c, unusable)
		}
	}
	if c.In == nil || InHome(c.Path) || check.SubjectOf(c) == check.NewPaths { // the last is meant to cover none
		return "", nil
	}
	files, _ := w.Repo.Files(ctx, "")
	if slices.ContainsFunc(files, c.Covers) {
		return "", nil
	}
	anywhere := func(pattern string) string { return "**/" + strings.TrimPrefix(pattern, "/") }
	deeper := rules.Check{Dir: c.Dir, In: pie.Map(c.In, anywhere)}
	if i := slices.IndexFunc(files, deeper.Covers); i >= 0 {
		return "", fmt.Errorf("the check %s covers no file, since patterns start at the rule's folder; "+
			"to cover %s, give the whole path", c, files[i])
	}
	return fmt.Sprintf("The check %s covers no file that git lists yet.", c), nil
}

// readsBack makes sure that the new file means what was asked for, and has no new fault.
func (w *Workspace) readsBack(ctx context.Context, rc RuleChange, c *git.Change) error {
	was, oldProblems := rules.Parse(c.Path, c.Old)
	now, problems := rules.Parse(c.Path, c.New)
	bare := func(globs []string) string { return strings.ReplaceAll(strings.Join(globs, ","), " ", "") }
	if len(rc.Globs) > 0 && bare(now.Globs) != bare(rc.Globs) {
		return errors.New("those patterns do not fit its header; change that with old and new")
	}
	if !strings.HasSuffix(string(now.Trigger), rc.Trigger) { // glob is file_glob
		return fmt.Errorf("as %s reads it, the trigger would be %s, not %s; change the header in "+
			"that tool's own terms with old and new, or create the rule anew", now.Format, now.Trigger, rc.Trigger)
	}
	for _, p := range problems {
		if !slices.ContainsFunc(oldProblems, func(old rules.Problem) bool { return old.Message == p.Message }) {
			return fmt.Errorf("the rule would be faulty: %s", p.Message)
		}
	}
	old := check.Merge(was.Checks)
	for _, added := range check.Merge(old, now.Checks)[len(old):] {
		if _, err := w.Vet(ctx, added); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) rulePath(ctx context.Context, rc RuleChange) (string, error) {
	if rc.Action == "create" {
		return w.newRulePath(rc)
	}
	r, err := w.FindRule(ctx, rc.Name)
	switch {
	case err != nil:
		return "", err
	case r.BuiltIn():
		return "", fmt.Errorf("%s is built in; turn it off with: agent rules disable %s", r.Name, r.Name)
	case r.Imported && (rc.Action == "delete" || !strings.HasPrefix(filepath.Ext(r.Path), ".md")):
		return "", fmt.Errorf("%s is only imported by a rule; change the import, or edit it as any other file", r.Path)
	case rc.Action == "delete": // a link is deleted itself, but edited through
		return r.Path, nil
	case rc.Action == "update":
		return w.realPath(r.Path)
	}
	return "", fmt.Errorf("%q is not an action; use create, update or delete", rc.Action)
}

var ruleName = text.Lazy(`^[\pL\pN][\pL\pN_. -]{0,79}$`)

func (w *Workspace) newRulePath(rc RuleChange) (string, error) {
	name := strings.TrimSuffix(rc.Name, ".md")
	if !ruleName().MatchString(name) {
		return "", fmt.Errorf("%q cannot name a rule; use letters, digits and hyphens", rc.Name)
	}
	if r, err := w.Loader.Load(w.Base.Dir).Find(name); err != nil || r != nil && !r.Skill() {
		return "", fmt.Errorf("a rule named %s exists already; update it, or choose another name", name)
	}
	path := ".qoder/rules/" + strings.ReplaceAll(name, " ", "-") + ".md"
	switch rc.Scope {
	case rules.User:
		return w.realPath("~/" + path)
	case "", rules.Project, rules.Plan:
		return w.realPath(path)
	}
	return "", fmt.Errorf("%q is not a scope; use project, user or plan", rc.Scope)
}

// realPath follows the links of a rule's path. A user's rule may lie anywhere, as in a folder of dotfiles.
func (w *Workspace) realPath(path string) (string, error) {
	if !InHome(path) {
		return w.Rel(w.Abs(path))
	}
	resolved, err := followLinks(w.Abs(path))
	home, _ := followLinks(w.Loader.Home)
	rel, relErr := filepath.Rel(home, resolved)
	return "~/" + filepath.ToSlash(rel), errors.Join(err, relErr)
}

func (w *Workspace) ruleEdit(rc RuleChange, c *git.Change) rules.Edit {
	name := ""
	if rc.Action == "create" {
		name = strings.TrimSuffix(rc.Name, ".md")
		prose, _, _ := strings.Cut(rc.Body, "<!--")
		rc.Description = cmp.Or(rc.Description, text.Title(strings.Trim(prose, "#- \n")), rc.Name)
		if rc.Scope == rules.Plan || strings.Contains(rc.Body, "<!-- agent:") { // a check must not wait for the router
			rc.Trigger = cmp.Or(rc.Trigger, string(rules.AlwaysOn))
		}
		rc.Trigger = cmp.Or(rc.Trigger, string(rules.ModelDecision))
	} else if was, _ := rules.Parse(c.Path, c.Old); rc.Trigger == string(was.Trigger) {
		rc.Trigger = "" // another tool's file may say so without that key
	}
	globs := rules.GlobsKey(c.Path, rc.Globs)
	if globs.Name == "globs" && w.spellsGlob(filepath.Dir(w.Abs(c.Path))) {
		rc.Trigger = strings.Replace(rc.Trigger, string(rules.FileGlob), "glob", 1)
		globs.Name = "glob"
	}
	header := []rules.Key{
		{Name: "name", Value: name}, {Name: "description", Value: rc.Description}, {Name: "trigger", Value: rc.Trigger},
	}
	header = slices.DeleteFunc(header, func(key rules.Key) bool { return key.Value == "" })
	if len(rc.Globs) > 0 {
		header = append(header, globs)
	}
	if rc.Action == "create" && rc.Scope == rules.Plan {
		header = append(header, rules.Key{Name: "modes", Value: []string{"plan"}})
	}
	return rules.Edit{Header: header, Body: rc.Body, Old: rc.Old, New: rc.New}
}

var qoderStyle = text.Lazy(`(?m)^trigger: *glob\b`)

// spellsGlob reports whether a rule in a folder writes "trigger: glob", as Qoder itself does.
func (w *Workspace) spellsGlob(folder string) bool {
	names, _ := fs.Glob(os.DirFS(folder), "*.md")
	return slices.ContainsFunc(names, func(name string) bool {
		data, _, _ := w.Read(filepath.Join(folder, name))
		return qoderStyle().Match(data)
	})
}
