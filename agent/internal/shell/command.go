package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/elliotchance/pie/v2"
	"ruleagent/agent/internal/text"
)

// command records a simple command, looking through whatever wraps it.
func (r *reader) command(words []word) {
	if len(words) == 0 {
		return
	}
	outer := newCall(r.dir, words)
	foreign := outer.program != words[0].text && !oneOf(path.Dir(words[0].text), "/bin /usr/bin") // ./cat is not cat
	if foreign {
		r.dir.add(&r.Words, words[0])
	}
	r.mutates, r.Pries = r.mutates || foreign || outer.in("meddles"), r.Pries || outer.in("pries")
	if r.unwrap(outer) {
		return
	}
	c := outer.subcommand()
	r.list(c)
	r.danger = cmp.Or(r.danger, strings.ReplaceAll(c.find("destroys").Why, "NAME", c.git))
	r.paths(c)
	known := joined(c.args, "").literal // an unknown word could be any option
	readOnly := c.in("harmless") || known && c.in("reads") && len(c.written()) == 0
	r.Pries, r.Online = r.Pries || !known || c.in("pries"), r.Online || c.in("online")
	if !readOnly || foreign && c.program != "git" {
		r.changes(c)
	}
	if oneOf(c.program, "cd pushd") {
		r.dir = r.dir.enter(append(c.files(), word{text: "~"})[0])
	} else if c.program == "find" {
		r.findActions(c.args)
	}
}

func (r *reader) list(c call) {
	r.Commands = append(r.Commands, slices.Concat([]string{c.program}, strings.Fields(c.git), texts(c.args)))
}

// unwrap records the command that a wrapper or a shell runs, and reports whether there was one.
func (r reader) unwrap(c call) bool {
	wrapper := c.find("wrappers")
	inner := pie.DropTop(c.operands, wrapper.Skip)
	for wrapper.found && len(inner) > 0 && !c.has("-S") && strings.Contains(inner[0].text, "=") {
		r.mutates = true // an assignment
		inner = inner[1:]
	}
	if c.program == "env" {
		r.dir = r.dir.enter(c.values("-C --chdir")...)
	}
	switch {
	case c.program == "eval":
		r.nested(joined(c.args, " "))
	case len(inner) == 0:
		return false
	case c.in("shells") && c.has("-c"):
		r.nested(inner[0])
	case c.program == "env" && c.has("-S"):
		r.nested(joined(inner, " "))
	case c.program == "xargs":
		r.command(append(slices.Clone(inner), word{})) // stands for the operands that it reads
	case oneOf(c.program, "sudo doas"):
		r.list(c)
		r.command(inner)
	case wrapper.found:
		r.command(inner)
	default:
		return false
	}
	return true
}

func (r reader) findActions(args []word) {
	var inner []word
	running := false
	for _, arg := range args {
		if oneOf(arg.text, "; +") {
			r.command(inner)
			inner, running = nil, false
		} else if running {
			inner = append(inner, word{arg.text, arg.literal && !strings.Contains(arg.text, "{}"), arg.pattern})
		} else {
			running = oneOf(arg.text, "-exec -execdir -ok -okdir")
		}
	}
}

func (r *reader) paths(c call) {
	words := pie.Map(c.options, func(o option) word { return o.value })
	if !oneOf(c.program, "echo printf") {
		words = append(words, c.operands...)
	}
	sought := func(w word) bool { return w.pattern && (c.in("harmless") || c.in("reads")) } // as in grep ".*"
	c.dir.add(&r.Words, pie.FilterNot(words, sought)...)
	if c.in("removes") {
		c.dir.add(&r.Removes, c.operands...)
	}
	c.dir.add(&r.Writes, c.written()...)
	folders := c.values("-t --target-directory")
	files := append(c.files(), folders...)
	if len(files) < 2 || !c.in("copies") {
		return
	}
	sources, target := files[:len(files)-1], files[len(files)-1]
	into := len(files) > 2 || len(folders) > 0 || strings.HasSuffix(target.text, "/") || oneOf(target.text, ". ..")
	list := &r.Writes
	if !into {
		c.dir.add(list, target)
		list = &r.Into
	}
	for _, from := range sources {
		c.dir.add(list, word{text: path.Join(target.text, path.Base(from.text)), literal: target.literal && from.literal})
	}
	if c.program == "mv" || c.git == "mv" {
		c.dir.add(&r.Moves, sources...)
	}
}

// ReadOnly reports that the script plainly changes no file. False only means that it might.
func (s *Script) ReadOnly() bool { return !s.mutates }

// Destructive says how the script destroys something that undo cannot bring back, or returns "". Whether the paths in
// Removes can be brought back is for the caller to judge.
func (s *Script) Destructive() string {
	inGit := func(name string) bool { return slices.Contains(strings.Split(name, "/"), ".git") }
	if slices.ContainsFunc(slices.Concat(s.Removes, s.Moves), inGit) {
		return "it removes git's own data"
	}
	return s.danger
}

// Approved reports whether each command, as typed, starts with one of the prefixes, with nothing around it that could
// do more: no redirect into a file, substitution, variable or assignment.
func (s *Script) Approved(prefixes []string) bool {
	unapproved := func(args []word) bool {
		return !joined(args, "").literal || !slices.ContainsFunc(prefixes, func(prefix string) bool {
			want := strings.Fields(prefix)
			return len(want) > 0 && slices.Equal(want, texts(args[:min(len(want), len(args))]))
		})
	}
	return len(s.typed) > 0 && !s.fancy && !slices.ContainsFunc(s.typed, unapproved)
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
	limit := c.find("prefixes")
	if !limit.found && c.program != "" && !c.find("syntax").Ordered { // an ordered program runs another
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
	git = slices.ContainsFunc(s.steps, func(c call) bool { return c.in("restores") })
	return git, git && !slices.ContainsFunc(s.steps, func(c call) bool { return !c.in("faithful") })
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
			message := joined(c.values("-m --message"), "\n\n")
			if message.literal {
				last.Message = message.text
			} else if m := hereDocument().FindStringSubmatch(message.text); m != nil {
				last.Message = m[1]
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

var hereDocument = text.Lazy(`(?s)^"\$\(cat << ?'\w+'\n(.*)\n\w+\s+\)"$`)
