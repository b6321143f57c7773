package git

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Ignored reports whether ignore rules cover the path or a folder above it, even if it was added by force.
func (r *Repo) Ignored(name string, isDir bool) bool {
	name, err := local(name)
	return err == nil && name != "." && covers(r.excludes(), r.gitignore, name, isDir)
}

// IgnoredBy is Ignored for another program's ignore files, such as .aiderignore, however an editor saved them.
func (r *Repo) IgnoredBy(file, name string, isDir bool) bool {
	read := func(dir string) string {
		text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), readText(r.abs(path.Join(dir, file))))
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return covers(nil, read, path.Clean(name), isDir)
}

// covers judges each element of a path by the rules so far, and those that read gives for its folder.
func covers(rules []ignoreRule, read func(dir string) string, name string, isDir bool) bool {
	parts := strings.Split(name, "/")
	for i := range parts {
		rules = append(rules, parseRules(read(path.Join(parts[:i]...)), i)...)
		if ignores(rules, parts[:i+1], isDir || i < len(parts)-1) {
			return true
		}
	}
	return false
}

// ignoreRule is one line of an ignore file.
type ignoreRule struct {
	gitignore.Pattern
	depth int // of the folder that holds the file
	names int // how many path elements it spans: 0 for a bare name at any depth, -1 with "**"
}

// ignores judges the last element of a path. go-git also applies a pattern to all that is below a match, so that
// "!src" would bring back src/a.log; each pattern is therefore shown only the elements that it can span.
func ignores(rules []ignoreRule, parts []string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		rest := parts[rule.depth:]
		if rule.names == 0 {
			rest = rest[len(rest)-1:]
		} else if rule.names > 0 && rule.names != len(rest) {
			continue
		}
		if result := rule.Match(rest, isDir); result != gitignore.NoMatch {
			return result == gitignore.Exclude
		}
	}
	return false
}

func (r *Repo) gitignore(dir string) string { return readText(r.abs(dir + "/.gitignore")) }

// excludes returns the rules that come from outside the working tree: the user's, then the repository's.
func (r *Repo) excludes() []ignoreRule {
	home, _ := os.UserHomeDir()
	xdg := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	_, common := r.Dirs()
	common = cmp.Or(common, r.abs(".git"))
	global := filepath.Join(xdg, "ignore")
	for _, file := range []string{xdg + "/config", home + "/.gitconfig", common + "/config"} {
		settings := config.New()
		_ = config.NewDecoder(strings.NewReader(readText(file))).Decode(settings) // use whatever could be read
		global = cmp.Or(settings.Section("core").Option("excludesFile"), global)
	}
	if rest, ok := strings.CutPrefix(global, "~/"); ok {
		global = filepath.Join(home, rest)
	}
	return append(parseRules(".git\n"+readText(global), 0), parseRules(readText(common+"/info/exclude"), 0)...)
}

func parseRules(text string, depth int) (rules []ignoreRule) {
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r\n"), "[!", "[^")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside the folder, not the folder itself
		}
		names, body := 0, strings.TrimRight(strings.TrimPrefix(line, "!"), " /")
		if strings.Contains(body, "/") && strings.Contains(body, "**") {
			names = -1
		} else if strings.Contains(body, "/") {
			names = strings.Count(strings.TrimPrefix(body, "/"), "/") + 1
		}
		rules = append(rules, ignoreRule{gitignore.ParsePattern(line, nil), depth, names})
	}
	return rules
}

// readText returns "" for anything but a regular file of a sane size, since a repository may name any path.
func readText(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := os.ReadFile(file)
	return string(data)
}
