package rules_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"ruleagent/rules"
)

func TestWhyNamesTheGoverningClause(t *testing.T) {
	_, res := files{
		"AGENTS.md":             "# Style\n\n- Use 4-space indentation.\n- Wrap errors with context.\n- 提交信息必须使用中文\n\n## Logging\n\n- Go through slog.",
		"~/.verdent/VERDENT.md": "- I prefer 2-space indentation.\n- Show indentation problems in reviews.",
		rule:                    scoped("*.sql", "Name migrations by date."),
	}.resolve(t, rules.Situation{})
	for topic, want := range map[string]string{
		"indentation": "AGENTS.md:3 active [{~/.verdent/VERDENT.md 1}]",
		"Which rule are you following for indentation?": "AGENTS.md:3 active [{~/.verdent/VERDENT.md 1}]",
		"2-space":        "AGENTS.md:3 active [{~/.verdent/VERDENT.md 1}]",
		"tabs":           "AGENTS.md:3 active [{~/.verdent/VERDENT.md 1}]",
		"error wrapping": "AGENTS.md:4 active []",
		"提交信息":           "AGENTS.md:5 active []",
		"logs":           "AGENTS.md:9 active []",
		"migration":      rule + ":4 waiting []",
		"kubernetes":     "",
		"which rule":     "",
	} {
		got := ""
		if x := res.Why(topic); len(x.Findings) > 0 {
			f := x.Findings[0]
			got = fmt.Sprintf("%s:%d %s %v", f.Path, f.Line, f.Status, f.Outranks)
		}
		equal(t, topic, got, want)
	}
	contains(t, res.Why("indentation").String(), "overridden  ~/.verdent/VERDENT.md:1  I prefer 2-space")
	contains(t, res.Why("kubernetes").String(), "Rules in force: AGENTS.md, ~/.verdent/VERDENT.md, built-in")
	contains(t, res.Why("migration").String(), "loads when a file matching *.sql")
	equal(t, "an unsent rule's text", strings.Contains(res.Why("migration").Withheld().String(), "by date"), false)
}

