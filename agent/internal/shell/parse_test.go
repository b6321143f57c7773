package shell

import (
	"fmt"
	"strings"
	"testing"
)

func parse(t *testing.T, command string) *Script {
	t.Helper()
	s, err := Parse(command)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// each checks what view gives for each command.
func each(t *testing.T, cases map[string]string, view func(*Script) any) {
	t.Helper()
	for command, want := range cases {
		if got := fmt.Sprint(view(parse(t, command))); got != want {
			t.Errorf("%s\n got %s\nwant %s", command, got, want)
		}
	}
}

// split checks that test holds for each of yes, and for none of no.
func split(t *testing.T, test func(*Script) bool, yes, no []string) {
	t.Helper()
	for i, command := range append(yes, no...) {
		if got := test(parse(t, command)); got != (i < len(yes)) {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func TestACommitIsSeenThroughWrappers(t *testing.T) {
	for _, command := range []string{
		"git -C . commit", "git -c a.b=c --no-pager commit", "env -u B A=1 git commit", "A=1 /usr/bin/git commit",
		`\git 'com'"mit"`, "(git commit) &", "sh -c 'git commit'", `bash -euo pipefail -c "env git commit"`,
		"bash -lc -- 'git commit'", "eval git commit", "command git commit", "time git commit", "nohup nice -n 5 git commit",
		"timeout -s KILL 5s git commit", "xargs -n 1 git commit", "x=$(git commit)", "f() { git commit; }",
		"env -S 'git commit'", "git --git-dir=.git --work-tree . commit", "git \\\n commit", `git $'\x63ommit'`,
	} {
		each(t, map[string]string{command: "[[git commit]]"}, func(s *Script) any { return s.Commands })
	}
}

func TestCommandsComeInOrder(t *testing.T) {
	each(t, map[string]string{
		"a && b | c; d `e`":            "[[a] [b] [c] [e] [d `e`]]",
		"git log --grep commit":        "[[git log --grep commit]]",
		`echo "$x" 'git commit' @{u}`:  `[[echo "$x" git commit @{u}]]`,
		"sudo -u me git push":          "[[sudo -u me git push] [git push]]",
		"command -v git; env":          "[[command -v git] [env]]",
		`find . -exec rm {} \;`:        "[[find . -exec rm {} ;] [rm {}]]",
		`sh -c "git commit -m $x"`:     "[[git commit -m $x]]",
		"cat <<E\n$(a)\ngit commit\nE": "[[cat] [a]]",
		"bash <<'E'\ngit commit\nE":    "[[git commit] [bash]]",
	}, func(s *Script) any { return s.Commands })
}

func TestWritesAndRemoves(t *testing.T) {
	each(t, map[string]string{
		"echo x > n.sql 2>&1 </dev/null":           "[n.sql] []",
		"a >/dev/null &>>'l g' | tee -a t":         "[l g t] []",
		"sed -i.bak s/a/b/ f g; sed s/a/b/ h":      "[f g] []",
		"sed -Ei '' -e s/a/b/ f; perl -pi -e x g":  "[f g] []",
		"cp a b; cp a d/; cp -t e x/a; mv p q dir": "[b d/a e/a dir/p dir/q] [p q]",
		"cd d >log && touch -r ref a; rm -f -- -b": "[log d/a] [d/-b]",
		"(cd d; rm a); cd e | cat; rm b":           "[] [d/a b]",
		"git -C d rm a; git rm --cached b; rm c":   "[] [d/a c]",
		"cd d; rm *.log /t/a ~/b $x; echo >$y":     "[] [d/*.log /t/a ~/b]",
		"sh -c 'cd d; : >a'; : >b; dd if=c of=e":   "[d/a b e] []",
	}, func(s *Script) any { return fmt.Sprint(s.Writes, append(s.Removes, s.Moves...)) })
}

func TestWords(t *testing.T) {
	each(t, map[string]string{
		"cat -n q.sql <in >out": "[in out q.sql]", "./run.sh --file=a.sql $x": "[./run.sh a.sql]", "git -C d add a": "[d/a]",
		`grep '.*' *.go`: `[*.go]`,
		`lint a\ b "c\"\d" '*'.go \[x] ~ ~/e {1..999999999}`: `[a b c"\d *.go [x] ~ ~/e]`,
	}, func(s *Script) any { return s.Words })
}

func TestReadOnly(t *testing.T) {
	split(t, (*Script).ReadOnly, []string{
		"ls -la | head", "cd d && cat $f 2>/dev/null", "git -C d log --oneline -5", "git diff --stat", "git branch -a",
		"find . -name '*.go' | xargs wc -l", "sed -n 1,20p f", "sort -u f | uniq -c", "sh -c 'git status'", "rg -n x",
	}, []string{
		"> x", "cat a >b", "echo $(touch x)", "find . -delete", "sort -uo f f", "sort --out=f", "git diff --output=f",
		"sed -i 1p f", "sed 'w f' g", "uniq a b", "./ls", "PATH=. ls", "env PATH=. ls", "git -c core.pager=x log",
		"git branch x", "git stash", "find . $x", "xargs sort", "$x", "go test", "ls() { :; }", "rg --pre x y", "sh x",
		`sh -c "$x"`, "sh -c '('", "cat <>f", "ls >&f", "find . -{delete,print}", "sudo ls",
		"git --namespace -- -c core.pager=x log",
	})
}

func TestDestructive(t *testing.T) {
	split(t, func(s *Script) bool { return s.Destructive() != "" }, []string{
		"git reset --hard HEAD~", "ls && git -C d clean -fdx", "git stash drop", "git stash clear", "git branch -D x",
		"git push -uf", "git push --force-with-lease=x", "git push o +main", "git push o :x", "git checkout -f x",
		"rm -rf .git", `rm -rf "$d"`, "ls | xargs rm", "find . -delete", `find . -exec rm {} +`, "rm -r {a,b}",
		"git submodule foreach git reset --hard", "git submodule -q foreach --recursive 'git status; git checkout .'",
		`git submodule foreach "$x"`, "git submodule foreach 'echo >f'", "git submodule update --init -f",
		"git restore --recurse-submodules .", "git checkout --recurse x", "git reset --recurse-submodules",
		"git switch --recurse-submodules x", "git -c submodule.recurse=true restore .",
	}, []string{
		"git reset --soft HEAD~", "git clean -nd", "git stash pop", "git branch -d x", "git push -u o a:b", "rm a",
		"git checkout -b fix", "echo git reset --hard", "git commit -m 'reset --hard'", "git push --follow-tags",
		"git submodule update --init", "git fetch --recurse-submodules", "git checkout --no-recurse-submodules x",
	})
}

func TestAPrefixApprovesNothingChainedToIt(t *testing.T) {
	split(t, func(s *Script) bool { return s.Approved([]string{"go test", "git log", ""}) }, []string{
		"go test ./...", "go test -run 'A|B' 2>&1", "go test && git log >/dev/null",
	}, []string{
		"go test && touch x", "go test; touch x", "go test\ntouch x", "go test $(touch x)", "go test > x", "go test | sh",
		"go test `go test`", "go test <(go test)", "A=1 go test", "env A=1 go test", "sudo go test", "./go test",
		"go testx", "go", "git -c core.pager=x log", "export A=1; go test", "go test $A", "{ go test; } >x", "",
		"go test <<E\n$(touch x)\nE",
	})
}

func TestPrefix(t *testing.T) {
	each(t, map[string]string{
		"go test ./...": "go test", "pytest -q": "pytest", "npm run lint -- x": "npm run lint", "./ci.sh a": "./ci.sh",
		"python3 -m pytest": "python3 -m pytest", "make test": "make test", "git status": "git status",
		"python3.12 x.py": "", "bash x": "", "sudo ls": "", "go run .": "", "git -C d log": "", "git": "", "a; b": "",
		"ls >x": "", "git reset --hard": "", "npx x": "", "$x": "", "'a b' c": "", "A=1": "", "''": "",
	}, func(s *Script) any { return s.Prefix() })
}

func TestBadSyntaxIsAnError(t *testing.T) {
	if _, err := Parse("echo 'a"); err == nil || !strings.Contains(err.Error(), "quote") {
		t.Errorf("got %v", err)
	}
}

func FuzzAWriteIsNeverReadOnly(f *testing.F) {
	for _, seed := range []string{"cd d; cp -t a b >c", "env -C d -S 'git -C x rm y'", "find . -exec sh -c `a \\`b\\`` ;"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if s, err := Parse(command); err == nil && s.ReadOnly() && len(s.Writes)+len(s.Removes) > 0 {
			t.Errorf("%q is read-only, with prefix %q, yet changes %v %v", command, s.Prefix(), s.Writes, s.Removes)
		} else if err == nil && s.Prefix() != "" && !s.Approved([]string{s.Prefix()}) {
			t.Errorf("%q is not approved by its own prefix", command)
		}
	})
}
