package astgrep_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ruleagent/rules/check"
)

// BenchmarkCheckOfTenFiles runs the real binary on ten changed files of net/http, with nine checks of syntax and with
// one of text, and ast-grep alone on the same files and rules.
// It counts processor time, children included, which a busy machine does not distort. "added/own" should stay under 2.
func BenchmarkCheckOfTenFiles(b *testing.B) {
	k, repo, kept := checker(b), b.TempDir(), b.TempDir()
	agent := filepath.Join(b.TempDir(), "agent")
	output(b, "go", "build", "-o", agent, "ruleagent/cmd/agent")
	changes := sources(b, filepath.Join(output(b, "go", "env", "GOROOT"), "src", "net", "http"), ".go", 1)
	changes = slices.DeleteFunc(changes, func(c check.Change) bool { return len(c.New) < 8<<10 || len(c.New) > 32<<10 })[:10]
	b.Setenv("HOME", b.TempDir())
	run := func(dir, program string, args ...string) time.Duration {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Stdout = dir, io.Discard
		if err := cmd.Run(); err != nil {
			b.Fatal(program, args, err)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(repo, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for i, c := range changes {
		changes[i] = change(string(rune('a'+i))+".go", string(c.New), string(c.New)+"\nvar added = 1\n")
		write(changes[i].Path, string(c.New))
	}
	run(repo, "git", "init")
	run(repo, "git", "add", ".")
	run(repo, "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a")
	for _, c := range changes {
		write(c.Path, string(c.New))
	}
	var texts, args []string
	for _, text := range namedChecks(".go") {
		texts = append(texts, text)
	}
	judge(check.Checker{AstGrep: func(dir string, given ...string) ([]byte, error) {
		args = given
		if err := os.CopyFS(kept, os.DirFS(dir)); err != nil {
			b.Fatal(err)
		}
		return k.AstGrep(dir, given...)
	}}, parse(b, texts...), changes...)
	var with, without, own time.Duration
	for b.Loop() {
		write("AGENTS.md", "- A. <!-- agent:"+strings.Join(texts, " -->\n- A. <!-- agent:")+" -->\n")
		with += run(repo, agent, "check")
		write("AGENTS.md", "- A. <!-- agent:forbid `no such text` -->\n")
		without += run(repo, agent, "check")
		own += run(kept, "ast-grep", args...)
	}
	b.ReportMetric(float64((with-without).Milliseconds())/float64(b.N), "added-ms")
	b.ReportMetric(float64(own.Milliseconds())/float64(b.N), "own-ms")
	b.ReportMetric(float64(with-without)/float64(own), "added/own")
}
