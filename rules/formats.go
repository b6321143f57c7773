package rules

import (
	"path"
	"slices"
	"strings"
)

// format is where one tool keeps its rules, and how it means their headers. A place that ends in a slash is a
// folder, read with all below it; any other is a single file, always on within the folder that holds it.
// Whatever sets a tool apart is a field here, so that no code asks for a format's name.
type format struct {
	name    string
	dialect dialect
	project []string // looked for in the root and in any folder below it
	user    []string // below the home folder
	native  bool     // its user files are read without being asked for

	plans    bool      // its rules are plan rules
	skills   bool      // its files are skills
	local    string    // a personal place, which ranks below the project's other rules
	override [2]string // two files' names; unless it is empty, the first replaces the second beside it
	settings string    // a file's name; that file holds its text in JSON
	loose    string    // a place with so common a name that it counts only if the root holds marker; its header is read
	marker   string

	isRule     func(name string) bool // which files in its folders are rules; nil for Markdown
	skips      []string               // what its folders hold besides rules
	modeAfter  []string               // what stands before a mode's name in a path
	anyType    bool                   // the key type always names a trigger, even with an unknown word
	anyDepth   bool                   // a pattern may start in any folder
	writeGlobs func([]string) Key     // nil for a list under globs
}

// formats is in order of precedence within a folder.
var formats = []format{
	{name: "qoder", dialect: qoder, native: true, project: []string{".qoder/rules/"}, user: []string{".qoder/rules/"}},
	{name: "agents", dialect: plain, override: agentsOverride, local: "AGENTS.local.md",
		project: []string{"AGENTS.override.md", "AGENTS.md", "AGENTS.local.md"}},
	{name: "verdent", dialect: plain, native: true, user: []string{".verdent/VERDENT.md", ".verdent/user_rules.md"}},
	{name: "plan", dialect: plain, native: true, plans: true, settings: "plan_settings.json",
		user: []string{".verdent/Plan.md", ".verdent/plan_rules.md", ".verdent/plan_settings.json"}},
	{name: "qoder-cli", dialect: plain, user: []string{".qoder/AGENTS.md"}},
	{name: "codex", dialect: plain, override: agentsOverride,
		user: []string{".codex/AGENTS.override.md", ".codex/AGENTS.md"}},
	{name: "claude", dialect: pathsOnly, local: "CLAUDE.local.md", writeGlobs: pathsList,
		project: []string{"CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/", "CLAUDE.local.md"},
		user:    []string{".claude/CLAUDE.md", ".claude/rules/"}},
	{name: "cursor", dialect: cursor, writeGlobs: bareGlobs,
		project: []string{".cursor/rules/", ".cursorrules"}, user: []string{".cursor/rules/"}},
	{name: "windsurf", dialect: qoder,
		project: []string{".devin/rules/", ".devin/global_rules.md", ".windsurf/rules/", ".windsurf/global_rules.md",
			".windsurfrules"},
		user: []string{".codeium/windsurf/memories/global_rules.md", ".config/devin/AGENTS.md", ".devin/rules/",
			".devin/global_rules.md"}},
	{name: "copilot", dialect: copilot, anyDepth: true, writeGlobs: applyTo,
		project: []string{".github/copilot-instructions.md", ".github/instructions/"},
		user:    []string{".copilot/copilot-instructions.md", ".copilot/instructions/"}},
	{name: "cline", dialect: pathsOnly, isRule: markdownOrText, writeGlobs: pathsList,
		project: []string{".clinerules/", ".cline/rules/"}, skips: []string{"workflows", "hooks", "skills"},
		user: []string{"Documents/Cline/Rules/", "Cline/Rules/", ".cline/rules/", ".agents/AGENTS.md"}},
	{name: "kiro", dialect: qoder, writeGlobs: fileMatchPattern,
		project: []string{".kiro/steering/"}, user: []string{".kiro/steering/"}},
	{name: "roo", dialect: plain, isRule: notJunk, modeAfter: []string{".roo/rules-", ".roorules-"},
		project: []string{".roo/rules-*/", ".roo/rules/", ".roorules-*", ".roorules", "AGENT.md"},
		user:    []string{".roo/rules-*/", ".roo/rules/"}},
	{name: "continue", dialect: continueDev, loose: "rules.md", marker: ".continue",
		project: []string{".continue/rules/", ".continuerules", "rules.md"}, user: []string{".continue/rules/"}},
	{name: "augment", dialect: qoder, anyType: true,
		project: []string{".augment/rules/", ".augment-guidelines"},
		user:    []string{".augment/rules/", ".augment/user-guidelines.md"}},
	{name: "trae", dialect: continueDev,
		project: []string{".trae/rules/"}, user: []string{".trae/user_rules/", ".trae/user_rules.md"}},
	{name: "antigravity", dialect: qoder,
		project: []string{".agents/rules/", ".agent/rules/", ".agents/AGENTS.md", ".agents/GEMINI.md"},
		user: []string{".gemini/AGENTS.md", ".gemini/config/AGENTS.md", ".gemini/config/GEMINI.md",
			".gemini/config/rules/"}},
	{name: "gemini", dialect: plain, project: []string{"GEMINI.md"}, user: []string{".gemini/GEMINI.md"}},
	{name: "skill", dialect: skill, native: true, skills: true, writeGlobs: pathsList,
		project: skillsIn(".agents", ".qoder", ".verdent", ".claude", ".cursor", ".gemini", ".roo", ".cline",
			".clinerules", ".augment", ".github", ".devin", ".windsurf", ".trae", ".kiro"),
		user: skillsIn(".agents", ".qoder", ".verdent", ".claude")},
}

