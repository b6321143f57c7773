package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// result returns what the model is given for one call.
func (w *world) result(r reply) string {
	w.Helper()
	w.will(r).run(0, "run", "go")
	return w.request(1).last()
}

func grep(pattern, path string) reply { return call("grep", args{"pattern": pattern, "path": path}) }

func TestASearchCoversAllThatWasAskedForOrSaysWhyNot(t *testing.T) {
	all := files{".gitignore": "out/\nvenv/\n", ".gitattributes": "*.lock -diff\n", "a.lock": "NEEDLE\n", "sub/s.go": "NEEDLE\n"}
	for i := range 300 { // enough for git to be asked first
		all[fmt.Sprint("many/", i)] = "hay\n"
	}
	w := newWorld(t, all)
	w.shell(`git rm -rq --cached sub && (cd sub && git init -q && git add . && git commit -qm s) && git add sub 2>/dev/null
		git init -q nested && echo NEEDLE > nested/n.go && mkdir out venv && echo NEEDLE > out/build.log
		echo '*' > venv/.gitignore && echo NEEDLE > venv/v.py`)
	everywhere := w.result(grep("NEEDLE", ""))
	w.has(everywhere, "a.lock:1:", "sub/s.go:1:", "nested/n.go:1:")
	w.lacks(everywhere, "build.log")
	for path, want := range map[string]string{"sub": "sub/s.go", "nested/n.go": "nested/n.go", "out": "out/build.log",
		"out/build.log": "out/build.log", "venv": "venv/v.py"} {
		w.has(w.result(grep("NEEDLE", path)), want+":1: NEEDLE")
		w.has(w.result(call("list", args{"path": path})), want)
	}
	w.has(w.result(grep("absent", "")), "No matches", "git ignores", "binary", "UTF-8", "unreadable")
	w.has(w.result(grep("NEEDLE", "nowhere")), "there is no nowhere")
	w.has(w.result(call("grep", args{"pattern": "NEEDLE", "include": "*.go"})), `"include"`, "glob")
	w.has(w.result(call("grep", args{"pattern": "NEEDLE", "glob": "@(a|b)"})), "Error")
}

func TestGrepTakesAGlobAndContext(t *testing.T) {
	w := newWorld(t, files{"src/a.go": "1\n2\nX\nX\n5\n6\n7\n8\nX\n", "src/a.py": "X\n", ".env": "A=1\nX\nB=2\n"})
	got := w.result(call("grep", args{"pattern": "X", "glob": "*.go", "context": 1}))
	if want := "src/a.go-2- 2\nsrc/a.go:3: X\nsrc/a.go:4: X\nsrc/a.go-5- 5\nsrc/a.go-8- 8\nsrc/a.go:9: X\n"; got != want {
		t.Errorf("got %q", got)
	}
	w.lacks(w.result(call("grep", args{"pattern": "X", "context": 2})), "A=1", "B=2")
}

func TestDependenciesCanBeReadAndNothingElseOutside(t *testing.T) {
	const source = "~/go/pkg/mod/example.com/m@v1/m.go"
	w := newWorld(t, files{source: "func Parse()\n", "~/v/lib/site-packages/p/x.py": "def f\n", "~/notes": "MINE\n"})
	w.must(os.Symlink(w.abs("~/notes"), w.abs("~/go/pkg/mod/link")))
	w.has(w.result(read(source)), "func Parse")
	w.has(w.result(read(w.abs("~/v/lib/site-packages/p/x.py"))), "def f")
	w.has(w.result(grep("Parse", w.abs("~/go/pkg/mod/example.com"))), w.abs(source)+":1:")
	for _, r := range []reply{read("~/notes"), read("~/go/pkg/mod/link"), read("~/go/pkg/mod/../../../notes"), grep("MINE", w.home),
		edit(w.abs(source), "Parse", "Other"), write(w.abs(source), "")} {
		w.has(w.result(r), "outside the repository")
	}
	w.lacks(w.result(grep("MINE", "~/go/pkg/mod")), "MINE")
	w.result(read(source))
	w.will().run(0, "run", "--continue", "more")
	w.lacks(w.request(0).last(), "changed since you saw")
}

func TestAllOfATextFileCanBeRead(t *testing.T) {
	const chinese = "// 这个函数返回用户的名字，如果用户不存在就返回一个错误。\n// 请不要在这里添加新的参数。\n"
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(chinese)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(chinese)
	long := strings.Repeat("规", 40_000) + "END"
	w := newWorld(t, files{"gbk.c": gbk, "utf16.c": utf16, "line": strings.Repeat("规", 700) + "END\n", "long": "a\n" + long + "\nz\n"})
	w.has(w.result(read("gbk.c")), "返回用户的名字", "read as")
	w.has(w.result(read("utf16.c")), "返回用户的名字")
	w.has(w.result(read("line")), "END")
	got, next := "", regexp.MustCompile(`offset 2 and skip (\d+)`)
	for skip := 0; !strings.HasSuffix(got, "END"); {
		page := w.result(call("read", args{"path": "long", "offset": 2, "skip": skip}))
		line, _, _ := strings.Cut(strings.TrimPrefix(page, "2\t"), "\n")
		got += line
		if m := next.FindStringSubmatch(page); m != nil {
			skip, _ = strconv.Atoi(m[1])
		} else if got != long {
			t.Fatalf("%d of %d bytes were read, and then: %.200s", len(got), len(long), page)
		}
	}
}

