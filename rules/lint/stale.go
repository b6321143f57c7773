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
func Stale(res *rules.Resolution, files []string, tree fs.FS, ignored func(path string, isDir bool) bool) []rules.Problem {
	l, listing := &linter{}, "\n/"+strings.Join(files, "/\n/")+"/"
	listed := func(part string) bool { return strings.Contains(listing, part) }
	for _, ref := range patterns().References {
		definitions := ref.definitions(files, tree)
		missing := func(r *rules.Rule, name string) bool {
			if ref.Files != nil {
				defined, _ := regexp.MatchString(strings.ReplaceAll(ref.Definition, "NAME", regexp.QuoteMeta(name)), definitions)
				return definitions != "" && !defined
			}
			// A path must begin at a folder that exists: otherwise it may be an import, a branch or a URL.
			first, _, nested := strings.Cut(name, "/")
			anchored := !nested || listed("\n/"+r.Dir+first+"/") || listed("\n/"+first+"/")
			_, err := fs.Stat(tree, path.Join(r.Dir, name))
			shortened := listed(path.Join("/", name)+"/") || listed("/"+name+".")
			return anchored && err != nil && !shortened && !ignored(path.Join(r.Dir, name), true) && !ignored(path.Clean(name), true)
		}
		for _, e := range res.Entries {
			off := e.Status == rules.Disabled || e.Status == rules.Duplicate
			if e.Scope == rules.Project && !off && !e.Skill() && !e.Imported() {
				l.stale(e.Rule, ref, missing)
			}
		}
	}
	return l.found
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

func (l *linter) stale(r *rules.Rule, ref reference, missing func(*rules.Rule, string) bool) {
	seen := map[string]bool{}
	for _, c := range r.Clauses {
		for _, at := range ref.Pattern.FindAllStringSubmatchIndex(c.Text, 100) {
			before, name, after := c.Text[:at[2]], c.Text[at[2]:at[3]], c.Text[at[3]:]
			if !seen[name] && !patterns().Placeholder.MatchString(name) && missing(r, name) &&
				(ref.Files != nil || !patterns().Hypothetical.MatchString(c.Heading+" "+before+"§"+after)) {
				l.add(rules.Warning, c.Path, c.Line+strings.Count(before, "\n"), "stale",
					"there is no %s %s; mend the name, or remove it", ref.Kind, quote(name))
			}
			seen[name] = true
		}
	}
}
