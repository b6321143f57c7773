package render_test

import (
	"testing"

	"ruleagent/cmd/internal/render"
	"ruleagent/rules"
)

func TestTextIsLaidOutByWhatIsSeen(t *testing.T) {
	for _, row := range []struct{ claim, got, want string }{
		{"wide letters take two columns, and a last cell none",
			render.Table([][]string{{"規則", "a"}, {"x", "b"}, {"a long heading"}}), "規則  a\nx     b\na long heading\n"},
		{"a line is cut between characters", render.OneLine("ü\n\tü üü", 5), "ü ü …"},
		{"a line that fits is whole", render.OneLine("ü ü ü", 5), "ü ü ü"},
		{"each line of a clause has its number",
			render.Numbered([]rules.Clause{{Line: 9, Text: "- a\n  b"}}), "   9  - a\n  10    b\n"},
	} {
		if row.got != row.want {
			t.Errorf("%s: got %q, want %q", row.claim, row.got, row.want)
		}
	}
}
