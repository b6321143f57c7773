package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// dialect is how a host speaks: its payloads, with @KEY for what varies, and where its answers hold their text.
type dialect struct {
	start, prompt, before, after, compact, stop string
	write, edit, shell                          string // a tool's name and input
	denial, refusal, context, notice            string // gjson paths
}

const nestedDenial = `[hookSpecificOutput].#(permissionDecision=="deny").permissionDecisionReason`
const blockReason = `[@this].#(decision=="block").reason`

func named(event, rest string) string {
	return `{"session_id":"S","cwd":"@ROOT","hook_event_name":"` + event + `"` + rest + `}`
}

// dialects holds payloads recorded from Claude Code, Codex, Qwen Code and Gemini CLI. The others follow their documents.
func dialects() map[string]dialect {
	claude := dialect{
		start:   named("SessionStart", `,"source":"startup"`),
		prompt:  named("UserPromptSubmit", `,"permission_mode":"default","prompt":"@TEXT"`),
		before:  named("PreToolUse", `,@TOOL,"tool_use_id":"U"`),
		after:   named("PostToolUse", `,@TOOL,"tool_response":"","tool_use_id":"U"`),
		compact: named("PreCompact", `,"trigger":"manual"`),
		stop:    named("Stop", `,"stop_hook_active":false,"last_assistant_message":"done"`),
		write:   `"tool_name":"Write","tool_input":{"file_path":"@ROOT/@PATH","content":"@NEW\n"}`,
		edit:    `"tool_name":"Edit","tool_input":{"file_path":"@ROOT/@PATH","old_string":"@OLD","new_string":"@NEW","replace_all":false}`,
		shell:   `"tool_name":"Bash","tool_input":{"command":"@TEXT"}`,
		denial:  nestedDenial, refusal: blockReason, context: "hookSpecificOutput.additionalContext", notice: "systemMessage",
	}
	codex, qwen, gemini, cursor, copilot := claude, claude, claude, claude, claude
	codex.write = `"tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch\n*** Add File: @PATH\n+@NEW\n*** End Patch\n"}`
	codex.edit = `"tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch\n*** Update File: @PATH\n@@\n-@OLD\n+@NEW\n*** End Patch\n"}`

	qwen.prompt = named("UserPromptSubmit", `,"prompt":"@TEXT","submitted_prompt":"@TEXT"`)
	qwen.write = `"tool_name":"write_file","tool_input":{"file_path":"@ROOT/@PATH","content":"@NEW\n"}`
	qwen.edit = `"tool_name":"edit","tool_input":{"file_path":"@ROOT/@PATH","old_string":"@OLD","new_string":"@NEW"}`
	qwen.shell = `"tool_name":"run_shell_command","tool_input":{"command":"@TEXT","is_background":false}`

	gemini.prompt = named("BeforeAgent", `,"prompt":"<hook_context>see @secret</hook_context>\n\n@TEXT"`)
	gemini.before, gemini.after = named("BeforeTool", `,@TOOL`), named("AfterTool", `,@TOOL`)
	gemini.compact = named("PreCompress", `,"trigger":"manual"`)
	gemini.stop = named("AfterAgent", `,"prompt":"go","prompt_response":"done","stop_hook_active":false`)
	gemini.write = `"tool_name":"write_file","tool_input":{"file_path":"@PATH","content":"@NEW\n"}`
	gemini.edit = `"tool_name":"replace","tool_input":{"file_path":"@ROOT/@PATH","old_string":"@OLD","new_string":"@NEW","instruction":"swap"}`
	gemini.shell, gemini.denial = qwen.shell, blockReason

	inCursor := func(event, rest string) string {
		return "\uFEFF" + `{"conversation_id":"S","cursor_version":"3.9","cwd":"","workspace_roots":["@ROOT"],"hook_event_name":"` +
			event + `"` + rest + `}`
	}
	cursor.start, cursor.prompt = inCursor("sessionStart", ""), inCursor("beforeSubmitPrompt", `,"prompt":"@TEXT"`)
	cursor.before, cursor.after = inCursor("preToolUse", `,@TOOL`), inCursor("postToolUse", `,@TOOL`)
	cursor.compact, cursor.stop = inCursor("preCompact", ""), inCursor("stop", `,"status":"completed","loop_count":0`)
	cursor.shell = `"tool_name":"Shell","tool_input":{"command":"@TEXT","working_directory":"@ROOT"}`
	cursor.denial, cursor.refusal = `[@this].#(permission=="deny").agent_message`, "followup_message"
	cursor.context, cursor.notice = "additional_context", "user_message"

	unnamed := func(rest string) string { return `{"sessionId":"S","cwd":"@ROOT",` + rest + `}` }
	copilot.start, copilot.prompt = unnamed(`"source":"new"`), unnamed(`"prompt":"@TEXT"`)
	copilot.before, copilot.after = unnamed(`@TOOL`), unnamed(`@TOOL,"toolResult":{}`)
	copilot.compact, copilot.stop = unnamed(`"trigger":"auto"`), unnamed(`"stopReason":"end_turn"`)
	copilot.write = `"toolName":"create","toolArgs":"{\"path\":\"@ROOT/@PATH\",\"file_text\":\"@NEW\\n\"}"`
	copilot.edit = `"toolName":"edit","toolArgs":{"path":"@ROOT/@PATH","old_str":"@OLD","new_str":"@NEW"}`
	copilot.shell = `"toolName":"bash","toolArgs":{"command":"@TEXT"}`
	copilot.denial, copilot.context = `[@this].#(permissionDecision=="deny").permissionDecisionReason`, "additionalContext"

	return map[string]dialect{"claude": claude, "codex": codex, "qwen": qwen, "gemini": gemini, "qoder": claude,
		"cursor": cursor, "copilot": copilot}
}

