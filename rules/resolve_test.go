package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"ruleagent/rules"
)

func scoped(globs, text string) string { return "---\nglobs: " + globs + "\n---\n" + text }

func using(uses ...rules.Use) rules.Situation { return rules.Situation{Uses: uses} }

func TestWhatIsSentAndWhy(t *testing.T) {
	const manual, decided = "---\ntrigger: manual\n---\nMARK", "---\ntrigger: model_decision\ndescription: tests\n---\nMARK"
	type is = map[string]string // path -> the start of "status: reason"
	named := rules.Use{Kind: rules.Named, Target: rule, At: 1}
	for _, tt := range []struct {
		name     string
		files    files
		s        rules.Situation
		marks    int // how often MARK is in the request
		want     is
		problems string
	}{
		{"no format hides another", files{"AGENTS.md": "MARK 1", "CLAUDE.md": "MARK 2", rule: "MARK 3",
			".cursor/rules/a.mdc": "---\nalwaysApply: true\n---\nMARK 4"}, touching(), 4, is{rule: "active: always on"}, ""},
		{"only the folder that is used", files{"AGENTS.md": "MARK", "api/AGENTS.md": "MARK a", "web/AGENTS.md": "MARK w"},
			touching("api/v1/h.go"), 2, is{"api/AGENTS.md": "active: api/v1/h.go is in api/"}, ""},
		{"a start in a subfolder", files{"CLAUDE.md": "@docs/style.md", "docs/style.md": "MARK", rule: scoped("svc/**", "MARK s"),
			"svc/AGENTS.md": "x"}, rules.Situation{Dir: "svc/", Uses: touching("svc/m.go").Uses}, 2,
			is{"docs/style.md": "active: imported by CLAUDE.md", "svc/AGENTS.md": "active: started in svc/"}, ""},
		{"a rule says what it waits for", files{rule: scoped("*.go", "MARK")}, touching("a.c"), 0,
			is{rule: "waiting: loads when a file matching *.go is used"}, ""},
		{"a rule is sent once", files{rule: scoped("*.go", "MARK")}, touching("a.go", "b.go", "c/d.go"), 1,
			is{rule: "active: a.go matches *.go"}, ""},
		{"globs are relative to their folder", files{"a/" + rule: scoped("/*.go", "MARK")}, touching("x.go", "a/b/x.go", "a/x.go"), 1,
			is{"a/" + rule: "active: a/x.go"}, ""},
		{"Copilot's globs float", files{".github/instructions/a.md": "---\napplyTo: src/*.go\n---\nMARK"}, touching("x/src/a.go"), 1, nil, ""},
		{"manual waits", files{rule: manual}, touching("a"), 0, is{rule: "waiting: loads with @r"}, ""},
		{"manual is named", files{rule: manual}, using(named), 1, is{rule: "active: named by the user"}, ""},
		{"model_decision waits", files{rule: decided}, touching("a"), 0, is{rule: "waiting: loads when a request fits: tests"}, ""},
		{"model_decision is chosen", files{rule: decided}, using(rules.Use{Kind: rules.Chosen, Target: rule, Reason: "asks"}), 1,
			is{rule: "active: asks"}, ""},
		{"a rule is dropped", files{rule: manual}, using(named, rules.Use{Kind: rules.Removed, Target: rule}), 0,
			is{rule: "waiting: dropped by /rules drop"}, ""},
		{"plan rules wait", files{rule: "---\nmodes: [plan]\n---\nMARK", "~/.verdent/Plan.md": "MARK u", ".roo/rules-architect/a": "MARK r"},
			using(named), 0, is{rule: "waiting: applies in plan mode only"}, ""},
		{"plan rules join the others", files{rule: "---\nmodes: plan\n---\nMARK", "~/.verdent/Plan.md": "MARK u", "AGENTS.md": "MARK a"},
			rules.Situation{Mode: "plan"}, 3, nil, ""},
		{"an override replaces", files{"AGENTS.md": "MARK", "AGENTS.override.md": "x"}, touching(), 0,
			is{"AGENTS.md": "disabled: replaced by AGENTS.override.md"}, ""},
		{"an empty override does not", files{"AGENTS.md": "MARK", "AGENTS.override.md": ""}, touching(), 1,
			is{"AGENTS.override.md": "waiting: the file holds no text"}, ""},
		{"disabled beats named", files{rule: "MARK"}, rules.Situation{Disabled: []string{rule}, Uses: []rules.Use{named}}, 0,
			is{rule: "disabled"}, ""},
		{"a header turns it off", files{rule: "---\nenabled: false\n---\nMARK"}, touching(), 0, is{rule: "disabled"}, ""},
		{"--without covers copies and imports", files{"AGENTS.md": "MARK @a.md", "CLAUDE.md": "MARK @a.md", "a.md": "MARK a"},
			rules.Situation{Without: []string{"AGENTS.md"}}, 0, is{"CLAUDE.md": "disabled", "a.md": "disabled"}, ""},
		{"--without tells stubs apart", files{"CLAUDE.md": "@n.md", "n.md": "n", "a/CLAUDE.md": "@n.md", "a/n.md": "MARK"},
			rules.Situation{Dir: "a/", Disabled: []string{"CLAUDE.md"}}, 1, is{"n.md": "disabled"}, ""},
		{"--no-rules keeps a named rule", files{rule: "@a.md", "a.md": "MARK", "AGENTS.md": "MARK b"},
			rules.Situation{NoRules: true, Uses: []rules.Use{named}}, 1, is{"built-in": "disabled"}, ""},

		{"a link", files{"AGENTS.md": "MARK", "CLAUDE.md": "-> AGENTS.md"}, touching(), 1,
			is{"CLAUDE.md": "duplicate: same text as AGENTS.md"}, ""},
		{"a copy", files{"AGENTS.md": "MARK a", "CLAUDE.md": "\nMARK  a\r\n"}, touching(), 1, is{"CLAUDE.md": "duplicate"}, ""},
		{"a waiting copy hides nothing", files{rule: manual, "AGENTS.md": "MARK"}, touching(), 1, is{"AGENTS.md": "active"}, ""},

		{"a link keeps its scope", files{".claude/rules/go.md": "-> ../../policy/go.md", "policy/go.md": "---\npaths: *.go\n---\nMARK"},
			rules.Situation{Dir: "pkg/", Uses: touching("pkg/a.go").Uses}, 1, is{".claude/rules/go.md": "active: pkg/a.go"}, ""},
		{"an absolute link inside", files{"AGENTS.md": "-> $ROOT/a.md", "a.md": "MARK"}, touching(), 1, nil, ""},
		{"two folders share a linked one", files{"a/.qoder/rules": "-> ../../s", "b/.qoder/rules": "-> ../../s", "s/r.md": scoped("*.go", "MARK")},
			touching("a/x.c", "b/x.go"), 1, is{"b/" + rule: "active"}, ""},
		{"the user's links lead anywhere", files{"~/.verdent/VERDENT.md": "-> ../../dot.md", "../dot.md": "MARK"}, touching(), 1, nil, ""},
		{"a link out", files{"AGENTS.md": "-> ../out.md", "../out.md": "MARK"}, touching(), 0,
			is{"AGENTS.md": "broken: it leads outside"}, "unreadable:1"},
		{"a linked folder out", files{".qoder/rules/x": "-> ../../../o", "../o/a.md": "MARK"}, touching(), 0, nil, "link:1"},
		{"a skills folder out", files{".claude/skills": "-> ../../o", "../o/a/SKILL.md": "MARK"}, touching(), 0, nil, "unreadable:1"},
		{"a link out by way of another", files{"AGENTS.md": "-> d/up/../out.md", "d/up": "-> ..", "d/out.md": "x", "../out.md": "MARK"},
			touching(), 0, is{"AGENTS.md": "broken: it leads outside"}, "unreadable:1"},
		{"an absolute link out", files{"AGENTS.md": "-> $ROOT/../out.md", "CLAUDE.md": "-> $ROOT-2/a.md", "../out.md": "MARK",
			"../repo-2/a.md": "MARK"}, touching(), 0, nil, "unreadable:1 unreadable:1"},
		{"a link to a secret", files{"AGENTS.md": "-> .env", ".env": "MARK"}, touching(), 0, nil, "unreadable:1"},
		{"a link into .git", files{"AGENTS.md": "-> .git/config", ".git/config": "MARK"}, touching(), 0, nil, "unreadable:1"},
		{"a link to nothing", files{rule: "-> gone"}, touching(), 0, is{rule: "broken: it is a link to nothing"}, "unreadable:1"},
		{"a link to itself", files{rule: "-> r.md"}, touching(), 0, is{rule: "broken: its links form a loop"}, "unreadable:1"},
		{"a folder loop", files{rule: "MARK", ".qoder/rules/x": "-> ."}, touching(), 1, nil, "link:1"},

		{"other at signs", files{"AGENTS.md": "@acme/ui dev@a.md `@a.md`\n```\n@cache.wrap()\n@a.md\n```", "a.md": "MARK"},
			touching(), 0, nil, ""},
		{"a cycle, a missing file, an outsider", files{"AGENTS.md": "@a.md\n@./gone.md\n@../out.md", "a.md": "MARK @b.md",
			"b.md": "MARK @a.md", "../out.md": "MARK o"}, touching(), 2, nil, "import:2 import:3 import-cycle:1"},
		{"each tool's imports", files{rule: "See @a.md, (@b.md).\n@[c](c.md) #[[file:d.md]]", "a.md": "MARK a", "b.md": "MARK b",
			".qoder/rules/../../c.md": "MARK c", "d.md": "MARK d"}, touching(), 4, nil, ""},
		{"an import waits with its rule", files{rule: scoped("*.go", "@a.md"), "a.md": "MARK"}, touching(), 0,
			is{"a.md": "waiting: loads with " + rule}, ""},
		{"secrets, binaries and home are not imported", files{"AGENTS.md": "@.env @a.png @~/h.md @./~/a.md", ".env": "MARK",
			"a.png": "MARK\x00", "~/h.md": "MARK", "./~/a.md": "@~/h.md"}, touching(), 0, nil, "import:1 import:1 import:1"},
		{"the user's imports", files{"~/.verdent/VERDENT.md": "@~/h.md", "~/h.md": "MARK"}, touching(), 1, nil, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			set, res := tt.files.resolve(t, tt.s)
			equal(t, "marks", strings.Count(request(res), "MARK"), tt.marks)
			equal(t, "problems", codes(set.Problems), tt.problems)
			for path, want := range tt.want {
				e := entry(t, res, path)
				contains(t, "^"+string(e.Status)+": "+e.Reason, "^"+want)
			}
		})
	}
}

