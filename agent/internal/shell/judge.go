package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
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
		if !allLiteral(args) || !slices.ContainsFunc(prefixes, func(prefix string) bool {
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
	if len(s.typed) != 1 || s.fancy || s.Destructive() != "" {
		return ""
	}
	args := append(texts(s.typed[0]), "", "")
	program, sub, n := strings.TrimSuffix(path.Base(args[0]), ".exe"), args[1], 1
	family := strings.TrimRight(program, "0123456789.")
	_, isWrapper := wrapperOptions(program)
	switch {
	case family == "python" && sub == "-m" && oneOf(args[2], "pytest unittest mypy ruff"),
		oneOf(program, "npm pnpm yarn bun") && sub == "run", program == "gh", program == "go" && oneOf(sub, "mod tool"):
		n = 3
	case isWrapper, isShell(program), oneOf(family, `eval source python node deno ruby perl php lua java awk gawk sed
		find npx bunx uvx pipx ssh su watch fish pwsh powershell cmd rm dd`), family == "":
		return ""
	case oneOf(family, `go git npm pnpm yarn bun cargo pip uv poetry docker podman kubectl dotnet bundle mvn gradle
		terraform brew apt apt-get`), oneOf(program, "make just") && sub != "":
		if n = 2; oneOf(sub, "run exec x dlx config") {
			return ""
		}
	}
	prefix := strings.Join(args[:n], " ")
	if last := args[n-1]; last == "" || last[0] == '-' || !s.Approved([]string{prefix}) {
		return ""
	}
	return prefix
}

var sedPrints = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9,$;pq ]+$`) })

func readOnly(program string, args []word) bool {
	if oneOf(program, `cat head tail ls pwd cd echo printf wc grep egrep fgrep cut tr nl tac rev stat du df which type
		basename dirname realpath readlink diff cmp comm true false : test [ sleep whoami id uname printenv jq seq od
		md5sum sha1sum sha256sum ps`) {
		return true
	}
	if !allLiteral(args) { // an unknown word could be any option
		return false
	}
	files := operands(args, "")
	switch program {
	case "find":
		return !slices.ContainsFunc(args, func(w word) bool {
			return oneOf(w.text, "-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf")
		})
	case "sort", "tree":
		return !has(args, "-o -R --output --compress-program")
	case "uniq":
		return len(files) < 2 && !slices.Contains(texts(args), "-")
	case "rg":
		return !has(args, "--pre --hostname-bin")
	case "sed":
		return len(files) > 0 && sedPrints().MatchString(files[0].text) && !has(args, "-i -e -f --in-place --expression --file")
	case "env":
		return len(args) == 0
	case "command":
		return true // with -v; otherwise it was unwrapped
	case "git":
		return len(args) > 0 && gitReadOnly(args[0].text, args[1:])
	}
	return false
}

func gitReadOnly(sub string, args []word) bool {
	if has(args, "--output --ext-diff -O --open-files-in-pager") {
		return false
	}
	if oneOf(sub, "branch tag remote") {
		return !slices.ContainsFunc(args, func(w word) bool {
			return !oneOf(w.text, "-a -r -v -vv -l --all --list --show-current")
		})
	}
	return oneOf(sub, `status diff log show blame grep ls-files ls-tree rev-parse rev-list cat-file describe shortlog
		merge-base check-ignore`) || oneOf(sub, "stash worktree") && len(args) > 0 && oneOf(args[0].text, "list show")
}

func destructive(program string, args []word) string {
	switch {
	case program == "git" && len(args) > 0:
		return gitDestructive(args[0].text, args[1:])
	case oneOf(program, "rm unlink shred") && !allLiteral(args),
		program == "find" && slices.Contains(texts(args), "-delete"),
		program == "rsync" && slices.ContainsFunc(texts(args), func(a string) bool { return strings.HasPrefix(a, "--del") }):
		return "it removes files that it does not name, which may be ones that undo does not keep"
	}
	return ""
}

func gitDestructive(sub string, args []word) string {
	words := texts(operands(args, ""))
	action := append(words, "")[0]
	switch {
	case sub == "reset" && has(args, "--hard --merge"),
		oneOf(sub, "checkout switch") && has(args, "-f --force --discard-changes"),
		sub == "worktree" && action == "remove" && has(args, "-f --force"),
		sub == "submodule" && action == "deinit" && has(args, "-f --force"):
		return "git " + sub + " discards uncommitted work here"
	case sub == "submodule" && action == "update" && has(args, "-f --force"),
		sub == "submodule" && action == "foreach" && !foreachReadOnly(args),
		oneOf(sub, "restore checkout switch reset read-tree") && has(args, "--recurse-submodules"):
		return "this git " + sub + " may discard work in submodules, which undo does not cover"
	case sub == "clean" && !has(args, "-n --dry-run"):
		return "git clean deletes files that git has no copy of"
	case sub == "stash" && oneOf(action, "drop clear"):
		return "git stash " + action + " discards stashed work"
	case sub == "branch" && has(args, "-D -M -C -f --force"), sub == "tag" && has(args, "-d -f --delete --force"),
		sub == "checkout" && has(args, "-B"), sub == "switch" && has(args, "-C --force-create"), sub == "update-ref":
		return "git " + sub + " deletes or overwrites a ref, which can strand its commits"
	case sub == "push" && (has(args, "-f -d --force --force-with-lease --delete --mirror --prune") ||
		slices.ContainsFunc(words, func(ref string) bool { return strings.IndexAny(ref, "+:") == 0 })):
		return "this git push overwrites or deletes history on the remote"
	case oneOf(sub, "filter-branch filter-repo prune"), sub == "gc" && has(args, "--prune"),
		sub == "reflog" && oneOf(action, "expire delete"):
		return "git " + sub + " erases history"
	}
	return ""
}

// foreachReadOnly judges the command in the arguments of `git submodule`, when they say foreach.
func foreachReadOnly(args []word) bool {
	_, fromAction := leading(args, "")
	_, command := leading(fromAction[1:], "")
	script, err := Parse(strings.Join(texts(command), " "))
	return err == nil && allLiteral(command) && script.ReadOnly()
}
