package app_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"ruleagent/agent"
	"ruleagent/cmd/internal/app"
)

const sqlRule = "---\ntrigger: file_glob\nglobs: '*.sql'\n---\n- Name every index.\n"

func (w *world) command() *app.Command {
	return &app.Command{App: w.open(), Mode: "agent", Confirm: w.confirm, Print: w.Print, Progress: w.Print}
}

// result returns a command's text, and then its value as JSON.
func (w *world) result(r app.Result, err error) string {
	w.Helper()
	w.must(err)
	data, err := json.Marshal(r.Value)
	w.must(err)
	return r.Text + "\n" + string(data)
}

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
		got := w.result(w.command().Rule(t.Context(), "sql"))
		if strings.Contains(got, `"status":"active"`) != row.sent {
			t.Errorf("%+v: %s", row.flags, got)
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
	w.has(w.result(w.command().Why(t.Context(), "indentation")), "AGENTS.md:1")
	w.has(w.warnings, "were not searched: 1")
}

func TestTheLogsAnswerAfterTheRulesHaveChanged(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Indent with tabs.\n", ".qoder/rules/sql.md": sqlRule}, "Hello.")
	p := w.interact(app.Options{Mode: "chat"})
	w.say(p, "greet me")
	p.Close()
	w.put("AGENTS.md", "- Indent with spaces.\n")
	c := w.command()
	c.Last = true
	id := c.Workspace.Sessions()[0]
	w.has(w.result(c.Why(t.Context(), "indentation")), "tabs", "!spaces", `"session":"`+id)
	w.has(w.result(c.Sessions(t.Context(), "")), `{"sessions":[{"id":"`+id+`","title":"greet me"`, "!events", "!},{")
	w.has(w.result(c.Stats(t.Context(), "")),
		`"never_sent":[".qoder/rules/sql.md"]`, `"sessions":1`, `"AGENTS.md":{"requests":1`)
}

func TestDeepLintKeepsOnlyWhatTheLinesSay(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Keep it tidy.\n"}, `{"findings":[
		{"at":"AGENTS.md:1","quote":"tidy","against":"","problem":"unclear","rewrite":"Run gofmt."},
		{"at":"AGENTS.md:1","quote":"never said","against":"","problem":"invented","rewrite":""}]}`)
	c := w.command()
	c.Deep = true
	w.has(w.result(c.Lint(t.Context(), "")), "unclear; the model suggests: Run gofmt.", "!invented")
	w.has(w.warnings, "was dropped")
	r, err := c.Lint(t.Context(), "")
	if err != nil || r.Value == nil || !errors.Is(r.Fault, agent.ErrModel) {
		t.Errorf("with a model that fails: %v, %v", r, err)
	}
}

func TestEnforceAddsOnlyChecksThatPassTheirExamplesAndAreConfirmed(t *testing.T) {
	const answer = "{\"checks\":[{\"line\":1,\"check\":\"forbid `TODO` in `*.go`\",\"pass\":\"x\",\"fail\":\"// TODO\"}," +
		"{\"line\":2,\"check\":\"forbid `panic`\",\"pass\":\"panic(1)\",\"fail\":\"x\"}]}"
	w := newWorld(t, files{"AGENTS.md": "- No TODO.\n- No panics.\n- Be kind.\n", "a.go": "// TODO\n"}, answer, answer)
	w.has(w.result(w.command().Enforce(t.Context(), "")), "checked: 0. Left to `agent review`: 3.")
	w.has(w.shown, "Not added", "AGENTS.md:2: the proposal", "AGENTS.md:3: cannot be checked")
	w.has(w.questions, "it covers: 1.", "would trip it: 1.")
	w.has(w.get("AGENTS.md"), "!agent:")
	w.answer = true
	w.has(w.result(w.command().Enforce(t.Context(), "AGENTS.md")), "checked: 1. Left to `agent review`: 2.")
	w.has(w.get("AGENTS.md"), "- No TODO. <!-- agent:forbid `TODO` in `*.go` -->\n- No panics.\n")
}

func TestTrustIsRecordedOnlyWhenConfirmed(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Test. <!-- agent:run `true` -->\n", ".mcp.json": `{"mcpServers":{"x":{"command":"y"}}}`})
	a := w.command()
	_, err := a.Trust(t.Context(), "")
	if !errors.Is(err, app.ErrDeclined) || a.Workspace.Trusts("true") {
		t.Errorf("after a refusal: %v", err)
	}
	w.has(w.questions, "AGENTS.md:1: true", `.mcp.json: MCP server "x"`)
	w.answer = true
	w.has(w.result(a.Trust(t.Context(), "")), "Trusted.")
	w.has(w.result(a.Trust(t.Context(), "")), "true\nMCP server", "!Trusted.")
	a.Revoke = true
	w.result(a.Trust(t.Context(), ""))
	if a.Workspace.Trusts("true") {
		t.Error("trust outlived its revocation")
	}
}

func TestRuleTestsMeanTheSameInAnyFolder(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": sqlRule, "sub/AGENTS.md": "- Local.\n",
		".ruleagent-tests.yaml": "- {files: [a.sql], load: [sql], skip: [sub/AGENTS.md]}\n- {files: [a.go], load: [sql]}\n"})
	w.flags.Dir = w.root + "/sub"
	r, err := w.command().TestRules(t.Context(), "")
	w.has(w.result(r, err), "1 passed, 1 failed")
	w.has(w.shown, "ok    a.sql", "FAIL  a.go")
	if !errors.Is(r.Fault, app.ErrFound) {
		t.Errorf("got %v", r.Fault)
	}
}

func TestInitAndTemplatesReplaceNothing(t *testing.T) {
	w := newWorld(t, files{"go.mod": "module x\n"})
	c := w.command()
	w.has(w.result(c.Init(t.Context(), "")), "!exists already")
	w.has(w.result(c.Init(t.Context(), "")), "exists already")
	w.has(w.get("AGENTS.md"), "go test")
	c.Templates = []string{"minimal", "minimal", "minimal"}
	_, err := c.Init(t.Context(), "")
	w.has(w.shown, "Created AGENTS.md", "Created ~/.verdent/VERDENT.md", "Created ~/.qoder/rules/minimal.md")
	w.has(err, "exists already")
}

func TestARuleIsSwitchedOffAndOnAndItsDeletionUndone(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": sqlRule})
	c := w.command()
	w.has(w.result(c.Disable(true)(t.Context(), "sql")), "is disabled")
	w.has(w.result(c.Disable(false)(t.Context(), "sql")), "is waiting")
	w.result(c.RemoveRule(t.Context(), "sql"))
	w.answer = true
	w.has(w.result(c.Undo(t.Context(), "")), "Restored .qoder/rules/sql.md")
	w.has(w.get(".qoder/rules/sql.md"), sqlRule)
}

func TestTheDoctorFailsAModelThatCallsNoTool(t *testing.T) {
	w := newWorld(t, nil, "One.", "I would rather not.")
	r := w.command().Doctor(t.Context(), nil)
	w.has(r.Value, "Name:endpoint Status:ok", "Name:streaming Status:warn", "Name:tool calls Status:fail")
	if !errors.Is(r.Fault, agent.ErrModel) {
		t.Errorf("got %v", r.Fault)
	}
}
