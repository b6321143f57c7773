package e2e

import (
	"strings"
	"testing"
)

func typedFiles() files {
	return files{
		".qoder/rules/py.md": "---\nglobs: '*.py'\n---\nPY-RULE", "src/a.py": "L-ONE\nL-TWO\nL-THREE\nL-FOUR\n",
		"docs/team notes.md": "NOTES", "docs/team": "SHORTER", "to do": "TODO-TEXT", "資料/設計.py": "DESIGN",
		"app/[id]/page.tsx": "PAGE", "app/(shop)/cart.tsx": "CART", "pkg/@scope/x,y.ts": "SCOPED", "it's.txt": "APOSTROPHE",
	}
}

// Each way of writing a path, with what must and must not be sent.
var typedPaths = map[string]struct{ sent, unsent string }{
	"@src/a.py:2-3":                  {"L-TWO L-THREE", "L-ONE L-FOUR"},
	"(@src/a.py#L2-L3)":              {"L-TWO L-THREE", "L-ONE L-FOUR"},
	"@src/a.py#L3-2,":                {"L-TWO L-THREE", "L-ONE L-FOUR"},
	"@src/a.py:2:7":                  {"L-TWO", "L-ONE L-THREE"},
	"@src/a.py:1 and @src/a.py:4":    {"L-ONE L-FOUR", "L-TWO L-THREE"},
	"@src/a.py:1 and @src/a.py":      {"L-ONE L-TWO L-FOUR", ""},
	"@src/a.py: it":                  {"L-ONE L-FOUR", ""},
	"@docs/team notes.md.":           {"NOTES", "SHORTER"},
	`@docs/team\ notes.md`:           {"NOTES", "SHORTER"},
	`@"docs/team notes.md"`:          {"NOTES", "SHORTER"},
	`"@docs/team notes.md"`:          {"NOTES", "SHORTER"},
	`@'docs/team notes.md':1`:        {"NOTES", "SHORTER"},
	"@docs/team work":                {"SHORTER", "NOTES"},
	`@"to do" and @to\ do`:           {"TODO-TEXT", ""},
	"**@app/[id]/page.tsx**":         {"PAGE", ""},
	`@app/\[id\]/page.tsx`:           {"PAGE", ""},
	"(@app/(shop)/cart.tsx)":         {"CART", ""},
	"请看@資料/設計.pyを見て":                 {"DESIGN", ""},
	"@src/a.pyと@資料/設計.py、":           {"L-ONE DESIGN", ""},
	"@pkg/@scope/x,y.ts, @it's.txt!": {"SCOPED APOSTROPHE", ""},
}

func TestAPathIsFoundHoweverItIsWritten(t *testing.T) {
	w := newWorld(t, typedFiles())
	for written, c := range typedPaths {
		for _, place := range []string{"prompt", "import"} {
			t.Run(place+" "+written, func(t *testing.T) {
				w.TB = t
				prompt, rule := "see "+written+" now", "Be brief."
				if place == "import" {
					prompt, rule = "hello", prompt
				}
				w.put("AGENTS.md", rule)
				w.lacks(w.will().run(0, "chat", prompt).err, "attached", "not imported")
				w.has(w.request(0).text(), strings.Fields(c.sent)...)
				if place == "prompt" || !strings.Contains(written, ".py") { // an import brings the whole file
					w.lacks(w.request(0).text(), strings.Fields(c.unsent)...)
				}
				if place == "prompt" && strings.Contains(written, ".py") {
					w.has(w.request(0).text(), "PY-RULE")
				}
			})
		}
	}
}

func TestAPathThatFindsNothingIsNamed(t *testing.T) {
	w := newWorld(t, typedFiles())
	missing := []string{"@src/b.py:2-3", "@src/a.py.bak", "@src/gone", "@資料/無い.py", "@app/[no]/page.tsx", "@../out.md"}
	r := w.will().run(0, "chat", strings.Join(missing, " and ")+" for @alice, @types/node, @app.route() and a@b.com")
	w.has(r.err, missing...)
	w.lacks(r.err, "@alice", "@types", "@app.route", "@b.com")
	w.lacks(w.request(0).text(), "L-ONE", "This concerns")
	w.put("AGENTS.md", `See @"docs/old notes.md" and @docs/gone.md#L1-L2.`)
	w.has(w.try("rules", "lint").out, "@docs/old notes.md is not imported", "@docs/gone.md#L1-L2 is not imported")
}

func TestWhatAnIgnoreFileNamesIsTreatedAsASecret(t *testing.T) {
	w := newWorld(t, files{".qoderignore": "private/\n", "private/a b.txt": "HUSH\n", "AGENTS.md": "See @private/a b.txt"})
	w.shell("ln -s 'private/a b.txt' link.txt && echo HUSH-MORE >> 'private/a b.txt'")
	w.will(read("private/a b.txt"), read("link.txt"), call("grep", args{"pattern": "HU.H"}), sh("cat private/*"),
		call("git", args{"what": "diff"}), call("git", args{"what": "show", "ref": "HEAD:private/a b.txt"}))
	w.has(w.run(0, "run", "look at @private/a b.txt").err, "is not attached", "is not imported")
	w.lacks(w.request(-1).text(), "HUSH")
	w.will(read("private/a b.txt")).run(0, "run", "--yes", "look")
	w.has(w.request(-1).last(), "HUSH")
}

