package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ruleagent/agent"
)

func needSyntax(t *testing.T) {
	t.Helper()
	if _, err := agent.ProbeSyntax(); err != nil {
		t.Skip(err)
	}
}

// withoutSyntax leaves only git and the shells on the PATH.
func (w *world) withoutSyntax() {
	dir := w.TempDir()
	for _, name := range []string{"git", "sh", "bash"} {
		path, err := exec.LookPath(name)
		w.must(err)
		w.shell("ln -s " + path + " " + dir)
	}
	w.env = append(w.env, "PATH="+filepath.Dir(binary)+":"+dir)
}

func ruled(t *testing.T, check string, more files) *world {
	w := newWorld(t, more)
	w.put("AGENTS.md", ticks("- The rule. <!-- agent:"+check+" -->\n"))
	w.shell("git add -A && git commit -qm 'feat: a rule'")
	return w
}

func TestEveryKindOfFileCheckHoldsInTheLoopAndInCheck(t *testing.T) {
	needSyntax(t)
	for check, c := range map[string]struct{ path, good, bad string }{
		"limit 'function-lines 2' in '*.py'":       {"a.py", "def f():\n    a = 1\n", "def f():\n    a = 1\n    b = 2\n"},
		"name 'variable camelCase' in '*.ts'":      {"a.ts", "function f() { let aB = 1 }\n", "function f() { let a_b = 1 }\n"},
		"doc 'interface-method' in '*.cs'":         {"a.cs", "interface I {\n/// <summary>x</summary>\nvoid F();\n}\n", "interface I {\nvoid F();\n}\n"},
		"forbid-code 'console.log($$$)' in '*.js'": {"a.js", "// console.log(1)\n", "console.log(1)\n"},
	} {
		t.Run(check, func(t *testing.T) {
			w := ruled(t, check, nil)
			w.will(write(c.path, c.bad), write(c.path, c.good)).run(0, "run", "go")
			w.has(w.request(1).last(), "Refused", "AGENTS.md:1")
			w.holds(c.path, c.good)
			w.has(w.run(0, "why", "--last").out, "passed")
			w.put("bad", c.bad)
			w.will(sh("cat bad >"+c.path)).run(1, "run", "-y", "go")
			w.has(w.run(1, "check").out, c.path+":")
			w.shell("git add -A && git commit -qm old")
			w.put(c.path, "\n"+c.bad)
			w.run(0, "check")
		})
	}
}

func TestANewFileInAForbiddenPlaceIsRefused(t *testing.T) {
	w := ruled(t, "forbid-path 'src/**/*.test.ts'", files{"src/old.test.ts": "1", "a": "a"})
	w.will(write("src/a.test.ts", "x"), sh("touch src/b.test.ts"), sh("mv a src/c.test.ts"), edit("src/old.test.ts", "1", "2")).run(0, "run", "-y", "go")
	if changed := w.shell("git status --short"); changed != " M src/old.test.ts\n" {
		t.Errorf("changed: %s", changed)
	}
	w.run(0, "check")
	w.has(w.run(1, "check", "--all").out, "old.test.ts")
	w.will(sh("f=src/d.test.ts; touch $f")).run(1, "run", "-y", "go")
}

func TestFilesThatGoTogetherAreJudgedWhenATurnEnds(t *testing.T) {
	w := ruled(t, "together 'CHANGELOG.md' in 'src/**'", nil)
	w.will(write("notes", "x")).run(0, "run", "go")
	w.will(write("src/a", "x")).run(1, "run", "go")
	w.has(w.request(1).last(), "Wrote")
	w.has(w.request(2).last(), "CHANGELOG.md", "AGENTS.md:1")
	w.run(1, "check")
	w.will(write("CHANGELOG.md", "a")).run(0, "run", "-c", "add it")
	w.run(0, "check")
}

func TestTheUserSeesWhatTheModelIsAskedToRepair(t *testing.T) {
	w := ruled(t, "together 'CHANGELOG.md' in 'src/**'", nil)
	r := w.will(write("src/a", "x"), say("Done."), write("CHANGELOG.md", "a")).run(0, "run", "go")
	w.has(r.err, "`CHANGELOG.md` must change too", "asked to repair")
}

