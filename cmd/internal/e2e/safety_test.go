package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"ruleagent/agent"
)

func TestEditsKeepEveryOtherByte(t *testing.T) {
	for _, c := range []struct{ name, before, old, new, after, says string }{
		{"BOM and CRLF", "\uFEFFa\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "\uFEFFx\r\ny\r\nz\r\nc\r\n", "Edited"},
		{"mixed line ends", "a\r\nb\r\nc\nd\n", "c\nd", "x\ny", "a\r\nb\r\nx\ny\n", "Edited"},
		{"Latin-1", "// caf\xe9\nx = 1", "x = 1", "x = 2", "// caf\xe9\nx = 2", "Edited"},
		{"U+FFFD is not written", "// caf\xe9\n", "caf\uFFFD", "tea\uFFFD", "// caf\xe9\n", "not UTF-8"},
		{"twice", "a a", "a", "b", "a a", "occurs 2 times"},
		{"spaces for tabs", "\tx\n\ty\n", "    x\n    y", "z", "\tx\n\ty\n", "white space"},
		{"a dollar is text", "a", "a", "$1 ${x}", "$1 ${x}", "Edited"},
		{"emptied", "a", "a", "", "", "Edited"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, files{"f": c.before})
			w.will(edit("f", c.old, c.new)).run(0, "run", "go")
			w.holds("f", c.after)
			w.has(w.request(1).last(), c.says)
		})
	}
}

func TestEditsKeepModesAndLinks(t *testing.T) {
	w := newWorld(t, files{"run.sh": "1"})
	w.shell("chmod 755 run.sh; ln -s run.sh link")
	w.will(call("edit", args{"path": "run.sh", "old": 1, "new": 2}), edit("link", "2", "3")).run(0, "run", "go")
	w.holds("run.sh", "3")
	w.shell("test -L link && test -x run.sh && test $(ls -A | wc -l) = 4")
}

func TestAStaleWriteIsRefused(t *testing.T) {
	w := newWorld(t, files{"a.txt": "one\n"})
	w.will(read("a.txt"), edit("a.txt", "one", "1").after(func() { w.put("a.txt", "one\nmine\n") }), write("a.txt", "new\n"),
		read("a.txt").after(func() { w.holds("a.txt", "1\nmine\n") }), write("a.txt", "new\nmine\n")).run(0, "run", "go")
	w.has(w.request(3).last(), "read it again")
	w.holds("a.txt", "new\nmine\n")
}

func TestFileToolsStayInside(t *testing.T) {
	w := newWorld(t, files{"~/private": "PRIVATE", ".env": "TOKEN=HUSH\n"})
	w.shell("ln -s ../home out; ln -s ../home/new dangling; ln -s .git/hooks hooks; ln -s .env innocent; mkfifo pipe; echo MORE=HUSH >> .env")
	w.will(read("../home/private"), read("out/private"), read("~/private"), write("dangling", "x"), write("out/new", "x"),
		call("list", nil), write(".git/hooks/pre-commit", "x"), write("hooks/pre-commit", "x"), read("pipe"), write("pipe", "x"),
		call("grep", args{"pattern": "TOKEN|PRIV"}), read(".env"), read("innocent"), sh("cat .env"), call("git", args{"what": "diff"}),
		call("git", args{"what": "show", "ref": "HEAD:.env"}), call("grep", args{"pattern": "P", "path": "out"})).run(0, "run", "go")
	w.lacks(w.request(-1).text(), "PRIVATE", "HUSH")
	w.holds("~/new", absent)
	w.holds(".git/hooks/pre-commit", absent)
	w.will(read(".env")).run(0, "run", "--yes", "go")
	w.has(w.request(1).last(), "HUSH")
}

func TestCommandsEndPromptly(t *testing.T) {
	w := newWorld(t, nil)
	w.env = append(w.env, "EDITOR=vi")
	w.will(sh("sleep 300 & echo ok"), call("shell", args{"command": "sleep 300 & wait", "timeout": "1"}),
		sh("touch n && git add n && git commit"), sh("read x")).run(0, "run", "--yes", "go")
	w.has(w.request(1).last(), "ok")
	w.has(w.request(2).last(), "timed out")
	w.has(w.request(3).last(), "exit status")
	w.has(w.request(4).last(), "exit status 1")
}

func TestHugeAndBinaryResultsAreCapped(t *testing.T) {
	w := newWorld(t, files{"bin": "ab\x00SECRET", "long": strings.Repeat("line\n", 50000)})
	w.put("big", strings.Repeat("x", 20<<20))
	w.will(read("big"), read("bin"), sh("cat big"), read("long")).run(0, "run", "--yes", "go")
	for i := 1; i <= 4; i++ {
		if w.has(w.request(i).last(), "left out"); len(w.request(i).last()) > 41000 {
			t.Errorf("result %d has %d bytes", i, len(w.request(i).last()))
		}
	}
	w.lacks(w.request(-1).text(), "SECRET")
}

