package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	gameSeeds     = flag.Uint64("seeds", 12, "how many games of random turns to play")
	gameFirstSeed = flag.Uint64("first-seed", 0, "the seed of the first game")
)

// TestRandomTurnsLoseNothingAndAreJudgedTruly plays random turns with nobody there to approve, then undoes them all.
// Every line is unique and names its author, so the test knows whose it is without following it through renames.
//
//	go test ./cmd/internal/e2e -run RandomTurns -seeds 500
func TestRandomTurnsLoseNothingAndAreJudgedTruly(t *testing.T) {
	for i := range *gameSeeds {
		seed := *gameFirstSeed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := newGame(t, seed)
			defer func() {
				t.Logf("play it again with -first-seed %d -seeds 1:\n%s", seed, strings.Join(g.story, "\n"))
			}()
			g.play()
		})
	}
}

// game is one seed's repository, and what the test knows to be true of it.
type game struct {
	*world
	random  *rand.Rand
	serial  int
	session string
	story   []string

	// A plain game has no git command, kill, other actor or large file, so undo must go all the way back.
	plain    bool
	owed     diskTree        // what files held when a turn began, by turn and path
	reported map[string]bool // the agent's forbidden lines that a violation has named
	doubled  map[string]bool // the user's forbidden lines that were on disk twice, so that one may count as new
	unjudged []string        // those written since a turn last ran to its end
}

func newGame(t *testing.T, seed uint64) *game {
	g := &game{random: rand.New(rand.NewPCG(seed, 11)), plain: seed%3 == 0,
		owed: diskTree{}, reported: map[string]bool{}, doubled: map[string]bool{}}
	g.world = newWorld(t, files{
		"AGENTS.md":  ticks(`- Log, never print. <!-- agent:forbid 'print\(' in '**/*.py' -->` + "\n"),
		".gitignore": "*.log\n",
		"main.py":    g.text(),
		"src/a.py":   g.text() + g.forbidden("user") + "\n",
		"src/b.py":   g.text(),
		"lib/c.py":   g.text() + g.forbidden("user") + "\n",
	})
	g.skipUnlessSandboxed()
	g.put("lib/c.py", strings.Split(g.get("lib/c.py"), "print")[0])
	g.shell("git commit -qam 'stop printing' && mkdir -m 700 own && ln -s src alias")
	g.put("src/b.py", g.get("src/b.py")+g.forbidden("user")+"\n")
	for _, untracked := range []string{"src/new.py", "own/notes.py", "run.log", "lib/old.log"} {
		g.put(untracked, g.text())
	}
	if seed%4 == 1 && !g.plain {
		g.put("app.db", g.text()+strings.Repeat("\x00", 17<<20))
	}
	events := g.events(g.run(0, "run", "--json", "hello"))
	g.session = events[len(events)-1].Session
	return g
}

func (g *game) unique(prefix string) string {
	g.serial++
	return fmt.Sprintf("%s%03d", prefix, g.serial)
}

// text is long enough that a file which gains a few lines is still plainly the same file.
func (g *game) text() (text string) {
	for range 8 {
		text += g.unique("value") + " = 'some ordinary text'\n"
	}
	return text
}

func (g *game) forbidden(author string) string { return "print(" + g.unique(author) + ")" }

var (
	agentsForbidden = regexp.MustCompile(`print\(agent\d+\)`)
	usersForbidden  = regexp.MustCompile(`print\(user\d+\)`)
)

// agentsLine is a new line, which is sometimes forbidden.
func (g *game) agentsLine() string {
	if g.random.IntN(3) > 0 {
		return g.unique("added") + " = 1"
	}
	line := g.forbidden("agent")
	g.unjudged = append(g.unjudged, line)
	return line
}

func (g *game) tell(format string, a ...any) { g.story = append(g.story, fmt.Sprintf(format, a...)) }

func (g *game) play() {
	start := g.treeAt(g.root)
	turns := 2 + g.random.IntN(3)
	for turn := range turns {
		if !g.plain && g.random.IntN(3) == 0 {
			g.userSaves()
		}
		g.owe(turn)
		if !g.plain && g.random.IntN(5) == 0 {
			g.killedTurn()
			g.owe(turn + 100)
		}
		g.turn()
		if g.Failed() {
			return
		}
	}
	for undos := 0; !strings.Contains(g.undo(0), "nothing to undo"); undos++ {
		if undos > 10*turns {
			g.Fatal("undo never comes to an end")
		}
	}
	g.hasLostNothingOf(g.owed)
	if g.plain {
		g.hasPutBackAllThatItCovers(start)
	}
}

func (g *game) owe(turn int) {
	tree := g.treeAt(g.root)
	for _, path := range tree.filePaths() {
		g.owed[fmt.Sprintf("%s before turn %d", path, turn)] = tree[path]
	}
}

