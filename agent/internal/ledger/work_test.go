package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ruleagent/git"
)

// On main, a colleague has added a forbidden line to a, and another file. HEAD is the branch topic.
const behind = seed + `git branch topic; sed -i.x s/^1/BAD-theirs/ a; rm a.x; echo BAD-theirs >t; git add .; git commit -qm theirs
git switch -q topic
`

const (
	ours     = "echo BAD-user >>a; git commit -qam ours\n"
	conflict = "sed -i.x s/^1/ours/ a; rm a.x; git commit -qam ours\n"
	removed  = "echo BAD-old >>a; git commit -qam add; seq 8 >a; git commit -qam remove; sed -i.x s/^4/four/ a; rm a.x; git commit -qam two\n"
	typed    = "echo BAD-agent >>a"
)

func TestALineIsTheAgentsUnlessItWasThereOrCameFromACommit(t *testing.T) {
	for _, c := range []struct {
		name, before, commands  string // commands are separated by |
		work, onDisk, inCommits string
	}{
		{"typed", "echo BAD-user >>a", typed, "a", "a:BAD-agent", ""},
		{"a switch", "", "git switch main", "", "", ""},
		{"a switch by a script", "echo 'git switch main' >~/s", "sh ~/s", "", "", ""},
		{"a merge", ours, "git merge main", "", "", ""},
		{"a merge and more", ours, "git merge main && echo 9 >>src/b", "a src/b", "", ""},
		{"a line chained to a merge", "", "git merge main && " + typed, "a", "a:BAD-agent", ""},
		{"a rebase", ours, "git rebase main", "", "", ""},
		{"a rebase and more", ours, "git rebase main && true", "a", "", ""},
		{"a cherry-pick", ours, "git cherry-pick main", "", "", ""},
		{"a cherry-pick into its own work", "", typed + "|git commit -qam x|git cherry-pick main", "a", "a:BAD-agent", "a:BAD-agent"},
		{"a squash", ours, "git merge --squash main && true|git commit -qm x", "a", "", ""},
		{"a pull", "git clone -q -b main . ~/up; cd ~/up; echo BAD-up >>t; git commit -qam up", "git pull -q ~/up main && true", "", "", ""},
		{"a revert", removed, "git revert HEAD^", "", "", ""},
		{"a revert and more", removed, "git revert HEAD^ && true", "a", "", ""},
		{"a revert with no commit", removed, "git revert -n HEAD^ && true|git commit -qm x", "a", "", ""},
		{"a file from a commit", removed, "git checkout HEAD~2 -- a && true", "", "", ""},
		{"a line that history once had", removed, "git merge main && echo BAD-old >>a", "a", "a:BAD-old", ""},
		{"the user's stash", "echo BAD-user >>a; echo BAD-user >u; git stash -qu", "git stash pop && true", "", "", ""},
		{"the user's work through an update", "echo BAD-user >>a", "git stash|git merge main|git stash pop", "", "", ""},
		{"both through an update", "echo BAD-user >>a", typed + "|git stash|git merge main|git stash pop", "a", "a:BAD-agent", ""},
		{"both through an autostash", "echo BAD-user >>a", typed + "|git rebase --autostash main", "a", "a:BAD-agent", ""},
		{"stashed as it is typed", "", typed + "; git stash|git stash pop", "a", "a:BAD-agent", ""},
		{"a conflict resolved", conflict, "git merge main|git show main:a >a|git commit -qam x", "", "", ""},
		{"a conflict resolved badly", conflict, "git merge main|git show main:a >a; " + typed + "|git commit -qam x", "a", "a:BAD-agent", "a:BAD-agent"},
		{"taken back", "", typed + "|git checkout -- a", "", "", ""},
		{"a sparse checkout", "mkdir gen; touch gen/g; chmod 600 gen/g; git add .; git commit -qm g", "git sparse-checkout set src", "", "", ""},
		{"the user's work committed", "echo BAD-user >>a; git add a; echo BAD-more >>a", "git commit -qm x|git commit -qam y", "", "", ""},
		{"the user's commit amended", ours, "echo 9 >>a; git commit -qa --amend -m other", "a", "", ""},
		{"committed, then mended on disk", "", typed + "; git commit -qam x|seq 8 >a", "", "", "a:BAD-agent"},
		{"committed and mended at once", "", typed + "; git commit -qam x; seq 8 >a", "", "", "a:BAD-agent"},
		{"staged, mended and committed", "", typed + "; git add a|seq 8 >a|git commit -qm x", "", "", "a:BAD-agent"},
		{"mended in a later commit", "", typed + "; git commit -qam x|seq 8 >a; git commit -qam y", "", "", ""},
		{"reset away", "", typed + "; git commit -qam x|git reset -q --hard HEAD^", "", "", ""},
		{"on a branch, then merged", "", "git switch -qc x; " + typed + "; git commit -qam x; git switch -q topic|git merge x", "a", "a:BAD-agent", "a:BAD-agent"},
		{"pushed and pulled", "git clone -q --bare . ~/up", typed + "; git commit -qam x; git push -q ~/up topic; git pull -q ~/up topic", "a", "a:BAD-agent", "a:BAD-agent"},
		{"pushed and pulled, whatever grep's settings", "git clone -q --bare . ~/up; git config grep.patternType fixed", typed + "; git commit -qam x; git push -q ~/up topic; git pull -q ~/up topic", "a", "a:BAD-agent", "a:BAD-agent"},
		{"a lost commit found", ours + "git reset -q --hard HEAD^", "git reset -q --hard HEAD@{1}", "", "", ""},
		{"a rename with an edit", ours, "mv a z; echo 9 >>z", "a>z", "", ""},
		{"two renames", ours, "mv a y|seq 20 50 >>y|mv y z|git add -A; git commit -qm x", "a>z", "", ""},
		{"a copy, then a removal", ours, "cp a z|rm a", "a>z", "", ""},
		{"moved over another", ours, "mv a src/b; echo 9 >>src/b", "a src/b", "", ""},
		{"moved, and the old name used again", ours, "mv a z; echo other >a", "a z", "", ""},
		{"a copy whose original grows", ours, "cp a z; echo 9 >>a", "a z", "z:BAD-user", ""},
		{"staged and mended at once", "", typed + "; git add a; seq 8 >a|git commit -qm x", "", "", "a:BAD-agent"},
		{"a copy", ours, "cp a z", "z", "z:BAD-user", ""},
		{"there and back", ours, "mv a z|mv z a", "", "", ""},
		{"renamed, then removed", "", "mv a z|rm z", "a", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, behind+c.before)
			turn := w.begin()
			defer turn.Close()
			for command := range strings.SplitSeq(c.commands, "|") {
				effect := w.run(turn, command)
				if got := blamed(changesOf(effect.Commits)); got != nil && !strings.Contains(c.commands, typed) {
					t.Errorf("%s is blamed for committing %s", command, got)
				}
			}
			work := must(turn.Work(t.Context()))
			w.equal([][]string{listed(work), blamed(work), blamed(changesOf(must(turn.Commits(t.Context()))))},
				fmt.Sprintf("[[%s] [%s] [%s]]", c.work, c.onDisk, c.inCommits))
		})
	}
}