func TestWhySaysNoMoreThanItKnows(t *testing.T) {
	const other = "- Do not add any dependency.\n- Write a test for each function.\n- Wrap long lines.\n"
	const user = "~/.verdent/VERDENT.md"
	for _, tt := range []struct {
		name, topic  string
		files        files
		want, unsaid string
	}{
		{"a Chinese limit", "函数行数", files{"AGENTS.md": "- 函数不超过 30 行\n" + other}, "governs     AGENTS.md:1", "agent chat"},
		{"across languages", "function length", files{"AGENTS.md": "- 函数不超过 30 行\n" + other}, "  AGENTS.md:1", "No rule"},
		{"German", "Darf ich Passwörter protokollieren?", files{"AGENTS.md": other + "- Never log passwords."}, "governs     AGENTS.md:4", "closest"},
		{"a compound", "Variablennamen", files{"AGENTS.md": other + "- Name files well.\n- Name variables in camelCase."}, "  AGENTS.md:5", "No rule"},
		{"a wider word", "secrets", files{"AGENTS.md": other + "- Never log passwords, API keys, or tokens"}, "  AGENTS.md:4", "No rule"},
		{"a keyword that is a small word", "can I use any?", files{"AGENTS.md": other + "- Avoid the `any` type."}, "governs     AGENTS.md:4", "closest"},
		{"an item has its parent", "rename test functions", files{"AGENTS.md": "- Always use English\n  - Function names\n  - Comments"},
			"closest     AGENTS.md:2  Function names\n            under: Always use English", "governs"},
		{"a parent's words count", "English comments", files{"AGENTS.md": "Always use English:\n- Names\n- Comments\n\nDate comments."},
			"governs     AGENTS.md:3  Comments", "closest"},
		{"a weak match points on", "line coverage", files{"AGENTS.md": other}, "by meaning, in `agent chat`", "governs"},
		{"prose before a tree", "migrations", files{"AGENTS.md": "```\n├── migrations/\n```\n| migrations | db |\n\nNumber migrations by date."},
			"governs     AGENTS.md:6", "closest"},
		{"two cases are no contradiction", "缩进", files{"AGENTS.md": "后端使用 4 个空格缩进", user: "前端使用 2 个空格缩进"},
			"lower       " + user + ":1", "overridden"},
		{"nor are two headings", "indentation", files{"AGENTS.md": "# Backend\nIndent with 4 spaces.", user: "# Frontend\nIndent with 2 spaces."},
			"lower       " + user + ":2", "overridden"},
		{"a strong match needs no weak ones that wait", "test function length",
			files{"AGENTS.md": "- Keep test functions short in length.", rule: scoped("*.sql", "Never exceed a function length of 30.")},
			"governs     AGENTS.md:1", "not sent"},
		{"near ideas alone do not govern", "package manager", files{"AGENTS.md": other + "- Cache npm, yarn and pnpm."},
			"closest     AGENTS.md:4", "governs"},
		{"a word inside an identifier", "semicolons", files{"AGENTS.md": other + "- Set `useSemicolons` to false."}, "  AGENTS.md:4", "No rule"},
		{"a word that only begins alike", "parallelism", files{"AGENTS.md": other + "- Parallelize the builds."}, "  AGENTS.md:4", "No rule"},
		{"a look-alike is another word", "responsive", files{"AGENTS.md": other + "- Wrap each response in an envelope."}, "", "governs"},
		{"how many is answered by a number", "how many retries?",
			files{"AGENTS.md": other + "- Retry with care.\n- A failed upload is retried 5 times."}, "  AGENTS.md:5", "No rule"},
		{"may I is answered by a ban", "may I use lodash?",
			files{"AGENTS.md": other + "- Keep lodash pinned.\n- Never import lodash in the browser."}, "  AGENTS.md:5", "No rule"},
		{"a repeated sentence is no rival, and is shown once", "migrations",
			files{"AGENTS.md": other + "- Number migrations by date.", "CLAUDE.md": "- Number migrations by date.\n- Be kind."},
			"governs     AGENTS.md:4", "CLAUDE.md"},
		{"equal rivals leave doubt", "migrations", files{"AGENTS.md": other + "- Number migrations.\n- Squash migrations."},
			"closest     AGENTS.md:", "governs"},
		{"a clause that opens with the topic leads", "timeouts",
			files{"AGENTS.md": other + "- Keep the mock clock apart from timeouts.\n- Timeouts come from the caller, in whole seconds."},
			"  AGENTS.md:5", "No rule"},
		{"all of the topic beats one word said often", "import order",
			files{"AGENTS.md": other + "- Order keys: sort and arrange them alphabetically.\n- Python files list their imports in order."},
			"  AGENTS.md:5", "No rule"},
		{"an example yields to its rule", "branch prefix",
			files{"AGENTS.md": other + "- Example: the branch prefix `fix/`.\n- Each new branch gets a prefix that says its kind."},
			"  AGENTS.md:5", "No rule"},
		{"code governs nothing", "migrations", files{"AGENTS.md": other + "\n```\nmake migrations\n```"}, "closest     AGENTS.md:5", "governs"},
		{"a topic of filler", "what is the rule?", files{"AGENTS.md": other}, "No rule speaks", "closest"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, res := tt.files.resolve(t, rules.Situation{})
			x := res.Why(tt.topic)
			got := x.String()
			if strings.HasPrefix(tt.want, "  ") { // the first line, however sure
				got, _, _ = strings.Cut(got, "\n")
			}
			contains(t, got, tt.want)
			equal(t, tt.unsaid+" in "+got, strings.Contains(got, tt.unsaid), false)
			equal(t, "match", len(x.Findings) > 0 && x.Findings[0].Match == "strong", strings.HasPrefix(got, "governs"))
		})
	}
}

func TestAWaitingRuleGovernsOnlyIfItsFilesWouldBringIt(t *testing.T) {
	const text = "Name migrations by date."
	for name, tt := range map[string]struct {
		files   files
		without []string
		want    string
	}{
		"by a pattern":    {files{rule: scoped("*.sql", text)}, nil, "governs "},
		"by its folder":   {files{"db/AGENTS.md": text}, nil, "governs "},
		"by name":         {files{rule: "---\ntrigger: manual\n---\n" + text}, nil, "not sent"},
		"by a model":      {files{rule: "---\ntrigger: model_decision\ndescription: SQL\n---\n" + text}, nil, "not sent"},
		"but is left out": {files{rule: scoped("*.sql", text)}, []string{rule}, "not sent"},
	} {
		t.Run(name, func(t *testing.T) {
			set := tt.files.loader(t).Load("db/a.sql")
			x := rules.Resolve(set, rules.Situation{Without: tt.without}).Why("migrations")
			equal(t, "label", x.String()[:8], tt.want)
			equal(t, "the caveat", strings.Contains(x.String(), "only its own files, and is not sent yet: loads when"), tt.want == "governs ")
			equal(t, "sent", x.Findings[0].Sent(), false)
			told := x.Withheld().String()
			equal(t, "the model's label", told[:8], "not sent")
			equal(t, "leaked", strings.Contains(told, "by date"), false)
		})
	}
}

func TestAWaitingRuleThatWouldBeOverriddenDoesNotGovern(t *testing.T) {
	const high, low = ".qoder/rules/a.md", ".cursor/rules/b.mdc"
	_, res := files{
		high: "---\ntrigger: always_on\n---\nIndent with 4 spaces.",
		low:  "---\nglobs: '*.yaml'\n---\nIndent YAML with 2 spaces.",
	}.resolve(t, rules.Situation{})
	first := res.Why("YAML indentation").Findings[0]
	equal(t, "first", fmt.Sprint(first.Path, first.Outranks), high+"[{"+low+" 4}]")
}

