//go:build unix

package agent_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ruleagent/agent"
	"ruleagent/git"
	"ruleagent/llm"
	"ruleagent/modes"
)

var updateGolden = flag.Bool("update", false, "rewrite the transcripts in testdata/golden")

// TestGolden pins what the model is sent, what the user is asked and shown, and what is left on disk.
// After a deliberate change, run it with -update and read the diff: it is the change in behaviour.
func TestGolden(t *testing.T) {
	for name, play := range goldenScenes {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			play(s)
			got := s.finish()
			file := filepath.Join("..", "testdata", "golden", name+".txt")
			if *updateGolden {
				s.must(os.WriteFile(file, []byte(got), 0o644))
			}
			want, err := os.ReadFile(file)
			s.must(err)
			if got != string(want) {
				diff := agent.Diff(git.Change{Path: name + ".txt", Old: want, New: []byte(got)})
				t.Errorf("the transcript differs; if that is meant, run go test ./agent -run Golden -update\n%s", diff)
			}
		})
	}
}

const (
	noPrintRule = "# Code\n\n- Log through slog. <!-- agent:forbid `fmt\\.Print` in `**/*.go` -->\n"
	sqlRule     = "---\ntrigger: file_glob\nglobs: db/**/*.sql\n---\n- Name every constraint.\n"
	authRule    = "---\ntrigger: model_decision\ndescription: Logins and tokens\n---\n- Tokens expire in an hour.\n"
	speedRule   = "---\ntrigger: model_decision\ndescription: Making code faster\n---\n- Measure first.\n"
	mainSource  = "package main\n\nfunc main() {\n\trun()\n}\n"
)

