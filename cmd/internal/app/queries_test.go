package app_test

import (
	"errors"
	"testing"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
	"ruleagent/rules"
)

const sqlRule = "---\ntrigger: file_glob\nglobs: '*.sql'\n---\n- Name every index.\n"

func TestFlagsDecideHowARuleStands(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": sqlRule})
	for _, row := range []struct {
		flags app.Flags
		sent  bool
	}{
		{app.Flags{}, false},
		{app.Flags{Files: []string{"new.sql"}}, true},
		{app.Flags{Named: []string{"sql"}, NoRules: true}, true},
		{app.Flags{Files: []string{"new.sql"}, Without: []string{"sql"}}, false},
	} {
		w.flags = row.flags
		w.flags.Dir = w.root
		entry, err := w.open().Rule(t.Context(), "agent", "sql")
		if err != nil || entry.InForce() != row.sent {
			t.Errorf("%+v: %s, %v", row.flags, entry.Status, err)
		}
	}
}

func TestCredentialsAreHiddenAndNotInherited(t *testing.T) {
	w := newWorld(t, nil)
	t.Setenv("COPY", "x sk-not-a-real-key")
	a := w.open()
	w.has(a.Redact("key sk-not-a-real-key"), "key [hidden]")
	w.has(a.Workspace.Repo.Env, "HOME=", "!sk-not-a-real-key")
}

func TestWhyWarnsOfRulesThatItCouldNotSearch(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Indent with tabs.\n", ".qoder/rules/bad.md": "---\ntrigger: file_glob\n---\nx\n"})
	explanation, err := w.open().Why(t.Context(), "agent", "indentation")
	w.must(err)
	w.has(explanation, "AGENTS.md:1")
	w.has(w.warnings, "were not searched: 1")
}

func TestTheLogsAnswerAfterTheRulesHaveChanged(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Indent with tabs.\n", ".qoder/rules/sql.md": sqlRule}, "Hello.")
	p := w.interact(app.Options{Mode: "chat"})
	w.say(p, "greet me")
	p.Close()
	w.put("AGENTS.md", "- Indent with spaces.\n")
	a := w.open()
	last, err := a.WhyLast("indentation")
	w.must(err)
	w.has(last.Explanation, "tabs", "!spaces")
	if list := a.Sessions(); len(list) != 1 || list[0].ID != last.Session || list[0].Title != "greet me" {
		t.Errorf("sessions: %v", list)
	}
	stats, err := a.Stats(t.Context())
	w.must(err)
	w.has(*stats, "NeverSent:[.qoder/rules/sql.md]", "Sessions:1")
	w.has(*stats.Costs["AGENTS.md"], "Requests:1")
}

