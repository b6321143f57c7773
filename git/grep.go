package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// Match is a line that Grep found.
type Match struct {
	Path string
	Line int    // counted from 1
	Text string // valid UTF-8; a long line is cut to the part around the match
}

// Grep is Search in the files that Searched lists for path.
func (r *Repo) Grep(ctx context.Context, pattern, path string, limit int) (matches []Match, more bool, err error) {
	files, err := r.Searched(ctx, path)
	if err != nil {
		return nil, false, err
	}
	return r.Search(ctx, pattern, files, limit)
}

// Searched lists what someone who searches dir expects to be covered: its Files, and those of the submodules and
// nested repositories in it. If dir is itself ignored, or holds nothing else, that is what git ignores there.
func (r *Repo) Searched(ctx context.Context, dir string) ([]string, error) {
	files, err := r.list(ctx, dir, true)
	if err == nil && (len(files) == 0 || r.Ignored(dir, true)) {
		ignored, listErr := r.IgnoredFiles(ctx, []string{dir})
		files, err = append(files, ignored...), listErr
	}
	return unique(files), err
}

// Search finds the first limit lines, in the order of the files, that match a Go regular expression. A limit of 0
// means all. Links and binary files are passed over.
func (r *Repo) Search(ctx context.Context, pattern string, files []string, limit int) (_ []Match, more bool, _ error) {
	const batchSize = 256
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, false, fmt.Errorf("%w; use Go's syntax, and put \\ before punctuation that is meant literally", err)
	}
	limit = cmp.Or(max(limit, 0), 1<<30)
	var matches []Match
	for batch := range slices.Chunk(files, batchSize) {
		if len(matches) > limit || ctx.Err() != nil {
			break
		}
		found, stamps := make([][]Match, len(batch)), r.stamps(batch)
		parallel(len(batch), func(i int) { found[i] = grep(re, batch[i], r.text(batch[i], stamps[i]), limit) })
		matches = append(matches, slices.Concat(found...)...)
	}
	return matches[:min(limit, len(matches))], len(matches) > limit, ctx.Err()
}

// text loads a file whole, as git grep does, unless it is a link or binary, or cannot be read.
func (r *Repo) text(name string, about stamp) []byte {
	if about.Mode == 0 || about.Mode == linkMode {
		return nil
	}
	file, err := os.OpenFile(r.Root+"/"+name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the flag spares system calls
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, min(about.Size, 8000))
	if _, err := io.ReadFull(file, head); err != nil || isBinary(head) {
		return nil
	}
	rest := make([]byte, about.Size-int64(len(head)))
	n, _ := io.ReadFull(file, rest) // it may have shrunk
	return append(head, rest[:n]...)
}

func grep(re *regexp.Regexp, name string, text []byte, limit int) (matches []Match) {
	if start, _ := re.LiteralPrefix(); !bytes.Contains(text, []byte(start)) {
		return nil
	}
	ending, number := "\r\n", 0
	if strings.Contains(re.String(), `\r`) {
		ending = "\n"
	}
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		number++
		bare := bytes.TrimRight(line, ending)
		if at := re.FindIndex(bare); at != nil && len(matches) <= limit {
			matches = append(matches, Match{name, number, excerpt(bytes.TrimRight(bare, "\r"), at[0])})
		}
	}
	return matches
}

func excerpt(line []byte, at int) string {
	const maxLine = 300 // bytes kept of a matching line
	if len(line) <= maxLine {
		return strings.ToValidUTF8(string(line), "\ufffd")
	}
	part := line[max(0, min(at, len(line))-maxLine/3):]
	part = bytes.ToValidUTF8(part[:min(maxLine, len(part))], nil)
	return fmt.Sprintf("%s [part of a line of %d bytes]", part, len(line))
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }
