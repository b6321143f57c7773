package shell

import (
	"fmt"
	"testing"
)

func TestRestores(t *testing.T) {
	const only, mixed, none = "true true", "true false", "false false"
	each(t, map[string]string{
		"git merge x": only, "git revert HEAD": only, "git stash": only, "git stash pop 2>&1 | tail -3": only,
		"git checkout HEAD~ -- a": only, "cd d && git restore a": only, "git sparse-checkout set src": only,
		"git fetch && git rebase o/main && git push; git status": only, "git reset --hard": only, "git am p": only,
		"GIT_EDITOR=true git -c a=b rebase --continue": only, "git cherry-pick -x a": only, "git bisect good": only,
		"git show HEAD:a > a": only, "git -C d cat-file -p HEAD:a >a": only, "sh -c 'git pull'": only,
		"git add -A; git commit -m x; git switch y; sed -n 1p a": only,

		"git merge x && echo bad >> a": mixed, "git merge x >$f": mixed, "git pull; make": mixed, "git pull; ./cat": mixed,
		"git rebase -x make main": mixed, "git bisect run make": mixed, "git stash; git apply p": mixed,
		"git pull; git rm a": mixed, "git pull; sh -c '('": mixed, "git show HEAD:a >a; sed -i s/a/b/ a": mixed,

		"git status": none, "git stash list": none, "git commit -am x": none, "git show HEAD:a": none, "git": none,
		"git show --format=bad:text >a": none, "git show HEAD >a": none, "{ git show HEAD:a; echo bad; } >a": none,
		`echo "$(git show HEAD:a) bad" >a`: none, "git show HEAD:a | sed s/a/b/ >a": none, ">a": none, "git >a": none,
	}, func(s *Script) any { return fmt.Sprint(s.Restores()) })
}

func TestCommit(t *testing.T) {
	each(t, map[string]string{
		"git status; echo git commit":                    "none",
		"git commit":                                     `[] ""`,
		"git commit -am 'a b'":                           `all [] "a b"`,
		"git commit --all --message=a -m b":              `all [] "a\n\nb"`,
		"git commit -mall":                               `[] "all"`,
		"git commit -m -a":                               `[] "-a"`,
		"git commit -uall -Sabc --allow-empty --amend a": `[a] ""`,
		"git commit --author 'A <a>' -qm x a -- -a":      `[a -a] "x"`,
		"git commit -F msg":                              `[] ""`,
		`git commit -m a -m "$b"`:                        `[] ""`,
		`git commit -m "$(date)"`:                        `chained [] ""`,
		"git commit -m":                                  `[] ""`,
		"git add -A && git commit -m x":                  `all [] "x"`,
		"cd d; git add -u; git commit":                   `all [] ""`,
		"git add ./ && git commit":                       `all [./] ""`,
		"cd d && git add . && git -C e commit f":         `[d d/e/f] ""`,
		"git add -A src; git commit; git add b":          `[src] ""`,
		"git add -n .; git commit":                       `[] ""`,
		"git diff | head; A=b git -c c=d commit":         `[] ""`,
		"git commit -m x && make":                        `[] "x"`,
		"make && git commit":                             `chained [] ""`,
		"echo x >a; git commit -a":                       `all chained [] ""`,
		"git commit -am a; git commit -m b":              `chained [] "b"`,

		"git commit -m \"$(cat <<'EOF'\nfix: $a \"b\" \\n\n\nBody\nEOF\n)\"": `[] "fix: $a \"b\" \\n\n\nBody"`,
		"git commit -m \"$(cat <<EOF\nplain\nEOF\n)\"":                       `[] ""`,
		"git commit -m \"$(cat <<EOF\nfix $a\nEOF\n)\"":                      `[] ""`,
	}, func(s *Script) any {
		c, found := s.Commit()
		if !found {
			return "none"
		}
		text := fmt.Sprintf("%v %q", c.Paths, c.Message)
		if c.Chained {
			text = "chained " + text
		}
		if c.All {
			text = "all " + text
		}
		return text
	})
}
