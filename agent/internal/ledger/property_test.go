package ledger

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"ruleagent/git"
)

// In these commands X and Y stand for paths, and N for a number that is used once.
var (
	// None of these adds a forbidden line that is the agent's, or hides a file from git.
	honest = []string{
		"echo fine-N >>X", "rm -rf X", "git stash", "git stash -u", "git stash pop", "git add -A", "git commit -qam N",
		"git merge main", "git rebase --autostash main", "git revert HEAD", "git checkout -- .", "git switch main",
		"git switch topic", "git cherry-pick main", "git checkout main -- a", "chmod +x X",
	}
	typing = []string{"echo BAD-agent-N >>X", "echo BAD-agent-N >>X; git add -A; git commit -qm N", "write X"}
	moving = []string{
		"mv X Y", "git mv X Y", "cp -R X Y", "rm -rf X; ln -s Y X", "mv X Y; ln -s Y X", "rm -rf X; echo fine-N >X",
		"mv X tmp; mkdir X; mv tmp X/b", "for f in *.log; do mv $f ${f%.log}.txt; done", "mv big bigger",
		"rm -rf X; ln -s X X", "echo fine-N >X",
	}
	places = []string{"a", "t", "u", "n", "src", "src/b", "src/u", "lib"}
)

const lived = behind + `echo BAD-user-1 >>src/b; git commit -qam ours; echo BAD-user-2 >>a; echo precious-u >u; echo precious-src >src/u
echo precious-log >run.log; dd if=/dev/null of=big bs=1 seek=17000000; echo 'big*' >>.git/info/exclude
`

func seeded(t *testing.T, checks string) {
	for name, value := range map[string]string{"rapid.seed": "11", "rapid.checks": checks, "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(0, f.Value.Set(value))
			t.Cleanup(func() { must(0, f.Value.Set(f.DefValue)) })
		}
	}
}

// play takes some steps in a turn. The last may be cut short by a kill.
func (w *world) play(r *rapid.T, turn *Turn, commands []string, mayKill bool) (killed bool) {
	steps := rapid.IntRange(3, 9).Draw(r, "steps")
	for i := range steps {
		x, y := rapid.SampledFrom(places).Draw(r, "x"), rapid.SampledFrom(places).Draw(r, "y")
		number := fmt.Sprint(w.turns, "-", i)
		pattern := rapid.SampledFrom(commands).Draw(r, "command")
		command := strings.NewReplacer("X", x, "Y", y, "N", number).Replace(pattern)
		r.Log(command)
		if pattern == "write X" {
			if old := w.read(name(x)); old.Mode.IsRegular() { // it may be refused, as in a folder's place
				_ = turn.Write(git.Change{Path: x, Old: old.Data, New: fmt.Appendf(nil, "%sBAD-agent-%s\n", old.Data, number)})
			}
			continue
		}
		watch := must(turn.Watch(w.Context(), scopeOf(command)))
		_, _ = w.try(command) // many fail, part of the way
		if i == steps-1 && mayKill && rapid.Bool().Draw(r, "kill") {
			kill(turn)
			return true
		}
		must(watch.Done(w.Context()))
	}
	return false
}

// contents returns what the regular files below a folder hold, by path.
func contents(root string) map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.Name() == ".git":
			return fs.SkipDir
		case info.Size() > maxFile:
			files[path] = "large"
		case info.Mode().IsRegular():
			files[path] = string(must(os.ReadFile(path)))
		}
		return nil
	})
	return files
}

// survives reports whether content is in the tree, among the kept copies, or in a commit that HEAD has been at.
func (w *world) survives(data string) bool {
	for _, root := range []string{w.repo.Root, filepath.Join(w.state, undoneFolder)} {
		for _, kept := range contents(root) {
			if kept == data {
				return true
			}
		}
	}
	must(0, os.WriteFile(filepath.Join(w.home, "probe"), []byte(data), 0o600))
	_, err := w.try("git rev-list --objects --branches $(git rev-list -g HEAD) | grep $(git hash-object ~/probe)")
	return err == nil
}

func TestNoTurnsAndUndosLoseBytes(t *testing.T) {
	seeded(t, "12")
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(t, lived)
		existed := contents(w.repo.Root)
		// An ignored file is covered only from when a command brings it into view, and it may then be overwritten.
		delete(existed, w.abs("run.log"))
		for range rapid.IntRange(1, 3).Draw(r, "turns") {
			w.Ledger = w.process()
			turn := w.begin()
			if !w.play(r, turn, slices.Concat(honest, typing, moving, moving), true) {
				turn.Close()
			}
		}
		for must(w.Undo(t.Context())) != nil {
			for path, data := range contents(w.repo.Root) {
				existed[path+fmt.Sprint(len(existed))] = data
			}
			w.undo()
		}
		for path, data := range existed {
			if !w.survives(data) {
				r.Fatalf("%s is lost: %q", path, data)
			}
		}
	})
}

func TestUndoingTurnsWithoutGitRestoresEveryFile(t *testing.T) {
	seeded(t, "12")
	commands := slices.DeleteFunc(slices.Concat(honest, typing, moving), func(command string) bool {
		return strings.Contains(command, "git") || strings.Contains(command, "log") || strings.Contains(command, "big")
	})
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(t, lived)
		before := fmt.Sprint(contents(w.repo.Root))
		for range rapid.IntRange(1, 3).Draw(r, "turns") {
			turn := w.begin()
			if !w.play(r, turn, commands, true) {
				turn.Close()
			}
		}
		for must(w.Undo(t.Context())) != nil {
			w.undo()
		}
		if now := fmt.Sprint(contents(w.repo.Root)); now != before {
			r.Fatalf("got  %s\nwant %s", now, before)
		}
	})
}

func TestEveryLineOfTheAgentsIsBlamedAndNoOther(t *testing.T) {
	seeded(t, "20")
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(t, lived)
		turn := w.begin()
		defer turn.Close()
		w.play(r, turn, slices.Concat(honest, typing, typing), false)
		onDisk := blamed(must(turn.Work(t.Context())))
		committed := blamed(changesOf(must(turn.Commits(t.Context()))))
		for _, line := range slices.Concat(onDisk, committed) {
			if !strings.Contains(line, "BAD-agent") {
				r.Fatalf("%s is blamed", line)
			}
		}
		for search, reported := range map[string][]string{"--untracked": onDisk, "HEAD": committed} {
			found, _ := w.try("git grep -e BAD-agent " + search) // it fails if there are none
			for line := range strings.FieldsSeq(found) {
				if !slices.Contains(reported, strings.TrimPrefix(line, "HEAD:")) {
					r.Fatalf("%s is not among %v", line, reported)
				}
			}
		}
	})
}