// host plays another coding agent.
type host struct {
	*world
	name string
	d    dialect
}

type hookReply struct{ denial, context, notice, raw string }

func hookRules() files {
	return files{
		".windsurfrules": "- ALWAYS-TEXT\n- No force. <!-- agent:forbid-command `git push --force` -->\n" +
			"- Locked. <!-- agent:protect `locked/**` -->\n",
		".windsurf/rules/src.md":    globRule("src/**", "- SCOPED-TEXT <!-- agent:forbid `TODO` -->"),
		".windsurf/rules/db.md":     decisionRule("For migrations", "- DB-TEXT <!-- agent:forbid `DROP` -->"),
		".windsurf/rules/secret.md": manualRule("- MANUAL-TEXT"),
		"src/old.txt":               "one\ntwo\n", "locked/a": "a\n",
	}
}

func newHost(t testing.TB, name string, tree files) *host {
	return &host{newWorld(t, tree), name, dialects()[name]}
}

func eachHost(t *testing.T, test func(h *host)) {
	t.Parallel()
	for name := range dialects() {
		t.Run(name, func(t *testing.T) { test(newHost(t, name, hookRules())) })
	}
}

func (h *host) payload(shape string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		value := pairs[i+1]
		if pairs[i] != "@TOOL" {
			quoted, _ := json.Marshal(value)
			value = string(quoted[1 : len(quoted)-1])
		}
		shape = strings.ReplaceAll(shape, pairs[i], value)
	}
	return strings.ReplaceAll(shape, "@ROOT", h.root)
}

// send runs the hook away from the repository, and insists on what every answer must be.
func (h *host) send(shape string, pairs ...string) hookReply {
	h.Helper()
	cmd := h.command("hook", h.name)
	cmd.Dir, cmd.Stdin = h.home, strings.NewReader(h.payload(shape, pairs...))
	out, err := cmd.Output()
	if err != nil || len(out) > 0 && !json.Valid(out) || strings.Contains(string(out), `"allow"`) {
		h.Errorf("the hook ended with %v and answered %s", err, out)
	}
	denial := h.d.denial
	if shape == h.d.stop {
		denial = h.d.refusal
	}
	get := func(path string) string { return gjson.GetBytes(out, path).Str }
	return hookReply{get(denial), get(h.d.context), get(h.d.notice), string(out)}
}

func (h *host) prompt(text string) hookReply { return h.send(h.d.prompt, "@TEXT", text) }
func (h *host) stop() hookReply              { return h.send(h.d.stop) }

func (h *host) write(path, content string) hookReply {
	return h.send(h.d.before, "@TOOL", h.d.write, "@PATH", path, "@NEW", content)
}

func (h *host) edit(path, from, to string) hookReply {
	return h.send(h.d.before, "@TOOL", h.d.edit, "@PATH", path, "@OLD", from, "@NEW", to)
}

