package guard_test

import (
	"encoding/json"
	"strings"
	"testing"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/ledger"
	"ruleagent/agent/internal/testdata/testrepo"
	"ruleagent/agent/internal/workspace"
	"ruleagent/git"
	"ruleagent/rules"
)

var project = map[string]string{
	"AGENTS.md": strings.ReplaceAll(`- No printing. <!-- agent:forbid 'print\(' in '*.py' -->
- Keep generated code. <!-- agent:protect 'gen/**' -->
- Never force-push. <!-- agent:forbid-command 'git push -f' -->
`, "'", "`"),
	"web/AGENTS.md": "- Be brief.\n", "a.py": "x = 1\n", "gen/a": "made\n", ".env": "A=1\n",
}

// author drives a guard as a front end would, with no model.
type author struct {
	*testing.T
	*guard.Guard
	work *ledger.Turn
}

func newAuthor(t *testing.T) *author {
	w := testrepo.New(t, project)
	book := ledger.Open(w.Repo, w.Loader.Home, w.State())
	work := book.Begin(ledger.About{Session: "s", Turn: 1})
	t.Cleanup(work.Close)
	g := &guard.Guard{
		Workspace: w, State: &guard.State{}, Turn: work,
		Rules:   func(pending ...rules.Use) workspace.View { return w.Resolve(rules.Situation{Uses: pending}) },
		Session: func() (*ledger.Turn, error) { return book.Session("s") },
	}
	g.State.Sending(g.Rules().Resolution)
	return &author{t, g, work}
}

func (a *author) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *author) beforeWrite(path, content string) guard.Verdict {
	c, err := a.Workspace.Draft(path)
	a.must(err)
	c.New = []byte(content)
	v, err := a.Before(a.Context(), guard.Action{Uses: a.Workspace.Uses(rules.Written, path), Change: c})
	a.must(err)
	return v
}

func (a *author) beforeCommand(line string) guard.Verdict {
	cmd, err := guard.ReadCommand(a.Workspace, line)
	a.must(err)
	v, err := a.Before(a.Context(), guard.Action{Uses: cmd.Uses, Command: cmd})
	a.must(err)
	return v
}

func (a *author) run(line string) guard.Verdict {
	watch, err := a.work.Watch(a.Context(), ledger.Scope{})
	a.must(err)
	testrepo.Shell(a.T, a.Workspace.Repo.Root, line)
	effect, err := watch.Done(a.Context())
	a.must(err)
	v, err := a.After(a.Context(), nil, effect.Changes, effect.Commits)
	a.must(err)
	return v
}

// restart passes the state through JSON, as between two processes.
func (a *author) restart() {
	data, err := json.Marshal(a.State)
	a.must(err)
	a.State = &guard.State{}
	a.must(json.Unmarshal(data, a.State))
}

const allow, ask, hold, deny = "allow", "ask", "hold", "deny"

func (a *author) decides(what string, v guard.Verdict, want string) {
	a.Helper()
	got := allow
	switch {
	case v.Denies():
		got = deny
	case len(v.Unseen) > 0:
		got = hold
	case len(v.Waivers) > 0 || v.Reason != "":
		got = ask
	}
	if got != want {
		a.Errorf("%s: got %+v, want %s", what, v, want)
	}
}

func TestVerdictsBeforeAnAction(t *testing.T) {
	a := newAuthor(t)
	a.decides("a clean edit", a.beforeWrite("a.py", "x = 2\n"), allow)
	a.decides("a forbidden line", a.beforeWrite("a.py", "print(1)\n"), deny)
	a.decides("a waiver", a.beforeWrite("a.py", "print(1) # agent:allow output\n"), ask)
	a.decides("a rule file", a.beforeWrite("AGENTS.md", "free"), ask)
	a.decides("a secret", a.beforeWrite(".env", "A=2"), ask)
	a.decides("git's files", a.beforeWrite(".git/hooks/x", "x"), deny)
	for line, want := range map[string]string{
		"ls": allow, "git push -f": deny, "rm -r gen": deny, "cp web/a gen": deny, "git reset --hard": ask,
		"cat .env": ask, "echo x > web/a": hold,
		"cat .*": ask, `cat ".e"*`: ask, "wc -l *": allow, `grep -c ".*" a.py`: allow, `git log --grep '.*'`: allow,
		`find . -name "*"`: allow, "git rm 'gen/*'": deny,
	} {
		a.decides(line, a.beforeCommand(line), want)
	}
}

func TestARuleHoldsWritesUntilItIsSentEvenAcrossProcesses(t *testing.T) {
	a := newAuthor(t)
	a.decides("the first", a.beforeWrite("web/a", "x"), hold)
	a.restart()
	a.decides("another", a.beforeWrite("web/b", "x"), hold)
	a.State.Sending(a.Rules(a.Workspace.Uses(rules.Written, "web/a")...).Resolution)
	a.restart()
	a.decides("once it is sent", a.beforeWrite("web/a", "x"), allow)
}

