package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"ruleagent/agent"
)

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
