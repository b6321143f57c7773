// Package rules finds the rule files of coding agents, decides which apply, and says why.
//
// A [Loader] reads the files into a [Set]. [Resolve] gives every rule of a set a status and a reason for one
// [Situation]. The prompt, the explanations and the verdicts on citations all come from that one [Resolution],
// so they cannot disagree. The package uses no network and no model, and runs nothing.
package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ruleagent/rules/internal/fault"
)

// The limits. Rule files come from strangers, so all work on them is bounded.
const (
	maxRules       = 20000
	maxTotal       = 32 << 20 // bytes in all rule files
	maxDepth       = 16       // of folders within a rules folder
	maxLinks       = 40
	maxFileSize    = 2 << 20
	maxLines       = 50_000
	maxHeader      = 64 << 10 // bytes
	maxProblems    = 50       // for one rule
	maxPatterns    = 1000     // for one rule, after braces are expanded
	maxGlobLen     = 1000
	maxChecks      = 1000 // in one rule
	maxCheckLen    = 4000
	maxImportDepth = 10
	maxImports     = 1000 // mentions of files in one rule
	maxMention     = 300  // bytes
	longClause     = 2000 // bytes: past this a paragraph is split at its lines, so that the budget can cut inside it
	maxMargin      = 100  // bytes of indent, quote and list marks that the parser is shown; nesting costs it n²
	maxDescription = 400
	maxFindings    = 5 // in an Explanation
)

// Trigger says when a rule is sent.
type Trigger string

// The four triggers.
const (
	AlwaysOn      Trigger = "always_on"
	ModelDecision Trigger = "model_decision"
	FileGlob      Trigger = "file_glob"
	Manual        Trigger = "manual"
)

// Scope says whose rule it is.
type Scope string

// The scopes. A plan rule has the scope Plan, whoever wrote it.
const (
	Project Scope = "project"
	User    Scope = "user"
	Plan    Scope = "plan"
	Default Scope = "default"
)

// Rule is one rule file, or one skill. Treat it as read-only.
type Rule struct {
	Name        string   `json:"name"`
	Path        string   `json:"path"` // relative to the root, with slashes; a user's file begins with ~/
	Scope       Scope    `json:"scope"`
	Format      string   `json:"format"`
	Trigger     Trigger  `json:"trigger"`
	Globs       []string `json:"globs"` // as written, even where the trigger ignores them
	Description string   `json:"description"`
	Chars       int      `json:"chars"`
	Checks      []Check  `json:"checks"`
	Dir         string   `json:"-"` // the folder that owns the rule, ending in a slash; empty for the root
	Clauses     []Clause `json:"-"`
	Patterns    []string `json:"-"` // Globs as the rule's format means them, and as Check.In takes them
	Imported    bool     `json:"-"` // the file is a rule only because another imports it

	tier, rank  int      // precedence: see Load
	modes       []string // empty for all
	matcher     matcher  // Patterns, compiled
	written     []Check  // Checks before they are given a folder and patterns
	data        []byte   // the file as a Loader read it
	real        string   // Path with links resolved
	digest      [32]byte // of the text, white space aside
	imports     []Clause // mentions of files that may be imports, each from its path on
	importers   []*Rule
	notInReview bool   // whatever its modes are
	modelOnly   bool   // a skill with no slash command
	off         string // why it is turned off, if it is
	broken      string // why it cannot be used, if it cannot
	problems    []Problem
}

// Skill reports whether this is a procedure that someone starts, not a rule that constrains.
func (r *Rule) Skill() bool { return r.row().Skills }

// BuiltIn reports whether the rule has no file.
func (r *Rule) BuiltIn() bool { return r.Format == builtIn }

// Covers reports whether a path is within the rule's folder, and matches any patterns that scope it.
func (r *Rule) Covers(path string) bool { return r.matcher.covers(r.Dir, path) }

// scoped reports whether paths decide if the rule applies.
func (r *Rule) scoped() bool {
	return !r.Imported && (r.Trigger == FileGlob || r.Trigger == AlwaysOn && r.Dir != "")
}

// report records a fault by its name in faults.txt.
func (r *Rule) report(line int, name string, args ...any) {
	code, severity, message := fault.Describe(name, args...)
	if severity == "broken" {
		r.broken = message
		severity, message = string(Error), message+"; until then the rule is not sent"
	}
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, Problem{r.Path, line, code, Severity(severity), message})
	}
}

// Severity says how bad a Problem is.
type Severity string

// An Error means that a rule or a check is not in use. With a Warning it is, though perhaps not as meant.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Problem is something wrong with a rule file. Its message says what became of the rule, and how to mend it.
type Problem struct {
	Path     string   `json:"path"`
	Line     int      `json:"line"`
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

func (p Problem) String() string {
	return fmt.Sprintf("%s:%d: %s: %s", p.Path, p.Line, p.Severity, p.Message)
}

// Set holds the rules that a Loader found, highest precedence first.
type Set struct {
	Rules    []*Rule
	Problems []Problem

	root string // the Loader's, with slashes, by which a cited absolute path is known
}

// Find returns the rule with a name, file name or path, or nil. A name that different rules share is an error.
func (s *Set) Find(name string) (*Rule, error) {
	var first *Rule
	var paths []string
	for _, r := range s.Rules {
		if r.Path == path.Clean(name) {
			return r, nil
		}
		// A rule hides a skill of its name, and copies of one text are one rule.
		if r.named(name) && (first == nil || !r.Skill() && r.digest != first.digest) {
			first, paths = cmp.Or(first, r), append(paths, r.Path)
		}
	}
	if len(paths) > 1 {
		return nil, fmt.Errorf("%q names %d rules; use a path: %s", name, len(paths), strings.Join(paths, ", "))
	}
	return first, nil
}

// Skills returns the skills that a user can start, the strongest one for each name.
func (s *Set) Skills() (skills []*Rule) {
	seen := map[string]bool{}
	for _, r := range s.Rules {
		if r.Skill() && r.broken == "" && r.off == "" && !r.modelOnly && !seen[r.Name] {
			seen[r.Name] = true
			skills = append(skills, r)
		}
	}
	return skills
}

// IsRuleFile reports whether a file holds rules, or would if it were created.
func (s *Set) IsRuleFile(name string) bool {
	_, place := formatAt(name, false)
	return place != "" || slices.ContainsFunc(s.Rules, func(r *Rule) bool {
		return (r.Path == name || r.real == name) && (!r.Imported || markdown(r.Path))
	})
}

func (r *Rule) named(name string) bool {
	byFile := !r.Skill() && (strings.EqualFold(stem(r.Path), name) || path.Base(r.Path) == name) // all skills share one
	return byFile || strings.EqualFold(r.Name, name) || r.Path == path.Clean(name)
}

// stem is a file's name less its extension.
func stem(file string) string {
	base := path.Base(file)
	base = cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
	return strings.TrimPrefix(strings.TrimSuffix(base, ".instructions"), ".")
}

func markdown(file string) bool {
	return slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(path.Ext(file)))
}

// Secret reports whether a file's name says that it holds credentials. Such a file is never imported.
func Secret(file string) bool {
	base := strings.ToLower(path.Base(file))
	return among(".env .pem .key .p12 .pfx .jks .keystore .netrc .npmrc .pypirc .pgpass", path.Ext(base)) ||
		among("id_rsa id_dsa id_ecdsa id_ed25519 credentials credentials.json .git-credentials", base) ||
		strings.HasPrefix(base, ".env.") && !among(".example .sample .template .dist .pub", path.Ext(base))
}
