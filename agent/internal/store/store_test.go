package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAJournalGoesOnOverALineThatWasCutShort(t *testing.T) {
	first := Journal{Path: filepath.Join(t.TempDir(), "new", "j.jsonl")}
	err := errors.Join(first.Append(Header{Version: 1}), first.Append("one"), first.Append("a line that is cut short"))
	if err := errors.Join(err, os.Truncate(first.Path, first.Size-2)); err != nil {
		t.Fatal(err)
	}
	torn, err := Scan(first.Path, 1, func(string) {})
	second := Journal{Path: first.Path, Size: torn.Size}
	if err := errors.Join(err, second.Append("two")); err != nil {
		t.Fatal(err)
	}
	var lines []string
	mended, err := Scan(first.Path, 1, func(line string) { lines = append(lines, line) })
	if err != nil || !torn.Torn || mended.Torn || !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("got %q, %v; torn before: %v, after: %v", lines, err, torn.Torn, mended.Torn)
	}
}

func TestANewJournalReplacesNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "j.jsonl")
	first, second := Journal{Path: path}, Journal{Path: path}
	if err := first.Append(Header{Title: "first"}); err != nil {
		t.Fatal(err)
	}
	refusal := second.Append(Header{Title: "second"})
	if kept, err := Scan(path, 1, func(any) {}); refusal == nil || err != nil || kept.Title != "first" {
		t.Errorf("the second got %v, and the journal is %q, %v", refusal, kept.Title, err)
	}
}
