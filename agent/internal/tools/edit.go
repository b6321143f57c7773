package tools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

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
	act.Run = gives(result)
	return act, nil
}

// replace works on bytes, so whatever it is not asked to change stays as it is. Only line ends match loosely.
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
	pattern, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(toLF(in.Old)), "\n", `\r?\n`))
	if err != nil {
		return "", errors.New("old is too long; replace a smaller piece")
	}
	matches := len(pattern.FindAllStringIndex(content, -1))
	switch {
	case matches == 0 && strings.Contains(text.OneLine(content), text.OneLine(in.Old)):
		return "", errors.New("the old text differs from the file in white space, such as spaces for tabs; " +
			"copy it exactly as read shows it")
	case matches == 0:
		return "", errors.New("the old text is not in it; read the file, and copy the text exactly, without line numbers")
	case matches > 1 && !in.All:
		return "", fmt.Errorf("the old text occurs %d times; read the file, and include nearby lines until it is "+
			"unique, or set all", matches)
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
