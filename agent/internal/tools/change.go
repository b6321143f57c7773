package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/elliotchance/pie/v2"
	"golang.org/x/text/unicode/norm"
	"ruleagent/agent/internal/text"
	"ruleagent/git"
	"ruleagent/rules"
)

type editInput struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty"`
}

func edit(_ context.Context, v *View, in editInput) (Action, error) {
	act, err := draft(v, in.Path)
	if err != nil {
		return act, err
	}
	c := act.Change
	if c.Old == nil {
		return act, fmt.Errorf("there is no file %s; use write to create it", in.Path)
	}
	content, err := replace(string(c.Old), in)
	if err != nil {
		return act, fmt.Errorf("%s is unchanged: %w", in.Path, err)
	}
	c.New = append([]byte{}, content...)
	result := Result{Text: "Edited " + in.Path + "."}
	if v.Seen(c.Path) == text.Digest(c.Old) { // else there is still something in it that the model has not seen
		result.Seen = map[string]string{c.Path: text.Digest(c.New)}
	}
	act.Run = result.known
	return act, nil
}

// replace works on bytes, so what it is not asked to change stays as it is. Only line ends and accents match loosely.
func replace(content string, in editInput) (string, error) {
	switch {
	case in.Old == "":
		return "", errors.New("old is empty; give the text to replace, with a line next to it if you only add")
	case in.Old == in.New:
		return "", errors.New("old and new are the same")
	case strings.IndexByte(content, 0) >= 0:
		return "", errors.New("it is binary or UTF-16")
	case beyondASCII().MatchString(in.Old+in.New) && !utf8.ValidString(content):
		return "", errors.New("it is not UTF-8, so only ASCII text can be replaced or added")
	}
	pattern, err := regexp.Compile(strings.ReplaceAll(literally(toLF(in.Old)), "\n", `\r?\n`))
	if err != nil {
		return "", errors.New("old is too long; replace a smaller piece")
	}
	matches := pattern.FindAllStringIndex(content, -1)
	switch {
	case matches == nil:
		return "", nearMiss(content, in.Old)
	case len(matches) > 1 && !in.All:
		return "", fmt.Errorf("the old text occurs %d times, at lines %v; include nearby lines until it is unique, "+
			"or set all", len(matches), lineNumbers(content, matches...))
	}
	fileUsesCRLF := usesCRLF(content)
	return pattern.ReplaceAllStringFunc(content, func(found string) string {
		if usesCRLF(found) || fileUsesCRLF && !strings.Contains(found, "\n") {
			return toCRLF(in.New)
		}
		return in.New
	}), nil
}

var beyondASCII = text.Lazy(`[^\x00-\x7f]`)

// literally returns a pattern for a text whose characters may be composed or not, as macOS tends to save them.
func literally(text string) string {
	return beyondASCII().ReplaceAllStringFunc(regexp.QuoteMeta(norm.NFC.String(text)), func(char string) string {
		return "(?:" + char + "|" + regexp.QuoteMeta(norm.NFD.String(char)) + ")"
	})
}

// nearMiss shows the file's own text where that differs from old only in white space.
func nearMiss(content, old string) error {
	loose, err := regexp.Compile(`(?m)^.*` + strings.Join(strings.Fields(literally(old)), `\s*`) + `.*`)
	if err != nil || strings.TrimSpace(old) == "" || !loose.MatchString(content) {
		return errors.New("the old text is not in it; read the file, and copy the text exactly, without line numbers")
	}
	at := loose.FindStringIndex(content)
	return fmt.Errorf("the old text differs from the file in white space; from line %d, the file has:\n%s",
		lineNumbers(content, at)[0], text.Clip(content[at[0]:at[1]], 3000))
}

func lineNumbers(content string, matches ...[]int) []int {
	return pie.Map(pie.Top(matches, 20), func(at []int) int { return 1 + strings.Count(content[:at[0]], "\n") })
}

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