var goldenScenes = map[string]func(s *scene){
	"tools": func(s *scene) {
		s.schemas = true
		s.start(modes.Agent())
		s.turn("hello", says("Hello."))
	},
	"chat": func(s *scene) {
		s.start(modes.Chat(), "AGENTS.md", "- Answer briefly.\n", "main.go", mainSource,
			"db/001.sql", "create table t ();\n", ".qoder/rules/sql.md", sqlRule)
		s.turn("what is here?", calls("list"), calls("read", "path", "main.go"), calls("grep", "pattern", "run"),
			calls("git", "what", "status"), says("One program."))
		s.turn("and @db/001.sql? Change it.", calls("write", "path", "db/001.sql", "content", ""),
			says("It makes a table. I cannot change it here."))
	},
	"which-rule": func(s *scene) {
		s.start(modes.Chat(), "AGENTS.md", "# Style\n\n- Use 4-space indentation.\n",
			"~/.verdent/VERDENT.md", "- I prefer 2-space indentation.\n")
		s.turn("which rule are you following for indentation?", calls("why", "topic", "indentation"),
			says("AGENTS.md:3 asks for four spaces, and so does AGENTS.md:40."))
	},
	"plan-revised": func(s *scene) {
		s.start(modes.Plan(), "~/.verdent/Plan.md", "- End with the risks.\n", ".qoder/rules/sql.md", sqlRule,
			"db/001.sql", "create table t ();\n")
		s.turn("add a table", says("1. Write db/002.sql."), says("1. Write db/002.sql, with named constraints."))
		s.agent.Mode = modes.Agent()
		s.turn(modes.CarryOut(s.agent.Conversation().LastAnswer()),
			calls("write", "path", "db/002.sql", "content", "create table u ();\n"), says("Written."))
	},
	"router-chosen": func(s *scene) {
		s.start(modes.Chat(), ".qoder/rules/auth.md", authRule, ".qoder/rules/speed.md", speedRule)
		s.turn("how long does a login last?", says(`{"rules":[{"name":"auth","reason":"about logins"}]}`),
			says("An hour: .qoder/rules/auth.md:5."))
		s.turn("anything else?", says(`{"rules":[]}`), calls("load_rule", "name", "speed"), says("Measure first."))
	},
	"router-failed": func(s *scene) {
		s.start(modes.Chat(), ".qoder/rules/auth.md", authRule, ".qoder/rules/speed.md", speedRule)
		s.turn("how long does a login last?", scripted{err: errors.New("the server is down")}, says("An hour."))
		s.turn("thanks", says(`{"rules":[]}`), says("You are welcome."))
	},
	"held-write": func(s *scene) {
		s.start(modes.Agent(), ".qoder/rules/sql.md", sqlRule)
		s.turn("add a table", calls("write", "path", "db/001.sql", "content", "create table t (unique (a));\n"),
			calls("write", "path", "db/001.sql", "content", "create table t (constraint one unique (a));\n"),
			says("Added."))
	},
	"denied-edit": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", noPrintRule, "main.go", mainSource)
		s.turn("log the start", calls("read", "path", "main.go"),
			calls("edit", "path", "main.go", "old", "run()", "new", `fmt.Println("start")`),
			calls("edit", "path", "main.go", "old", "run()", "new", `slog.Info("start")`), says("Logged."))
	},
	"waiver": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", noPrintRule, "main.go", mainSource)
		waive := calls("edit", "path", "main.go", "old", "run()", "new", "fmt.Print(usage) // agent:allow it is the help")
		s.answers = []agent.Answer{{Reason: "not yet"}, {Yes: true}}
		s.turn("print the usage", waive, says("You declined."))
		s.turn("do it now", waive, says("Printed."))
	},
	"shell-approval": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", "- Never force-push. <!-- agent:forbid-command `git push --force|-f` -->\n")
		s.answers = []agent.Answer{{Reason: "use the write tool"}, {Yes: true, Always: true}, {}}
		s.turn("look around", calls("shell", "command", "touch x"), calls("shell", "command", "git status -s"),
			calls("shell", "command", "git add -n ."), calls("shell", "command", "git add -nv ."), calls("shell", "command", "git push -f"),
			calls("shell", "command", "git reset --hard"), says("Clean."))
	},
	"shell-repair": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", noPrintRule, "main.go", mainSource)
		s.agent.Yes = true
		s.turn("add a line", calls("shell", "command", "echo 'fmt.Print(1)' >> main.go"), says("Added."),
			calls("edit", "path", "main.go", "old", "fmt.Print(1)", "new", "slog.Info(1)"), says("Mended."))
	},
	"run-check": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", "- Keep it green. <!-- agent:run `grep green state` -->\n", "state", "green\n")
		s.turn("change the state", calls("edit", "path", "state", "old", "green", "new", "red"), says("Changed."))
		s.must(s.workspace.Choose(func(c *agent.Choices) { c.Trusted = []string{"grep green state"} }))
		s.turn("it is trusted now", calls("edit", "path", "state", "old", "red", "new", "blue"), says("Changed."),
			calls("edit", "path", "state", "old", "blue", "new", "dark green"), says("Mended."))
	},
	"rule-tool": func(s *scene) {
		s.start(modes.Chat())
		s.answers = []agent.Answer{{Yes: true}, {Yes: true}, {Reason: "keep it"}}
		s.turn("create a rule: no TODO",
			calls("rule", "action", "create", "name", "todo", "trigger", "always_on", "body", "- Leave no TODO."),
			calls("rule", "action", "update", "name", "todo", "old", "- Leave no TODO.",
				"new", "- Leave no TODO. <!-- agent:forbid `TODO` -->"),
			says("Created."))
		s.turn("delete it", calls("rule", "action", "delete", "name", "todo"), says("It stays."))
	},
	"commit": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", "- Test first. <!-- agent:run `test -f new` before commit -->\n",
			"old", "1\n", "mine", "1\n")
		s.agent.Trust = true
		s.write("mine", "the user's\n")
		s.turn("change things", calls("edit", "path", "old", "old", "1", "new", "2"),
			calls("write", "path", "new", "content", "3\n"), says("Changed."))
		s.script, s.answers = []scripted{says("Count further")}, []agent.Answer{{Yes: true}}
		s.section("commit", "")
		output, err := s.agent.Commit(s.Context(), "say why")
		s.section(fmt.Sprint("committed, error: ", err), output)
		s.section("git show", s.git("show", "--format=%s", "--name-status"))
	},
	"compaction": func(s *scene) {
		s.start(modes.Chat(), "AGENTS.md", "- Answer briefly.\n", ".qoder/rules/sql.md", sqlRule, "db/001.sql", "select;\n")
		s.turn("read the schema", calls("read", "path", "db/001.sql"), says("It selects."))
		s.script = []scripted{says("The user asked about the schema.")}
		s.section("compact", "")
		s.must(s.agent.Compact(s.Context()))
		overflow := scripted{err: &llm.OverflowError{Detail: "too long"}}
		s.turn("read it again", calls("read", "path", "db/001.sql"), overflow, says("It was read twice."), says("Same."))
	},
	"resume-undo": func(s *scene) {
		s.start(modes.Agent(), "AGENTS.md", "- Answer briefly.\n", "a", "1\n", "b", "1\n")
		s.agent.Yes = true
		s.write("notes", "never committed\n")
		s.turn("first", calls("edit", "path", "a", "old", "1", "new", "2"), says("Edited."))
		id := s.agent.Conversation().ID
		s.agent.Reset()
		s.open(s.agent.Options)
		s.must(s.agent.Resume(id))
		s.turn("second", calls("shell", "command", "rm notes; mv b c"), says("Tidied."))
		s.undo()
		s.undo()
	},
}

