// Package templates holds the starting points that agent init offers, and drafts an AGENTS.md from a repository.
package templates

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/elliotchance/pie/v2"
)

// A template is the file KIND/NAME.md. Its first line is the summary and the rest is the text.
//
//go:embed */*.md draft.toml
var embedded embed.FS

// Template is a rule file to adopt and edit. Its Kind is user, project, rule or plan, and no two share a Name.
type Template struct{ Kind, Name, Summary, Text string }

// All returns the templates by kind, then by name.
func All() (all []Template) {
	for _, kind := range []string{"user", "project", "rule", "plan"} {
		for name := range strings.SplitSeq(Names(kind), ", ") {
			data, _ := embedded.ReadFile(kind + "/" + name + ".md")
			// A checkout on Windows may have changed the line ends.
			summary, text, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
			all = append(all, Template{kind, name, summary, text})
		}
	}
	return all
}

// Find returns the template with the given name, in any letter case.
func Find(name string) (Template, bool) {
	named := pie.Filter(All(), func(t Template) bool { return strings.EqualFold(t.Name, name) })
	return pie.First(named), named != nil
}

// Names lists the templates of one kind, for a message.
func Names(kind string) string {
	files, _ := fs.Glob(embedded, kind+"/*.md") // the pattern is valid
	return strings.NewReplacer(kind+"/", "", ".md", "").Replace(strings.Join(files, ", "))
}

// A repo is a repository, beside what draft.toml says to look for in it.
type repo struct {
	fsys  fs.FS
	files []string

	Languages map[string]string
	Tools     []tool
	Runners   map[string][]tool
}

// A tool is a row of draft.toml, which explains the fields.
type tool struct {
	File, Holds, Via, Run, Script string
	Jobs                          map[string]string
}

// Draft writes a short AGENTS.md for the repository called name, whose root is fsys and whose files, with
// slashes and less the ignored ones, are listed. It states only what those files show, and looks for commands
// at the root alone. No text from a file reaches the draft, since a stranger may have written it.
func Draft(fsys fs.FS, name string, files []string) string {
	r := repo{fsys: fsys, files: files}
	_, _ = toml.DecodeFS(embedded, "draft.toml", &r) // the tests read it
	draft := "# " + strings.Join(strings.Fields(name), " ") + "\n"
	if names := r.languages(); len(names) > 0 {
		draft += "\nWritten in " + strings.Join(names, ", ") + ".\n"
	}
	heading := "\n## Commands\n\n"
	for _, job := range []string{"Build", "Test", "Lint"} {
		if commands := r.commands(strings.ToLower(job)); len(commands) > 0 {
			draft += fmt.Sprintf("%s- %s with `%s`.\n", heading, job, strings.Join(commands, "` and `"))
			heading = ""
		}
	}
	return draft
}

// languages names up to four, the commonest first, leaving out any with under a twentieth of the source files.
func (r repo) languages() []string {
	counts, total := map[string]int{}, 0
	for _, file := range r.files {
		if language, ok := r.Languages[path.Ext(file)]; ok {
			counts[language]++
			total++
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n*20 < total })
	commonest := func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	return slices.SortedFunc(maps.Keys(counts), commonest)[:min(len(counts), 4)]
}

// commands prefers a Makefile's target or a package's script, which is how the authors run the tools beneath it.
func (r repo) commands(job string) (commands []string) {
	if r.uses(tool{File: "[Mm]akefile", Holds: `(?m)^([\w-]+ +)*` + job + `( +[\w-]+)* *::?([^:=]|$)`}) {
		return []string{"make " + job}
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal(r.read("package.json"), &manifest) // a missing or broken one shows no scripts
	script := manifest.Scripts[job]
	scripted := script != "" && !strings.Contains(script, "no test specified") // what npm init leaves only fails
	if scripted {
		commands = append(commands, cmp.Or(r.runner("node").Script, "npm run ")+job)
	}
	for _, t := range r.Tools {
		if t.Jobs[job] != "" && (t.Via != "node" || !scripted) && r.uses(t) {
			commands = append(commands, r.runner(t.Via).Run+t.Jobs[job])
		}
	}
	return slices.Compact(commands) // the signs of one tool are neighbours
}

func (r repo) runner(via string) tool { return pie.First(pie.Filter(r.Runners[via], r.uses)) }

func (r repo) uses(t tool) bool {
	return slices.ContainsFunc(r.files, func(file string) bool {
		named, _ := path.Match(t.File, file)
		return named && (t.Holds == "" || regexp.MustCompile(t.Holds).Match(r.read(file)))
	})
}

// read returns a regular file of up to a megabyte. A link could lead outside the root, and a FIFO would hang.
func (r repo) read(name string) []byte {
	if info, err := fs.Lstat(r.fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil
	}
	data, _ := fs.ReadFile(r.fsys, name)
	return data
}