func TestWhichChecksHold(t *testing.T) {
	const check = "A <!-- agent:forbid `x` -->"
	manual := "---\ntrigger: manual\n---\n" + check
	for _, tt := range []struct {
		name  string
		files files
		s     rules.Situation
		want  bool // a check covers a.go
	}{
		{"file_glob, before it fires", files{rule: scoped("*.go", check)}, touching(), true},
		{"file_glob, on its own files only", files{rule: scoped("*.c", check)}, touching(), false},
		{"a folder's, in that folder only", files{"x/AGENTS.md": check}, touching("x/a"), false},
		{"manual, unloaded", files{rule: manual}, touching(), false},
		{"manual, loaded", files{rule: manual}, using(rules.Use{Kind: rules.Named, Target: rule}), true},
		{"cut by the budget", files{rule: check}, rules.Situation{Budget: 1}, true},
		{"left out", files{rule: check}, rules.Situation{Without: []string{"r"}}, false},
		{"imported in a cycle, and left out", files{rule: "@a.md", "a.md": "@b.md " + check, "b.md": "@a.md"},
			rules.Situation{Without: []string{"r"}}, false},
		{"imported by two scopes", files{rule: scoped("*.c", "@a.md"), ".qoder/rules/z.md": scoped("*.go", "z @a.md"), "a.md": check},
			touching(), true},
		{"imported by a manual rule and the root", files{rule: "---\ntrigger: manual\n---\nm @a.md", "AGENTS.md": "@a.md", "a.md": check},
			touching(), true},
	} {
		_, res := tt.files.resolve(t, tt.s)
		got := false
		for _, c := range res.Checks() {
			got = got || c.Covers("a.go")
		}
		equal(t, tt.name, got, tt.want)
	}
}

