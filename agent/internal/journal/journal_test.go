package journal

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"ruleagent/llm"
	"ruleagent/rules"
)

func logged(t *testing.T, dir string, records ...Record) *Log {
	t.Helper()
	l := New(dir)
	t.Cleanup(l.Close)
	for _, r := range records {
		if err := l.Append(r); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func prompt(text string) Record {
	return Record{Prompt: text, Mode: "plan", Messages: []llm.Message{{Role: "user", Content: text}}}
}

func result(seen map[string]string) Record {
	return Record{Messages: []llm.Message{{Role: "tool", Content: "x"}}, Seen: seen}
}

func TestAResumedConversationIsTheLiveOne(t *testing.T) {
	dir := t.TempDir()
	live := logged(t, dir, prompt("one"), result(map[string]string{"a": "1"}),
		Record{Uses: []rules.Use{{Kind: rules.Touched, Target: "a", At: 2}}, Pins: []rules.Check{{Kind: rules.Forbid}}, Waived: "w"},
		Record{Messages: []llm.Message{{Role: "assistant", Content: "the plan"}}, Usage: &Usage{Input: 5}}, Record{Owed: []string{"a"}})
	if _, err := Open(dir, live.ID); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("opening it twice: %v", err)
	}
	live.Close()
	resumed, err := Open(dir, live.ID)
	if err != nil {
		t.Fatal(err)
	}
	defer resumed.Close()
	resumed.Updated = live.Updated
	if !reflect.DeepEqual(resumed.Conversation, live.Conversation) || resumed.Plan != "the plan" {
		t.Errorf("resumed %+v\nlive    %+v", resumed.Conversation, live.Conversation)
	}
}

func TestATurnIsUnsettledUntilItsChangesAreJudged(t *testing.T) {
	l := logged(t, t.TempDir(), prompt("1"), prompt("2"), Record{Changing: true}, prompt("3"), Record{Changing: true})
	if l.Unsettled != 2 {
		t.Errorf("turn %d is unsettled", l.Unsettled)
	}
	if err := l.Append(Record{Owed: []string{}}); err != nil || l.Unsettled != 0 {
		t.Errorf("turn %d is still unsettled: %v", l.Unsettled, err)
	}
}

func TestWhatWasSummarisedIsNoLongerSeen(t *testing.T) {
	l := logged(t, t.TempDir(), prompt("go"), result(map[string]string{"old": "1"}), result(map[string]string{"new": "2"}))
	if err := l.Append(Record{Reset: true}); err != nil {
		t.Fatal(err)
	}
	if len(l.Seen) > 0 {
		t.Errorf("seen: %v", l.Seen)
	}
}

func TestATornLineIsDroppedAndTheRestKept(t *testing.T) {
	dir := t.TempDir()
	l := logged(t, dir, prompt("one"), prompt("two"))
	l.Close()
	info, _ := os.Stat(l.file.Path)
	if err := os.Truncate(l.file.Path, info.Size()-3); err != nil {
		t.Fatal(err)
	}
	id, _ := Find(List(dir), "")
	again, err := Open(dir, id)
	if err != nil {
		t.Fatal(err)
	}
	defer again.Close()
	if !again.Torn || again.Turns != 1 {
		t.Errorf("torn: %v, turns: %d", again.Torn, again.Turns)
	}
}

func TestARulesTextIsLoggedOnce(t *testing.T) {
	l := logged(t, t.TempDir(), prompt("go"))
	entry := rules.Entry{Rule: &rules.Rule{Path: "AGENTS.md"}, Status: rules.Active, Sent: []rules.Clause{{Line: 1, Text: "Be brief."}}}
	res := &rules.Resolution{Entries: []rules.Entry{entry}}
	first, _ := l.Sending(res)
	if err := l.Append(first); err != nil {
		t.Fatal(err)
	}
	if _, changed := l.Sending(res); changed {
		t.Error("the same rules count as changed")
	}
	res.Entries[0].Reason = "another"
	if second, changed := l.Sending(res); !changed || len(second.Texts) != 0 {
		t.Errorf("changed: %v, texts: %v", changed, second.Texts)
	}
	if got := l.SentFor("")[0].Sent; !reflect.DeepEqual(got, entry.Sent) {
		t.Errorf("last sent: %v", got)
	}
}
