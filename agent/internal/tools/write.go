package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"ruleagent/agent/internal/text"
	"ruleagent/git"
	"ruleagent/rules"
)

const bom = "\uFEFF"

type writeInput struct {
	Path    string  `json:"path"`
	Content *string `json:"content,omitempty"`
	Held    bool    `json:"held,omitempty" jsonschema:"in place of content, once a write was held for its rules"`
}

func write(_ context.Context, v *View, in writeInput) (Action, error) {
	act, err := draft(v, in.Path)
	if err != nil {
		return act, err
	}
	c := act.Change
	if !utf8.Valid(c.Old) {
		return act, Refusal{fmt.Errorf("%s is not UTF-8, and replacing it would damage it; use edit", in.Path)}
	}
	content := *cmp.Or(in.Content, new(""))
	if held, ok := v.Held[c.Path]; ok && in.Held && content == "" { // some models fill in every argument
		content = string(held)
	} else if in.Content == nil || in.Held && content == "" {
		return Action{About: in.Path},
			fmt.Errorf("write needs the arguments path, content: no write to %s is held", in.Path)
	}
	if usesCRLF(string(c.Old)) {
		content = toCRLF(content)
	}
	if bytes.HasPrefix(c.Old, []byte(bom)) && !strings.HasPrefix(content, bom) {
		content = bom + content
	}
	c.New = append([]byte{}, content...)
	act.Blind = blind(v, in.Path, c)
	act.Run = Result{Text: "Wrote " + in.Path + ".", Seen: map[string]string{c.Path: text.Digest(c.New)}}.known
	return act, nil
}

// draft starts the action of a tool that changes a file. Links are followed, so that a link stays a link.
func draft(v *View, typed string) (Action, error) {
	act := Action{About: typed, Uses: v.Uses(rules.Written, typed)}
	rel, err := v.Rel(typed)
	if err != nil {
		return act, Refusal{err}
	}
	act.Change, err = v.Draft(rel)
	return act, err
}

// blind returns an error unless the model has seen, just as it is, all that a write would replace.
func blind(v *View, typed string, c *git.Change) error {
	digest, _, partial := strings.Cut(v.Seen(c.Path), ":")
	switch {
	case len(c.Old) == 0 || bytes.Equal(c.Old, c.New):
		return nil
	case v.Shown(string(c.Old)) != string(c.Old):
		return fmt.Errorf("%s holds text that is hidden from you, which replacing it would lose; use edit", typed)
	case v.Fresh(c.Path):
		return fmt.Errorf("you made this call before you saw what %s holds; look at that, then call again", typed)
	case digest == "", partial:
		next := v.linesSeen(c.Path, c.Old) + 1
		return fmt.Errorf("%s exists, and you have not read it from line %d on; read it first, or use edit", typed, next)
	case digest != text.Digest(c.Old):
		return fmt.Errorf("%s has changed since you read it; read it again first", typed)
	}
	return nil
}

func usesCRLF(text string) bool { return strings.Count(text, "\r\n")*2 > strings.Count(text, "\n") }

func toLF(text string) string   { return strings.ReplaceAll(text, "\r\n", "\n") }
func toCRLF(text string) string { return strings.ReplaceAll(toLF(text), "\n", "\r\n") }
