package modes_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"ruleagent/modes"
	"ruleagent/rules"
)

func TestEachModeOffersOnlyTheToolsThatItMayUse(t *testing.T) {
	const looking = "git grep list load_rule read why"
	for name, more := range map[string]string{"agent": "edit external job rule shell write", "plan": "", "chat": "rule"} {
		m, err := modes.Named(name)
		want := slices.Sorted(strings.FieldsSeq(looking + " " + more))
		if got := slices.Sorted(slices.Values(m.Tools)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s offers %v (error %v), want %v", name, got, err, want)
		}
	}
}

func TestModesComeInTheOrderOfShiftTab(t *testing.T) {
	var names []string
	for _, m := range modes.All() {
		names = append(names, m.Name)
	}
	if got := strings.Join(names, " "); got != "agent plan chat" {
		t.Errorf("got %s", got)
	}
}

func TestAnUnknownModeIsRefusedWithTheRealOnes(t *testing.T) {
	for _, name := range []string{"", "ask", "plan "} {
		_, err := modes.Named(name)
		if err == nil {
			t.Fatalf("%q was taken for a mode", name)
		}
		for _, m := range modes.All() {
			if _, advice, _ := strings.Cut(err.Error(), ";"); !strings.Contains(advice, m.Name) {
				t.Errorf("%q does not name %s", err, m.Name)
			}
		}
	}
}

func TestAModesNameSelectsItsRules(t *testing.T) {
	files := fstest.MapFS{}
	for _, m := range modes.All() {
		files[".qoder/rules/"+m.Name+".md"] = &fstest.MapFile{Data: []byte("---\nmodes: [" + m.Name + "]\n---\n" + m.Name)}
	}
	set := (&rules.Loader{FS: files}).Load()
	for _, m := range modes.All() {
		var sent []string
		for _, e := range rules.Resolve(set, rules.Situation{Mode: m.Name}).Entries {
			if e.InForce() && !e.BuiltIn() {
				sent = append(sent, e.Name)
			}
		}
		if !slices.Equal(sent, []string{m.Name}) {
			t.Errorf("%s is sent %v", m.Name, sent)
		}
	}
}

func TestChangingOneModesToolsChangesNoOther(t *testing.T) {
	for _, m := range modes.All() {
		m.Tools[0] = "shell"
	}
	if slices.Contains(modes.Plan().Tools, "shell") || slices.Contains(modes.Chat().Tools, "shell") {
		t.Error("a mode that only reads gained the shell")
	}
}

func TestAPlanIsHandedOverWhole(t *testing.T) {
	const plan = "1. Edit api/main.go: print 100%d.\n\n2. Test it.\n"
	if got := modes.CarryOut(plan); !strings.HasSuffix(got, "\n\n"+plan) {
		t.Errorf("got %q", got)
	}
}
