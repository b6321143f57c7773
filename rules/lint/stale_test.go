package lint_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"ruleagent/rules"
	"ruleagent/rules/lint"
)

func TestStaleNamesOnlyWhatShouldExistAndDoesNot(t *testing.T) {
	const makefile = "BIN := app\nbuild test: deps\n\techo gone: x\n$(BIN): %.o\n"
	for _, tt := range []struct{ name, at, text, want string }{
		{"a file", "AGENTS.md", "Colours are in `src/main.css`.", `1 path "src/main.css"`},
		{"a folder", "AGENTS.md", "- a\n  b `./src/models/`", `2 path "src/models/"`},
		{"a link", "AGENTS.md", "[guide](docs/style.md#top) and [hooks](HOOKS.md)", `1 path "docs/style.md", 1 path "HOOKS.md"`},
		{"a script in a block", "AGENTS.md", "```sh\ncd .\n./src/gen.sh --all\n```", `3 path "src/gen.sh"`},
		{"one finding a name", "AGENTS.md", "- `src/a.go`\n- `src/a.go:12`", `1 path "src/a.go"`},
		{"a nested rule's paths", "web/AGENTS.md", "`lib/ui.ts`, `lib/gone.ts`, `/docs/guide.md`, `/docs/gone.md`",
			`1 path "lib/gone.ts", 1 path "docs/gone.md"`},
		{"what exists", "AGENTS.md", "`src/app/main.go`, `src/app`, `app/main.go`, `src/app/main`, [x](docs/guide.md)", ""},
		{"imports, branches and URLs", "AGENTS.md", "`text/template`, `feat/login`, [x](https://example.com/src/x.md)", ""},
		{"examples", "AGENTS.md", "- Name it well, e.g. `src/button.go`\n- `src/foo.go`\n- `src/<name>.go`\n- 如 `src/a.go`\n- `src/...`", ""},
		{"what is to be made or avoided", "AGENTS.md", "- Create `docs/plan.md`\n- Not `src/models/`\n- Read `docs/notes.md` if it exists", ""},
		{"what git ignores", "AGENTS.md", "The bundle is `src/dist/app.js`.", ""},
		{"a make target", "AGENTS.md", "`make gone`, `make build`, `make test`, `make app`; make sure", `1 make target "gone"`},
		{"a package script", "AGENTS.md", "`npm run e2e`, `npm run lint`, `pnpm test:unit`, `pnpm install`, `bun run x.ts`",
			`1 package script "e2e", 1 package script "test:unit"`},
		{"a skill speaks of any project", ".agents/skills/a/SKILL.md", "`src/gone.go`", ""},
		{"a rule that is off", ".qoder/rules/r.md", "---\nenabled: false\n---\n`src/gone.go`", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tree := fstest.MapFS{tt.at: {Data: []byte(tt.text)}, "src/app/main.go": {}, "docs/guide.md": {}, "web/lib/ui.ts": {},
				"Makefile": {Data: []byte(makefile)}, "web/package.json": {Data: []byte(`{"scripts": {"lint": "eslint"}}`)}}
			files := slices.Collect(maps.Keys(tree))
			res := rules.Resolve((&rules.Loader{FS: tree}).Load(files...), rules.Situation{})
			var got []string
			for _, p := range lint.Stale(res, files, tree, func(path string, _ bool) bool { return strings.Contains(path, "dist/") }) {
				what, _, _ := strings.Cut(strings.TrimPrefix(p.Message, "there is no "), ";")
				got = append(got, fmt.Sprint(p.Line, " ", what))
			}
			if strings.Join(got, ", ") != tt.want {
				t.Errorf("got %q, want %s", got, tt.want)
			}
		})
	}
}

func TestASkillBehindThreeLinksHasEachFindingOnce(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{".agents/skills/a/SKILL.md": {Data: []byte("---\nname: b\ndescription: d\n---\nx")},
		".claude/keep": {}, ".qoder/keep": {}}); err != nil {
		t.Fatal(err)
	}
	for _, tool := range []string{".claude", ".qoder"} {
		if err := os.Symlink("../.agents/skills", filepath.Join(root, tool, "skills")); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	found := lint.Run(rules.Resolve((&rules.Loader{Root: root}).Load(), rules.Situation{}), nil)
	if len(found) != 1 || found[0].Code != "skill-name" {
		t.Errorf("got %v, want one skill-name", found)
	}
}
