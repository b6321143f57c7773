package e2e

import "testing"

func TestTheModelCanAskWhichTurnWroteALine(t *testing.T) {
	w := ruledWorld(t)
	w.will(read("src/a.py"), edit("src/a.py", "old", "new")).run(0, "run", "--yes", "CHANGE-IT")
	w.shell("rm .qoder/rules/py.md")
	w.will(call("why", args{"topic": "src/a.py:1"})).run(0, "chat", "why so?")
	w.has(w.request(0).body, "PATH:LINE")
	w.has(w.request(1).last(), "CHANGE-IT", "PY-RULE", "ROOT-RULE")
	w.will(call("why", args{"topic": "src/a.py:1"})).run(0, "chat", "--without", "AGENTS.md", "why so?")
	w.lacks(w.request(1).body, "ROOT-RULE")
	w.will(call("why", args{"topic": "src/a.py:7"})).run(0, "chat", "why so?")
	w.has(w.request(1).last(), "no line 7")
}
