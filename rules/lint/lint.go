// Package lint finds rules that load, but are unlikely to do what their author wants. It uses no model.
// Faults in reading a rule are not repeated here: they are in [rules.Set.Problems].
package lint

import (
	"cmp"
	_ "embed"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"ruleagent/rules"
	"ruleagent/rules/check"
	"ruleagent/rules/internal/fault"
)

const (
	maxAlwaysOn     = 20_000 // characters, about 5,000 tokens in every request
	maxSkillName    = 64     // these two are from the Agent Skills specification
	maxSkillSummary = 1024
	maxVague        = 3   // findings for one rule: more would teach nothing new
	maxVagueLen     = 120 // characters: a longer clause usually explains itself
)

// Run returns its findings in order of path and line. files holds every path in the repository, relative to its
// root; with none, patterns are not tested. The budget is judged for the situation that res was resolved in.
func Run(res *rules.Resolution, files []string) []rules.Problem {
	l := linter{}
	var constraints []*rules.Rule // no skills, imports or empty files
	for _, e := range res.Entries {
		if e.Status == rules.Disabled || e.Status == rules.Broken || e.BuiltIn() || e.Imported {
			continue
		}
		if len(files) > 0 && !strings.HasPrefix(e.Path, "~/") { // user rules are meant for other repositories too
			l.deadPatterns(e.Rule, files)
		}
		l.fileName(e.Rule)
		if !e.Skill() && e.Chars > 0 {
			constraints = append(constraints, e.Rule)
		}
	}
	l.duplicateNames(constraints)
	l.vague(constraints)
	l.size(res)
	l.contradictions(res)
	byPlace := func(a, b rules.Problem) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) }
	slices.SortStableFunc(l, byPlace)
	return l
}

type linter []rules.Problem

func (l *linter) report(path string, line int, name string, args ...any) {
	code, severity, message := fault.Describe(name, args...)
	problem := rules.Problem{Path: path, Line: line, Code: code, Severity: rules.Severity(severity), Message: message}
	*l = append(*l, problem)
}

// deadPatterns judges a list whole, as *.js beside *.ts is foresight.
func (l *linter) deadPatterns(r *rules.Rule, files []string) {
	base := cmp.Or(r.Dir, "the repository's root")
	if r.Trigger == rules.FileGlob && !slices.ContainsFunc(files, r.Covers) {
		l.report(r.Path, 1, "dead-glob", strings.Join(r.Globs, ", "), base)
		return
	}
	for _, c := range r.Checks {
		if len(c.In) > 0 && check.SubjectOf(c) != check.NewPaths && !slices.ContainsFunc(files, c.Covers) {
			l.report(r.Path, c.Line, "dead-glob in a check", strings.Join(c.In, ", "), base)
		}
	}
}

// fileName judges what a file's name says that it is: a README, or a skill.
func (l *linter) fileName(r *rules.Rule) {
	if strings.HasPrefix(strings.ToLower(path.Base(r.Path)), "readme.") && r.Trigger == rules.AlwaysOn && r.Chars > 0 {
		l.report(r.Path, 1, "readme")
	}
	if r.Format != "skill" { // a command file follows no specification
		return
	}
	if !patterns().SkillName.MatchString(r.Name) || len(r.Name) > maxSkillName {
		l.report(r.Path, 1, "skill-name", r.Name, maxSkillName)
	} else if folder := path.Base(path.Dir(r.Path)); r.Name != folder {
		l.report(r.Path, 1, "skill-name of its folder", r.Name, folder)
	}
	if n := utf8.RuneCountInString(r.Description); n > maxSkillSummary || n == 0 {
		l.report(r.Path, 1, "skill-description", n, maxSkillSummary)
	}
}

// duplicateNames matters only for rules that are asked for by name. A copy of one text is the same rule.
func (l *linter) duplicateNames(constraints []*rules.Rule) {
	groups := map[string][]*rules.Rule{}
	for _, r := range constraints {
		name := strings.ToLower(r.Name)
		groups[name] = append(groups[name], r)
	}
	askedFor := func(r *rules.Rule) bool { return r.Trigger == rules.Manual || r.Trigger == rules.ModelDecision }
	for name, group := range groups {
		i := slices.IndexFunc(group, askedFor)
		if _, err := (&rules.Set{Rules: group}).Find(name); err != nil && i >= 0 {
			l.report(group[i].Path, 1, "duplicate-name", err)
		}
	}
}

// size reports the budget's cuts or, short of that, the cost of what is in every request.
func (l *linter) size(res *rules.Resolution) {
	bySize := func(a, b *rules.Rule) int { return a.Chars - b.Chars }
	total, cut, largest := 0, len(res.Cuts()), &rules.Rule{}
	for _, e := range res.Entries {
		if e.InForce() || e.Status == rules.Dropped {
			total += e.Chars
			largest = slices.MaxFunc([]*rules.Rule{largest, e.Rule}, bySize)
		}
	}
	if cut > 0 {
		l.report(largest.Path, 1, "budget", total, res.Limit, cut, largest.Chars)
	} else if total > maxAlwaysOn {
		l.report(largest.Path, 1, "always-on", total, maxAlwaysOn, largest.Chars)
	}
}