func TestTheKeyGoesNowhere(t *testing.T) {
	const key = "sk-dummy-0123456789"
	w := newWorld(t, files{"notes": "the key is " + key})
	w.env = append(w.env, "AGENT_API_KEY="+key, "OPENAI_API_KEY=sk-other-9876543210", "COPY=x"+key)
	r := w.will(sh("env | rev"), read("notes"), status(401, `{"error":{"message":"bad key `+key+`"}}`)).run(3, "run", "--yes", "my key is "+key)
	everything := w.request(-1).body + r.out + r.err + w.shell("find ../home -type f -exec cat {} +") + w.run(0, "config").out
	w.lacks(everything, key, "9876543210-ymmud", "0123456789-rehto")
	w.has(r.err, "401")
	w.has(w.request(1).last(), "=HTAP")
	if open := w.shell("find ../home/.local/state/ruleagent -perm /077"); open != "" {
		t.Errorf("not private: %s", open)
	}
}

func TestATokenInAnMCPServersURLStaysOutOfErrors(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[mcp.x]\nurl = '" + server.URL + "/?t=${T}'\n"})
	w.env = append(w.env, "T=hush-hush")
	r := w.run(0, "chat", "hi")
	w.has(r.err, "left out", "${T}")
	w.lacks(r.err, "hush-hush")
}

func TestControlSequencesNeverReachTheTerminal(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Indent \u009b2J\x1b]0;x\x07 well", ".qoder/rules/a\x1b[2J.md": "x"})
	r := w.will(sh(`printf '\033[2J'`), say("hi \x1b[2J\x1b]52;c;eA==\x07")).run(0, "run", "--yes", "go")
	w.lacks(r.out+r.err+w.run(0, "rules").out+w.run(0, "why", "indent").out+w.run(0, "rules", "show", "AGENTS").out, "\x1b", "\x07", "\u009b")
}

func TestAStuckModelIsStopped(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.will(slices.Repeat([]reply{read("nope")}, 50)...).run(3, "run", "go").err, "repeated the same call")
	w.has(w.will(slices.Repeat([]reply{read("README"), call("list", nil)}, 25)...).run(3, "run", "go").err, "repeated the same call")
	var varied, endless []reply
	for i := range 50 {
		varied, endless = append(varied, read(fmt.Sprint("nope", i))), append(endless, call("grep", args{"pattern": fmt.Sprint(i)}))
	}
	w.has(w.will(varied...).run(3, "run", "go").err, "in a row failed")
	w.has(w.will(endless...).run(3, "run", "--max-steps", "4", "go").err, "limit of steps (4)")
	if len(w.requests) != 4 {
		t.Errorf("%d requests were made", len(w.requests))
	}
}

func TestAPlannerThatCirclesIsAskedWithoutTools(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.will(read("README"), read("README"), read("README"), say("PLAN")).run(0, "plan", "go").err, "without tools")
	if w.request(2).Tools == nil || w.request(3).Tools != nil {
		t.Errorf("the requests offer %q, then %q", w.request(2).tools(), w.request(3).tools())
	}
	w.has(w.request(3).last(), "No tool can be used now")
}

func TestAPlannerWithEmptyRepliesIsAskedWithoutTools(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.will(say(""), say(""), say(""), say("PLAN")).run(0, "plan", "go").out, "PLAN")
	if w.request(3).Tools != nil {
		t.Errorf("the last request offers %q", w.request(3).tools())
	}
	w.has(w.request(3).last(), "No tool can be used now")
	w.has(w.will(slices.Repeat([]reply{say("")}, 6)...).run(3, "plan", "go").err, "empty")
	w.has(w.will(say(""), say(""), say("")).run(3, "run", "go").err, "the reply was empty (tried 3 times)")
}

func TestFaultsOfTheModel(t *testing.T) {
	w := newWorld(t, nil)
	cut := reply{raw: func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Type", "text/event-stream")
		chunk(rw, args{"content": "HALF"}, nil)
	}}
	r := w.will(status(429, "{}"), status(503, "{}"), say("whole")).run(0, "chat", "hi")
	if r.out != "whole\n" {
		t.Errorf("standard output is %q", r.out)
	}
	w.lacks(w.will(cut, say("whole")).run(0, "chat", "hi").out+w.will(cut, say("whole")).run(0, "chat", "--json", "hi").out, "HALF")
	r = w.will(status(401, `{"error":{"message":"no"}}`)).run(3, "chat", "--json", "hi")
	if events := w.events(r); events[len(events)-1].Type != "error" {
		t.Errorf("the last event is not the error: %s", r.out)
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	w.has(w.run(3, "chat", "--base-url", gone.URL, "hi").err, gone.Listener.Addr().String())
}

func TestPipedInput(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.run(2, "chat").err, "no prompt")
	w.stdin = "\xff\xfeP\x00I\x00P\x00E\x00D\x00"
	w.run(0, "chat")
	w.stdin = "\uFEFFPIPED\r\n"
	w.run(0, "chat", "explain")
	if a, b := w.request(0).last(), w.request(1).last(); a != "PIPED" || b != "explain\n\nPIPED" {
		t.Errorf("the prompts are %q and %q", a, b)
	}
	cmd := w.command("chat")
	in, _ := cmd.StdinPipe()
	errOut, _ := cmd.StderrPipe()
	w.must(cmd.Start())
	said := make([]byte, len("Waiting for standard input"))
	_, _ = io.ReadFull(errOut, said)
	w.has(string(said), "Waiting for standard input")
	in.Close()
	_ = cmd.Wait()
}