func TestDeepLintKeepsOnlyWhatTheLinesSay(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Keep it tidy.\n"}, `{"findings":[
		{"at":"AGENTS.md:1","quote":"tidy","against":"","problem":"unclear","rewrite":"Run gofmt."},
		{"at":"AGENTS.md:1","quote":"never said","against":"","problem":"invented","rewrite":""}]}`)
	view, err := w.open().Lint(t.Context(), "agent", true)
	w.must(err)
	w.has(view.Problems, "unclear; the model suggests: Run gofmt.", "!invented")
	w.has(w.warnings, "was dropped")
	view, err = w.open().Lint(t.Context(), "agent", true)
	if view == nil || !errors.Is(err, agent.ErrModel) {
		t.Errorf("with a model that fails: %v, %v", view, err)
	}
}

func TestEnforceAddsOnlyChecksThatPassTheirExamplesAndAreConfirmed(t *testing.T) {
	const answer = "{\"checks\":[{\"line\":1,\"check\":\"forbid `TODO` in `*.go`\",\"pass\":\"x\",\"fail\":\"// TODO\"}," +
		"{\"line\":2,\"check\":\"forbid `panic`\",\"pass\":\"panic(1)\",\"fail\":\"x\"}]}"
	w := newWorld(t, files{"AGENTS.md": "- No TODO.\n- No panics.\n- Be kind.\n", "a.go": "// TODO\n"}, answer, answer)
	w.must(w.open().Enforce(t.Context(), "", w.confirm, w.Print))
	w.has(w.shown, "AGENTS.md:1: nothing was done", "AGENTS.md:2: the proposal", "AGENTS.md:3: cannot be checked")
	w.has(w.questions, "it covers: 1.", "would trip it: 1.")
	w.has(w.get("AGENTS.md"), "!agent:")
	w.answer = true
	w.must(w.open().Enforce(t.Context(), "AGENTS.md", w.confirm, w.Print))
	w.has(w.get("AGENTS.md"), "- No TODO. <!-- agent:forbid `TODO` in `*.go` -->\n- No panics.\n")
}

func TestTrustIsRecordedOnlyWhenConfirmed(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Test. <!-- agent:run `true` -->\n", ".mcp.json": `{"mcpServers":{"x":{"command":"y"}}}`})
	a := w.open()
	_, _, err := a.Trust(t.Context(), w.confirm)
	if !errors.Is(err, app.ErrDeclined) || a.Workspace.Trusts("true") {
		t.Errorf("after a refusal: %v", err)
	}
	w.has(w.questions, "AGENTS.md:1: true", `.mcp.json: MCP server "x"`)
	w.answer = true
	for _, want := range []bool{true, false} {
		if texts, added, err := a.Trust(t.Context(), w.confirm); len(texts) != 2 || added != want || err != nil {
			t.Errorf("got %q, %t, %v", texts, added, err)
		}
	}
	w.must(a.Revoke())
	if a.Workspace.Trusts("true") {
		t.Error("trust outlived its revocation")
	}
}

func TestRuleTestsMeanTheSameInAnyFolder(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": sqlRule, "sub/AGENTS.md": "- Local.\n",
		".ruleagent-tests.yaml": "- {files: [a.sql], load: [sql], skip: [sub/AGENTS.md]}\n- {files: [a.go], load: [sql]}\n"})
	w.flags.Dir = w.root + "/sub"
	a := w.open()
	var failures []int
	_, err := a.TestRules(t.Context(), "", func(c *app.Case) { failures = append(failures, len(c.Failures)) })
	w.must(err)
	w.has(failures, "[0 1]")
	w.has(a.Workspace.Base.Dir, "sub/")
}

func TestInitAndTemplatesReplaceNothing(t *testing.T) {
	w := newWorld(t, files{"go.mod": "module x\n"})
	a := w.open()
	for _, want := range []bool{true, false} {
		if created, err := a.Init(t.Context()); created != want || err != nil {
			t.Errorf("got %t, %v", created, err)
		}
	}
	w.has(w.get("AGENTS.md"), "go test")
	for _, want := range []string{"~/.verdent/VERDENT.md", "~/.qoder/rules/minimal.md"} {
		path, err := a.AddTemplate("minimal")
		w.must(err)
		w.has(path, want)
	}
	_, err := a.AddTemplate("minimal")
	w.has(err, "exists already")
}

func TestARuleIsSwitchedOffAndOnAndItsDeletionUndone(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": sqlRule})
	a := w.open()
	for _, off := range []bool{true, false} {
		if entry, err := a.SetDisabled(t.Context(), "sql", off); (entry.Status == rules.Disabled) != off || err != nil {
			t.Errorf("off=%t: %s, %v", off, entry.Status, err)
		}
	}
	_, err := a.ChangeRule(t.Context(), agent.RuleChange{Action: "delete", Name: "sql"})
	w.must(err)
	w.answer = true
	report, err := a.Undo(t.Context(), w.confirm)
	w.must(err)
	w.has(report, "Restored .qoder/rules/sql.md")
	w.has(w.get(".qoder/rules/sql.md"), sqlRule)
}

func TestTheDoctorFailsAModelThatCallsNoTool(t *testing.T) {
	w := newWorld(t, nil, "One.", "I would rather not.")
	var findings []app.Finding
	err := app.Doctor(t.Context(), w.open(), nil, func(f app.Finding) { findings = append(findings, f) })
	w.has(findings, "Name:endpoint Status:ok", "Name:streaming Status:warn", "Name:tool calls Status:fail")
	if !errors.Is(err, agent.ErrModel) {
		t.Errorf("got %v", err)
	}
}