var agentsOverride = [2]string{"AGENTS.override.md", "AGENTS.md"}

// unplaced is the row of a rule that lies at no tool's place: one that is built in, or imported.
var unplaced format

const (
	builtIn    = "built-in"
	folderRule = "RULE.md" // in any format, a file of this name goes by its folder's
)

func skillsIn(dirs ...string) []string {
	for i := range dirs {
		dirs[i] += "/skills/*/SKILL.md"
	}
	return dirs
}

func markdownOrText(name string) bool {
	return markdown(name) || strings.EqualFold(path.Ext(name), ".txt")
}

func notJunk(name string) bool {
	junk := []string{".bak", ".cache", ".db", ".lock", ".log", ".old", ".swp", ".tmp", ".png"}
	return !slices.Contains(junk, strings.ToLower(path.Ext(name)))
}

// verbatim is a value that is written with no quotes, which Cursor would take for part of a pattern.
type verbatim string

func bareGlobs(globs []string) Key {
	return Key{"globs", verbatim(strings.Join(strings.Fields(strings.Join(globs, ",")), " "))}
}

func applyTo(globs []string) Key          { return Key{"applyTo", strings.Join(globs, ",")} }
func pathsList(globs []string) Key        { return Key{"paths", globs} }
func fileMatchPattern(globs []string) Key { return Key{"fileMatchPattern", globs} }

// GlobsKey returns the header key, with its value, in which the format of the rule file at path writes patterns.
func GlobsKey(path string, globs []string) Key {
	f, _ := formatAt(path, strings.HasPrefix(path, "~/"))
	if f == nil || f.writeGlobs == nil {
		return Key{"globs", globs}
	}
	return f.writeGlobs(globs)
}

// Formats returns the names that Loader.FormatsOff and Loader.UserFormats take.
func Formats() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

func (r *Rule) row() *format {
	for i := range formats {
		if formats[i].name == r.Format {
			return &formats[i]
		}
	}
	return &unplaced
}

func (f *format) places(personal bool) []string {
	if personal {
		return f.user
	}
	return f.project
}

// dialectAt returns how a header is read at one of the format's places.
func (f *format) dialectAt(place string) dialect {
	if strings.HasSuffix(place, "/") || f.skills || place == f.loose {
		return f.dialect
	}
	return plain
}

// holds reports whether a file within one of the format's folders is a rule, not a stray.
func (f *format) holds(name string) bool {
	if startsWithAny(name, ".#") || strings.HasSuffix(name, "~") {
		return false
	}
	if f.isRule != nil {
		return f.isRule(name)
	}
	return markdown(name)
}

// toolFolder reports whether a folder is a tool's own, such as .claude, and so is read as part of the one that holds it.
func toolFolder(name string) bool {
	within := func(place string) bool { return strings.HasPrefix(place, name+"/") }
	return name[0] == '.' && name != ".github" &&
		slices.ContainsFunc(formats, func(f format) bool { return slices.ContainsFunc(f.project, within) })
}

// hasRulePath reports whether a path is at one of the formats' places in a project.
func hasRulePath(name string) bool {
	f, _ := formatAt(name, false)
	return f != nil
}

// formatAt returns the format at one of whose places a path lies, in any folder, and that place. It is nil for none.
func formatAt(name string, personal bool) (*format, string) {
	parts := strings.Split(name, "/")
	for i := range formats {
		f := &formats[i]
		for _, place := range f.places(personal) {
			pattern, folder := strings.CutSuffix(place, "/")
			n := strings.Count(pattern, "/") + 1
			for end := len(parts); end >= n && place != f.loose && (folder || end == len(parts)); end-- {
				if ok, _ := path.Match(pattern, strings.Join(parts[end-n:end], "/")); ok {
					return f, place
				}
			}
		}
	}
	return nil, ""
}
