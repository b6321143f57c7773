package e2e

import "testing"

func TestLintNamesWhatIsGone(t *testing.T) {
	w := newWorld(t, files{".gitignore": "dist/\n", "src/app.go": "", "Makefile": "build:\n",
		"AGENTS.md": "- Start at `src/main.go`.\n- Run `make build`, then `make check`.\n- The bundle is `src/dist/app.js`.\n"})
	out := w.run(0, "rules", "lint").out
	w.has(out, `AGENTS.md:1: warning: there is no path "src/main.go"`, `AGENTS.md:2: warning: there is no make target "check"`)
	w.lacks(out, "dist", `"build"`)
}