func TestACommitsMessageIsJudged(t *testing.T) {
	w := ruled(t, "message '^(feat|fix): '", nil)
	w.shell("git switch -qc old && git commit -q --allow-empty -m theirs && git switch -qc topic main")
	w.will(sh("git commit --allow-empty -m stuff"), sh("git commit --allow-empty -m 'fix: it'"), sh("git merge --no-ff --no-edit old")).run(0, "run", "-y", "go")
	w.has(w.request(1).last(), "Refused", "AGENTS.md:1")
	w.once(w.run(1, "check", "--base", "main").out, "The rule.") // theirs, and not the merge
	w.has(w.run(1, "check", "--base", "main", "--format", "github").out, "::error file=AGENTS.md,line=1::")
	w.has(w.run(1, "check", "--base", "main", "--format", "sarif").out, `"uri": "AGENTS.md"`)
	w.shell("git switch -qc second main")
	w.will(sh("git cherry-pick --allow-empty old")).run(0, "run", "-y", "go")
	w.will(sh("echo stuff | git commit --allow-empty -F -")).run(1, "run", "-y", "go")
	w.will(sh("echo more | git commit --allow-empty -F -"), sh("git commit --allow-empty --amend -m 'fix: more'")).run(0, "run", "-y", "go")

	w.will(write("a", "x")).run(0, "run", "go")
	w.will(say("stuff")).terminal("--continue").enter("/commit", "nothing was committed")
}

func TestACheckThatWarnsRefusesNothing(t *testing.T) {
	for check, act := range map[string]reply{
		"forbid 'any' warn": write("a", "any"), "protect 'README' warn": sh("echo x >README"), "run 'false' warn": write("a", "x"),
		"together 'NEWS' warn": write("a", "x"), "forbid-command 'touch' warn": sh("touch a"),
	} {
		t.Run(check, func(t *testing.T) {
			w := ruled(t, check, nil)
			w.has(w.will(act).run(0, "run", "-y", "--trust", "go").err, "Warning", "AGENTS.md:1")
			if w.shell("git status --short") == "" || len(w.requests) != 2 {
				t.Errorf("nothing changed, or it took %d requests", len(w.requests))
			}
			out := w.run(0, "check", "--trust", "--json").out
			if w.has(out, `"violations": []`); !strings.Contains(check, "command") {
				w.lacks(out, `"warnings": []`)
			}
		})
	}
}

func TestWithoutAstGrepACheckIsNotRunAndRefusesNothing(t *testing.T) {
	w := ruled(t, "limit 'function-lines 1' in '*.py'", nil)
	w.withoutSyntax()
	w.has(w.will(write("a.py", "def f():\n    a = 1\n")).run(2, "run", "go").err, "not run", "ast-grep")
	w.has(w.get("a.py"), "def f")
	w.lacks(w.run(0, "why", "--last").out, "passed")
	w.will().run(0, "run", "-c", "thanks")
	w.has(w.run(2, "check").out, "not run")
	w.has(w.try("doctor").out, "warn  ast-grep")
}

func TestOneCallMakesARuleWithAWorkingCheck(t *testing.T) {
	needSyntax(t)
	w := newWorld(t, files{"a.py": "x = 1\n"})
	body := ticks("- 函数不超过 2 行。 <!-- agent:limit 'function-lines 2' -->")
	w.will(call("rule", args{"action": "create", "name": "short", "body": body}), write("b.py", "def f():\n    a = 1\n    b = 2\n")).run(0, "run", "-y", "go")
	w.has(w.request(0).body, "function-lines", "forbid-code")
	w.holds("b.py", absent)
}

func TestACheckThatCannotFireIsRefusedWhenItIsWritten(t *testing.T) {
	needSyntax(t)
	for check, says := range map[string]string{
		"protect 'alembic/versions/**'":       "backend/alembic/versions/1.py",
		"forbid 'TODO' in 'alembic/**/*.py'":  "backend/alembic/versions/1.py",
		`forbid 'a\nb'`:                       "line",
		"limit 'function-lines 30' in '*.rb'": "cannot fire",
		"limit 'function-size 30'":            "function-lines",
	} {
		w := newWorld(t, files{"backend/alembic/versions/1.py": "x = 1\n", "a.rb": "x = 1\n"})
		body := ticks("- Rule. <!-- agent:" + check + " -->")
		w.will(call("rule", args{"action": "create", "name": "r", "body": body})).run(0, "run", "-y", "go")
		w.has(w.request(1).last(), "nothing was written", says)
		w.has(w.run(2, "rules", "new", "r", "--body="+body).err, says)
		w.holds(".qoder/rules/r.md", absent)
	}
}