// bash runs a command unless it is denied, and returns the denial or else the answer after it.
func (h *host) bash(command string) hookReply {
	h.Helper()
	if r := h.send(h.d.before, "@TOOL", h.d.shell, "@TEXT", command); r.denial != "" {
		return r
	}
	h.shell(command)
	return h.send(h.d.after, "@TOOL", h.d.shell, "@TEXT", command)
}

func (h *host) silent(r hookReply) {
	h.Helper()
	if r.raw != "" {
		h.Errorf("want no answer, got %s", r.raw)
	}
}

// hidden is a command whose writes cannot be read from its text.
func hidden(text, path string) string { return fmt.Sprintf(`f=%s; echo '%s' >> $f`, path, text) }

func TestHookBringsRulesOnceAndAgainAfterCompaction(t *testing.T) {
	eachHost(t, func(h *host) {
		told := h.send(h.d.start).context + h.prompt("go").context
		h.once(told, "ALWAYS-TEXT", ".windsurf/rules/db.md", "For migrations")
		h.lacks(told, "SCOPED-TEXT", "DB-TEXT", "MANUAL-TEXT", "built-in", "load_rule")
		h.silent(h.write("notes.txt", "x"))
		h.once(h.prompt("use @secret").context+h.write("notes.txt", "x").denial, "MANUAL-TEXT")
		h.silent(h.send(h.d.compact))
		h.once(h.write("notes.txt", "x").denial, "ALWAYS-TEXT", "MANUAL-TEXT", "For migrations")
		h.silent(h.write("notes.txt", "x"))
	})
}

func TestHookHoldsAWriteOnceAndDeniesWhatBreaksACheck(t *testing.T) {
	eachHost(t, func(h *host) {
		h.send(h.d.start)
		h.prompt("go")
		h.has(h.write("src/new.txt", "fine").denial, "SCOPED-TEXT")
		h.silent(h.write("src/new.txt", "fine"))
		h.silent(h.edit("src/old.txt", "two", "three"))
		h.has(h.write("src/new.txt", "TODO").denial, "src/new.txt:1", ".windsurf/rules/src.md:5")
		h.has(h.edit("src/old.txt", "two", "TODO").denial, "src/old.txt:2", ".windsurf/rules/src.md:5")
		h.has(h.write("src/new.txt", "TODO // agent:allow it is needed").denial, "needs the user's approval")
		h.has(h.edit("locked/a", "a", "b").denial, ".windsurfrules:3")
		h.has(h.bash("git push --force").denial, ".windsurfrules:2")
		h.silent(h.stop())
	})
}

func TestHookRefusesAStopAFewTimesForWhatTheShellBroke(t *testing.T) {
	eachHost(t, func(h *host) {
		h.put("src/users.txt", "TODO of the user's\n")
		h.prompt("go")
		h.bash(hidden("TODO", "src/old.txt"))
		for range 3 {
			refusal := h.stop().denial
			h.has(refusal, "src/old.txt:3", ".windsurf/rules/src.md:5")
			h.lacks(refusal, "users.txt")
			h.prompt(refusal) // as some hosts do
		}
		last := h.stop()
		h.has(last.notice, "still broken", "src/old.txt:3")
		h.lacks(last.denial, "src/")
		h.has(h.run(0, "why", "--last").out, "Prompt: go", "Model: "+h.name, ".windsurfrules (always on)", "`src/**`: failed")
	})
}

func TestHookLetsARepairedTurnStop(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	h.bash(hidden("b", "locked/a"))
	h.has(h.stop().denial, "locked/a")
	h.silent(h.bash("git checkout locked/a"))
	h.silent(h.stop())
	h.silent(h.stop())
	why := h.run(0, "why", "--last").out
	h.once(why, "protect `locked/**`: passed")
	h.lacks(why, "failed")
}

func TestHookLetsAWritePutBackWhatACommandChanged(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	h.bash(hidden("b", "locked/a"))
	h.has(h.write("locked/a", "c").denial, ".windsurfrules:3")
	h.silent(h.write("locked/a", "a"))
}

func TestHookDoesNotBlameTheHostForEditsBetweenTurns(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("first")
	h.silent(h.stop())
	h.put("src/a.txt", "TODO\n")
	h.prompt("second, which is interrupted")
	h.bash(hidden("TODO", "src/hosts.txt"))
	h.put("src/b.txt", "TODO\n")
	h.prompt("third")
	refusal := h.stop().denial
	h.has(refusal, "src/hosts.txt")
	h.lacks(refusal, "src/a.txt", "src/b.txt")
}

