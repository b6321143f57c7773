package shell

import (
	"path"
	"slices"
	"strings"
)

// ReadOnly reports that the script plainly changes no file. False only means that it might.
func (s *Script) ReadOnly() bool { return !s.mutates }

// Destructive says how the script destroys something that undo cannot bring back, or returns "". Whether the paths in
// Removes can be brought back is for the caller to judge.
func (s *Script) Destructive() string {
	for _, name := range slices.Concat(s.Removes, s.Moves) {
		if slices.Contains(strings.Split(name, "/"), ".git") {
			return "it removes git's own data"
		}
	}
	return s.danger
}

// Approved reports whether each command, as typed, starts with one of the prefixes, with nothing around it that could
// do more: no redirect into a file, substitution, variable or assignment.
func (s *Script) Approved(prefixes []string) bool {
	for _, args := range s.typed {
		if !joined(args, "").literal || !slices.ContainsFunc(prefixes, func(prefix string) bool {
			want := strings.Fields(prefix)
			return len(want) > 0 && len(want) <= len(args) && slices.Equal(want, texts(args[:len(want)]))
		}) {
			return false
		}
	}
	return len(s.typed) > 0 && !s.fancy
}

// Prefix returns the words to offer for approving commands like this one from now on, such as "go test". It is ""
// unless the script is one plain command whose first words limit what it does.
func (s *Script) Prefix() string {
	if len(s.typed) != 1 || len(s.typed[0]) == 0 || s.Destructive() != "" {
		return ""
	}
	words := s.typed[0]
	c := newCall("", words)
	c.program = strings.TrimRight(c.program, "0123456789.")
	limit, found := c.find("prefixes")
	syntax, _ := c.find("syntax") // an ordered program runs another
	if !found && c.program != "" && !syntax.Ordered {
		limit.Words = 1
	}
	if limit.Words == 0 || limit.Words > len(words) {
		return ""
	}
	prefix, last := joined(words[:limit.Words], " ").text, words[limit.Words-1].text
	if last == "" || last[0] == '-' || !s.Approved([]string{prefix}) {
		return ""
	}
	return prefix
}

// Restores reports whether the script has git bring content from commits or the stash into files, and whether that
// is all that it does to files. It cannot see hooks, nor who wrote what is in the index or in a patch.
func (s *Script) Restores() (git, only bool) {
	only = true
	for _, c := range s.steps {
		git = git || c.in("restores")
		only = only && c.in("faithful")
	}
	return git, git && only
}

// Commit is what a script visibly commits.
type Commit struct {
	All     bool     // -a, or an earlier add of -A, -u or the starting folder: every tracked file is staged anew
	Paths   []string // named by an earlier git add or by the commit itself, written as a Script's paths are
	Chained bool     // something earlier may change files: anything but git add and what is read-only
	Message string   // from -m options, if they are literal or $(cat <<'EOF' ... EOF); else ""
}

// Commit describes the last `git commit` in the script, if there is one.
func (s *Script) Commit() (last Commit, found bool) {
	var before Commit
	for _, c := range s.steps {
		if c.git == "commit" {
			last, found = before, true
			last.All = last.All || c.has("-a --all")
			last.Paths = slices.Clone(before.Paths)
			c.dir.add(&last.Paths, c.operands...)
			if message := joined(c.values("-m --message"), "\n\n"); message.literal {
				last.Message = message.text
			}
		}
		if c.git != "add" {
			before.Chained = true
		} else if !c.has("-n --dry-run -N --intent-to-add") {
			c.dir.add(&before.Paths, c.operands...)
			before.All = before.All || len(c.operands) == 0 && c.has("-A -u --all --update") ||
				slices.ContainsFunc(before.Paths, func(p string) bool { return path.Clean(p) == "." })
		}
	}
	return last, found
}
