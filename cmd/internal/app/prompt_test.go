package app_test

import (
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"ruleagent/cmd/internal/app"
)

func (w *world) interact(o app.Options) *app.Prompt {
	w.Helper()
	p, err := w.open().Interact(w.Context(), o, w)
	w.must(err)
	w.Cleanup(p.Close)
	return p
}

// say returns what the front end was shown for one line.
func (w *world) say(p *app.Prompt, line string) []string {
	w.shown = nil
	_ = p.Submit(w.Context(), line) // an error is shown too
	return w.shown
}

func TestAFrontEndWithNoTerminalPlansChangesAndUndoes(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "- Indent with tabs.\n"},
		"1. Add a greeting.", call("write", `{"path":"a.txt","content":"hello\n"}`), "Added.", "Noted.")
	p := w.interact(app.Options{Mode: "chat"})
	w.has(w.say(p, "/do"), "error: there is no plan")
	w.has(w.say(p, "/plan greet"), "done: 1. Add a greeting.")
	w.has(w.say(p, "/do"), "done: Added.")
	w.has(p.Status(), "Mode:agent", "Model:scripted", "Rules:2")
	w.has(w.say(p, "/diff"), "+hello")
	w.has(w.say(p, "/why indentation"), "AGENTS.md:1")
	w.has(w.say(p, "/undo"), "Nothing was done.")
	w.has(w.get("a.txt"), "hello")
	w.answer = true
	report := w.say(p, "/undo")[0]
	w.has(report, "Removed a.txt")
	_, kept, _ := strings.Cut(strings.Split(report, "\n")[0], "removes or replaces in ")
	copies, err := exec.Command("grep", "-rl", "hello", kept).Output()
	w.must(err)
	w.has(string(copies), "a.txt")
	w.has(w.get("a.txt"), "<absent>")
	w.say(p, "and now?")
	w.has(w.requests[3], "The user ran undo")
}

func TestOnlyAKnownSlashNameIsACommand(t *testing.T) {
	w := newWorld(t, files{".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it\n---\nTag the release.\n"},
		"A path.", "Shipped.")
	p := w.interact(app.Options{Mode: "chat", Keys: "Press F1."})
	w.has(w.say(p, "/nope"), "is not a skill or a command")
	w.has(w.say(p, "/help"), "/compact", "Press F1.", "!Ctrl")
	w.has(w.say(p, "/etc/hosts is what?"), "done: A path.")
	w.has(w.say(p, "/ship now"), "done: Shipped.")
	w.has(w.requests[1], "Tag the release.")
	if err := p.Submit(t.Context(), "/exit"); !errors.Is(err, io.EOF) {
		t.Errorf("/exit gave %v", err)
	}
}

func TestAFailedTurnIsShownOnce(t *testing.T) {
	w := newWorld(t, nil)
	shown := strings.Join(w.say(w.interact(app.Options{Mode: "chat"}), "hello"), "\n")
	if strings.Count(shown, "error: ") != 1 {
		t.Error(shown)
	}
}

func TestCompletionOffersCommandsWaitingRulesAndFiles(t *testing.T) {
	w := newWorld(t, files{".qoder/rules/sql.md": "---\ntrigger: manual\n---\nName indexes.\n", "db/SQLite.go": ""})
	p := w.interact(app.Options{Mode: "agent"})
	w.has(p.Complete("/CO"), "/commit", "/compact", "!/undo")
	w.has(p.Complete("@sq"), "Text:@sql ", "@db/SQLite.go")
	p.NextMode()
	w.has(p.Status(), "Mode:plan")
}

func TestWhatTabCompletesWorks(t *testing.T) {
	const manual = "---\ntrigger: manual\n---\n"
	w := newWorld(t, files{".qoder/rules/x/twin.md": manual + "X", ".qoder/rules/y/twin.md": manual + "Y",
		".qoder/rules/my rule.md": manual + "M", "to do": "", ".claude/commands/commit.md": "# HIDDEN"})
	p := w.interact(app.Options{Mode: "agent"})
	w.has(p.Complete("@tw"), "Text:@.qoder/rules/x/twin.md ", "!Text:@twin ")
	w.has(p.Complete("@my"), `Text:@.qoder/rules/my\ rule.md `)
	w.has(p.Complete("@to"), `Text:@to\ do `)
	w.has(p.Complete("/comm"), "Text:/commit ", "!Hint:HIDDEN")
}

func TestASavedPlanIsReplacedOnlyWithConsentAndIsWhatIsCarriedOut(t *testing.T) {
	w := newWorld(t, nil, "First.", "Second.", "Done.")
	p := w.interact(app.Options{Mode: "plan", PlanFile: "plan.md", Clean: strings.ToUpper})
	w.say(p, "plan it")
	w.has(w.get("plan.md"), "FIRST.\n")
	w.put("plan.md", "\xff\xfeM\x00i\x00n\x00e\x00")
	w.say(p, "again")
	w.has(w.questions, "Save this answer as the plan?")
	w.say(p, "/do")
	w.has(w.requests[2], "Mine")
}

func TestOneTurnTakesItsPromptFromInputAndNoCommand(t *testing.T) {
	w := newWorld(t, nil, "Hello.")
	c, err := w.open().Start(t.Context(), app.Options{Mode: "chat"}, w.Emit, nil)
	w.must(err)
	defer c.Close()
	w.has(c.Once(t.Context(), "", " \n"), "there is no prompt")
	w.has(c.Once(t.Context(), "/undo", ""), "is not a skill")
	w.must(c.Once(t.Context(), "", "piped words\n"))
	w.has(w.requests, "piped words")
}

func TestAPathIsNoCommand(t *testing.T) {
	for line, want := range map[string]bool{"/undo": true, "!ls": true, "/tmp is the wrong place": false, "/a/b.png": false, "hi": false} {
		if app.IsCommand(line) != want {
			t.Errorf("IsCommand(%q) is not %v", line, want)
		}
	}
}

func TestEveryCommandThatHelpListsIsOfferedAndRuns(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	p := w.interact(app.Options{Mode: "chat"})
	help, offered := w.say(p, "/help")[0], p.Complete("/")
	if listed := strings.Count("\n"+help, "\n/"); listed == 0 || listed != len(offered) {
		t.Fatalf("/help lists %d commands, and %d are offered", listed, len(offered))
	}
	w.has(offered, "{Text:/rules Hint:list the rules, or drop one}", "{Text:/quit Hint:leave}")
	for _, command := range offered {
		w.has(w.say(p, command.Text), "!is not a skill or a command")
	}
}
