package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ruleagent/agent"
)

func removed(string) ([]byte, bool) { return nil, true }

// edited works out what a tool makes of a file. Hosts also match an edit's text loosely, and then that is not known.
func edited(text string, input gjson.Result) (content []byte, known bool) {
	if whole := field(input, "content"); whole.Type == gjson.String {
		return []byte(whole.Str), true
	}
	text = toLF(text)
	for _, edit := range gjson.Parse(cmp.Or(input.Get("edits").Raw, input.Raw)).Array() {
		old, replacement := toLF(field(edit, "old").Str), field(edit, "new")
		matches := strings.Count(text, old)
		if !replacement.Exists() || matches == 0 || matches > 1 && (old == "" || !field(edit, "all").Bool()) {
			return nil, false
		}
		text = strings.ReplaceAll(text, old, toLF(replacement.Str))
	}
	return []byte(text), true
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
	lines, at := linesOf(text), 0
	find := func(want []string) bool {
		alike := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
		for at+len(want) <= len(lines) && !slices.EqualFunc(lines[at:at+len(want)], want, alike) {
			at++
		}
		return at+len(want) <= len(lines)
	}
	for hunk := range strings.SplitSeq("\n"+hunks, "\n@@") {
		anchor, body, _ := strings.Cut(hunk, "\n")
		var before, after []string
		for _, line := range linesOf(body) {
			if line[0] != '+' {
				before = append(before, line[1:])
			}
			if line[0] != '-' {
				after = append(after, cmp.Or(line[1:], "\n"))
			}
		}
		if strings.TrimSpace(anchor) != "" && !find([]string{anchor}) || !find(before) {
			return nil, false
		}
		if before == nil && after != nil {
			at = len(lines)
		}
		lines = slices.Replace(lines, at, at+len(before), after...)
		at += len(after)
	}
	return []byte(strings.Join(lines, "")), true
}

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n")+"\n")
	}
	return lines
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