func (g *game) hasPutBackAllThatItCovers(start diskTree) {
	now := g.treeAt(g.root)
	for path, want := range start {
		if got := now[path]; got != want && !strings.HasSuffix(path, ".log") {
			g.Errorf("%s is %v %.40q, want %v %.40q", path, got.mode, got.content, want.mode, want.content)
		}
	}
}

// undo takes back one turn, and insists that this destroys nothing.
func (g *game) undo(codes ...int) string {
	before := g.treeAt(g.root)
	r := g.try("undo", "--yes")
	g.tell("undo: exit %d %s", r.code, strings.ReplaceAll(r.out, "\n", "; "))
	if !slices.Contains(codes, r.code) {
		g.Errorf("undo exits %d: %s", r.code, r.err)
		return "nothing to undo"
	}
	g.hasLostNothingOf(before)
	return r.out
}

// userSaves only adds, so whatever the file held before is still in it.
func (g *game) userSaves() {
	path, line := g.source(g.treeAt(g.root)), g.forbidden("user")
	g.tell("the user adds %s to %s", line, path)
	g.put(path, strings.TrimPrefix(g.get(path), absent)+line+"\n")
}

func (g *game) killedTurn() {
	command := g.fileCommand(g.treeAt(g.root))
	g.tell("a turn is killed after: %s", command)
	g.must(os.RemoveAll(g.abs("../waiting")))
	refused := say("done").after(func() { g.put("../waiting", "") })
	cmd := g.will(sh(command+"; touch ../waiting; sleep 5"), refused).command("run", "--resume", g.session, "go")
	g.must(cmd.Start())
	g.eventually("the command", func() bool { return g.get("../waiting") != absent })
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
}

func (g *game) turn() {
	g.tell("a turn:")
	// Each step is chosen when the model is asked for it, from the files as they then are.
	step := reply{raw: func(rw http.ResponseWriter, _ *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if !g.plain && g.random.IntN(10) == 0 {
			g.secondProcess()
		}
		g.noteDoubles()
		next := g.step(g.treeAt(g.root))
		g.tell("  %s %q", next.name, next.args)
		streamCall(rw, g.unique("call"), next)
	}}
	r := g.will(slices.Repeat([]reply{step}, 1+g.random.IntN(5))...).try("run", "--json", "--resume", g.session, "go")
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tell("  exit %d, calls %v", r.code, g.callStatuses(r))
	g.judge(r)
}

func (g *game) secondProcess() {
	if g.random.IntN(2) == 0 {
		g.undo(0, 2) // it may refuse while a turn runs
		return
	}
	command := fmt.Sprintf("echo %s >>%s", g.unique("other"), g.source(g.treeAt(g.root)))
	r := g.secondAgent().will(sh(command)).try("run", "go")
	g.tell("  a second agent runs %s: exit %d", command, r.code)
	if r.code != 0 {
		g.Errorf("the second agent broke nothing, and exits %d: %s", r.code, r.err)
	}
}

// sources returns all the text on disk that the check covers.
func (g *game) sources() (text string) {
	tree := g.treeAt(g.root)
	for _, path := range tree.filePaths() {
		if strings.HasSuffix(path, ".py") {
			text += tree[path].content
		}
	}
	return text
}

// noteDoubles finds copies, such as a stash leaves when it brings back a file that was moved.
func (g *game) noteDoubles() {
	sources := g.sources()
	for _, line := range usersForbidden.FindAllString(sources, -1) {
		if strings.Count(sources, line) > 1 {
			g.doubled[line] = true
		}
	}
}

// judge compares what a turn reported with the forbidden lines that are on disk and in HEAD.
func (g *game) judge(r result) {
	g.noteDoubles()
	blamedForACopy := false
	for _, text := range g.violationTexts(r) {
		if line := agentsForbidden.FindString(text); line != "" {
			g.reported[line] = true
		} else if g.doubled[usersForbidden.FindString(text)] {
			blamedForACopy = true
		} else {
			g.Errorf("a violation is invented: %s", text)
		}
	}
	present := g.sources() + g.shell("git grep -h print HEAD -- '*.py' || true")
	standing := agentsForbidden.FindAllString(present, -1)
	for _, line := range standing {
		if !g.reported[line] {
			g.Errorf("%s was never reported", line)
		}
		if slices.Contains(g.unjudged, line) && r.code != 1 {
			g.Errorf("%s is new and stands, and the exit status is %d", line, r.code)
		}
	}
	g.unjudged = nil
	// A line that is only in the index or an earlier commit may fairly fail a turn, too.
	mayFail := standing != nil || blamedForACopy || agentsForbidden.MatchString(g.shell("git log -p; git diff --cached"))
	if r.code != 0 && (r.code != 1 || !mayFail) {
		g.Errorf("the exit status is %d, with these lines standing: %v\n%s", r.code, standing, r.out[max(0, len(r.out)-600):])
	}
}

