package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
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
	r.mutates = r.mutates || foreign || outer.in("meddles")
	if r.unwrap(outer) {
		return
	}
	c := outer.subcommand()
	r.list(c)
	r.danger = cmp.Or(r.danger, c.danger())
	r.paths(c)
	if !c.readOnly() || foreign && c.program != "git" {
		r.changes(c)
	}
	if oneOf(c.program, "cd pushd") {
		r.dir = r.dir.enter(append(c.files(), word{text: "~"})[0])
	} else if c.program == "find" {
		r.findActions(c.args)
	}
}

func (r *reader) list(c call) {
	args := slices.Concat([]string{c.program}, strings.Fields(c.git), texts(c.args))
	r.Commands = append(r.Commands, Command{args})
}

// unwrap records the command that a wrapper or a shell runs, and reports whether there was one.
func (r reader) unwrap(c call) bool {
	wrapper, wraps := c.find("wrappers")
	inner := skip(c.operands, wrapper.Skip)
	for wraps && len(inner) > 0 && !c.has("-S") && strings.Contains(inner[0].text, "=") {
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
	case wraps:
		r.command(inner)
	default:
		return false
	}
	return true
}

// findActions records the commands that find runs.
func (r reader) findActions(args []word) {
	var inner []word
	running := false
	for _, arg := range args {
		if oneOf(arg.text, "; +") {
			r.command(inner)
			inner, running = nil, false
		} else if running {
			inner = append(inner, word{arg.text, arg.literal && !strings.Contains(arg.text, "{}")})
		} else {
			running = oneOf(arg.text, "-exec -execdir -ok -okdir")
		}
	}
}

// paths records the files that a command names.
func (r *reader) paths(c call) {
	for _, given := range c.options {
		c.dir.add(&r.Words, given.value)
	}
	if !oneOf(c.program, "echo printf") {
		c.dir.add(&r.Words, c.operands...)
	}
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
		c.dir.add(list, word{path.Join(target.text, path.Base(from.text)), target.literal && from.literal})
	}
	if c.program == "mv" || c.git == "mv" {
		c.dir.add(&r.Moves, sources...)
	}
}

// files leaves out the operands that name nothing, such as the empty suffix that BSD's sed takes after -i.
func (c call) files() []word {
	return slices.DeleteFunc(slices.Clone(c.operands), func(w word) bool { return w.text == "" || w.text == "-" })
}

func (c call) written() []word {
	writer, writes := c.find("writes")
	if writer.Options != "" || !writes {
		return c.values(writer.Options)
	}
	return skip(c.files(), writer.Skip)
}

func (c call) readOnly() bool {
	known := joined(c.args, "").literal // an unknown word could be any option
	return c.in("harmless") || known && c.in("reads") && len(c.written()) == 0
}

func (c call) danger() string {
	if c.git == "submodule" && len(c.operands) > 0 && c.operands[0].text == "foreach" {
		foreach := newCall("", c.args[slices.Index(c.args, c.operands[0]):])
		each := reader{Script: &Script{}}
		each.nested(joined(foreach.operands, " "))
		if each.ReadOnly() {
			return ""
		}
	}
	destroyer, _ := c.find("destroys")
	return strings.ReplaceAll(destroyer.Why, "NAME", c.git)
}

func skip(words []word, n int) []word { return words[min(n, len(words)):] }