func TestAFailedEditSaysWhatToChange(t *testing.T) {
	w := newWorld(t, files{"f": "a\nsame\nif x {\n\treturn 1\n}\nsame\nGro\u0308ße Öl\n"})
	w.has(w.result(edit("f", "same", "other")), "2 times", "lines [2 6]")
	w.has(w.result(edit("f", "if x {\n    return 1", "")), "white space", "line 3", "if x {\n\treturn 1")
	w.has(w.result(edit("f", "if x {\n\treturn 2\n}", "")), "not in it", "read the file")
	w.has(w.result(edit("f", "Größe O\u0308l", "size")), "Edited")
	w.has(w.get("f"), "same\nsize\n")
}

func TestAHeldWriteGoesAheadWithoutItsContent(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/py.md": globRule("*.py", printless)})
	again := func(path string) reply { return call("write", args{"path": path, "held": true}) }
	w.will(write("a.py", "x = 1\n").and(write("b.py", "print(1)\n")), again("a.py"), again("b.py"), again("c.py")).run(0, "run", "go")
	w.has(w.request(1).last(), "held: true")
	w.holds("a.py", "x = 1\n")
	w.has(w.request(3).last(), "Refused")
	w.holds("b.py", absent)
	w.has(w.request(4).last(), "no write to c.py is held")
}

const png = "\x89PNG\r\n\x1a\n not much of a picture"

func TestAnImageReachesTheModelHoweverItIsNamed(t *testing.T) {
	w := newWorld(t, files{"shot.png": png, "~/Desktop/Screen Shot (1).PNG": png, "big.png": png + strings.Repeat("x", 4<<20)})
	encoded, outside := base64.StdEncoding.EncodeToString([]byte(png)), w.abs("~/Desktop/Screen Shot (1).PNG")
	for _, arguments := range [][]string{
		{"see @shot.png."}, {"--file", "shot.png", "see"}, {"--file", outside, "see"}, {"see " + outside + " now"}, {outside},
		{"see '" + outside + "'"}, {"see " + strings.NewReplacer(" ", `\ `, "(", `\(`, ")", `\)`).Replace(outside)},
		{"see file://" + strings.ReplaceAll(outside, " ", "%20")}, {`see @"~/Desktop/Screen Shot (1).PNG"`}, {"看@shot.png的问题"},
		{"'" + outside + "' is it"}, {`"` + outside + `"`},
	} {
		r := w.will().run(0, append([]string{"chat"}, arguments...)...)
		if w.once(w.request(0).body, encoded); strings.Contains(r.err, "nothing is attached") {
			t.Errorf("%q: %s", arguments, r.err)
		}
	}
	w.will().run(0, "chat", "--continue", "and now?")
	w.once(w.request(0).body, encoded)
	w.will(read("shot.png")).run(0, "chat", "rename shot.png")
	w.lacks(w.request(0).body, encoded)
	w.once(w.request(1).body, encoded)
	w.has(w.will().run(0, "chat", "see @big.png").err, "larger than 3.75 MiB")
	w.will(read(outside)).run(0, "chat", "see")
	w.lacks(w.request(1).body, encoded)
}

func TestTheModelIsToldWhatHappenedBetweenTurns(t *testing.T) {
	w := newWorld(t, files{"f": "old\n", "g": "same\n"})
	w.will(read("f").and(read("g")), edit("f", "old", "new")).run(0, "run", "go")
	system := w.request(0).Messages[0].Content
	w.has(system, "branch is main", "date is "+time.Now().Format("2006"))
	w.run(0, "undo", "--yes")
	w.shell("git switch -qc other")
	w.will().run(0, "run", "--continue", "more")
	w.has(w.request(0).last(), "branch is other", "changed since you saw them: f)")
	if w.request(0).Messages[0].Content != system {
		t.Error("the system message has changed, so no cache holds")
	}
	w.will(write("f", "blind\n")).run(0, "run", "--continue", "more")
	w.lacks(w.request(0).last(), "changed")
	w.holds("f", "old\n")
}

func TestCommitTakesTheReasonForANoAndTheModelHearsOfIt(t *testing.T) {
	w := newWorld(t, nil)
	term := w.will(write("f", "1\n"), say("done"), say("Add a file"), say("feat: add f")).terminal()
	term.enter("go", turnOver)
	term.enter("/commit", "Add a file", asked)
	term.enter("use a prefix", "feat: add f", asked)
	term.enter("y", "1 file changed")
	w.has(w.request(3).last(), "use a prefix", "Add a file")
	term.quit()
	w.will().run(0, "run", "--continue", "next")
	w.has(w.request(0).last(), `committed f, as "feat: add f"`)
}

func TestAResumedConversationIsTheSameOneOrSaysWhatDiffers(t *testing.T) {
	w := newWorld(t, files{"api/conf.txt": "a\n", "web/conf.txt": "a\n"})
	w.dir = "api"
	events := w.events(w.will(read("conf.txt")).run(0, "run", "--json", "--model", "small", "look"))
	id := events[len(events)-1].Session
	w.dir = "web"
	r := w.will(edit("conf.txt", "a", "b")).run(0, "run", "--continue", "change it")
	w.has(r.err, "works in ./api/", "was with small")
	w.holds("api/conf.txt", "b\n")
	w.holds("web/conf.txt", "a\n")

	w.shell("git clone -q . ../clone")
	w.dir = "../clone"
	w.has(w.run(2, "run", "--resume", id, "more").err, "belongs to "+w.root)
	w.must(os.Rename(w.root, w.root+"-moved"))
	w.dir = "../repo-moved"
	w.has(w.will().run(0, "run", "--resume", id, "more").err, "began in "+w.root)
	w.has(w.request(0).text(), "change it")
}

// UnmarshalJSON takes content that is a list of parts, as it is beside an image, for its text.
func (m *message) UnmarshalJSON(data []byte) error {
	type plain message
	_ = json.Unmarshal(data, (*plain)(m)) // it fills in all but such content
	for _, part := range gjson.GetBytes(data, "content.#.text").Array() {
		m.Content += part.Str
	}
	return nil
}