// pick returns one of the paths that fit, or else a new name that ends in suffix.
func (g *game) pick(tree diskTree, suffix string, fits func(string, diskEntry) bool) string {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(path string) bool { return !fits(path, tree[path]) })
	if len(paths) == 0 {
		return g.unique("none") + suffix
	}
	return paths[g.random.IntN(len(paths))]
}

func (g *game) file(tree diskTree, suffix string) string {
	return g.pick(tree, suffix, func(path string, e diskEntry) bool { return e.mode.IsRegular() && strings.HasSuffix(path, suffix) })
}

func (g *game) source(tree diskTree) string { return g.file(tree, ".py") }

func (g *game) folder(tree diskTree) string {
	return g.pick(tree, "", func(_ string, e diskEntry) bool { return e.mode.IsDir() })
}

func (g *game) step(tree diskTree) toolCall {
	path := g.source(tree)
	switch n := g.random.IntN(10); {
	case n == 0:
		return write(g.folder(tree)+"/"+g.unique("made")+".py", g.text()+g.agentsLine()+"\n").calls[0]
	case n == 1:
		first, _, _ := strings.Cut(tree[path].content, "\n")
		return edit(path, first, g.agentsLine()).calls[0]
	case n < 5 && !g.plain:
		return sh(g.gitCommand(tree)).calls[0]
	}
	return sh(g.fileCommand(tree)).calls[0]
}

// fileCommand never destroys an ignored or large file in a way that its text hides, as nothing promises to cover that.
func (g *game) fileCommand(tree diskTree) string {
	commands := []string{
		"echo 'LINE' >>FILE",
		"echo 'LINE' >>FILE",
		`for f in FILE; do echo 'LINE' >>"$f"; done`,
		"echo 'LINE' >FILE",
		"rm FILE",
		"rm -r FOLDER",
		"chmod +x FILE",
		"mv FILE NEW.py",
		"mv FILE OTHER",
		"mv FILE FOLDER/NEW.py && echo 'LINE' >>FOLDER/NEW.py",
		"cp FILE NEW.py && rm FILE",
		"mv FOLDER NEW",
		"mv FOLDER NEW && ln -s \"$PWD/NEW\" FOLDER",
		"mv FILE NEW.py && ln -s \"$PWD/NEW.py\" FILE",
		"rm LINK && mkdir LINK && echo 'LINE' >LINK/NEW.py",
		"mv FILE NEW && mkdir FILE && mv NEW FILE/NEW.py",
		"mv FOLDER NEW && echo NEW >FOLDER",
		`for f in FOLDER/*.py; do mv "$f" "${f%.py}_NEW.py"; done`,
		`for f in IGNORED; do mv "$f" NEW.py; done`,
		"echo IGNORED | xargs -I{} mv {} FOLDER/NEW.txt",
		"gzip IGNORED",
		"echo NEW >IGNORED",
		"rm IGNORED",
	}
	large := g.file(tree, ".db")
	if _, ok := tree[large]; ok {
		commands = append(commands, ": >LARGE", "cp README LARGE", "mv LARGE NEW.db", `for f in LARGE; do mv "$f" FOLDER/NEW.db; done`)
	}
	link := g.pick(tree, "", func(_ string, e diskEntry) bool { return e.mode&os.ModeSymlink != 0 })
	return g.fill(tree, commands, "LARGE", large, "LINK", link, "IGNORED", g.file(tree, ".log"), "OTHER", g.source(tree))
}

func (g *game) gitCommand(tree diskTree) string {
	return g.fill(tree, []string{
		"git add -A",
		"git commit -qm NEW",
		"git commit -qam NEW",
		"git add -A && git commit -qm NEW",
		"echo 'LINE' >>FILE && git add FILE",
		"echo 'LINE' >>FILE && git add FILE && git commit -qm NEW",
		"git stash",
		"git stash -u",
		"git stash pop",
		"git stash && git stash pop",
		"git revert --no-edit HEAD",
		"git checkout -- FILE",
		"git mv FOLDER NEW",
		"git reset --hard",
	})
}

// fill picks a command, and puts paths and new text in place of its words in capitals.
func (g *game) fill(tree diskTree, commands []string, more ...string) string {
	command := commands[g.random.IntN(len(commands))]
	words := append(more, "FILE", g.source(tree), "FOLDER", g.folder(tree), "NEW", g.unique("n"), "LINE", g.agentsLine())
	return strings.NewReplacer(words...).Replace(command)
}

func streamCall(rw http.ResponseWriter, id string, c toolCall) {
	encoded, _ := json.Marshal(c.args)
	rw.Header().Set("Content-Type", "text/event-stream")
	chunk(rw, args{"tool_calls": []args{{"index": 0, "id": id, "function": args{"name": c.name, "arguments": string(encoded)}}}}, "stop")
	_, _ = io.WriteString(rw, "data: [DONE]\n\n")
}
