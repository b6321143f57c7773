package hook

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"ruleagent/agent"
)

// Event is a host's payload, in our terms.
type Event struct {
	agent.HookEvent
	Dir  string // where the host, or its command, runs
	name string
}

// Read understands a payload from e.Host. Even after an error, the event can Reply.
func (e *Event) Read(data string) error {
	data = strings.TrimPrefix(data, bom)
	payload := gjson.Parse(data)
	if payload.Get("cursor_version").Exists() { // it runs Claude's hooks too, and both must find the same session
		e.Host = "cursor"
	}
	host := Host(e.Host)
	e.name = payload.Get("hook_event_name").Str
	for _, sign := range host.Fact("signs").Array() {
		if payload.Get(sign.Get("0").Str).Exists() {
			e.name = cmp.Or(e.name, sign.Get("1").Str)
		}
	}
	e.Session, e.Reader, e.Dir = field(payload, "session").Str, payload.Get("agent_id").Str, field(payload, "cwd").Str
	e.Kind = facts().Get("events").Map()[e.name].Str
	if !gjson.Valid(data) || e.Session == "" {
		return errors.New("the input is not JSON that names a session; a host runs this, after `agent hook install`")
	} else if e.Kind == "" {
		return fmt.Errorf("the event %q is not known; take the hook off it", e.name)
	}
	said := strings.Split(field(payload, "text").Str, "</hook_context>") // Gemini CLI puts our own rules first
	e.Text, e.Carries = said[len(said)-1], strings.Contains(host.Fact("carries").Str, e.Kind)
	if source := payload.Get("source").Str; source == "compact" || source == "clear" {
		e.Kind = "compact"
	}
	if mark := host.Fact("summary").Str; mark != "" && e.Kind != "before" { // which must be quick
		transcript, err := os.ReadFile(payload.Get("transcript_path").Str)
		e.Summaries = strings.Count(string(transcript), mark)
		if err == nil && payload.Get("trigger").Str == "auto" {
			e.Kind = "start"
		}
	}
	return e.readTool(field(payload, "tool").Str, field(payload, "input").String()) // the JSON may be inside a string
}

func (e *Event) readTool(tool, arguments string) error {
	kind, input := facts().Get("tools").Map()[tool].Str, gjson.Parse(arguments)
	e.Path = field(input, "path").Str
	switch {
	case kind == "shell":
		e.readCommand(field(input, "command").Str, field(input, "folder").Str)
	case kind == "delete" && e.Path != "":
		e.Writes = []agent.HookWrite{{Path: e.Path, Result: removed}}
	case kind == "write":
		e.Writes = append(readEdits(input), readPatch(cmp.Or(field(input, "command").Str, arguments))...)
	}
	if e.Kind == "before" && e.Command == "" && e.Writes == nil && (kind != "" || tool == "") {
		return fmt.Errorf("the input of the tool %q is not understood; what it changes is checked at the stop", tool)
	}
	return nil
}

// readCommand also takes a patch in a here-document, in the two forms that Codex does.
func (e *Event) readCommand(command, folder string) {
	patch := regexp.MustCompile(`^(?:cd ['"]?(.+?)['"]? && )?(apply_patch\b(?s:.*))`).FindStringSubmatch(command)
	if patch != nil {
		folder, command, e.Writes = cmp.Or(patch[1], folder), patch[2], readPatch(patch[2])
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(e.Dir, folder)
	}
	e.Command, e.Dir = command, folder
}

// Reply returns an answer in the host's dialect, or "" if it says nothing.
func (e *Event) Reply(answer agent.HookAnswer) string {
	var parts []string
	add := func(shape, text string) {
		if text != "" {
			parts = append(parts, fill(Host(e.Host).Fact(shape).Raw, text, e.name))
		}
	}
	add("notice", answer.Notice)
	if answer.Deny {
		add(e.Kind, answer.Text)
	} else if e.Carries {
		add("context", answer.Text)
	}
	return strings.TrimPrefix(gjson.Get("["+strings.Join(parts, ",")+"]", "@join|@ugly").Raw, "{}")
}

func removed(string) ([]byte, bool) { return nil, true }

// readEdits reads the call of a tool that names one file, or has a list of replacements that each do.
func readEdits(input gjson.Result) (writes []agent.HookWrite) {
	for _, edit := range gjson.Parse(cmp.Or(input.Get("replacements").Raw, input.Raw)).Array() {
		result := func(old string) ([]byte, bool) { return edited(old, edit) }
		if path := field(edit, "path").Str; path != "" {
			writes = append(writes, agent.HookWrite{Path: path, Result: result})
		}
	}
	return writes
}

// edited works out what a tool makes of a file. Hosts also match an edit's text loosely, and then that is not known.
func edited(text string, edit gjson.Result) (content []byte, known bool) {
	if whole := field(edit, "content"); whole.Type == gjson.String {
		return []byte(whole.Str), true
	}
	text, old, replacement := toLF(text), toLF(field(edit, "old").Str), field(edit, "new")
	matches := strings.Count(text, old)
	known = replacement.Exists() && (matches == 1 || matches > 1 && old != "" && field(edit, "all").Bool())
	return []byte(strings.ReplaceAll(text, old, toLF(replacement.Str))), known
}

// readPatch reads Codex's format, in which each file has a heading such as "*** Update File: PATH".
func readPatch(patch string) (writes []agent.HookWrite) {
	patch = strings.ReplaceAll(toLF(patch), "\n*** Move to: ", "\x00")
	for _, section := range strings.Split(patch, "\n*** ") {
		heading, body, _ := strings.Cut(section, "\n")
		verb, paths, isFile := strings.Cut(heading, " File: ")
		path, moveTo, _ := strings.Cut(paths, "\x00")
		result := func(old string) ([]byte, bool) { return patched(map[string]string{"Update": old}[verb], body) }
		if verb == "Delete" {
			result = removed
		}
		if isFile {
			writes = append(writes, agent.HookWrite{Path: strings.TrimSpace(path), MoveTo: moveTo, Result: result})
		}
	}
	return writes
}

// patched applies hunks, which have no line numbers: each is looked for after the last, and after the line in its @@.
func patched(text, hunks string) (content []byte, known bool) {
	var done []string
	rest := linesOf(text, "")
	alike := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
	skipTo := func(lines ...string) bool {
		for len(rest) > 0 && !slices.EqualFunc(rest[:min(len(lines), len(rest))], lines, alike) {
			done, rest = append(done, rest[0]), rest[1:]
		}
		return len(rest) > 0
	}
	for hunk := range strings.SplitSeq("\n"+hunks, "\n@@") {
		anchor, body, _ := strings.Cut(hunk, "\n")
		before, after := linesOf(body, "+"), linesOf(body, "-")
		if before == nil && after != nil {
			done, rest = append(done, rest...), nil
		} else if before != nil && (strings.TrimSpace(anchor) != "" && !skipTo(anchor) || !skipTo(before...)) {
			return nil, false
		}
		done, rest = append(done, after...), rest[len(before):]
	}
	return []byte(strings.Join(append(done, rest...), "")), true
}

// linesOf returns lines that all end alike. Given a sign, it reads a hunk: less those lines, and the others' signs.
func linesOf(text, sign string) (lines []string) {
	for line := range strings.Lines(text) {
		if line[:1] != sign {
			lines = append(lines, strings.TrimRight(line[len(sign):], "\r\n")+"\n")
		}
	}
	return lines
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