func TestHookReportsWhatAnEarlierTurnLeftBrokenWithoutHoldingUpAQuestion(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	h.bash(hidden("TODO", "src/old.txt"))
	for range 4 {
		h.stop()
	}
	h.prompt("what happened?")
	answer := h.stop()
	h.has(answer.notice, "src/old.txt:3")
	h.lacks(answer.raw, "block")
	h.prompt("go on")
	h.bash(hidden("fine", "notes.txt"))
	h.has(h.stop().denial, "src/old.txt:3")
}

func TestHookJudgesCommitsAndRunsOnlyTrustedChecks(t *testing.T) {
	t.Parallel()
	tree := hookRules()
	tree[".cursorrules"] = "- Test. <!-- agent:run `touch ran; test ! -e bad.txt` in `*.txt` -->\n"
	tree[".gitignore"] = "ran\n"
	h := newHost(t, "codex", tree)
	h.prompt("change src/old.txt")
	h.bash(hidden("TODO", "src/old.txt"))
	h.has(h.bash("git commit -qam x").denial, "src/old.txt:3")
	h.bash("git checkout src/old.txt; touch bad.txt")
	answer := h.stop()
	h.has(answer.notice, "not trusted", "agent trust")
	h.lacks(answer.raw, "block")
	h.holds("ran", absent)

	h.run(0, "trust", "--yes")
	h.prompt("again")
	h.bash("touch other.txt")
	h.has(h.stop().denial, ".cursorrules:1")
	h.holds("ran", "")
}

func TestHookJudgesWorkThatGoesOnAfterAStop(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", files{".cursorrules": "- Log it. <!-- agent:together `CHANGES` in `src/**` -->\n"})
	h.prompt("go")
	h.silent(h.stop())
	h.silent(h.write("src/a", "a"))
	h.put("src/a", "a\n")
	h.has(h.stop().denial, "CHANGES")
}

func TestHookHasNothingToSayAboutWhatIsNotTheRulesBusiness(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.send(h.d.start)
	h.silent(h.prompt("see @../elsewhere.txt"))
	h.silent(h.write("../elsewhere.txt", "TODO"))
	h.silent(h.write(".git/info/exclude", "TODO"))
	h.silent(h.write(".env", "KEY=1"))
	h.silent(h.bash("git reset --hard"))
}

func TestHookDoesNotBlameTheHostForWhatGitBrings(t *testing.T) {
	t.Parallel()
	tree := hookRules()
	tree[".cursorrules"] = "- Conventional. <!-- agent:message `^feat` -->\n"
	h := newHost(t, "claude", tree)
	h.shell("git switch -qc other && echo TODO > src/o && git add -A && git commit -qm theirs && " +
		"git switch -q main && git commit -qm later --allow-empty")
	h.prompt("go")
	h.has(h.bash("git commit --allow-empty -m nope").denial, ".cursorrules:1")
	h.bash("git switch other")
	h.bash("git rebase main")
	h.holds("src/o", "TODO\n")
	h.silent(h.stop())
}

func TestHookKeepsACheckThatTheTurnRemoves(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	h.bash("rm .windsurf/rules/src.md")
	h.has(h.write("src/a.txt", "TODO").denial, "TODO")
	h.bash(hidden("TODO", "src/old.txt"))
	h.has(h.stop().denial, "src/old.txt:3")
}

func TestHookHoldsAWriteThatItCannotWorkOutAndJudgesItAtTheStop(t *testing.T) {
	t.Parallel()
	tree := hookRules()
	tree[".cursorrules"] = "- Short. <!-- agent:limit `file-lines 2` in `src/old.txt` -->\n" +
		"- Head. <!-- agent:require `one` in `src/**` -->\n"
	h := newHost(t, "gemini", tree)
	h.prompt("go")
	h.has(h.edit("src/old.txt", "no such text", "TODO").denial, "SCOPED-TEXT")
	answer := h.edit("src/old.txt", "no such text", "TODO")
	h.has(answer.notice, "src/old.txt", "when the turn stops")
	h.lacks(answer.raw, "block")
	h.has(h.edit("locked/a", "no such text", "x").denial, ".windsurfrules:3")
	h.put("src/old.txt", "one\nTODO\n")
	h.has(h.stop().denial, "src/old.txt:2")
}