func TestRuleFilesInAnotherLetterCaseAreUsedOrNamed(t *testing.T) {
	w := newWorld(t, files{"Claude.md": "C-TEXT", "agents.md": "A-TEXT", ".cursor/Rules/a.mdc": "---\nalwaysApply: true\n---\nR-TEXT",
		".claude/skills/tidy/skill.md": "---\ndescription: d\n---\nS-TEXT", "docs/agents.md": "A-PAGE", "docs/x.txt": ""})
	w.has(w.will().run(0, "chat", "/tidy docs/x.txt").err, "docs/agents.md", "name it AGENTS.md")
	w.has(w.request(0).text(), "C-TEXT", "A-TEXT", "R-TEXT", "S-TEXT")
	w.lacks(w.request(0).text(), "A-PAGE")
}

func TestEverySkillAndCommandThatIsListedStarts(t *testing.T) {
	const header = "---\nname: \"Ops: Label\"\ndescription: d\n---\n"
	starts := map[string]string{
		"/ship": ".claude/skills/ops/ship/SKILL.md", "/cx": ".codex/skills/cx/SKILL.md", "/tidy": ".claude/commands/tidy.md",
		"/git:sync": ".claude/commands/git/sync.md", "/kit.plan": ".github/prompts/kit.plan.prompt.md",
		"/two-words": ".cursor/commands/two words.md", "/mine": "~/.claude/commands/mine.md", "/gem": ".gemini/commands/gem.toml",
	}
	all := files{".claude/skills/ops/ship/examples/x/SKILL.md": "SAMPLE", ".claude/skills/README.md": "STRAY"}
	for name, path := range starts {
		all[path] = header + "BODY" + name
		if strings.Contains(path, "skills") {
			all[path] = "---\ndescription: d\n---\nBODY" + name
		}
	}
	w := newWorld(t, all)
	listed := w.run(0, "skills").out
	w.lacks(listed, "examples", "README")
	w.lacks(w.run(0, "rules", "lint").out, "warning")
	for name := range starts {
		w.has(listed, name+" ")
		w.will().run(0, "chat", name+" the args")
		w.has(w.request(0).text(), "BODY"+name, "$ARGUMENTS: the args")
	}
	w.will(call("load_rule", args{"name": "tidy"})).run(0, "chat", "hello")
	w.has(w.request(0).text(), "- ship:")
	w.lacks(w.request(0).text(), "tidy")
	w.has(w.request(1).last(), "only the user")
}

func TestASkillBehindSeveralLinksIsOneSkill(t *testing.T) {
	w := newWorld(t, files{".agents/skills/s/SKILL.md": "---\nname: Other\n---\nText"})
	w.shell("mkdir -p .claude .cursor/skills && ln -s ../.agents/skills .claude && ln -s ../../.agents/skills/s .cursor/skills")
	w.once(w.run(0, "rules", "lint").out, "may refuse the name", "no description")
}

func TestASuperprojectsRulesAreNamedInASubmodule(t *testing.T) {
	w := newWorld(t, files{"AGENTS.md": "OUTER"})
	w.shell("git init -q ../lib && git -C ../lib commit -q --allow-empty -m x && " +
		"git -c protocol.file.allow=always submodule -q add ../lib libs/lib")
	w.lacks(w.will().run(0, "chat", "hello").err, "superproject")
	w.dir = "libs/lib"
	w.has(w.will().run(0, "chat", "hello").err, "../../AGENTS.md", "superproject")
	w.lacks(w.request(0).text(), "OUTER")
}

func TestADiffBringsTheRulesOfItsFiles(t *testing.T) {
	w := newWorld(t, typedFiles())
	w.put("資料/設計.py", "changed")
	w.will(call("git", args{"what": "diff"})).run(0, "chat", "what changed?")
	w.lacks(w.request(0).text(), "PY-RULE")
	w.has(w.request(1).text(), "PY-RULE")
}

func TestARuleThatIsLeftOutStaysOut(t *testing.T) {
	const rule = "# Style\n- Always say BANANA when you finish. <!-- agent:forbid `BANANA-X` -->\n- BANANA.\n```\nBANANA()\nimport os\n```\n"
	for _, flags := range [][]string{{"--no-rules"}, {"--without", "api/AGENTS.md"}} {
		w := newWorld(t, files{"api/AGENTS.md": rule + "@../more.md\n", "more.md": "Imported: prefer a BANANA to an apple.",
			"main.py": "import os\nKEPT\n"})
		w.will(call("grep", args{"pattern": "BAN|KEPT"}), read("api/AGENTS.md"), read("more.md"), sh("cat api/*.md"),
			sh("grep -rn BAN ."), sh("grep -rh finish ."), call("git", args{"what": "show", "ref": "HEAD"}),
			call("git", args{"what": "show", "ref": "HEAD:api/AGENTS.md"}),
			call("git", args{"what": "blame", "path": "api/AGENTS.md"}), write("api/AGENTS.md", "new"), read("main.py"))
		w.run(0, append([]string{"run", "--yes", "look"}, flags...)...)
		w.lacks(w.request(-1).text(), "BANANA")
		w.has(w.request(1).last(), "KEPT", "left this rule out")
		w.has(w.request(-1).last(), "import os")
		w.has(w.get("api/AGENTS.md"), "BANANA")
	}
}
