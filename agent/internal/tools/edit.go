package tools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"ruleagent/agent/internal/text"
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
	beyondASCII := strings.ContainsFunc(in.Old+in.New, func(r rune) bool { return r >= utf8.RuneSelf })
	switch {
	case in.Old == "":
		return "", errors.New("old is empty; give the text to replace, with a line next to it if you only add")
	case in.Old == in.New:
		return "", errors.New("old and new are the same")
	case strings.IndexByte(content, 0) >= 0:
		return "", errors.New("it is binary or UTF-16")
	case beyondASCII && !utf8.ValidString(content):
		return "", errors.New("it is not UTF-8, so only ASCII text can be replaced or added")
	}
	pattern, err := regexp.Compile(strings.ReplaceAll(literally(toLF(in.Old)), "\n", `\r?\n`))
	if err != nil {
		return "", errors.New("old is too long; replace a smaller piece")
	}
	if matches := pattern.FindAllStringIndex(content, -1); matches == nil {
		return "", nearMiss(content, in.Old)
	} else if len(matches) > 1 && !in.All {
		return "", fmt.Errorf("the old text occurs %d times, at lines %v; include nearby lines until it is unique, "+
			"or set all", len(matches), lineNumbers(content, matches...))
	}
	fileUsesCRLF := usesCRLF(content)
	return pattern.ReplaceAllStringFunc(content, func(found string) string {
		spansLines := strings.Contains(found, "\n")
		switch {
		case usesCRLF(found), fileUsesCRLF && !spansLines:
			return toCRLF(in.New)
		case spansLines:
			return toLF(in.New)
		}
		return in.New
	}), nil
}

// literally returns a pattern for a text whose characters may be composed or not, as macOS tends to save them.
func literally(text string) string {
	var b strings.Builder
	for _, r := range norm.NFC.String(text) {
		if parts := norm.NFD.String(string(r)); parts != string(r) {
			b.WriteString("(?:" + string(r) + "|" + regexp.QuoteMeta(parts) + ")")
		} else {
			b.WriteString(regexp.QuoteMeta(parts))
		}
	}
	return b.String()
}

// nearMiss shows the file's own text where that differs from old in white space, or else has old's first line.
func nearMiss(content, old string) error {
	lines := strings.Split(strings.TrimSpace(old), "\n")
	loosely := func(part string) string { return `(?m)^.*` + strings.Join(strings.Fields(literally(part)), `\s*`) }
	following := fmt.Sprintf(`.*(\n.*){0,%d}`, min(len(lines)-1, 100))
	verdicts := []string{"differs from the file in white space", "is not in it"}
	for i, expr := range []string{loosely(old) + ".*", loosely(lines[0]) + following} {
		if pattern, err := regexp.Compile(expr); err == nil && lines[0] != "" && pattern.MatchString(content) {
			at := pattern.FindStringIndex(content)
			return fmt.Errorf("the old text %s; from line %d, the file has:\n%s",
				verdicts[i], lineNumbers(content, at)[0], text.Clip(content[at[0]:at[1]], 3000))
		}
	}
	return errors.New("the old text is not in it; read the file, and copy the text exactly, without line numbers")
}

func lineNumbers(content string, matches ...[]int) (numbers []int) {
	for _, at := range matches[:min(len(matches), 20)] {
		numbers = append(numbers, 1+strings.Count(content[:at[0]], "\n"))
	}
	return numbers
}
