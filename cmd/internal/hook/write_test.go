package hook

import (
	"testing"

	"github.com/tidwall/gjson"
)

const unknown = "<unknown>"

func shown(content []byte, known bool) string {
	if !known {
		return unknown
	}
	return string(content)
}

func TestAPatchGivesWhatCodexWouldWrite(t *testing.T) {
	for _, c := range []struct{ name, old, hunks, want string }{
		{"a line is replaced", "a\nb\nc\n", "@@\n a\n-b\n+x\n", "a\nx\nc\n"},
		{"the first hunk needs no heading", "a\nb\n", "-a\n+x\n", "x\nb\n"},
		{"a heading picks among equal lines", "f\nb\ng\nb\n", "@@ g\n-b\n+x\n", "f\nb\ng\nx\n"},
		{"hunks go on from the last", "b\nb\n", "@@\n-b\n+x\n@@\n-b\n+y\n", "x\ny\n"},
		{"an addition with no context goes last", "a\n", "@@\n+x\n", "a\nx\n"},
		{"and after a last line with no end", "a", "@@\n+x\n", "a\nx\n"},
		{"an empty line is context", "a\n\nb\n", "@@\n a\n\n-b\n+x\n", "a\n\nx\n"},
		{"white space matches loosely", "\ta \r\nb\r\n", "@@\n-a\n+x\n", "x\nb\n"},
		{"the mark of the end is no line", "a\n", "@@\n-a\n+x\n*** End of File\n", "x\n"},
		{"an added line may look like a heading", "a\n", "@@\n-a\n+*** Add File: x\n+@@\n", "*** Add File: x\n@@\n"},
		{"text that is not there", "a\n", "@@\n-b\n+x\n", unknown},
	} {
		writes := readPatch("*** Begin Patch\n*** Update File: a b.txt\n" + c.hunks + "*** End Patch")
		if len(writes) != 1 || writes[0].Path != "a b.txt" {
			t.Fatalf("%s: %v", c.name, writes)
		}
		if got := shown(writes[0].Result(c.old)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnEditGivesWhatTheHostWouldWrite(t *testing.T) {
	for _, c := range []struct{ old, input, want string }{
		{"a", `{"content": ""}`, ""},
		{"a b", `{"old_string": "a", "new_string": ""}`, " b"},
		{"", `{"old_string": "", "new_string": "x"}`, "x"},
		{"a a", `{"old_string": "a", "new_string": "x", "allow_multiple": true}`, "x x"},
		{"a\r\nb\r\n", `{"oldString": "a\nb", "newString": "x"}`, "x\n"},
		{"a", `{"edits": [{"old_string": "a", "new_string": "b"}]}`, unknown},
		{"a a", `{"old_string": "a", "new_string": "x"}`, unknown},
		{"a", `{"old_string": "", "new_string": "x", "replace_all": true}`, unknown},
		{"a", `{"old_string": "b", "new_string": "x"}`, unknown},
		{"", `{"code": "x"}`, unknown},
	} {
		if got := shown(edited(c.old, gjson.Parse(c.input))); got != c.want {
			t.Errorf("%s on %q: got %q, want %q", c.input, c.old, got, c.want)
		}
	}
}
