package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// wrapperOptions says whether a program runs its operands as a command, and lists its options that take a value.
func wrapperOptions(program string) (valued string, isWrapper bool) {
	switch program {
	case "env":
		return "-u --unset -C --chdir", true
	case "sudo", "doas":
		return "-u --user -g --group -h -p -C -D -R -T -U", true
	case "timeout":
		return "-s --signal -k --kill-after", true
	case "xargs":
		return "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter --arg-file", true
	case "time", "nice", "stdbuf", "exec":
		return "-f -o -n -i -e -a", true
	}
	return "", oneOf(program, "command builtin nohup setsid")
}

func isShell(program string) bool { return oneOf(program, "sh bash dash zsh ksh") }

// command records a simple command, looking through whatever wraps it.
func (r *reader) command(args []word) {
	if len(args) == 0 {
		return
	}
	program, rest := args[0].text, args[1:]
	if args[0].literal {
		program = strings.TrimSuffix(path.Base(program), ".exe")
	}
	foreign := program != args[0].text && !oneOf(path.Dir(args[0].text), "/bin /usr/bin")
	if foreign {
		r.mutates = true // ./cat is not cat
		r.add(&r.Words, args[0])
	}
	if r.unwrap(program, rest) {
		return
	}
	at := *r // `git -C` lasts for this command only
	if program == "git" {
		options, sub := leading(rest, gitValued)
		at.enter(options)
		for i := range options { // one by one, since a value of "--" would hide those after it
			r.mutates = r.mutates || has(options[i:i+1], "-c --config-env --exec-path")
			if strings.HasPrefix(strings.ToLower(options[i].text), "submodule.recurse") && len(sub) > 0 {
				r.danger = cmp.Or(r.danger, gitDestructive(sub[0].text, []word{{"--recurse-submodules", true}}))
			}
		}
		rest = sub
	}
	r.Commands = append(r.Commands, Command{append([]string{program}, texts(rest)...)})
	if program == "git" && len(rest) > 0 && !readOnly(program, rest) {
		r.mutates, r.steps = true, append(r.steps, step{rest[0].text, rest[1:], at.dir})
	} else if !readOnly(program, rest) || foreign && program != "git" {
		r.mutates, r.steps = true, append(r.steps, step{})
	}
	r.danger = cmp.Or(r.danger, destructive(program, rest))
	at.paths(program, rest)
	if to := operands(rest, ""); program == "cd" || program == "pushd" {
		r.dir = r.join(append(to, word{text: "~"})[0].text)
	}
	for i, arg := range rest {
		if program == "find" && oneOf(arg.text, "-exec -execdir -ok -okdir") {
			inner := slices.Clone(rest[i+1:])
			if end := slices.IndexFunc(inner, func(w word) bool { return oneOf(w.text, "; +") }); end >= 0 {
				inner = inner[:end]
			}
			for j := range inner {
				inner[j].literal = inner[j].literal && !strings.Contains(inner[j].text, "{}")
			}
			at.command(inner)
		}
	}
}

// unwrap records the command that a wrapper runs, and reports whether there was one.
func (r *reader) unwrap(program string, args []word) bool {
	if program == "eval" {
		r.nested(word{strings.Join(texts(args), " "), allLiteral(args)})
		return true
	}
	valued, isWrapper := wrapperOptions(program)
	if isShell(program) {
		valued = "-o +o -O -eo -euo -euxo"
	}
	options, inner := leading(args, valued)
	if isShell(program) && has(options, "-c") && len(inner) > 0 {
		r.nested(inner[0])
		return true
	}
	if program == "timeout" && len(inner) > 0 {
		inner = inner[1:] // the duration
	}
	for isWrapper && len(inner) > 0 && !has(options, "-S") && strings.Contains(inner[0].text, "=") {
		r.mutates, inner = true, inner[1:]
	}
	if !isWrapper || len(inner) == 0 || program == "command" && has(options, "-v -V") {
		return false
	}
	at := *r
	switch program {
	case "sudo", "doas":
		r.Commands, r.mutates = append(r.Commands, Command{append([]string{program}, texts(args)...)}), true
	case "env", "time":
		r.mutates = r.mutates || len(options) > 0
		at.enter(options)
		if has(options, "-S") {
			return r.unwrap("eval", inner)
		}
	case "nohup":
		r.mutates = true // it may write nohup.out
	case "xargs":
		inner = append(slices.Clone(inner), word{}) // stands for the operands that it reads
	}
	at.command(inner)
	return true
}

// enter follows the -C options of git and env.
func (r *reader) enter(options []word) {
	for i := 1; i < len(options); i++ {
		if options[i-1].text == "-C" {
			r.dir = r.join(options[i].text)
		}
	}
}

// paths records the files that a command names.
func (r *reader) paths(program string, args []word) {
	if program == "git" && len(args) > 0 {
		if program, args = args[0].text, args[1:]; !oneOf(program, "rm mv") || has(args, "--cached -n") {
			program = "git"
		}
	}
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg.text, "="); ok && (strings.HasPrefix(name, "--") || program == "dd") {
			if r.add(&r.Words, word{value, arg.literal}); name == "of" {
				r.add(&r.Writes, word{value, arg.literal})
			}
		}
	}
	files := operands(args, "")
	if !oneOf(program, "echo printf") {
		r.add(&r.Words, files...)
	}
	switch program {
	case "rm", "unlink", "shred":
		r.add(&r.Removes, files...)
	case "tee":
		r.add(&r.Writes, files...)
	case "touch", "truncate":
		r.add(&r.Writes, operands(args, "-d -r -t -s")...)
	case "sed", "perl":
		files = operands(args, "-e -f --expression --file -pe -ne")
		files = slices.DeleteFunc(files, func(w word) bool { return w.text == "" }) // BSD's `-i ''`
		if !has(args, "-e -f --expression --file") && len(files) > 0 {
			files = files[1:] // the script
		}
		if has(args, "-i --in-place") {
			r.add(&r.Writes, files...)
		}
	case "cp", "mv", "ln", "install":
		files = operands(args, "-t -m -S")
		if i := slices.Index(args, word{"-t", true}); i >= 0 && i+1 < len(args) {
			files = append(files, word{args[i+1].text + "/", args[i+1].literal})
		}
		if len(files) < 2 {
			return
		}
		sources, target := files[:len(files)-1], files[len(files)-1]
		if len(sources) == 1 && !strings.HasSuffix(target.text, "/") && !oneOf(target.text, ". ..") {
			r.add(&r.Writes, target)
		} else {
			for _, from := range sources {
				r.add(&r.Writes, word{path.Join(target.text, path.Base(from.text)), target.literal && from.literal})
			}
		}
		if program == "mv" {
			r.add(&r.Moves, sources...)
		}
	}
}

// leading splits off the options that come before the first operand. Those in valued take the next word too.
func leading(args []word, valued string) (options, rest []word) {
	i := 0
	for ; i < len(args) && strings.HasPrefix(args[i].text, "-"); i++ {
		if args[i].text == "--" {
			return args[:i], args[i+1:]
		} else if oneOf(args[i].text, valued) && i+1 < len(args) {
			i++
		}
	}
	return args[:i], args[i:]
}

// operands returns the words that are neither options nor the values of those in valued.
func operands(args []word, valued string) (found []word) {
	for i := 0; i < len(args); i++ {
		switch text := args[i].text; {
		case text == "--":
			return append(found, args[i+1:]...)
		case oneOf(text, valued):
			i++
		case !strings.HasPrefix(text, "-"):
			found = append(found, args[i])
		}
	}
	return found
}

// has reports whether any of the options is given: a letter alone or in a cluster, a long one perhaps abbreviated.
func has(args []word, options string) bool {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg.text, "=")
		if name == "--" {
			break
		}
		long := strings.HasPrefix(name, "--")
		for option := range strings.FieldsSeq(options) {
			if name == option || long && strings.HasPrefix(option, name) ||
				!long && len(option) == 2 && strings.HasPrefix(name, "-") && strings.Contains(name, option[1:]) {
				return true
			}
		}
	}
	return false
}

func oneOf(text, list string) bool { return slices.Contains(strings.Fields(list), text) }

func allLiteral(args []word) bool {
	return !slices.ContainsFunc(args, func(w word) bool { return !w.literal })
}

func texts(args []word) (out []string) {
	for _, arg := range args {
		if arg != (word{}) {
			out = append(out, arg.text)
		}
	}
	return out
}