func TestWithNoSandboxEachCommandNeedsApproval(t *testing.T) {
	w := newWorld(t, files{"~/.config/ruleagent/config.toml": "[sandbox]\nenabled = false\n"})
	w.will(sh("touch x")).run(0, "run", "go")
	w.has(w.request(1).last(), "no terminal")
	w.holds("x", absent)
}

func TestTheSandboxNeedsNoApprovalButDestructionDoes(t *testing.T) {
	if err := agent.ProbeSandbox(); err != nil {
		t.Skip(err)
	}
	w := newWorld(t, files{".gitignore": "build/\n", "build/out": "kept", "AGENTS.md": "- x <!-- agent:run `true` -->"})
	w.put("README", "uncommitted")
	w.will(sh("touch x"), sh("git reset --hard"), sh("rm -rf b*"), sh("agent trust --yes"), call("shell", args{"command": "touch y", "outside": true})).run(2, "run", "go")
	w.holds("x", "")
	w.holds("README", "uncommitted")
	w.holds("build/out", "kept")
	w.holds("y", absent)
	w.has(w.run(2, "check", "--all").out, "not trusted")
}

func TestDoctor(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.will(say("one two three"), read("main.go")).run(0, "doctor").out, "ok    endpoint", "ok    streaming", "ok    tool calls", "warn  window")
	w.has(w.will(say("one"), say("no")).run(3, "doctor").out, "warn  streaming", "fail  tool calls")
	w.has(w.will(status(401, "{}")).run(3, "doctor").out, "fail  endpoint", "key")
	w.put("~/.config/ruleagent/config.toml", "\nmodell = 'x'\n")
	w.has(w.run(2, "doctor").out, "fail  config", "config.toml:2")
}

func TestDoctorSaysThatTheSandboxIsOffInTheHomeFolder(t *testing.T) {
	w := newWorld(t, nil)
	w.has(w.will(status(401, "{}")).run(3, "doctor", "-C", w.abs("~/")).out, "warn  sandbox", "your whole home folder")
}

func TestAWriteFromASubfolderStaysThere(t *testing.T) {
	w := newWorld(t, files{"docs/i.md": "root's", "svc/m.go": ""})
	w.dir = "svc"
	w.will(read("docs/i.md"), write("docs/i.md", "mine"), write("svc/n.go", "n")).run(0, "run", "go")
	w.has(w.request(1).last(), "root's")
	w.holds("docs/i.md", "root's")
	w.holds("svc/docs/i.md", "mine")
	w.holds("svc/n.go", "n")
}

func TestASecretFileIsChangedOnlyOnApprovalAndNeverShown(t *testing.T) {
	w := newWorld(t, files{".env": "TOKEN=HUSH\nPORT=1\n"})
	w.will(write(".env", "PORT=2\n")).run(0, "run", "go")
	w.lacks(w.will(edit(".env", "PORT=1", "PORT=3")).run(0, "run", "--yes", "--json", "go").out, "HUSH")
	w.holds(".env", "TOKEN=HUSH\nPORT=3\n")
}

func TestManyHeldWritesAreNoFailure(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/go.md": globRule("*.go", "Be neat.")})
	var many reply
	for i := range 20 {
		many = many.and(write(fmt.Sprintf("f%d.go", i), "x"))
	}
	w.will(many, many).run(0, "run", "go")
	w.holds("f19.go", "x")
}

func TestASlipInALocalServersNameStaysLocal(t *testing.T) {
	w := newWorld(t, nil)
	w.env = append(w.env, "AGENT_BASE_URL=", "AGENT_MODEL=olama/qwen3", "OPENAI_API_KEY=sk-dummy-0123456789")
	w.has(w.run(2, "doctor", "--model-name").err, "did you mean ollama")
}

func TestWhatUndoCannotRestoreNeedsApproval(t *testing.T) {
	if err := agent.ProbeSandbox(); err != nil {
		t.Skip(err)
	}
	w := newWorld(t, files{"small": "x"})
	w.shell("git init -q lib && cd lib && echo 1 >f && git add f && git commit -qm f && echo mine >f")
	w.put("large", strings.Repeat("x", 17<<20))
	w.will(sh("cd lib && git checkout ."), sh("git -C lib restore f"), sh("rm lib/f"), sh("rm large"), sh("rm small")).run(0, "run", "go")
	w.holds("lib/f", "mine\n")
	w.holds("small", absent)
	w.has(w.request(4).last(), "too large for undo")
}

func TestAFileReadThroughTheShellCanGoStaleToo(t *testing.T) {
	w := newWorld(t, nil)
	w.will(sh("cat README"), write("README", "agent's").after(func() { w.put("README", "mine") })).run(0, "run", "-y", "go")
	w.holds("README", "mine")
}
