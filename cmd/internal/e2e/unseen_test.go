package e2e

import (
	"strings"
	"testing"
)

func TestWriteReplacesOnlyWhatTheModelHasSeenWhole(t *testing.T) {
	const short = "one\ntwo\nthree\nfour\n"
	for _, c := range []struct {
		name, content string
		first         []reply
		replaced      bool
	}{
		{"never read", short, nil, false},
		{"only its start read", short, []reply{call("read", args{"path": "f", "limit": 2})}, false},
		{"only its end read", short, []reply{call("read", args{"path": "f", "offset": 3})}, false},
		{"too long for one result", strings.Repeat("a line of some length\n", 10_000), []reply{read("f")}, false},
		{"a line too long to show", strings.Repeat("x", 100_000) + "\n", []reply{read("f")}, false},
		{"binary", "ab\x00cd", []reply{read("f")}, false},
		{"only searched", short, []reply{call("grep", args{"pattern": "two"})}, false},
		{"only edited", short, []reply{edit("f", "two", "2")}, false},
		{"only its start shown by a command", short, []reply{sh("head -1 f")}, false},
		{"only counted by a command", short, []reply{sh("wc -l f")}, false},
		{"read whole", short, []reply{read("f")}, true},
		{"read whole, then edited", short, []reply{read("f"), edit("f", "two", "2")}, true},
		{"read whole, then in part", short, []reply{read("f"), call("read", args{"path": "f", "limit": 1})}, true},
		{"read whole in two parts", short,
			[]reply{call("read", args{"path": "f", "limit": 2}), call("read", args{"path": "f", "offset": 3})}, true},
		{"empty", "", nil, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			w.put("f", c.content)
			var before string
			replace := write("f", "replacement\n").after(func() { before = w.get("f") })
			w.will(append(c.first, replace)...).run(0, "run", "--yes", "go")
			if c.replaced {
				w.holds("f", "replacement\n")
				return
			}
			if w.get("f") != before {
				t.Error("the file was replaced")
			}
			if advice := w.request(-1).last(); !strings.Contains(advice, "read") && !strings.Contains(advice, "edit") {
				t.Errorf("the model is not told what to do: %s", advice)
			}
		})
	}
}

func TestWriteReplacesAFileThatTheModelMade(t *testing.T) {
	w := newWorld(t, nil)
	w.runCleanly(write("f", "one\n"), write("f", "two\n"))
	w.will(write("f", "three\n")).run(0, "run", "--continue", "again")
	w.holds("f", "three\n")
}

func TestTheMaskOfAKeyNeverReplacesTheKey(t *testing.T) {
	const key = "sk-dummy-0123456789"
	for name, change := range map[string]reply{
		"written back":               write("settings.py", "KEY = '[hidden]'\nPORT = 2\n"),
		"written back without it":    write("settings.py", "PORT = 2\n"),
		"edited together with a key": edit("settings.py", "KEY = '[hidden]'\nPORT = 1", "KEY = '[hidden]'\nPORT = 2"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files{"settings.py": "KEY = '" + key + "'\nPORT = 1\n"})
			w.env = append(w.env, "AGENT_API_KEY="+key)
			w.will(read("settings.py"), change, edit("settings.py", "PORT = 1", "PORT = 3")).run(0, "run", "--yes", "go")
			w.has(w.request(1).last(), "[hidden]")
			w.holds("settings.py", "KEY = '"+key+"'\nPORT = 3\n")
		})
	}
}

func TestARefusedChangeOfARuleLeavesItDisabled(t *testing.T) {
	for _, c := range []struct {
		name   string
		away   bool // the file is missing during the turn, as on another branch
		change args
	}{
		{"create", true, args{"action": "create", "name": "style", "trigger": "always_on", "body": "other"}},
		{"create over it", false, args{"action": "create", "name": "style", "trigger": "always_on", "body": "other"}},
		{"update", false, args{"action": "update", "name": "style", "old": "THE-RULE", "new": "other"}},
		{"delete", false, args{"action": "delete", "name": "style"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const path, rule = ".qoder/rules/style.md", "---\ntrigger: always_on\n---\nTHE-RULE\n"
			w := newWorld(t, files{path: rule})
			w.run(0, "rules", "disable", "style")
			if c.away {
				w.shell("rm " + path)
			}
			before := w.treeAt(w.root)
			w.will(call("rule", c.change)).run(0, "run", "go")
			w.isBackTo(before)
			w.put(path, rule)
			w.will().run(0, "chat", "hi")
			w.lacks(w.request(0).text(), "THE-RULE")
		})
	}
}

func TestNoDiffOfGitsSendsASecretFilesLines(t *testing.T) {
	// Both branches change each file, so the merge has a combined diff.
	const conflict = `set -e
		fill() { for f in .env 'my dir/.env' é/.env; do echo "HUSH $1 $f" >"$f"; done; echo "$1" >app.py; }
		mkdir 'my dir' é; fill base; git add -A; git commit -qm base
		git switch -qc other; fill theirs; git commit -qam theirs
		git switch -q main; fill ours; git commit -qam ours
		git merge other || true
		`
	const merged = conflict + "fill merged; git commit -qam merged\n"
	for _, c := range []struct {
		name, setUp string
		query       args
	}{
		{"a merge", merged, args{"what": "show"}},
		{"a merge by its name", merged + "git tag v1; git commit -q --allow-empty -m next", args{"what": "show", "ref": "v1"}},
		{"a conflict", conflict, args{"what": "diff"}},
		{"a stash", merged + "fill staged; git add -A; fill stashed; git stash -q", args{"what": "show", "ref": "stash"}},
		{"a diff without prefixes", merged + "git config diff.noprefix true; fill new", args{"what": "diff"}},
		{"a secret renamed and changed", merged + "for i in 1 2 3 4 5 6; do echo HUSH-$i >>.env; done; git commit -qam more; " +
			"git mv .env settings; echo x >>settings; echo open >>app.py; git commit -qam moved", args{"what": "show"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			w.shell(c.setUp)
			w.runCleanly(call("git", c.query))
			w.lacks(w.request(-1).text(), "HUSH")
			w.has(w.request(-1).last(), "app.py")
		})
	}
}