func TestWorkOfOnePathFollowsItsRename(t *testing.T) {
	w := newWorld(t, seed)
	turn := w.begin()
	defer turn.Close()
	w.equal(listed(w.run(turn, "mv a z; touch other").Changes), "[other a>z]")
	w.equal(listed(must(turn.Work(t.Context(), "a", "z", "never"))), "[a>z]")
	staged, worked := turn.SinceStart(git.Change{Path: "z", New: []byte("x")})
	w.equal([]any{staged.From, len(staged.Old), worked}, "[a 16 true]")
	_, worked = turn.SinceStart(git.Change{Path: "src/b"})
	w.equal(worked, "false")
}

func TestASaveOfTheUsersExcusesOnlyTheLinesThatItAdds(t *testing.T) {
	w := newWorld(t, seed)
	turn := w.begin()
	defer turn.Close()
	w.run(turn, typed)
	for _, command := range []string{"true", "echo 9 >>a", "git commit -qam x"} {
		w.sh("echo BAD-user-$$ >>a")
		w.run(turn, command)
		w.equal(blamed(must(turn.Work(t.Context()))), "[a:BAD-agent]")
	}
	w.equal(blamed(changesOf(must(turn.Commits(t.Context())))), "[a:BAD-agent]")
}

func TestOnlyTheUsersWorkCountsAsDiscarded(t *testing.T) {
	w := newWorld(t, seed+"echo mine >>a")
	turn := w.begin()
	defer turn.Close()
	w.run(turn, "echo x >>src/b")
	w.equal(w.run(turn, "git checkout -- .").Discarded, "[a]")
}

func TestWorkThatAnEarlierTurnStashedComesBackAsTheAgents(t *testing.T) {
	for _, pop := range []string{"git stash pop", "git merge main && git stash pop"} {
		w := newWorld(t, behind)
		w.turn(typed)
		w.turn("git stash")
		turn := w.begin()
		w.run(turn, pop)
		w.equal(blamed(must(turn.Work(t.Context()))), "[a:BAD-agent]")
		turn.Close()
	}
}

