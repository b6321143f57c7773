package llm

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhereAStreamIsCutChangesNothing(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	words := []string{"<think>", "</think>", "<tool_call>", "<function=", "<", "<thi", " ", "\n", "a", "b"}
	read := func(pieces []string) [4]string {
		var shown screen
		a := assembler{on: shown.on, progress: func(string) {}, tools: []Tool{readTool}}
		for _, piece := range pieces {
			a.addText(piece)
		}
		m, _ := a.message("m") // an empty reply is compared too
		return [4]string{strings.TrimSpace(shown.text), shown.reasoning, m.Content, string(m.Replay)}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 8).Draw(t, "words"), "")
		whole, byLetter := read([]string{text}), read(strings.Split(text, ""))
		if whole != byLetter || whole[0] != strings.TrimSpace(whole[2]) {
			t.Fatalf("%q gives %q whole, and %q letter by letter", text, whole, byLetter)
		}
	})
}
