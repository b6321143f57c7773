package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type provenance struct {
	Path, Session, Prompt, Model, Summary string
	Line                                  int
	Rules                                 []struct{ Path string }
	Outcomes                              []struct{ Result string }
}

func (w *world) blame(place string) (p provenance) {
	w.Helper()
	w.must(json.Unmarshal([]byte(w.run(0, "why", "--at", place, "--json").out), &p))
	return p
}

// authors gives the prompt of the turn that wrote each line of a file, or "-".
func (w *world) authors(path string) string {
	w.Helper()
	var prompts []string
	for i := range strings.Count(w.get(path), "\n") {
		p := w.blame(fmt.Sprintf("%s:%d", path, i+1))
		if p.Session == "" {
			w.has(p.Summary, "did not write")
			p.Prompt = "-"
		}
		prompts = append(prompts, p.Prompt)
	}
	return strings.Join(prompts, " ")
}

func TestALineIsFollowedToTheTurnThatWroteIt(t *testing.T) {
	// Each case starts from: one, two (by turn A), three, four. A step is the user's command, or "B: " and the agent's.
	const branch = "git commit -qam a && git switch -qc side HEAD~ && echo side >>f && git commit -qam s && git switch -q main"
	for _, c := range []struct {
		name       string
		steps      []string
		path, want string
	}{
		{"by an edit", nil, "f", "- A - -"},
		{"committed since", []string{"git commit -qam x"}, "f", "- A - -"},
		{"by a command", []string{"B: echo five >>f"}, "f", "- A - - B"},
		{"written and committed at once", []string{"B: echo new >g && git add g && git commit -qm g"}, "g", "B"},
		{"pushed down by the user", []string{"(echo zero; cat f) >t; mv t f"}, "f", "- - A - -"},
		{"the user between two turns", []string{"echo mine >>f", "B: echo five >>f"}, "f", "- A - - - B"},
		{"changed by the user", []string{`printf 'one\ntwo!\nthree\n' >f`}, "f", "- - -"},
		{"changed by a later turn", []string{`B: printf 'one\ntwo!\nthree\n' >f`}, "f", "- B -"},
		{"moved by a later turn", []string{`B: printf 'four\nthree\ntwo\none\n' >f`}, "f", "- - A -"},
		{"an equal copy of the user's", []string{"echo two >>f"}, "f", "- A - - -"},
		{"an equal copy of the agent's", []string{"B: echo one >>f"}, "f", "- A - - B"},
		{"typed again after its removal", []string{`B: printf 'one\nfour\n' >f`, "echo two >>f"}, "f", "- - -"},
		{"copied to another file", []string{"cp f g"}, "g", "- - - -"},
		{"a blank line of a new file", []string{`B: printf 'a\n\nb\n' >g`}, "g", "B B B"},
		{"saved with other line ends", []string{`printf 'one\r\ntwo\r\nthree\r\n' >f`}, "f", "- A -"},
		{"renamed by the agent", []string{"B: git mv f g"}, "g", "- A - -"},
		{"renamed and added to", []string{"B: mv f a && echo five >>a"}, "a", "- A - - B"},
		{"renamed twice", []string{"B: mv f g", "C: mv g h"}, "h", "- A - -"},
		{"renamed by the user, then edited", []string{"mv f g", "B: echo five >>g"}, "g", "- - - - B"},
		{"a backup that the user removed", []string{"B: cp README old", "rm old"}, "README", "-"},
		{"undone", []string{"B: echo five >>f", "agent undo --yes", "echo five >>f"}, "f", "- A - - -"},
		{"a change that was undone", []string{"B: echo other >f", "agent undo --yes"}, "f", "- A - -"},
		{"brought by a merge", []string{branch, "B: git merge --no-edit side"}, "f", "- A - - -"},
		{"brought by a checkout", []string{branch, "B: git checkout side -- f"}, "f", "- - - -"},
		{"stashed and brought back", []string{"echo mine >>f", "B: git stash", "C: git stash pop"}, "f", "- A - - -"},
		{"back from another branch", []string{branch, "git switch -q side", "B: echo x >>f", "git switch -qf main"},
			"f", "- A - -"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, files{"f": "one\nthree\nfour\n"})
			w.will(read("f"), edit("f", "one\n", "one\ntwo\n")).run(0, "run", "--yes", "A")
			for _, step := range c.steps {
				if prompt, command, ok := strings.Cut(step, ": "); ok {
					w.will(sh(command)).run(0, "run", "--yes", prompt)
				} else {
					w.shell(step)
				}
			}
			if got := w.authors(c.path); got != c.want {
				t.Errorf("the lines of %q are by %q, want %q", w.get(c.path), got, c.want)
			}
		})
	}
}

func ruledWorld(t *testing.T) *world {
	return newWorld(t, files{"AGENTS.md": "- ROOT-RULE\n", "web/AGENTS.md": "- WEB-RULE\n", "web/x.js": "x\n",
		"src/a.py":                "old\n",
		".qoder/rules/sql.md":     globRule("*.sql", "- SQL-RULE <!-- agent:forbid `DROP` -->"),
		".qoder/rules/py.md":      globRule("*.py", "- PY-RULE <!-- agent:forbid `print` -->"),
		".qoder/rules/testing.md": decisionRule("Tests", "- TEST-RULE")})
}

