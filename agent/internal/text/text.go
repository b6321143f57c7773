// Package text holds the few string helpers that the agent's packages share.
package text

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Clip cuts text to a number of bytes, never inside a character.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Tail returns the last bytes of text, never from inside a character.
func Tail(text string, limit int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}

func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func Title(text string) string { return Clip(OneLine(text), 100) }

// Digest names content. It is empty for nil, which stands for no file.
func Digest(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

// Lazy compiles a pattern on first use, to keep it out of start-up.
func Lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Folders expands a built-in list of shell words, and returns those that are absolute paths. No value is split.
func Folders(list string, environ []string) (folders []string) {
	env := expand.ListEnviron(slices.Concat([]string{"HOME=/nonexistent"}, environ, []string{"IFS="})...)
	for word := range syntax.NewParser().WordsSeq(strings.NewReader(list)) {
		fields, _ := expand.Fields(&expand.Config{Env: env}, word) // the tests read each list
		folders = append(folders, fields...)
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}
