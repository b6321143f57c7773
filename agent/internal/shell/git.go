package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// gitValued lists the options before git's subcommand that take a value.
const gitValued = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"

// Restores reports whether the script has git bring content from commits or the stash into files, and whether that
// is all that it does to files. It cannot see hooks, nor who wrote what is in the index or in a patch.
func (s *Script) Restores() (git, only bool) {
	only = true
	for _, st := range s.steps {
		restores := oneOf(st.git, "> merge rebase pull cherry-pick revert am stash switch checkout restore reset "+
			"sparse-checkout bisect")
		runs := st.git == "rebase" && has(st.args, "-x --exec") || st.git == "bisect" && slices.Contains(texts(st.args), "run")
		git = git || restores
		only = only && !runs && (restores || oneOf(st.git, "add commit fetch push branch tag"))
	}
	return git, git && only
}

// redirectStep marks with ">" a redirect of one of git's own files, as in `git show HEAD:a > a`.
func (r *reader) redirectStep(from syntax.Command) step {
	call, _ := from.(*syntax.CallExpr)
	if call == nil || len(call.Args) == 0 || call.Args[0].Lit() != "git" {
		return step{}
	}
	var args []word
	for _, arg := range call.Args[1:] {
		args = append(args, r.word(arg))
	}
	_, args = leading(args, gitValued)
	if len(args) == 2 && args[0].text == "show" && len(operands(args, "")) == 2 && strings.Contains(args[1].text, ":") ||
		len(args) == 3 && args[0].text == "cat-file" && oneOf(args[1].text, "-p blob") {
		return step{git: ">"}
	}
	return step{}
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
	for _, st := range s.steps {
		if st.git == "commit" {
			last, found = before.with(st), true
		}
		if st.git != "add" {
			before.Chained = true
		} else if !has(st.args, "-n --dry-run -N --intent-to-add") {
			files := operands(st.args, "")
			(&reader{dir: st.dir}).add(&before.Paths, files...)
			before.All = before.All || len(files) == 0 && has(st.args, "-A -u --all --update") ||
				slices.ContainsFunc(before.Paths, func(p string) bool { return path.Clean(p) == "." })
		}
	}
	return last, found
}

// with adds what the commit's own arguments say.
func (c Commit) with(st step) Commit {
	var files, paragraphs []word
	for args := st.args; len(args) > 0; {
		arg := args[0]
		args = args[1:]
		if arg.text == "--" {
			files, args = append(files, args...), nil
		} else if !strings.HasPrefix(arg.text, "-") {
			files = append(files, arg)
		}
		flags, valued, value := commitOption(arg)
		if valued != "" && value.text == "" && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		c.All = c.All || has([]word{{text: flags}}, "-a --all")
		if oneOf(valued, "-m --message") {
			paragraphs = append(paragraphs, value)
		}
	}
	(&reader{dir: st.dir}).add(&c.Paths, files...)
	if allLiteral(paragraphs) {
		c.Message = strings.Join(texts(paragraphs), "\n\n")
	}
	return c
}

// commitOption splits a word such as -amText into plain flags, an option that takes a value, and any value attached.
func commitOption(arg word) (flags, valued string, value word) {
	name, text, _ := strings.Cut(arg.text, "=")
	if oneOf(name, `--message --file --reuse-message --reedit-message --template --author --date --cleanup --fixup
		--squash --trailer --pathspec-from-file`) {
		return "", name, word{text, arg.literal}
	}
	i := strings.IndexAny(arg.text, "mFCctSu")
	if i < 0 || arg.text[0] != '-' || arg.text[1] == '-' {
		return arg.text, "", word{}
	} else if arg.text[i] == 'S' || arg.text[i] == 'u' { // their value is optional, so never the next word
		return arg.text[:i], "", word{}
	}
	return arg.text[:i], "-" + arg.text[i:i+1], word{arg.text[i+1:], arg.literal}
}