// scripted is one reply of the model.
type scripted struct {
	message llm.Message
	err     error
}

func says(text string) scripted {
	return scripted{message: llm.Message{Role: "assistant", Content: text}}
}

// calls takes the tool's arguments as names and values in turn.
func calls(tool string, pairs ...string) scripted {
	arguments := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		arguments[pair[0]] = pair[1]
	}
	call := llm.Call{ID: "call", Name: tool, Args: plainJSON(arguments)}
	return scripted{message: llm.Message{Role: "assistant", Calls: []llm.Call{call}}}
}

// plainJSON sorts the keys of maps, and leaves < and > readable.
func plainJSON(value any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(b.String())
}

// scene is a repository, an agent in it, and the model and user that the agent talks to.
type scene struct {
	*testing.T
	base      string
	workspace *agent.Workspace
	agent     *agent.Agent
	script    []scripted
	answers   []agent.Answer
	schemas   bool // show tools whole, not by name

	transcript strings.Builder
	requests   []llm.Request
	tools      string // as last shown
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t}
	base, err := filepath.EvalSymlinks(t.TempDir())
	s.must(err)
	s.base = base
	for name, value := range map[string]string{
		"HOME": base + "/home", "XDG_CONFIG_HOME": base + "/home/.config", "GIT_CONFIG_GLOBAL": base + "/home/.gitconfig",
		"GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C",
		"GIT_AUTHOR_DATE": "2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z",
	} {
		t.Setenv(name, value)
	}
	s.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%v\n%s", err, &s.transcript)
	}
}

func (s *scene) write(path, content string) {
	file := filepath.Join(s.base, "repo", path)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		file = filepath.Join(s.base, "home", rest)
	}
	s.must(os.MkdirAll(filepath.Dir(file), 0o755))
	s.must(os.WriteFile(file, []byte(content), 0o644))
}

func (s *scene) git(arguments ...string) string {
	out, err := exec.Command("git", append([]string{"-C", s.base + "/repo"}, arguments...)...).Output()
	s.must(err)
	return string(out)
}

// start commits the files, given as paths and contents in turn, and opens an agent with no sandbox.
func (s *scene) start(mode agent.Mode, files ...string) {
	s.write("README", "readme\n")
	for file := range slices.Chunk(files, 2) {
		s.write(file[0], file[1])
	}
	s.git("init", "-q", "-b", "main")
	s.git("add", "-A")
	s.git("commit", "-qm", "Start")
	s.open(agent.Options{Model: sceneModel{s}, Mode: mode, MaxSteps: 10, Listen: s.listen, Ask: s.ask})
}

func (s *scene) open(options agent.Options) {
	workspace, err := agent.OpenWorkspace(s.base+"/repo", s.base+"/home", s.base+"/state")
	s.must(err)
	s.workspace, s.agent = workspace, agent.New(workspace, options)
	s.Cleanup(s.agent.Reset)
}

func (s *scene) turn(prompt string, script ...scripted) {
	s.script = script
	s.section("turn in "+s.agent.Mode.Name+" mode", prompt)
	if _, err := s.agent.Turn(s.Context(), agent.Prompt{Text: prompt}); err != nil {
		s.entry("failed", err.Error())
	}
	if len(s.script) > 0 {
		s.Errorf("the turn ended with %d replies unused", len(s.script))
	}
}

func (s *scene) undo() {
	undo, err := s.workspace.Undo()
	s.must(err)
	if undo == nil {
		s.Fatal("there is nothing to undo")
	}
	s.section("undo "+undo.Title, agent.Diff(undo.Changes...)+strings.Join(undo.Conflicts, "\n"))
	s.must(undo.Apply())
}

// finish adds what is on disk, and takes out what differs from run to run.
func (s *scene) finish() string {
	if len(s.answers) > 0 {
		s.Errorf("%d answers were never asked for", len(s.answers))
	}
	s.git("add", "-A")
	s.section("uncommitted at the end", s.git("diff", "--cached", "--no-renames"))
	text := strings.NewReplacer(s.base, "$TMP", "system is "+runtime.GOOS, "system is $OS").Replace(s.transcript.String())
	text = regexp.MustCompile(`\d{8}-\d{6}-\w+`).ReplaceAllLiteralString(text, "$SESSION")
	text = regexp.MustCompile(`date is [\d-]+`).ReplaceAllLiteralString(text, "date is $DATE")
	text = regexp.MustCompile(`repo-[0-9a-f]{12}`).ReplaceAllLiteralString(text, "$PROJECT")
	text = regexp.MustCompile(`\b\d{19}\b`).ReplaceAllLiteralString(text, "$TIME")
	return strings.TrimPrefix(text, "\n")
}

