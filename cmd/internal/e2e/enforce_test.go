package e2e

import "testing"

func TestAProposalIsTriedWithThePatternsAsItsRulesFormatMeansThem(t *testing.T) {
	w := newWorld(t, files{
		".github/instructions/go.instructions.md": "---\napplyTo: 'src/*.go'\n---\n- No TODOs.\n",
		"api/src/a.go": "// TODO\n", "api/b.go": "// TODO\n",
	})
	answer := say(ticks(`{"checks":[{"line":4,"check":"forbid 'TODO'","pass":"x := 1","fail":"// TODO"}]}`))
	r := w.will(answer).run(0, "rules", "enforce", "--yes")
	w.has(r.err+r.out, "files that it covers: 1.", "would trip it: 1.")
	w.once(w.run(1, "check", "--all").out, "is forbidden", "api/src/a.go:1")
}
