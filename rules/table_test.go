package rules

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

func tableBody() []byte { return tableFile[bytes.IndexByte(tableFile, '{'):] }

// A misspelt key is ignored like a comment, so this is what finds one.
func TestEveryKeyOfTheFormatTableHasAnEffect(t *testing.T) {
	strict, read := json.NewDecoder(bytes.NewReader(tableBody())), table()
	strict.DisallowUnknownFields()
	if err := strict.Decode(&read); err != nil {
		t.Error(err)
	}
}

func TestTheFormatTableNamesOnlySignsAndTriggersThatExist(t *testing.T) {
	signs := new(Rule).readSigns(header{})
	for _, f := range table().Formats {
		if string(triggerNamed(f.Otherwise)) != f.Otherwise {
			t.Errorf("%s: %q is no trigger", f.Name, f.Otherwise)
		}
		for _, sign := range f.Heeds {
			if signs[sign].means == "" {
				t.Errorf("%s: %q is no sign", f.Name, sign)
			}
		}
	}
	for word, trigger := range table().Triggers {
		if !slices.Contains([]Trigger{AlwaysOn, ModelDecision, FileGlob, Manual}, trigger) {
			t.Errorf("%s: %q is no trigger", word, trigger)
		}
	}
}

func TestTheFormatTableReadsTheSameWhenCheckedOutWithCRLF(t *testing.T) {
	var read struct{ Formats []*format }
	err := json.Unmarshal(bytes.ReplaceAll(tableBody(), []byte("\n"), []byte("\r\n")), &read)
	if err != nil || !reflect.DeepEqual(read.Formats, table().Formats) {
		t.Errorf("the rows differ (%v)", err)
	}
}

func BenchmarkFormatTable(b *testing.B) {
	for b.Loop() {
		var read struct{ Formats []*format }
		_ = json.Unmarshal(tableBody(), &read)
	}
}
