package rules

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A misspelt key is ignored like a comment, so this is what finds one.
func TestEveryLineOfTheFormatTableHasAnEffect(t *testing.T) {
	lines := strings.Split(formatTable, "\n")
	for i, line := range lines {
		without := strings.Join(slices.Concat(lines[:i], lines[i+1:]), "\n")
		comment := blank(line) || strings.HasPrefix(strings.TrimSpace(line), "#")
		if reflect.DeepEqual(parseFormats(without), formats()) != comment {
			t.Errorf("formats.txt:%d: %q", i+1, line)
		}
	}
}

func TestTheFormatTableNamesOnlySignsAndTriggersThatExist(t *testing.T) {
	all := signs{named: Manual, always: true, not: true, described: true, globs: []string{"*"}, globKey: "paths", userOnly: true}
	for _, f := range formats() {
		if string(triggerNamed(f.otherwise)) != f.otherwise {
			t.Errorf("%s: %q is no trigger", f.name, f.otherwise)
		}
		for _, sign := range f.heeds {
			only := format{heeds: []string{sign}, otherwise: "unheeded"}
			if only.trigger(all) == "unheeded" && only.trigger(signs{}) == "unheeded" {
				t.Errorf("%s: %q is no sign", f.name, sign)
			}
		}
	}
}

func TestTheFormatTableReadsTheSameWhenCheckedOutWithCRLF(t *testing.T) {
	if !reflect.DeepEqual(parseFormats(strings.ReplaceAll(formatTable, "\n", "\r\n")), formats()) {
		t.Error("the rows differ")
	}
}

func BenchmarkFormatTable(b *testing.B) {
	for b.Loop() {
		parseFormats(formatTable)
	}
}
