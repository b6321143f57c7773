// Package templates holds the starting points that agent init offers, and drafts an AGENTS.md from a repository.
package templates

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

// A template is the file KIND/NAME.md. Its first line is the summary and the rest is the text.
//
//go:embed */*.md
var embedded embed.FS

// Template is a rule file for a user to adopt and edit.
type Template struct {
	Kind    string // user, project, rule or plan
	Name    string // unique across kinds
	Summary string // one line, for a list
	Text    string // the whole file to write
}

// All returns the templates by kind (user, project, rule, plan), then by name.
func All() []Template {
	var all []Template
	for _, kind := range []string{"user", "project", "rule", "plan"} {
		files, _ := fs.Glob(embedded, kind+"/*.md") // the pattern is valid, and embedded files always read
		for _, file := range files {
			data, _ := embedded.ReadFile(file)
			// A checkout on Windows may have changed the line ends.
			summary, text, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
			all = append(all, Template{kind, strings.TrimSuffix(path.Base(file), ".md"), summary, text})
		}
	}
	return all
}

// Find returns the template with the given name, in any letter case.
func Find(name string) (Template, bool) {
	for _, t := range All() {
		if strings.EqualFold(t.Name, name) {
			return t, true
		}
	}
	return Template{}, false
}

// Names lists the templates of one kind, for a message.
func Names(kind string) string {
	var names []string
	for _, t := range All() {
		if t.Kind == kind {
			names = append(names, t.Name)
		}
	}
	return strings.Join(names, ", ")
}