func TestAdoptionLeavesWhatTheUserHasTakenOver(t *testing.T) {
	for _, c := range []struct{ name, agent, user, standing, blamed string }{
		{"untouched", typed, "", "[a]", "[a:BAD-agent]"},
		{"committed by the agent", typed + "; git commit -qam x", "", "[a]", "[a:BAD-agent]"},
		{"saved", typed, "echo mine >>a", "[a]", "[]"},
		{"committed", typed, "git commit -qam mine", "[a]", "[]"},
		{"undone", typed, "undo", "[]", "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, seed)
			w.turn(c.agent, "echo BAD-other >n")
			if c.user == "undo" {
				w.undo()
			} else {
				w.sh(c.user)
			}
			turn := w.begin()
			defer turn.Close()
			w.equal(must(turn.Adopt(t.Context(), []string{"a"}, 0)), c.standing)
			w.equal(blamed(must(turn.Work(t.Context()))), c.blamed)
			w.equal(turn.Changed(), "false")
		})
	}
}

func TestUncommittedDoubtsWhatMayBeTheUsers(t *testing.T) {
	for _, c := range []struct{ name, before, command, later, want string }{
		{"its own", "echo mine >u", "echo 9 >>a; mv src lib; ln -s lib src", "", "[a: lib/b: src: src/b:]"},
		{"converted line ends", "git config core.autocrlf true; rm a; git checkout -q a", `printf '9\r\n' >>a`, "", "[a:]"},
		{"changed before", "echo mine >>a", "echo 9 >>a", "", "[a:also holds]"},
		{"changed since", "", "echo 9 >>a", "echo mine >>a", "[a:also holds]"},
		{"staged", "echo mine >>a; git add a; seq 8 >a", "echo 9 >>a", "", "[a:is staged]"},
		{"from the stash", "echo mine >>a; git stash -q", "git stash pop && echo 9 >>a", "", "[a:took in]"},
		{"an untracked file renamed", "echo mine >notes", "mv notes notes.md", "", "[notes.md:was notes,]"},
		{"a changed file renamed", "echo mine >>a", "mv a z", "", "[a:also holds z:was a,]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, seed+c.before)
			w.turn(c.command)
			w.sh(c.later)
			var got []string
			for _, p := range must(w.Uncommitted(t.Context(), "s")) {
				words := append(strings.Fields(p.Doubt), "", "", "")
				got = append(got, p.Path+":"+strings.TrimSpace(words[1]+" "+words[2]))
			}
			w.equal(got, c.want)
		})
	}
}

// BenchmarkWatch sets the tracking of one command beside git status, on 50,000 files of which ten have changed.
func BenchmarkWatch(b *testing.B) {
	w := newWorld(b, "git init -q; echo node_modules >.gitignore")
	for i := range 70_000 {
		file := w.abs(name(fmt.Sprintf("p%d/q%d/f%d.go", i%50, i%1000, i)))
		if i >= 50_000 {
			file = w.abs(name(fmt.Sprintf("node_modules/m%d/f%d.js", i%1000, i)))
		}
		must(0, os.MkdirAll(filepath.Dir(file), 0o755))
		must(0, os.WriteFile(file, []byte(strings.Repeat(fmt.Sprintln("line", i), 30)), 0o644))
	}
	w.sh("sleep 2; git add .; git commit -qm x; git gc -q; for i in 0 1 2 3 4 5 6 7 8 9; do echo >>p$i/q$i/f$i.go; done")
	track := func(t *Turn, scope Scope) {
		watch := must(t.Watch(b.Context(), scope))
		must(0, os.WriteFile(w.abs("p0/q0/f0.go"), fmt.Append(nil, t.history.steps), 0o644))
		must(watch.Done(b.Context()))
	}
	turn := w.begin()
	defer turn.Close()
	track(turn, Scope{})
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"git status", func() { w.sh("git status --porcelain") }},
		{"Watch and Done", func() { track(turn, Scope{}) }},
		{"the first in a process", func() {
			fresh := w.process().Begin(About{})
			track(fresh, Scope{})
			fresh.Close()
		}},
		{"20,000 protected and ignored", func() {
			track(turn, Scope{Dirs: []string{"node_modules"}, Covers: func(string) bool { return true }})
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}

func TestTheUsersLineStaysTheirsThroughAKilledRenameAndARevert(t *testing.T) {
	for _, rename := range []string{"mv n m", "cp n m; rm n", "mv n m; ln -s m n", "mv n x; mkdir n; mv x n/m", "mv n a"} {
		for _, between := range []string{"true", "git add -A; git commit -qm more"} {
			t.Run(rename+" and "+between, func(t *testing.T) {
				w := newWorld(t, seed)
				w.turn("seq 20 40 >n; git add n; git commit -qm made")
				w.sh("echo BAD-mine >>n")
				killed := w.begin()
				must(killed.Watch(t.Context(), Scope{}))
				w.sh(rename)
				kill(killed)
				turn := w.begin()
				defer turn.Close()
				must(turn.Adopt(t.Context(), nil, 2))
				for _, command := range []string{between, "git revert --no-edit HEAD"} {
					effect := w.run(turn, command)
					w.equal(blamed(append(changesOf(effect.Commits), must(turn.Work(t.Context()))...)), "[]")
					w.equal(blamed(changesOf(must(turn.Commits(t.Context())))), "[]")
				}
			})
		}
	}
}