func TestHookJudgesEveryFileOfAPatch(t *testing.T) {
	t.Parallel()
	tree := hookRules()
	tree["src/crlf.txt"], tree["notes.txt"] = "TODO old\r\nkeep\r\n", "TODO\n"
	h := newHost(t, "codex", tree)
	h.prompt("look at src/old.txt")
	patch := func(body string) hookReply {
		return h.send(h.d.before, "@TOOL", `"tool_name":"apply_patch","tool_input":{"command":"@TEXT"}`,
			"@TEXT", "*** Begin Patch\n"+body+"*** End Patch\n")
	}
	h.silent(patch("*** Update File: src/crlf.txt\n@@\n-keep\n+kept\n"))
	h.silent(patch("*** Update File: src/crlf.txt\n*** Move to: src/moved.txt\n"))
	h.has(patch("*** Add File: ok.txt\n+ok\n*** Delete File: locked/a\n").denial, "locked/a")
	h.has(patch("*** Update File: locked/a\n*** Move to: free\n").denial, "locked/a")
	h.has(h.bash("apply_patch <<'END'\n*** Begin Patch\n*** Add File: src/x\n+TODO\n*** End Patch\nEND").denial, "src/x:1")
	h.has(h.bash("cd src && apply_patch <<END\n*** Begin Patch\n*** Add File: y\n+TODO\n*** End Patch\nEND").denial, "src/y:1")
}

func TestHookJudgesEveryReplacementOfOneCall(t *testing.T) {
	t.Parallel()
	h := newHost(t, "copilot", hookRules())
	const replace = `"toolName":"multi_replace_string_in_file","toolArgs":{"replacements":[` +
		`{"filePath":"src/old.txt","oldString":"one","newString":"1"},` +
		`{"filePath":"src/old.txt","oldString":"two","newString":"@NEW"}]}`
	h.has(h.send(h.d.before, "@TOOL", replace, "@NEW", "2").denial, "SCOPED-TEXT")
	h.silent(h.send(h.d.before, "@TOOL", replace, "@NEW", "2"))
	h.has(h.send(h.d.before, "@TOOL", replace, "@NEW", "TODO").denial, "src/old.txt:2")
}

func TestHookFollowsASessionWhereverItsFolderGoes(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.env = append(h.env, "CLAUDE_PROJECT_DIR="+h.root)
	h.prompt("go")
	before, stop := h.d.before, h.d.stop
	for _, folder := range []string{h.abs("src"), h.home} {
		h.d.before, h.d.stop = strings.Replace(before, "@ROOT", folder, 1), strings.Replace(stop, "@ROOT", folder, 1)
		h.silent(h.write("notes.txt", "x"))
		h.has(h.write("locked/a", "x").denial, ".windsurfrules:3")
		h.put("src/a.txt", "TODO\n")
		h.has(h.stop().denial, "src/a.txt:1")
	}
}

func TestHookSendsARuleThatTheModelReadsAndThoseOfAFileThatItReads(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	const read = `"tool_name":"Read","tool_input":{"file_path":"@ROOT/@PATH"}`
	h.silent(h.write("a.sql", "DROP"))
	h.has(h.send(h.d.after, "@TOOL", read, "@PATH", ".windsurf/rules/db.md").context, "DB-TEXT")
	h.has(h.write("a.sql", "DROP").denial, "db.md:5")
	h.has(h.bash("cat src/old.txt").context, "SCOPED-TEXT")
	h.silent(h.write("src/a.txt", "fine"))
	h.has(h.send(h.d.before, "@TOOL", `"agent_id":"sub",`+h.d.write, "@PATH", "src/a.txt").denial, "ALWAYS-TEXT", "SCOPED-TEXT")
	h.has(h.send(named("SessionStart", `,"source":"compact"`)).context, "ALWAYS-TEXT", "SCOPED-TEXT", "DB-TEXT")
}