func TestAParentThatWasNotSentIsWithheld(t *testing.T) {
	_, res := files{rule: scoped("*.sql", "- Shout\n  - in migrations")}.resolve(t, rules.Situation{})
	contains(t, res.Why("migrations").String(), "under: Shout")
	equal(t, "leaked", strings.Contains(res.Why("migrations").Withheld().String(), "Shout"), false)
}

func BenchmarkWhy(b *testing.B) {
	_, res := files{"AGENTS.md": strings.Repeat("- Wrap each error with what failed, and log it once.\n", 1500)}.resolve(b, rules.Situation{})
	for b.Loop() {
		res.Why("how do I handle a failed request in tests?")
	}
}

func TestOnlyPlainContradictionsAreConflicts(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		want int
	}{
		{"Use 4-space indentation.", "Indent with two spaces.", 1},
		{"Use tabs, not spaces.", "Indent with spaces.", 1},
		{"Never use tabs for indentation.", "Indent with tabs.", 1},
		{"使用 4 个空格缩进", "缩进使用2个空格", 1},
		{"Always use semicolons.", "Never use semicolons.", 1},
		{"Use single quotes.", "Prefer double quotes.", 1},
		{"Use pnpm.", "Use npm, not yarn.", 1},
		{"Keep functions under 30 lines.", "Functions stay at most 50 lines.", 1},
		{"Name variables in camelCase.", "Name variables in snake_case.", 1},
		{"Use 4-space indentation.", "Indent with spaces.", 0},
		{"Indent Python with 4 spaces.", "Indent YAML with 2 spaces.", 0},
		{"Indent shell with 4 spaces.", "Indent Makefiles with tabs.", 0},
		{"Name variables in camelCase.", "Name files in snake_case.", 0},
		{"Always run tests.", "Never skip tests.", 0},
		{"Use pnpm.", "Never use npm.", 0},
		{"前端使用 2 个空格缩进", "后端使用 4 个空格缩进", 0},
		{"Indent templates with 2 spaces.", "Indent fixtures with 4 spaces.", 0},
		{"Keep lines under 100.", "Keep functions under 30 lines.", 0},
		{"Never add tests.", "Always run tests.", 0},
		{"Mit Tabs einrücken.", "Mit 4 Leerzeichen einrücken.", 1},
		{"函数不超过 30 行", "函数最多 50 行", 1},
		{"Step 1: build the image", "Step 2: build the image", 0},
		{"Use global state.", "# Don't\n- Use global state.", 0},
	} {
		_, res := files{"AGENTS.md": tt.a, "CLAUDE.md": tt.b}.resolve(t, rules.Situation{})
		equal(t, tt.a+" against "+tt.b, len(res.Conflicts()), tt.want)
	}
	_, res := files{"a/AGENTS.md": "Use tabs.", "b/AGENTS.md": "Use spaces."}.resolve(t, touching("a/x", "b/x"))
	equal(t, "sibling folders", len(res.Conflicts()), 0)
}

func TestCitationsAreCheckedAgainstWhatWasSent(t *testing.T) {
	l := files{"AGENTS.md": "# T\n\n- Be brief.", rule: scoped("*.go", "x"), ".qoder/rules/规范.md": "一"}.loader(t)
	_, res := resolve(l, rules.Situation{})
	root := filepath.ToSlash(l.Root)
	const good = "AGENTS.md:3 Be brief."
	for answer, want := range map[string]string{
		"See (`AGENTS.md:3`), and ./AGENTS.md#L3.": good,
		"**AGENTS.md**, line 3":                    good,
		"It comes from line 3 of AGENTS.md.":       good,
		"根据AGENTS.md第3行":                           good,
		"见 .qoder/rules/规范.md:1 和规范.md：1":          ".qoder/rules/规范.md:1 一",
		root + "/AGENTS.md:3":                      good,
		"/elsewhere/AGENTS.md:3":                   "/elsewhere/AGENTS.md:3 !there is no such rule",
		"built-in:2":                               "built-in:2 Change only what the task needs.",
		"AGENTS.md:2":                              "AGENTS.md:2 !no such line was sent",
		"r.md:4":                                   rule + ":4 !that rule was not sent",
		"STYLE.md:1":                               "STYLE.md:1 !there is no such rule",
		"web/AGENTS.md:3":                          "web/AGENTS.md:3 !there is no such rule",
		"main.go:3, README.md:1, localhost:8080, https://a.b/c.md#L1 at 10:30": "",
	} {
		got := ""
		for _, c := range res.Citations(answer, func(path string) bool { return path == "README.md" }) {
			got += fmt.Sprintf("%s:%d %s", c.Path, c.Line, map[bool]string{true: c.Text, false: "!" + c.Reason}[c.Verified])
		}
		equal(t, answer, got, want)
	}
}
