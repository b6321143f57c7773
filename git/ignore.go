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
)

// Ignored reports whether ignore rules cover the path or a folder above it. It does not read the index, so it is
// also true of a file that was added by force.
func (r *Repo) Ignored(name string, isDir bool) bool {
	name, err := local(name)
	if err != nil || name == "." {
		return false
	}
	rules, parts := r.excludes(), strings.Split(name, "/")
	for i := range parts {
		rules = r.rulesIn(path.Join(parts[:i]...), i, rules)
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
	return parts[len(parts)-1] == ".git"
}

// rulesIn adds the rules of dir's .gitignore. Like git, it does not follow one that is a symlink.
func (r *Repo) rulesIn(dir string, depth int, rules []ignoreRule) []ignoreRule {
	file := filepath.Join(r.abs(dir), ".gitignore")
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return rules
	}
	return slices.Concat(rules, readRules(file, depth))
}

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
	return append(readRules(global, 0), readRules(common+"/info/exclude", 0)...)
}

func readRules(file string, depth int) (rules []ignoreRule) {
	for line := range strings.Lines(strings.TrimPrefix(readText(file), "\ufeff")) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "[!", "[^")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside the folder, not the folder itself
		}
		names, body := 0, strings.TrimRight(strings.TrimPrefix(line, "!"), " /")
		if strings.Contains(body, "/") {
			names = strings.Count(strings.TrimPrefix(body, "/"), "/") + 1
			if strings.Contains(body, "**") {
				names = -1
			}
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
