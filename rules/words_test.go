package rules

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite data/thesaurus.stems")

func TestThesaurusIsStemmedAsQuestionsAre(t *testing.T) {
	source, err := os.ReadFile("data/thesaurus.txt")
	if err != nil {
		t.Fatal(err)
	}
	stemmed := func(list string) (found phrases) {
		var all phrases
		_ = all.UnmarshalText([]byte(strings.TrimSpace(list)))
		for _, phrase := range all {
			if !slices.Contains(found, phrase) {
				found = append(found, phrase)
			}
		}
		return found
	}
	var want strings.Builder
	lineOf := map[string]string{}
	for line := range strings.Lines(string(source)) {
		if strings.HasPrefix(line, "#") || blank(line) {
			continue
		}
		left, right, _ := strings.Cut(line, "|")
		same, near := stemmed(left), stemmed(right)
		if other, taken := lineOf[same[0]]; taken {
			t.Errorf("two ideas go by one name:\n%s%s", other, line)
		}
		if slices.ContainsFunc(slices.Concat(same, near), blank) {
			t.Errorf("a phrase has no words: %s", line)
		}
		lineOf[same[0]] = line
		want.WriteString(strings.Join(same, "\t") + "|" + strings.Join(near, "\t") + "\n")
	}
	if *update {
		err = os.WriteFile("data/thesaurus.stems", []byte(want.String()), 0o644)
		if err != nil {
			t.Fatal(err)
		}
	} else if strings.ReplaceAll(thesaurus, "\r", "") != want.String() {
		t.Error("data/thesaurus.stems is out of date: run go test ./rules -run Thesaurus -update")
	}
}

func TestWordListsAreWellFormed(t *testing.T) {
	lists := yaml.NewDecoder(strings.NewReader(string(wordLists)))
	lists.KnownFields(true)
	for _, err := range []error{lists.Decode(&vocabulary{}), yaml.Unmarshal(stemList, map[string]string{})} {
		if err != nil {
			t.Error(err)
		}
	}
}

func TestStemsJoinTheFormsOfOneWordOnly(t *testing.T) {
	for _, forms := range [][2]string{{"tests", "testing"}, {"add", "added"}, {"token", "tokens"}, {"Funktion", "Funktionen"},
		{"einrücken", "Einrückung"}, {"ошибка", "ошибки"}, {"write", "written"}} {
		if stems(forms[0]) != stems(forms[1]) {
			t.Errorf("%v have the stems %q and %q", forms, stems(forms[0]), stems(forms[1]))
		}
	}
	for _, words := range [][2]string{{"work", "worker"}, {"help", "helper"}, {"vite", "vitest"}, {"response", "responsive"},
		{"import", "important"}, {"set", "settings"}, {"author", "authorization"}, {"and", "ändern"}} {
		if stems(words[0]) == stems(words[1]) {
			t.Errorf("%v share the stem %q", words, stems(words[0]))
		}
	}
}