func (s *scene) section(title, body string) { s.entry("\n=== "+title, body) }

func (s *scene) entry(title, body string) {
	s.transcript.WriteString(title + "\n")
	for line := range strings.Lines(body) {
		s.transcript.WriteString(strings.TrimRight("    | "+line, " \n") + "\n")
	}
}

func (s *scene) ask(_ context.Context, q agent.Question) agent.Answer {
	s.entry("question: "+q.Title, q.Command+q.Diff)
	if q.Reason != "" {
		s.entry("  because: "+q.Reason, "")
	}
	if q.Always != "" {
		s.entry("  offers always for: "+q.Always, "")
	}
	if len(s.answers) == 0 {
		s.Errorf("nothing is scripted for the question %q", q.Title)
		return agent.Answer{}
	}
	answer := s.answers[0]
	s.answers = s.answers[1:]
	s.entry(fmt.Sprintf("  answer: yes=%t always=%t reason=%q", answer.Yes, answer.Always, answer.Reason), "")
	return answer
}

// listen shows every field that --json would, so a new one appears in the transcripts by itself.
func (s *scene) listen(e agent.Event) {
	if e.Type == agent.EventOutput { // whether there is one depends on the machine's speed
		return
	}
	s.entry("event "+string(e.Type), e.Text)
	for _, rule := range e.Rules {
		s.entry(fmt.Sprintf("  rule %s: %s: %s", rule.Path, rule.Status, rule.Reason), "")
	}
	var fields map[string]any
	s.must(json.Unmarshal([]byte(plainJSON(e)), &fields))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text, _ := fields[name].(string)
		switch {
		case name == "type" || name == "text" || name == "rules":
		case strings.Contains(text, "\n"):
			s.entry("  "+name, text)
		default:
			s.entry("  "+name+": "+cmp.Or(text, plainJSON(fields[name])), "")
		}
	}
}

// request shows only what follows the longest beginning that it shares with an earlier request.
func (s *scene) request(r llm.Request) {
	shared, from := 0, 0
	for i, earlier := range s.requests {
		n := 0
		for n < min(len(r.Messages), len(earlier.Messages)) && plainJSON(r.Messages[n]) == plainJSON(earlier.Messages[n]) {
			n++
		}
		if n >= shared {
			shared, from = n, i+1
		}
	}
	title := "request"
	if shared > 0 && shared == len(s.requests[from-1].Messages) && from == len(s.requests) {
		title += ", appended to the last"
	} else if shared > 0 {
		title += fmt.Sprintf(", beginning as an earlier one (messages shared: %d)", shared)
	}
	s.requests = append(s.requests, r)
	s.entry(title, "")
	s.offered(r.Tools)
	if r.Schema != nil {
		s.entry("  schema: "+s.sorted(r.Schema), "")
	}
	for _, m := range r.Messages[shared:] {
		s.entry("  "+m.Role, m.Content)
		for _, call := range m.Calls {
			s.entry("    calls "+call.Name+" "+call.Args, "")
		}
	}
}

func (s *scene) offered(tools []llm.Tool) {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
		if s.schemas {
			s.entry("  tool "+tool.Name, tool.Description+"\n"+s.sorted(tool.Schema))
		}
	}
	list := cmp.Or(strings.Join(names, " "), "none")
	if list != s.tools {
		s.tools = list
		s.entry("  tools: "+list, "")
	}
}

func (s *scene) sorted(schema json.RawMessage) string {
	var value any
	s.must(json.Unmarshal(schema, &value))
	return plainJSON(value)
}

// sceneModel plays the scene's script, to the router and the summariser too.
type sceneModel struct{ s *scene }

func (sceneModel) Name() string               { return "scripted" }
func (sceneModel) Window(context.Context) int { return 0 }

func (m sceneModel) Complete(_ context.Context, r llm.Request, _ func(llm.Delta)) (llm.Reply, error) {
	m.s.request(r)
	if len(m.s.script) == 0 {
		m.s.Error("the model was asked more often than it was scripted to be")
		return llm.Reply{}, errors.New("the script is over")
	}
	next := m.s.script[0]
	m.s.script = m.s.script[1:]
	if next.err != nil {
		m.s.entry("  fails: "+next.err.Error(), "")
		return llm.Reply{}, next.err
	}
	return llm.Reply{Message: next.message, Usage: llm.Usage{Input: 100, Output: 10}}, nil
}