func TestProposedChecksAreAcceptedAllAtOnceOrOneByOne(t *testing.T) {
	needSyntax(t)
	const rule = "- Short functions.\n- No debugging.\n- No blank pairs.\n- Be kind.\n"
	answer := say(ticks(`{"checks":[
		{"line":1,"check":"limit 'function-lines 1' in '*.py'","pass":"def f(): pass\n","fail":"def f():\n    pass\n"},
		{"line":2,"check":"forbid-code 'print($$$)' in '*.py' warn","pass":"# print(1)\n","fail":"print(1)\n"},
		{"line":3,"check":"forbid 'a\\nb'","pass":"a","fail":"a\nb"}]}`))
	w := newWorld(t, files{"AGENTS.md": rule, "a.py": "print(1)\n"})
	r := w.will(answer).run(0, "rules", "enforce", "--yes")
	w.once(r.err+r.out, "Add all 2 checks?")
	w.has(r.out, "AGENTS.md:3: the proposal", "Clauses checked: 2. Left to `agent review`: 2.")
	w.run(0, "undo", "--yes")
	w.holds("AGENTS.md", rule)

	cmd := w.will(answer).command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "echo /help; agent rules enforce"}
	term := w.terminalOf(cmd)
	term.expect("Add all 2 checks?", asked)
	term.enter("n", "Add this check?", asked)
	term.enter("n", "Add this check?", asked)
	term.enter("y", "Clauses checked: 1.")
	w.has(w.get("AGENTS.md"), "forbid-code")
	w.lacks(w.get("AGENTS.md"), "limit")
}

func TestAForbiddenPlaceNeedNotHoldAFile(t *testing.T) {
	w := newWorld(t, files{"src/tests/a.py": "x = 1\n"})
	w.run(0, "rules", "new", "r", ticks("--body=- No tests at the top. <!-- agent:forbid-path 'tests/**' -->"))
	w.lacks(w.run(0, "rules", "lint").out, "dead-glob")
	w.put("tests/b.py", "x = 1\n")
	w.run(1, "check")
	w.put("tests/b.py", "# agent:allow the framework wants it here\r\n")
	w.has(w.run(0, "check").out, "waived: the framework wants it here\n")
	w.run(0, "check", "--all")
}

func TestAGlobRulesMessageCheckSpeaksOfItsOwnFiles(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/py.md": globRule("*.py", ticks("Prefix. <!-- agent:message '^py' -->"))})
	w.shell("git switch -qc topic && touch a.js && git add . && git commit -qm web")
	w.run(0, "check", "--base", "main")
	w.shell("touch a.py && git add . && git commit -qm web")
	w.once(w.run(1, "check", "--base", "main").out, "Prefix.")
}

func TestACommentThatIsNoDocumentationDocumentsNothing(t *testing.T) {
	needSyntax(t)
	w := ruled(t, "doc 'public'", nil)
	w.put("a.cs", "/// <summary>A.</summary>\npublic class A {\n//// old\npublic void X() {}\n}\n")
	w.put("a.ts", "/** @license MIT */\n\nexport function f() {}\n")
	w.has(w.run(1, "check").out, "a.cs:4", "a.ts:3")
}

func TestAFindingMayQuoteTheDiffAsItWasShown(t *testing.T) {
	w := printing(t)
	for _, quote := range []string{"+    print( 1,", "+3|     print( 1,", "print('old')\n    print( 1,"} {
		if r := w.will(claims("AGENTS.md:3-4", "a.py", quote)).review(0); len(r.Findings) != 1 || r.Findings[0].Line != 3 {
			t.Errorf("%q: %+v", quote, r)
		}
	}
}

func TestALineIsNamedAsAPromptWouldNameIt(t *testing.T) {
	w := newWorld(t, nil)
	w.will(write("z.py", "a\nb\n")).run(0, "run", "MAKE-IT")
	for _, place := range []string{"z.py#L2", "z.py:1-2", "@z.py:2", "z.py#L1-L2"} {
		w.has(w.run(0, "why", "--at", place).out, "MAKE-IT")
	}
}
