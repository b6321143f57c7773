package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"ruleagent/cmd/internal/cli"
)

// enterRepo makes a repository with a violation in a new file, and a model that always says hello.
func enterRepo(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hello."},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(model.Close)
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{"HOME": t.TempDir(), "XDG_CONFIG_HOME": "", "XDG_STATE_HOME": "",
		"AGENT_BASE_URL": model.URL + "/v1", "AGENT_MODEL": "scripted", "AGENT_API_KEY": "sk-not-a-real-key"} {
		t.Setenv(name, value)
	}
	for path, text := range map[string]string{
		"AGENTS.md": "- No loose ends. <!-- agent:forbid `TODO` in `*.go` -->\n- Use sk-not-a-real-key for keys.\n",
		"a.go":      "// TODO\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := exec.Command("git", "init", "-q").CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
}

func run(args ...string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = cli.Main(args, strings.NewReader(""), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestResultsGoToStandardOutputAndAllElseToStandardError(t *testing.T) {
	enterRepo(t)
	for _, row := range []struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		{[]string{"chat", "hi"}, 0, "Hello.\n", ""},
		{[]string{"why", "loose", "ends"}, 0, "AGENTS.md:1", ""},
		{[]string{"check"}, 1, "a.go:1", "violations: 1"},
		{[]string{"check", "--format", "xml"}, 2, "", "is not a format"},
		{[]string{"check", "--base", ""}, 2, "", "--base is empty"},
		{[]string{"check", "a.go"}, 2, "", "usage: agent check"},
		{[]string{"-C", "no\x1b[2Jwhere", "rules"}, 2, "", "nowhere"},
		{[]string{"chek"}, 2, "", "did you mean `agent check`"},
		{[]string{"rules", "show"}, 2, "", "usage: agent rules show NAME"},
		{[]string{"rules", "enforce", "", "--yes"}, 2, "", "usage: agent rules enforce [NAME]"},
		{[]string{"rules", "lint", "--deep"}, 3, "", "the model failed"},
		{[]string{"rules", "show", "AGENTS.md"}, 0, "Use [hidden] for keys.", ""},
	} {
		status, stdout, stderr := run(row.args...)
		if status != row.status || !strings.Contains(stdout, row.stdout) || !strings.Contains(stderr, row.stderr) ||
			status == 2 && stdout != "" {
			t.Errorf("%q: status %d\nout: %s\nerr: %s", row.args, status, stdout, stderr)
		}
	}
}

var reports = []string{"rules", "rules show AGENTS.md", "rules lint", "rules stats", "why ends", "why --last ends", "check",
	"skills", "sessions", "config", "undo", "doctor"}

func TestEveryReportIsOneJSONValueWithNoSecret(t *testing.T) {
	enterRepo(t)
	run("chat", "hi")
	for _, line := range reports {
		_, stdout, _ := run(strings.Fields(line + " --json")...)
		if !json.Valid([]byte(stdout)) || strings.Contains(stdout, "sk-not-a-real-key") {
			t.Errorf("%s: %s", line, stdout)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFailedWriteToStandardOutputIsOneClearError(t *testing.T) {
	enterRepo(t)
	run("chat", "hi")
	lines := []string{"--help", "--version", "completion bash", "init --list", "check --format sarif", "mcp"}
	for _, line := range append(reports, "chat hi", "plan hi", "hi there", "trust") {
		lines = append(lines, line, line+" --json")
	}
	for _, line := range lines {
		var in io.Reader = strings.NewReader("")
		if line == "mcp" { // a client that stays connected
			open, w := io.Pipe()
			defer w.Close()
			in = io.MultiReader(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n"), open)
		}
		var stderr strings.Builder
		status := cli.Main(strings.Fields(line), in, fullDisk{}, &stderr)
		if status != 2 || strings.Count(stderr.String(), "agent: ") != 1 ||
			!strings.Contains(stderr.String(), "standard output could not be written ("+syscall.ENOSPC.Error()) {
			t.Errorf("%s: status %d: %s", line, status, &stderr)
		}
	}
}
