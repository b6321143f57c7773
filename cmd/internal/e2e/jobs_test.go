package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"ruleagent/agent"
)

const printless = "- Log. <!-- agent:forbid `print\\(` in `*.py` -->\n"

func background(command string) reply {
	return call("shell", args{"command": command, "background": true})
}
func job(id int, action string) reply { return call("job", args{"id": id, "action": action}) }

func needsSandbox(t *testing.T) {
	if err := agent.ProbeSandbox(); err != nil {
		t.Skip(err)
	}
}

// serving returns a command that serves the repository on a free port, one that waits for a page, and the address.
func serving(t *testing.T) (serve, fetch, address string) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address = listener.Addr().String()
	serve = fmt.Sprint("python3 -m http.server -b 127.0.0.1 ", listener.Addr().(*net.TCPAddr).Port)
	return serve, "for _ in $(seq 300); do " + get(address) + " 2>/dev/null && break; sleep 0.1; done", address
}

func get(address string) string {
	return `python3 -c 'import urllib.request as u; print(u.build_opener(u.ProxyHandler({})).open("http://` + address + `/README").read())'`
}

func reachable(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestAJobInTheSandboxIsReachedByLaterCommandsAndNothingElse(t *testing.T) {
	needsSandbox(t)
	serve, fetch, address := serving(t)
	w := newWorld(t, files{"~/own": "mine\n"})
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "REACHED") }))
	defer outside.Close()
	hidden := func() {
		if reachable(address) {
			t.Error("the job listens outside its sandbox")
		}
	}
	w.will(background("nohup "+serve+" &"), sh(fetch), job(1, "output").after(hidden), sh(get(outside.Listener.Addr().String())),
		sh("echo x >> .git/config; exit 7"), job(1, "stop"), sh(get(address)), job(2, "output")).run(0, "run", "go")
	w.has(w.request(1).last(), "Job 1")
	w.has(w.request(2).last(), "readme")
	w.has(w.request(3).last(), "is running", "GET /README")
	w.has(w.request(4).last(), "network: true")
	w.lacks(w.request(4).last(), "REACHED")
	w.has(w.request(5).last(), "Read-only", "exit status 7")
	w.has(w.request(6).last(), "stopped")
	w.lacks(w.request(7).last(), "readme")
	w.has(w.request(8).last(), "no job 2")
}

func TestAJobWithTheNetworkIsReachedFromOutsideAndEndsWithUs(t *testing.T) {
	needsSandbox(t)
	serve, _, address := serving(t)
	w := newWorld(t, nil)
	start := call("shell", args{"command": serve, "background": true, "network": true})
	w.will(start).run(0, "run", "go")
	w.has(w.request(1).last(), "Refused", "with the network")

	up := func() { w.eventually("the server", func() bool { return reachable(address) }) }
	w.will(start, say("up").after(up)).run(0, "run", "--yes", "go")
	if reachable(address) {
		t.Error("the job has outlived the agent")
	}

	online := call("shell", args{"command": get(address), "network": true})
	term := w.will(start, online.after(up), sh(get(address)+" || true"), job(1, "stop"), online).terminal()
	term.enter("go", "While this job runs", asked)
	term.enter("y", "job stop 1", "with the network?", asked)
	w.has(w.request(2).last(), "readme")
	w.lacks(w.request(3).last(), "readme")
}

func TestTheNetworkLeavesFilesConfinedAndIsAskedForOnce(t *testing.T) {
	needsSandbox(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "PACKAGE") }))
	defer server.Close()
	w := newWorld(t, files{"~/bin/npm": "#!/bin/sh\n" + get(server.Listener.Addr().String()) + "\necho x >> .git/config\ntrue\n"})
	w.must(os.Chmod(w.abs("~/bin/npm"), 0o755))
	w.env[0] = "PATH=" + w.abs("~/bin") + ":" + os.Getenv("PATH")
	term := w.will(call("shell", args{"command": "npm install x", "reason": "to parse dates"})).terminal()
	term.enter("go", "with the network?", "always for `network: npm install`", asked)
	term.enter("a", turnOver)
	w.has(w.request(1).last(), "PACKAGE", "Read-only")
	w.will(sh("npm install y"))
	term.enter("again", turnOver)
	w.has(w.request(1).last(), "PACKAGE", "Read-only")

	w.will(sh(get(server.Listener.Addr().String())))
	term.enter("fetch", "Run it again with the network?", asked)
	term.enter("y", turnOver)
	w.has(w.request(1).last(), "had it run again with the network", "PACKAGE")
}

func TestWhatAJobChangesIsCheckedAndUndone(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": printless, "a.py": "x = 1\n", ".gitignore": "go\n"})
	later := "until [ -e go ]; do sleep 0.02; done; echo 'print(1)' >> a.py; echo new > b.txt; sleep 300"
	let := func() {
		w.put("go", "")
		w.eventually("the job's change", func() bool { return w.get("b.txt") != absent })
	}
	r := w.will(background(later), say("started").after(let)).run(1, "run", "--yes", "go")
	w.has(r.err, "a.py:2", "AGENTS.md:1")
	w.run(0, "undo", "--yes")
	w.holds("a.py", "x = 1\n")
	w.holds("b.txt", absent)
}

func TestAJobThatDiesIsReported(t *testing.T) {
	w := newWorld(t, nil)
	r := w.will(background("sleep 0.6; echo port in use; exit 3"), sh("sleep 1.5"), read("README")).run(0, "run", "--yes", "go")
	w.once(w.request(3).text(), "Job 1 (sleep 0.6; echo port in use; exit 3) ended with exit status 3.\nport in use")
	w.has(r.err, "ended with exit status 3")
}

