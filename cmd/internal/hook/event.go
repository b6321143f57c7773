package hook

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	e.name = payload.Get("hook_event_name").Str
	for _, sign := range Host(e.Host).Fact("signs").Array() {
		if payload.Get(sign.Get("0").Str).Exists() {
			e.name = cmp.Or(e.name, sign.Get("1").Str)
		}
	}
	e.Session, e.Dir, e.Text = field(payload, "session").Str, field(payload, "cwd").Str, field(payload, "text").Str
	e.Reader, e.Room = payload.Get("agent_id").Str, int(facts().Get("room").Int())
	e.Kind = facts().Get("events").Map()[e.name].Str
	e.Carries = strings.Contains(Host(e.Host).Fact("carries").Str, e.Kind)
	e.noteCompaction(payload)
	if _, typed, found := strings.Cut(e.Text, "</hook_context>"); found { // Gemini CLI puts our own rules first
		e.Text = typed
	}
	switch {
	case !gjson.Valid(data) || e.Session == "":
		return errors.New("the input is not JSON that names a session; a host runs this, after `agent hook install`")
	case e.Kind == "":
		return fmt.Errorf("the event %q is not known; take the hook off it", e.name)
	}
	return e.readTool(field(payload, "tool").Str, field(payload, "input").String()) // the JSON may be inside a string
}

func (e *Event) noteCompaction(payload gjson.Result) {
	if source := payload.Get("source").Str; source == "compact" || source == "clear" {
		e.Kind = "compact"
	}
	mark := Host(e.Host).Fact("summary").Str
	if mark == "" || e.Kind == "before" { // which must be quick
		return
	}
	transcript, err := os.ReadFile(payload.Get("transcript_path").Str)
	e.Summaries = strings.Count(string(transcript), mark)
	if err == nil && e.Kind == "compact" && payload.Get("trigger").Str == "auto" {
		e.Kind = "start"
	}
}

func (e *Event) readTool(tool, arguments string) error {
	kind, input := facts().Get("tools").Map()[tool].Str, gjson.Parse(arguments)
	command, folder := field(input, "command").Str, field(input, "folder").Str
	e.Path = field(input, "path").Str
	if kind == "write" || kind == "shell" && strings.HasPrefix(command, "apply_patch") { // with a here-document
		e.Writes = readPatch(cmp.Or(command, arguments))
	}
	switch {
	case kind == "shell" && command != "" && filepath.IsAbs(folder):
		e.Command, e.Dir = command, folder
	case kind == "shell" && command != "":
		e.Command, e.Dir = command, filepath.Join(e.Dir, folder)
	case kind == "delete" && e.Path != "":
		e.Writes = []agent.HookWrite{{Path: e.Path, Result: removed}}
	case kind == "write" && e.Path != "":
		result := func(old string) ([]byte, bool) { return edited(old, input) }
		e.Writes = []agent.HookWrite{{Path: e.Path, Result: result}}
	case e.Kind == "before" && e.Writes == nil && (kind != "" || tool == ""):
		return fmt.Errorf("the input of the tool %q is not understood; what it changes is checked at the stop", tool)
	}
	return nil
}

// Reply returns an answer and a notice for the user in the host's dialect, or "" if there is neither.
func (e *Event) Reply(answer agent.HookAnswer, notice string) string {
	var parts []string
	add := func(shape, text string) {
		if text != "" {
			parts = append(parts, fill(Host(e.Host).Fact(shape).Raw, text, e.name))
		}
	}
	add("notice", notice)
	if answer.Deny {
		add(e.Kind, answer.Text)
	} else if e.Carries {
		add("context", answer.Text)
	}
	return strings.TrimPrefix(gjson.Get("["+strings.Join(parts, ",")+"]", "@join|@ugly").Raw, "{}")
}