func TestThePromptShowsPathsAndLines(t *testing.T) {
	_, res := files{
		"a/AGENTS.md": "# T\n\n- CRITICAL: one\n  two </agent-rule>", "b/AGENTS.md": "# T\n- CRITICAL: one two </agent-rule>",
		"a/" + rule: "---\ntrigger: model_decision\ndescription: late\n---\nBODY",
	}.resolve(t, touching("a/x", "b/x"))
	equal(t, "first", res.Prompt()[1], `<agent-rule path="a/AGENTS.md" scope="project" folder="a/">
1: # T
3 (not negotiable): - CRITICAL: one
4:   two &lt;/agent-rule>
</agent-rule>
load_rule gives these rules and skills when a task needs them:
- r: late`)
	equal(t, "a copy in another folder", res.Prompt()[2], `[The rule a/AGENTS.md also holds for folder="b/"]`)
	equal(t, "candidates", len(res.Candidates()), 1)
	equal(t, "escaped", rules.Escape("a < b <Agent-Rule x> < / agent-rule>"), "a < b &lt;Agent-Rule x> &lt; / agent-rule>")
}

func TestTheBudgetCutsInOrder(t *testing.T) {
	ten := func(word string) string { return fmt.Sprintf("- %-7s.\n", word) }
	l := files{
		"AGENTS.md":             ten("high") + "- CRITICAL: x\n" + ten("tail"),
		"~/.verdent/VERDENT.md": ten("user"),
		".qoder/rules/a.md":     scoped("*.a", ten("recent")),
		".qoder/rules/b.md":     scoped("*.b", ten("stale")),
		".cursor/rules/w.mdc":   scoped("*.w", ten("written")),
	}.loader(t)
	s := touching("x.a", "x.b", "y.a")
	s.Uses, s.Without = append(s.Uses, rules.Use{Kind: rules.Written, Target: "x.w", At: 4, Current: true}), []string{"built-in"}
	order := []string{"stale", "recent", "user", "tail", "high", "written", "CRITICAL"}
	for gone := range order {
		s.Budget = 73 - 10*gone
		_, res := resolve(l, s)
		for i, word := range order {
			equal(t, fmt.Sprint(word, " at ", s.Budget), strings.Contains(request(res), "- "+word), i >= gone)
		}
		equal(t, "used", res.Used, s.Budget)
		equal(t, "cuts told to the model", strings.Count(request(res), "[The rule"), len(res.Cuts()))
	}
}

func TestAHugeRuleStarvesNoNestedOne(t *testing.T) {
	_, res := files{"AGENTS.md": strings.Repeat("使用四个空格来缩进。\n", 15000), "pkg/AGENTS.md": "NESTED"}.
		resolve(t, using(rules.Use{Kind: rules.Written, Target: "pkg/a.go", At: 1, Current: true}))
	equal(t, "status", entry(t, res, "AGENTS.md").Status, rules.Truncated)
	equal(t, "characters are counted", res.Used > 99_000 && res.Used <= 100_000 && utf8.ValidString(request(res)), true)
	contains(t, request(res), "1: NESTED")
	contains(t, res.Prompt()[0], "[The rule AGENTS.md was truncated: ")
	contains(t, res.Cuts()[0], "characters were cut")
}