func TestAJobThatFailsAtOnceIsNotSaidToHaveStarted(t *testing.T) {
	w := newWorld(t, nil)
	r := w.will(background("nosuchcmd")).run(0, "run", "--yes", "go")
	w.has(r.err, "exit status 127")
	w.has(w.request(1).last(), "exit status 127")
}

func TestAJobThatDiesDuringTheAnswerIsReportedToBoth(t *testing.T) {
	w := newWorld(t, files{".gitignore": "go\n"})
	let := func() {
		w.put("go", "")
		w.eventually("the job's end", func() bool { return w.get("go") == absent })
		time.Sleep(500 * time.Millisecond)
	}
	job := background("until [ -e go ]; do sleep 0.02; done; rm go; exit 3")
	w.has(w.will(job, say("It runs.").after(let)).run(0, "run", "--yes", "go").err, "ended with exit status 3")
	w.will().run(0, "run", "--continue", "and now?")
	w.has(w.request(0).last(), "ended with exit status 3")
}

func TestChangesBetweenTurnsAreShownAndUndoneApartWhileAJobRuns(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": printless, "a.py": "x = 1\n"})
	term := w.will(background("sleep 300"), write("first", "1\n")).terminal("--yes")
	term.enter("go", turnOver)
	w.run(0, "undo", "--yes") // the job does not keep the turn open
	w.holds("first", absent)
	w.put("a.py", "print(1)\n")
	w.will(write("second", "2\n"))
	term.enter("more", "a job or the user changed", "a.py:1", turnOver)
	w.has(w.request(0).last(), "a job or the user changed", "AGENTS.md:1")
	if len(w.requests) != 2 {
		t.Errorf("the model was asked %d times, so it was held to a line that may be the user's", len(w.requests))
	}
	term.quit()
	w.run(0, "undo", "--yes")
	w.holds("second", absent)
	w.holds("a.py", "print(1)\n")
	w.has(w.run(0, "undo", "--yes").err, "between turns")
	w.holds("a.py", "x = 1\n")
}

func TestWhatACommandLeavesRunningOrHidesIsTold(t *testing.T) {
	needsSandbox(t)
	_, _, address := serving(t)
	w := newWorld(t, nil)
	r := w.will(sh("nohup sleep 300 >/dev/null 2>&1 &"), sh(get(address)+" 2>&1 | tail -1"),
		sh(`printf '\033[31mred\033[0m\n10%%\r50%%\r100%%\n'`), sh("echo connection refused | cat")).run(0, "run", "go")
	w.has(w.request(1).last(), "background: true")
	w.has(w.request(2).last(), "exit status 0", "network: true")
	w.has(r.err, "✗ shell python3")
	if got := w.request(3).last(); got != "red\n100%\n" {
		t.Errorf("the model was sent %q", got)
	}
	w.lacks(w.request(4).last(), "sandbox")
}

func TestWithNoSandboxOnlyALookInsideNeedsNoApproval(t *testing.T) {
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[sandbox]\nenabled = false\n", "~/own": "mine\n", "src/a": "", ".env": "K=v"})
	w.must(os.Symlink(w.abs("~/own"), w.abs("src/link")))
	for command, free := range map[string]bool{
		"ls src": true, "cat README | wc -l": true, "git log --oneline 2>/dev/null": true, "cd src && ls -la": true, "grep -n x README": true,
		"git diff": true, "git status": true, "git log --stat -n 3": true, "rg x src": true,
		"grep -rn K= .": false, "git show HEAD:.env": false, "git grep K": false, "git log -p": false, "rg -uu K": false,
		"git cat-file -p HEAD:.env": false, "diff -rN . src": false, "rg --no-ignore-vcs K": false, "git log -U1": false,
		"cat ~/own": false, "cat ../home/own": false, "cat " + w.abs("~/own"): false, "cat $HOME/own": false, "cat src/link": false,
		"cat src/*": false, "cd; ls": false, "cd .. && ls": false, "env": false, "echo ../home/own | xargs cat": false,
		"cat {README,../home/own}": false, "git -C .. log": false, "cat < ../home/own": false, "cat .env": false, "ls > x": false,
		"grep -R mine src": false, "cat $(echo ../home/own)": false, "cat ~root/x": false, "make": false,
	} {
		w.will(sh(command)).run(0, "run", "go")
		if refused := strings.HasPrefix(w.request(1).last(), "Refused"); refused == free {
			t.Errorf("%s: %s", command, w.request(1).last())
		}
	}
}

func TestATurnEndsWithItsFacts(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": printless + "- Test. <!-- agent:run `true` in `*.go` -->\n"})
	facts := func(code int, script ...reply) string {
		lines := strings.Split(strings.TrimSpace(w.will(script...).run(code, "run", "--json", "--yes", "go").out), "\n")
		var last struct{ Facts *agent.Facts }
		w.must(json.Unmarshal([]byte(lines[len(lines)-1]), &last))
		return last.Facts.String()
	}
	for want, got := range map[string]string{
		"no files changed": facts(0, say("I have changed it all.")),
		"a.py changed · checks: 1 passed, 0 failed, 0 not run":    facts(0, write("a.py", "x\n")),
		"2 files changed · checks: 0 passed, 1 failed, 1 not run": facts(1, sh("echo 'print(1)' > b.py; touch c.go")),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
