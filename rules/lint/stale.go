package lint

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"ruleagent/rules"
)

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
