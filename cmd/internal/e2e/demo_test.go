package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// demo runs what make demo runs, and returns its output, split at the numbered steps, with its exit status last.
func (w *world) demo() []string {
	w.Helper()
	script, err := filepath.Abs("../../../testdata/scripts/demo.sh")
	w.must(err)
	for _, downloader := range []string{"curl", "micromamba", "ollama"} {
		w.put("~/bin/"+downloader, "#!/bin/sh\necho $0 >>~/downloads; exit 1\n")
		w.must(os.Chmod(w.abs("~/bin/"+downloader), 0o755))
	}
	w.env = append(w.env, "SCRIPT="+script, "PROGRAM="+binary)
	out := w.shell(`mkdir ~/tmp && TMPDIR=~/tmp PATH=~/bin:$PATH "$SCRIPT" "$PROGRAM"; echo "status $?"`)
	w.holds("~/downloads", absent)
	if left := w.shell("ls -A ~/tmp"); left != "" {
		w.Errorf("the demo left %s", left)
	}
	return regexp.MustCompile(`\n\n\d\. `).Split(out, -1)
}

func TestTheDemoShowsRulesAnOverrideACheckAndAHookWithNoModel(t *testing.T) {
	w := newWorld(t, nil)
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, "AGENT_") })
	// With two keys no model is chosen, and no server that happens to run on this machine is looked for.
	w.env = append(w.env, "OPENAI_API_KEY=unused", "GEMINI_API_KEY=unused")
	steps := w.demo()
	if len(steps) != 5 {
		t.Fatalf("want an opening and four steps:\n%q", steps)
	}
	const rule = ".qoder/rules/safety.md:7: Never change an existing migration"
	sent, waiting, _ := strings.Cut(steps[1], "Not sent:")
	w.has(sent, "$ agent rules", "AGENTS.md", "002_add_author.sql matches migrations/*.sql")
	w.has(waiting, "loads with @release-checklist")
	w.has(steps[2], "$ agent why", "governs     AGENTS.md:12", "overridden  ~/.verdent/VERDENT.md:3")
	w.has(steps[3], "$ agent check", "migrations/002_add_author.sql", rule, "violations: 1, waived: 0, not run: 0")
	w.has(steps[4], "$ agent hook claude", "\ndeny: Refused", rule, "keys are set for", "make demo-local", "status 0")
}

func TestTheDemoGoesOnToPlanAndCiteWithTheUsersModel(t *testing.T) {
	w := newWorld(t, nil)
	w.route = say(`{"rules":[{"name":"api-design","reason":"a new endpoint"}]}`)
	steps := w.will(say("THE-PLAN"), say("Four spaces, by AGENTS.md:12.")).demo()
	if len(steps) != 7 {
		t.Fatalf("want an opening and six steps:\n%q", steps)
	}
	w.has(steps[5], "$ agent plan", "api-design", "http-handlers", "THE-PLAN")
	w.has(w.request(0).text(), "func Routes(", "Name JSON fields in snake_case", "at most five numbered steps")
	w.has(steps[6], "$ agent chat", "Four spaces", "§ AGENTS.md:12 Use 4-space indentation", "status 0")
}

func TestTheDemoFailsIfItsPlanDoes(t *testing.T) {
	w := newWorld(t, nil)
	steps := w.will(status(401, `{"error":{"message":"wrong key"}}`), say("THE-ANSWER")).demo()
	w.has(steps[len(steps)-1], "THE-ANSWER", "status 3")
}