func TestALineHasTheRulesOfItsFileAsTheyReadThen(t *testing.T) {
	w := ruledWorld(t)
	w.will().run(0, "run", "FIRST")
	editRule := func() { w.put("AGENTS.md", "- LATER-RULE\n") }
	w.will(read("src/a.py").and(read("web/x.js")).and(read("q.sql")), edit("src/a.py", "old", "new"),
		read("README").after(editRule), write("q.sql", "select\n")).run(0, "run", "--yes", "--continue", "SECOND")
	w.shell("rm .qoder/rules/py.md")
	w.will().run(0, "run", "--continue", "--model", "other", "THIRD")

	out := w.run(0, "why", "--at", "src/a.py:1").out
	w.has(out, "turn 2", "SECOND", "scripted", "ROOT-RULE", "PY-RULE", "src/a.py matches", "passed")
	w.lacks(out, "LATER-RULE", "WEB-RULE", "SQL-RULE", "DROP", "THIRD", "other")
	w.has(w.run(0, "why", "--at", "q.sql:1").out, "LATER-RULE", "SQL-RULE")
	if p := w.blame("src/a.py:1"); p.Path != "src/a.py" || p.Line != 1 || p.Model != "scripted" || len(p.Outcomes) != 1 {
		t.Errorf("%+v", p)
	}

	w.dir = "src"
	w.has(w.run(0, "why", "--at", "a.py:1").out, out)
	w.has(w.run(0, "why", "--at", "../q.sql:1").out, "SQL-RULE")
}

func TestARuleSentUnderAnotherPathCountsForItsCopy(t *testing.T) {
	w := newWorld(t, files{"a/AGENTS.md": "- SHARED\n", "b/AGENTS.md": "- SHARED\n", "a/x": "x\n", "b/x": "x\n"})
	w.will(read("a/x"), read("b/x"), edit("b/x", "x", "y")).run(0, "run", "--yes", "go")
	w.has(w.run(0, "why", "--at", "b/x:1").out, "SHARED")
}

func TestWhyAtAPromptOutlivesCompaction(t *testing.T) {
	w := ruledWorld(t)
	w.will(read("src/a.py"), edit("src/a.py", "old", "new"), say("done"), say("A summary."))
	term := w.terminalOf(w.command("--yes"))
	term.enter("/why", "in force now")
	term.enter("change it", turnOver)
	term.enter("/compact", "Compacted")
	term.enter("/why src/a.py:1", "PY-RULE")
	term.enter("/why", "The last turn")
	term.enter("/why src/a.py:9", "no line 9")
	term.quit()
}

func TestABadPlaceIsAClearError(t *testing.T) {
	w := ruledWorld(t)
	for place, want := range map[string]string{"gone.py:1": "no file gone.py", "src/a.py:2": "no line 2", "src/a.py:0": "no line 0",
		"src/a.py": "PATH:LINE", "gone:1": "exists", "src:1": "not a file", "../x:1": "outside",
		"src/a.py:99999999999999999999": "no line"} {
		w.has(w.run(2, "why", "--at", place).err, want)
	}
	w.has(w.run(2, "why", "--at", "src/a.py:1", "tabs").err, "nothing else")
	w.has(w.run(0, "why", "node:20").out, "No rule")
}

func TestARecordWithoutTheTextCannotTell(t *testing.T) {
	w := newWorld(t, nil)
	w.will(write("f", "one\n")).run(0, "run", "--yes", "A")
	w.shell(`cd "$(find ~ -name blobs)" && rm * && cd .. && mkdir pruned && mv *.jsonl pruned`)
	w.has(w.run(0, "why", "--at", "f:1").out, "cannot tell", "pruned")

	w.will(write("g", "one\n"))
	release{w, buildReleased(t)}.run(0, "run", "--yes", "B")
	w.has(w.run(0, "why", "--at", "g:1").out, "cannot tell", "version 1")
}

func TestThePlainQuestionShowsTheLastTurnsRules(t *testing.T) {
	w := ruledWorld(t)
	w.has(w.run(0, "why", "which rule are you following?").out, "in force now", "AGENTS.md (always on)")
	w.has(w.will().run(0, "chat", "which rule are you following?").err, "in force now", "AGENTS.md (always on)")
	work := func() { w.will(read("src/a.py"), write("src/a.py", "new\n")).run(0, "run", "--yes", "WORK") }
	work()
	want := w.run(0, "why", "--last").out
	w.has(want, "WORK", "AGENTS.md (always on)", "py.md (src/a.py matches", "forbid `print`", "passed")
	w.lacks(want, "sql.md (", "No rule speaks")
	for _, question := range []string{"Which rule are you following?", "what rules apply?", "OK, which rules did you use?",
		"Welche Regel befolgst du gerade?", "Welche Regeln gelten hier?", "你在遵循哪条规则？", "现在适用哪些规则"} {
		w.has(w.run(0, "why", question).out, want)
	}
	w.has(w.will().run(0, "chat", "--continue", "Welche Regeln gelten?").err, "WORK", "passed")
	w.has(w.run(0, "why", "--last", "--json").out, `"clauses": []`, `"answered": true`, `"rules": [`)
}

func TestAGuessedQuestionOnlyAddsToTheScreen(t *testing.T) {
	w := ruledWorld(t)
	w.put("AGENTS.md", "- Validation rules return errors.\n")
	w.route = say(`{"rules":["testing"]}`)
	for prompt, isQuestion := range map[string]bool{"Which rule covers validation errors?": true,
		"Write a test for what the validation rules do on errors": false} {
		r := w.will().run(0, "chat", prompt)
		w.has(w.request(0).text(), "TEST-RULE")
		if !strings.HasSuffix(w.request(0).last(), prompt) || strings.Contains(r.err, "AGENTS.md:1") != isQuestion {
			t.Errorf("the model got %q, and the user %q", w.request(0).last(), r.err)
		}
	}
}
