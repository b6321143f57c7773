package text

import "testing"

func TestCutsNeverSplitACharacter(t *testing.T) {
	if got := Clip("a函数", 3); got != "a…" {
		t.Errorf("Clip gives %q", got)
	}
	if got := Tail("函数a", 3); got != "a" {
		t.Errorf("Tail gives %q", got)
	}
	if got := Title("  two\n\tlines "); got != "two lines" {
		t.Errorf("Title gives %q", got)
	}
}

func TestNoFileAndAnEmptyFileHaveDifferentDigests(t *testing.T) {
	if Digest(nil) != "" || Digest([]byte{}) == "" {
		t.Errorf("%q and %q", Digest(nil), Digest([]byte{}))
	}
}