func TestRulesThatDoNotFitTogetherHoldNoWriteForEver(t *testing.T) {
	a := newAuthor(t)
	for _, folder := range []string{"one", "two"} {
		testrepo.Shell(t, a.Workspace.Repo.Root, "mkdir "+folder+"; seq -f '- Rule %g of "+folder+".' 25 >"+folder+"/AGENTS.md")
	}
	a.Rules = func(pending ...rules.Use) workspace.View {
		return a.Workspace.Resolve(rules.Situation{Uses: pending, Budget: 800})
	}
	both := workspace.UsesOf(rules.Written, []string{"one/a", "two/a"})
	for _, want := range []string{hold, allow} {
		a.decides("the first", a.beforeWrite("one/a", "x"), want)
		a.decides("the second", a.beforeWrite("two/a", "x"), want)
		a.State.Sending(a.Rules(both...).Resolution)
	}
}

func TestAWaiverIsAskedAboutOnce(t *testing.T) {
	a := newAuthor(t)
	const yes, no = "print(1) # agent:allow output\n", "print(1) # agent:allow I want to\n"
	v := a.beforeWrite("a.py", yes)
	a.State.Waived = append(a.State.Waived, guard.WaiverKey(v.Waivers[0]))
	a.decides("approved", a.Settle(v), allow)
	a.decides("declined", a.Settle(a.beforeWrite("a.py", no)), deny)
	a.restart()
	a.decides("approved before", a.beforeWrite("a.py", yes), allow)
	a.decides("declined before", a.beforeWrite("a.py", no), deny)
}

func TestACommitIsJudgedByWhatItHolds(t *testing.T) {
	a := newAuthor(t)
	a.decides("staging it", a.run("echo 'print(1)' >>a.py && git add a.py"), deny)
	a.decides("mending the disk", a.run("echo 'x = 2' >a.py"), allow)
	a.decides("committing the index", a.beforeCommand("git commit -m x"), deny)
	a.decides("staging another file", a.beforeCommand("git add gen && git commit -m x"), deny)
	a.decides("staging the repair", a.beforeCommand("git add a.py && git commit -m x"), allow)
	a.decides("a script's commit", a.run("git commit -qm x"), deny)
	v := a.finish()
	if outcomes, _, owed := a.Close(v); !v.Denies() || outcomes[0].Result != guard.Failed || len(owed) != 1 {
		t.Errorf("%+v\n%+v, %v", v, outcomes, owed)
	}
	a.decides("committing the repair", a.run("git commit -qam mend"), allow)
	a.decides("the end", a.finish(), allow)
}

func TestALineThatAnotherVersionHadIsNotTheAuthors(t *testing.T) {
	a := newAuthor(t)
	c := git.Change{Path: "a.py", Old: []byte("x\n"), New: []byte("print(1)\nprint(2)\n"), Known: [][]byte{[]byte("print(1)\n")}}
	v, err := a.Before(t.Context(), guard.Action{Change: &c})
	if err != nil || len(v.Violations) != 1 || v.Violations[0].Line != 2 {
		t.Errorf("%+v, %v", v, err)
	}
}

func TestARemovedCheckIsLostAndHoldsOncePinned(t *testing.T) {
	a := newAuthor(t)
	before := a.Rules()
	a.run("rm AGENTS.md")
	a.State.Pins = a.Lost(before, []string{"AGENTS.md"})
	a.restart()
	a.decides("with the rule gone", a.beforeWrite("a.py", "print(1)\n"), deny)
}

func TestAnAuditAppliesTheChecksOfBothStates(t *testing.T) {
	a := newAuthor(t)
	testrepo.Shell(t, a.Workspace.Repo.Root, "git switch -qc topic && git rm -q AGENTS.md && echo 'print(1)' >>a.py && git commit -qam x")
	for want, r := range []guard.Range{{}, {Base: "main"}} {
		if report, err := guard.Audit(t.Context(), a.Workspace, r); err != nil || len(report.Violations) != want {
			t.Errorf("%+v: %+v, %v", r, report, err)
		}
	}
}

func TestAProposalIsTriedWithTheCodeThatEnforces(t *testing.T) {
	a := newAuthor(t)
	c := rules.Check{Kind: rules.Forbid, Arg: `x = `, In: []string{"*.py"}}
	if covered, tripped, err := guard.Try(t.Context(), a.Workspace, c, "y = 1", "x = 2"); err != nil || covered != 1 || tripped != 1 {
		t.Errorf("%d, %d, %v", covered, tripped, err)
	}
	c.Arg = `a\nb`
	if _, _, err := guard.Try(t.Context(), a.Workspace, c, "a", "a\nb"); err == nil {
		t.Error("a pattern that spans lines was accepted")
	}
}