func TestHookLeavesToAHostWhatItLoadsItself(t *testing.T) {
	t.Parallel()
	tree := files{"AGENTS.md": "- AGENTS-TEXT\n", "CLAUDE.md": "- CLAUDE-TEXT\n\n@docs/more.md\n", "GEMINI.md": "- GEMINI-TEXT\n",
		"docs/more.md": "- IMPORTED-TEXT\n", "web/AGENTS.md": "- NESTED-TEXT\n", ".cursorrules": "- CURSOR-TEXT\n",
		".clinerules": "- GEMINI-TEXT\n", ".github/copilot-instructions.md": "- COPILOT-TEXT\n", ".qoder/rules/a.md": "- QODER-TEXT\n"}
	for name, own := range map[string]string{"claude": "CLAUDE IMPORTED", "codex": "AGENTS", "qwen": "AGENTS", "gemini": "GEMINI",
		"qoder": "AGENTS NESTED QODER", "cursor": "AGENTS NESTED CURSOR", "copilot": "AGENTS COPILOT"} {
		h := newHost(t, name, tree)
		told := h.send(h.d.start).context + h.write("web/a.txt", "x").denial
		for _, rule := range strings.Fields("AGENTS CLAUDE GEMINI IMPORTED NESTED CURSOR COPILOT QODER") {
			if sent := strings.Contains(told, rule+"-TEXT"); sent == strings.Contains(own, rule) {
				t.Errorf("%s: %s was sent: %v", name, rule, sent)
			}
		}
	}
}

func TestHookSendsLongRulesWholeInPieces(t *testing.T) {
	t.Parallel()
	var long strings.Builder
	for i := range 500 {
		fmt.Fprintf(&long, "- Règle numéro %d: quelque chose d'assez long à dire ici.\n", i)
	}
	h := newHost(t, "claude", files{".cursorrules": long.String() + "- " + strings.Repeat("é", 6000) + "\n"})
	pieces := []string{h.prompt("go").context}
	h.has(pieces[0], "The rules go on")
	for held := h.write("a", "x").denial; held != "" && len(pieces) < 20; held = h.write("a", "x").denial {
		pieces = append(pieces, held)
	}
	for _, piece := range pieces {
		if len(piece) > 10_000 {
			t.Errorf("a piece has %d bytes", len(piece))
		}
	}
	all := strings.Join(pieces, "")
	if rules, accents := strings.Count(all, "Règle numéro"), strings.Count(all, "é"); rules != 500 || accents != 6500 {
		t.Errorf("%d rules and %d accents arrived", rules, accents)
	}
}

func TestHookTakesEventsTwiceAndAtOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t, "cursor", hookRules())
	viaClaude := &host{h.world, "claude", h.d} // Cursor runs the hooks of both files
	atOnce := func(send func(*host) string) string {
		var wg sync.WaitGroup
		answers := make([]string, 6)
		for i := range answers {
			wg.Go(func() { answers[i] = send([]*host{h, viaClaude}[i%2]) })
		}
		wg.Wait()
		return strings.Join(answers, "\n")
	}
	h.once(atOnce(func(h *host) string { return h.send(h.d.start).context }), "ALWAYS-TEXT")
	h.lacks(atOnce(func(h *host) string { return h.prompt("go").raw }), "ruleagent")
	h.once(atOnce(func(h *host) string { return h.write("src/a.txt", "fine").denial }), "SCOPED-TEXT")
	if denials := atOnce(func(h *host) string { return h.write("src/a.txt", "TODO").denial }); strings.Count(denials, "src.md:5") != 6 {
		t.Errorf("not every one was denied:\n%s", denials)
	}
	h.put("src/a.txt", "TODO\n")
	h.has(atOnce(func(h *host) string { return h.stop().denial }), "src/a.txt:1")
	h.once(h.run(0, "sessions").out, "cursor-", "turns: 1 ")
}

func TestHookKeepsWatchingWhileOthersWorkInTheRepository(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.will(say("ours")).run(0, "chat", "hello")
	h.prompt("go")
	other := &host{h.world, "codex", h.d}
	other.prompt("go")
	other.stop()
	h.run(0, "hook", "install", "qwen")
	h.put("src/a.txt", "TODO\n")
	h.has(h.stop().denial, "src/a.txt:1")
	h.will(say("again")).run(0, "chat", "--continue", "more")
	h.has(h.request(-1).text(), "hello", "ours")
}

func TestHookSaysSoWhenItCannotCheckAndLetsTheWorkGoOn(t *testing.T) {
	eachHost(t, func(h *host) {
		admits := func(r hookReply, cause string) {
			h.Helper()
			h.has(r.notice, "could not check", cause)
			if keys := gjson.Get(r.raw, "@keys").Array(); len(keys) != 1 {
				h.Errorf("want only a notice, got %s", r.raw)
			}
		}
		admits(h.send(""), "not JSON")
		admits(h.send(h.d.prompt[:len(h.d.prompt)-5]), "not JSON")
		admits(h.send(named("Unheard", "")), "Unheard")
		admits(h.send(named("PreToolUse", `,"tool_name":"Write","tool_input":{"where":"x"}`)), "Write")
		admits(h.send(h.d.before, "@TOOL", h.d.shell, "@TEXT", "echo 'unclosed"), "not valid shell")
		admits(h.stop(), "no prompt")
		h.put(".ruleagent.toml", "[broken")
		admits(h.write("locked/a", "x"), ".ruleagent.toml")
		h.must(os.Remove(h.abs(".ruleagent.toml")))
		h.env = append(h.env, "XDG_STATE_HOME="+h.abs("README"))
		admits(h.write("locked/a", "x"), "README")
	})
}

