package ledger

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ruleagent/git"
)

// world is a repository with its ledger, away from the user's own settings.
type world struct {
	testing.TB
	*Ledger
	turns int
}

const seed = `git init -q; mkdir src; seq 8 >a; echo b >src/b; echo '*.log' >.gitignore; git add .; git commit -qm first
`

func newWorld(t testing.TB, script string) *world {
	if runtime.GOOS == "windows" {
		t.Skip("the fixtures need a POSIX shell, modes and symlinks")
	}
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	home, root := filepath.Join(dir, "home"), filepath.Join(dir, "repo")
	must(0, os.Mkdir(home, 0o755))
	must(0, os.Mkdir(root, 0o755))
	settings := "[user]\nname=T\nemail=t@example.com\n[init]\ndefaultBranch=main\n[gc]\nauto=0\n[protocol \"file\"]\nallow=always\n"
	must(0, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(settings), 0o644))
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true"}
	w := &world{TB: t, Ledger: Open(&git.Repo{Root: root, Env: env}, home, filepath.Join(dir, "state"))}
	w.sh(script)
	w.Ledger = w.process()
	return w
}

// process opens the ledger anew, as another process would.
func (w *world) process() *Ledger {
	repo := must(git.Open(w.repo.Root))
	repo.Env = w.repo.Env
	return Open(repo, w.home, w.state)
}

func (w *world) try(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir, cmd.Env = w.repo.Root, w.repo.Env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (w *world) sh(script string) string {
	w.Helper()
	out, err := w.try(script)
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (w *world) begin() *Turn {
	w.turns++
	return w.Begin(About{Session: "s", Turn: w.turns, Title: fmt.Sprint("turn ", w.turns)})
}

// scopeOf stands in for the shell parser.
func scopeOf(command string) (scope Scope) {
	only := true
	for part := range strings.SplitSeq(strings.ReplaceAll(command, "&&", ";"), ";") {
		words := append(strings.Fields(part), "", "")
		brings := slices.Contains(strings.Fields("merge rebase pull cherry-pick revert stash checkout switch show"), words[1])
		scope.Git = scope.Git || words[0] == "git" && brings
		only = only && (words[0] == "git" && (brings || words[1] == "add" || words[1] == "commit"))
	}
	scope.OnlyGit = scope.Git && only
	return scope
}

// run watches a command, which may fail.
func (w *world) run(t *Turn, command string) Effect {
	watch := must(t.Watch(w.Context(), scopeOf(command)))
	if out, err := w.try(command); err != nil {
		w.Logf("%s: %v\n%s", command, err, out)
	}
	return must(watch.Done(w.Context()))
}

// turn plays a whole turn.
func (w *world) turn(commands ...string) {
	t := w.begin()
	defer t.Close()
	for _, command := range commands {
		w.run(t, command)
	}
}

// kill leaves a turn as kill -9 would: its locks go, and nothing else happens.
func kill(t *Turn) {
	if t.release != nil {
		t.release()
	}
}

func (w *world) undo() *Undo {
	w.Helper()
	u := must(w.process().Undo(w.Context()))
	if u == nil {
		w.Fatal("there is nothing to undo")
	}
	must(0, u.Apply())
	return u
}

// tree describes every file and folder, with its mode and content.
func (w *world) tree() string {
	return w.sh(`find . -name .git -prune -o -exec ls -ld {} + | awk '{print $1, $9, $10, $11}' | sort
		find . -name .git -prune -o -type f -exec cksum {} + | sort`)
}

// blamed applies the one rule to a forbidden word: it lists the lines with BAD that are in no earlier version.
func blamed(changes []git.Change) (lines []string) {
	for _, c := range changes {
		for line := range strings.Lines(string(c.New)) {
			had := func(version []byte) bool { return strings.Contains("\n"+string(version), "\n"+line) }
			if strings.Contains(line, "BAD") && !had(c.Old) && !slices.ContainsFunc(c.Known, had) {
				lines = append(lines, c.Path+":"+strings.TrimSpace(line))
			}
		}
	}
	return lines
}

func changesOf(commits []git.Commit) (changes []git.Change) {
	for _, c := range commits {
		changes = append(changes, c.Changes...)
	}
	return changes
}

// listed gives the changed paths, with a rename as OLD>NEW.
func listed(changes []git.Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, strings.TrimPrefix(c.From+">"+c.Path, ">"))
	}
	return paths
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) equal(got any, want string) {
	w.Helper()
	if text := fmt.Sprint(got); text != want {
		w.Errorf("got  %s\nwant %s", text, want)
	}
}

func (w *world) has(got any, want string) {
	w.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, want) {
		w.Errorf("%q is not in: %s", want, text)
	}
}