// contradictions is sure only of two clauses under one heading: elsewhere each may have a context of its own.
func (l *linter) contradictions(res *rules.Resolution) {
	for _, c := range res.Conflicts() {
		name := "contradiction"
		if c.Winner.Path == c.Loser.Path && c.Winner.Heading == c.Loser.Heading {
			name = "contradiction under a heading"
		} else if c.Winner.Path == c.Loser.Path {
			name = "contradiction in a file"
		}
		l.report(c.Loser.Path, c.Loser.Line, name, c.Loser.Prose(), c.Winner.Place(), c.Winner.Prose())
	}
}

//go:embed patterns.yaml
var patternFile []byte

var patterns = sync.OnceValue(func() (set struct {
	Vague []struct {
		Pattern *regexp.Regexp
		Advice  string
	}
	References                                      []reference
	Explained, Hypothetical, Placeholder, SkillName *regexp.Regexp
}) {
	_ = yaml.Unmarshal(patternFile, &set) // a fault in this file fails every test
	return set
})

func (l *linter) vague(constraints []*rules.Rule) {
	seen := map[string]bool{} // copies of a rule are mended together
	for _, r := range constraints {
		count := 0
		for _, c := range r.Clauses {
			text := strings.ReplaceAll(c.Prose(), "**", "")
			explained := utf8.RuneCountInString(text) > maxVagueLen || patterns().Explained.MatchString(text)
			if c.Kind != rules.Prose || count == maxVague || explained {
				continue
			}
			for _, w := range patterns().Vague {
				if phrase := w.Pattern.FindString(text); phrase != "" {
					count++
					if !seen[text] {
						l.report(c.Path, c.Line, "vague", text, strings.TrimRight(phrase, ".。"), w.Advice)
					}
					seen[text] = true
					break
				}
			}
		}
	}
}

// reference is a way in which a clause names something.
type reference struct {
	Kind, Definition string
	Pattern, Files   *regexp.Regexp
}

// Stale finds the paths, make targets and package scripts that a project's rules name, and that do not exist.
// files is as for [Run], tree holds them, and ignored says what git ignores, such as the products of a build.
func Stale(res *rules.Resolution, files []string, tree fs.FS, ignored func(string, bool) bool) []rules.Problem {
	var l linter
	listing := "\n/" + strings.Join(files, "/\n/") + "/"
	listed := func(part string) bool { return strings.Contains(listing, part) }
	for _, ref := range patterns().References {
		definitions := ref.definitions(files, tree)
		missing := func(dir, name string) bool {
			if ref.Files != nil {
				definition := strings.ReplaceAll(ref.Definition, "NAME", regexp.QuoteMeta(name))
				defined, _ := regexp.MatchString(definition, definitions)
				return definitions != "" && !defined
			}
			// A path must begin at a folder that exists: otherwise it may be an import, a branch or a URL.
			first, _, nested := strings.Cut(name, "/")
			anchored := !nested || listed("\n/"+dir+first+"/") || listed("\n/"+first+"/")
			_, err := fs.Stat(tree, path.Join(dir, name))
			exists := err == nil || listed(path.Join("/", name)+"/") || listed("/"+name+".") // perhaps shortened
			return anchored && !exists && !ignored(path.Join(dir, name), true) && !ignored(path.Clean(name), true)
		}
		for _, e := range res.Entries {
			off := e.Status == rules.Disabled || e.Status == rules.Duplicate
			if e.Scope == rules.Project && !off && !e.Skill() && !e.Imported {
				l.stale(e.Rule, ref, missing)
			}
		}
	}
	return l
}

func (ref reference) definitions(files []string, tree fs.FS) (text string) {
	for _, file := range files {
		if ref.Files == nil || !ref.Files.MatchString(file) {
			continue
		}
		if info, err := fs.Stat(tree, file); err == nil && info.Mode().IsRegular() && info.Size() < 1<<20 {
			data, _ := fs.ReadFile(tree, file)
			text += "\n" + string(data)
		}
	}
	return text
}

func (l *linter) stale(r *rules.Rule, ref reference, missing func(dir, name string) bool) {
	seen := map[string]bool{}
	for _, c := range r.Clauses {
		for _, at := range ref.Pattern.FindAllStringSubmatchIndex(c.Text, 100) {
			before, name, after := c.Text[:at[2]], c.Text[at[2]:at[3]], c.Text[at[3]:]
			if !seen[name] && !patterns().Placeholder.MatchString(name) && missing(r.Dir, name) &&
				(ref.Files != nil || !patterns().Hypothetical.MatchString(c.Heading+" "+before+"§"+after)) {
				l.report(c.Path, c.Line+strings.Count(before, "\n"), "stale", ref.Kind, name)
			}
			seen[name] = true
		}
	}
}