func TestHookLeavesALaterVersionsStateAlone(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	state := strings.TrimSpace(h.shell(`ls ~/.local/state/*/projects/*/hooks/*.json`))
	h.must(os.WriteFile(state, []byte(`{"version":2}`), 0o600))
	h.has(h.write("a", "x").notice, "format version 2")
	h.must(os.WriteFile(state, []byte(`{"vers`), 0o600))
	h.has(h.write("a", "x").denial, "ALWAYS-TEXT")
	h.has(h.run(0, "hook", "nobody").err, "not a host")
}

func TestHookStartsNoProcessBeforeAWrite(t *testing.T) {
	t.Parallel()
	h := newHost(t, "claude", hookRules())
	h.prompt("go")
	h.bash(hidden("three", "src/old.txt"))
	h.put("~/bin/git", "#!/bin/sh\necho \"$@\" >> "+h.abs("~/started")+"\n")
	h.must(os.Chmod(h.abs("~/bin/git"), 0o755))
	h.env = append(h.env, "PATH="+h.abs("~/bin"))
	h.write("src/old.txt", "fine")
	h.silent(h.write("src/old.txt", "fine"))
	h.has(h.write("src/old.txt", "TODO").denial, "src.md:5")
	h.holds("~/started", absent)
	h.stop()
	h.has(h.get("~/started"), "status")
}

// BenchmarkHookBeforeAWrite takes turns with `agent --version`, so that both meet the same load.
func BenchmarkHookBeforeAWrite(b *testing.B) {
	tree := hookRules()
	for i := range 50_000 {
		tree[fmt.Sprintf("src/p%d/q%d/f%d.txt", i%50, i%1000, i)] = "x\n"
	}
	for i := range 10 {
		body := strings.Repeat(fmt.Sprintf("- Rule %d says something in a sentence of the `usual` length, for the team.\n", i), 12)
		tree[fmt.Sprintf(".windsurf/rules/r%d.md", i)] = globRule(fmt.Sprintf("src/p%d/**", i), body)
	}
	h := newHost(b, "claude", tree)
	h.prompt("look at src/p1/q1/f1.txt")
	payload := h.payload(h.d.before, "@TOOL", h.d.write, "@PATH", "src/p1/q1/f1.txt", "@NEW", "fine")
	timed := func(arguments ...string) time.Duration {
		cmd := exec.Command(binary, arguments...)
		cmd.Dir, cmd.Env, cmd.Stdin = h.root, h.env, strings.NewReader(payload)
		h.must(cmd.Run())
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	var hook, version, hookWall, versionWall time.Duration
	for b.Loop() {
		start := time.Now()
		hook += timed("hook", "claude")
		between := time.Now()
		version += timed("--version")
		hookWall, versionWall = hookWall+between.Sub(start), versionWall+time.Since(between)
	}
	b.ReportMetric(hookWall.Seconds()*1000/float64(b.N), "ms/event")
	b.ReportMetric(float64(hookWall)/float64(versionWall), "x-version")
	b.ReportMetric(float64(hook)/float64(version), "x-version-cpu")
}

func TestHookTellsGeminisRealCompactionsByItsTranscript(t *testing.T) {
	t.Parallel()
	h := newHost(t, "gemini", hookRules())
	compress := named("PreCompress", `,"trigger":"auto","transcript_path":"@ROOT/transcript"`)
	h.put("transcript", "{}\n")
	h.prompt("go")
	h.silent(h.send(compress))
	h.silent(h.write("a", "x"))
	h.put("transcript", "{}\n{\"text\": \"<state_snapshot>\"}\n")
	h.silent(h.send(compress))
	h.has(h.write("a", "x").denial, "ALWAYS-TEXT")
	h.silent(h.send(compress))
	h.silent(h.write("a", "x"))
}
