package guard_test

import (
	"strings"
	"testing"

	"ruleagent/agent/internal/guard"
	"ruleagent/agent/internal/testdata/testrepo"
)

// given changes the repository as its user would, and commits that. A single quote in a rule stands for a backtick.
func (a *author) given(rule, line string) {
	rule = strings.ReplaceAll(rule, "'", "`")
	testrepo.Shell(a.T, a.Workspace.Repo.Root, "echo '"+rule+"' >>AGENTS.md && "+line+" && git add -A && git commit -qm given")
	a.State.Sending(a.Rules().Resolution)
}

func (a *author) finish() guard.Verdict {
	v, err := a.Finish(a.Context(), nil)
	a.must(err)
	return v
}

func TestAMessageCheckOfOneFolderSparesTheCommitsOfOthers(t *testing.T) {
	a := newAuthor(t)
	a.given("", "echo '- Name the part. <!-- agent:message `^web: ` -->' >>web/AGENTS.md")
	a.decides("a commit of each", a.run("git switch -qc topic && echo 1 >>a.py && git commit -qam python && "+
		"echo 1 >web/a && git add web && git commit -qm 'web: a'"), allow)
	v := a.finish()
	a.decides("the end", v, allow)
	if report, err := guard.Audit(t.Context(), a.Workspace, guard.Range{Base: "main"}); err != nil || len(report.Violations) != 0 {
		t.Errorf("%+v, %v", report.Violations, err)
	}
	a.run("echo 2 >web/a && git commit -qam wrong && echo 3 >web/a && git commit -qam 'web: again'")
	v = a.finish()
	report, err := guard.Audit(t.Context(), a.Workspace, guard.Range{Base: "main"})
	if err != nil || len(v.Violations) != 1 || len(report.Violations) != 1 {
		t.Errorf("%+v\n%+v, %v", v.Violations, report.Violations, err)
	}
}

func TestAnOldLineMayComeBackWhileAnotherFindingStands(t *testing.T) {
	a := newAuthor(t)
	a.given("- Avoid TODO. <!-- agent:forbid 'TODO' in '*.py' warn -->", "echo 'print(0)' >a.py")
	a.decides("a warning", a.run("echo '# TODO' >a.py"), allow)
	a.decides("the user's line", a.beforeWrite("a.py", "# TODO\nprint(0)\n"), allow)
	a.decides("a new line", a.beforeWrite("a.py", "# TODO\nprint(1)\n"), deny)
}

func TestADeclinedWaiverDoesNotBlockAPartialRepair(t *testing.T) {
	a := newAuthor(t)
	a.decides("both", a.Settle(a.run(`printf 'print(1) # agent:allow why not\nprint(2)\n' >a.py`)), deny)
	a.decides("mending one", a.beforeWrite("a.py", "print(1) # agent:allow why not\n"), allow)
	v := a.finish()
	a.decides("the end", v, deny)
}

func TestOnlyACopyWritesIntoAFolder(t *testing.T) {
	a := newAuthor(t)
	a.decides("a copy beside the protected file", a.beforeCommand("cp a.py gen && grep -r a gen"), allow)
	a.decides("a copy onto it, with a late option", a.beforeCommand("cp web/a gen -v"), deny)
	a.decides("a copy onto it from another folder", a.beforeCommand("cd web && cp a ../gen"), deny)
}

const makeHuge = "{ echo 'print(1)'; yes '# filler' | head -c 17000000; } >"

func TestAFileTooLargeToReadIsNotCalledPassed(t *testing.T) {
	a := newAuthor(t)
	a.run(makeHuge + "big.py")
	if outcomes, missed, _ := a.Close(a.finish()); len(missed) != 1 || outcomes[0].Result != guard.NotRun {
		t.Errorf("%+v", outcomes)
	}
	a.run("git add big.py && git commit -qm big && rm big.py")
	a.State.Turn.Ran = nil
	if outcomes, missed, _ := a.Close(a.finish()); len(missed) != 1 {
		t.Errorf("in a commit alone: %+v", outcomes)
	}
}

func TestAnUnreadFileFailsAnAuditOnlyWhereItCouldBreakACheck(t *testing.T) {
	a := newAuthor(t)
	a.given("- Avoid TODO. <!-- agent:forbid 'TODO' in '*.txt' warn -->", makeHuge+"gone.py")
	testrepo.Shell(t, a.Workspace.Repo.Root, "rm gone.py && yes | head -c 17000001 >warned.txt && yes no | head -c 17000002 >new.py")
	report, err := guard.Audit(t.Context(), a.Workspace, guard.Range{})
	a.must(err)
	if len(report.NotRun) != 1 || report.NotRun[0].Path != "new.py" || report.NotRun[0].Code != "unread" || len(report.Warnings) != 1 {
		t.Errorf("%+v\n%+v", report.NotRun, report.Warnings)
	}
}
