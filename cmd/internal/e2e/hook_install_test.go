package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestHookInstallCanBeRepeatedUndoneAndTakenBack(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{"claude": ".claude/settings.json", "codex": ".codex/hooks.json",
		"qwen": ".qwen/settings.json", "gemini": ".gemini/settings.json", "qoder": ".qoder/settings.json",
		"cursor": ".cursor/hooks.json", "copilot": ".github/hooks/ruleagent.json"} {
		w := newWorld(t, nil)
		w.has(w.run(0, "hook", "uninstall", name).out, "needs no change")
		w.holds(file, absent)
		w.has(w.run(0, "hook", "install", name).out, "+++ b/"+file, "ruleagent hook "+name)
		installed := w.get(file)
		var settings struct{ Hooks map[string][]any }
		if err := json.Unmarshal([]byte(installed), &settings); err != nil || len(settings.Hooks) != 6 {
			t.Errorf("%s holds (%v):\n%s", file, err, installed)
		}
		h := &host{w, name, dialects()[name]}
		for event := range settings.Hooks {
			w.lacks(h.send(named(event, "")).notice, "is not known; take")
		}
		w.has(w.run(0, "hook", "install", name).out, "needs no change")
		w.has(w.run(0, "hook", "uninstall", name).out, "-", "ruleagent hook "+name)
		w.holds(file, absent)
		w.run(0, "undo", "--yes")
		w.holds(file, installed)
	}
}

func TestHookInstallKeepsTheRestOfTheSettings(t *testing.T) {
	t.Parallel()
	const file = ".gemini/settings.json"
	const commented = "{\n\t// Mine.\n\t\"z\": 1.50, \"a\": \"<\\u00e9>\",\n\t\"hooks\": {\n\t\t\"BeforeTool\": [\n" +
		"\t\t\t{\"matcher\": \"x\", \"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]} // also mine\n\t\t]\n\t}\n}\n"
	w := newWorld(t, nil)
	for _, before := range []string{commented, "\uFEFF" + strings.ReplaceAll(commented, "\n", "\r\n"), `{"theme":"dark"}`,
		"{\n    \"theme\": \"dark\"\n}"} {
		w.put(file, before)
		w.run(0, "hook", "install", "gemini")
		after := w.get(file)
		if strings.Count(after, "ruleagent hook gemini") != 6 ||
			strings.Contains(before, "\r") && strings.Count(after, "\n") != strings.Count(after, "\r\n") ||
			strings.Contains(before, "\t") && strings.Contains(after, "  ") {
			t.Errorf("it is now:\n%q", after)
		}
		w.run(0, "hook", "uninstall", "gemini")
		w.holds(file, before)
	}
	w.put(file, `{"hooks": {"AfterAgent": [{"hooks": [{"command": "ruleagent hook gemini"}, {"command": "mine"}]}]},`+
		` "note": "ruleagent hook gemini"}`)
	w.run(0, "hook", "uninstall", "gemini")
	w.holds(file, `{"hooks": {"AfterAgent": [{"hooks": [ {"command": "mine"}]}]}, "note": "ruleagent hook gemini"}`)

	for _, unusable := range []string{`{"a": `, `[]`, `{"hooks": []}`, `{"hooks": null}`, `{"hooks": {"AfterAgent": {}}}`} {
		w.put(file, unusable)
		w.has(w.run(2, "hook", "install", "gemini").err, file, "left as it is")
		w.holds(file, unusable)
	}
	w.has(w.run(2, "hook", "install", "nobody").err, "not a host", "copilot")
}

func TestHookInstallAndDoctorSayWhatIsLeftToDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.env = append(w.env, "PATH="+w.abs("~/bin"))
	w.has(w.try("doctor").out, "agent hook install HOST")
	installed := w.run(0, "hook", "install", "codex")
	w.has(installed.out, "/hooks")
	w.has(installed.err, "not on your PATH")
	w.has(w.try("doctor").out, "warn  hooks", "codex", "not on your PATH")
	w.must(os.MkdirAll(w.abs("~/bin"), 0o755))
	w.must(os.Symlink(binary, w.abs("~/bin/ruleagent")))
	w.has(w.try("doctor").out, "ok    hooks       codex")
}

func TestMakeInstallOverwritesNoOtherProgram(t *testing.T) {
	t.Parallel()
	makefile, _ := filepath.Abs("../../../Makefile")
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("make is not installed")
	}
	w := newWorld(t, files{"~/.local/bin/agent": "#!/bin/sh\necho Cursor\n"})
	install := "make -f '" + makefile + "' -o build install"
	w.has(w.shell("mkdir bin && cp "+binary+" bin/ && "+install), "agent is another program")
	w.holds("~/.local/bin/agent", "#!/bin/sh\necho Cursor\n")
	w.has(w.shell("~/.local/bin/ruleagent hook --help"), "install")
	w.lacks(w.shell("rm ~/.local/bin/agent && "+install+" && "+install), "another program")
	w.shell("cmp ~/.local/bin/agent bin/agent")
}

func TestGitsHookRunsTheNameThatOnlyWeHave(t *testing.T) {
	w := newWorld(t, nil)
	w.shell(`mkdir ~/bin && ln -s ` + binary + ` ~/bin/ruleagent && PATH=~/bin:$PATH ruleagent check --install-hook`)
	w.has(w.get(".git/hooks/pre-commit"), "( ruleagent check --staged )")
}
