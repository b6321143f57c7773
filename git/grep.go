package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Match is a line that Grep found.
type Match struct {
	Path string
	Line int    // counted from 1
	Text string // valid UTF-8; a long line is cut to the part around the match
}

// Grep finds the first limit lines, in order of path, that match a Go regular expression in the text files that
// Files lists for path. A limit of 0 means all. Files over 16 MiB are searched only where git tracks them.
func (r *Repo) Grep(ctx context.Context, pattern, path string, limit int) (matches []Match, more bool, err error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, false, fmt.Errorf("%w; use Go's syntax, and put \\ before punctuation that is meant literally", err)
	}
	limit = cmp.Or(max(limit, 0), 1<<30)
	matches, files, ok := r.grepTracked(ctx, re, path, limit)
	if !ok {
		matches = nil
		files, err = r.Files(ctx, path)
	}
	tracked := len(matches)
	for batch := range slices.Chunk(files, 256) {
		if len(matches)-tracked > limit || ctx.Err() != nil {
			break
		}
		found := make([][]Match, len(batch))
		parallel(len(batch), func(i int) { found[i] = r.grepFile(re, batch[i], limit) })
		matches = append(matches, slices.Concat(found...)...)
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	return matches[:min(limit, len(matches))], len(matches) > limit, cmp.Or(err, ctx.Err())
}

// grepTracked has git search the tracked files, and lists the untracked ones that remain: `git grep --untracked`
// would miss files that were added by force. It fails if git is missing, lacks PCRE, or would read the pattern
// differently, as it does one that speaks of characters beyond ASCII.
func (r *Repo) grepTracked(ctx context.Context, re *regexp.Regexp, path string, limit int) ([]Match, []string, bool) {
	pattern := re.String()
	path, err := local(path)
	if err != nil || !r.hasProgram() || strings.Contains(strings.ToLower(pattern), `\p`) ||
		strings.ContainsFunc(pattern, func(c rune) bool { return c > unicode.MaxASCII || c == '\n' }) {
		return nil, nil, false
	}
	listOthers := sync.OnceValues(func() (string, error) {
		return r.git(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", literal+path)
	})
	go listOthers() //nolint:errcheck // the call below gets its result
	var matches []Match
	args := []string{"grep", "-PInz", "--no-color", "--no-column", "--no-recurse-submodules", "-e", pattern, "--", path}
	err = r.stream(ctx, "", args, func(out *bufio.Reader) bool {
		for len(matches) <= limit {
			name, _ := out.ReadString(0)
			number, _ := out.ReadString(0)
			text, err := out.ReadBytes('\n')
			if err != nil {
				return true
			}
			line, _ := strconv.Atoi(number[:len(number)-1])
			matches = append(matches, Match{name[:len(name)-1], line, excerpt(re, text)})
		}
		return false
	})
	others, listErr := listOthers()
	return matches, fields(others), listErr == nil && (err == nil || foundNothing(err))
}

func (r *Repo) grepFile(re *regexp.Regexp, name string, limit int) (matches []Match) {
	file, err := r.read(name)
	if err != nil || !file.Mode.IsRegular() || isBinary(file.Data) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(file.Data) {
		number++
		if len(matches) <= limit && re.Match(bytes.TrimSuffix(line, []byte("\n"))) {
			matches = append(matches, Match{name, number, excerpt(re, line)})
		}
	}
	return matches
}

func excerpt(re *regexp.Regexp, line []byte) string {
	const maxLine = 300 // bytes kept of a matching line
	line = bytes.TrimRight(line, "\r\n")
	if len(line) <= maxLine {
		return strings.ToValidUTF8(string(line), "\ufffd")
	}
	start := 0
	if at := re.FindIndex(line); at != nil {
		start = max(0, at[0]-maxLine/3)
	}
	part := line[start:min(start+maxLine, len(line))]
	return fmt.Sprintf("%s [part of a line of %d bytes]", bytes.ToValidUTF8(part, nil), len(line))
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }
