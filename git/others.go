package git

import (
	"os"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// IgnoredBy is Ignored for another program's ignore files, such as .aiderignore, in the folders above the path.
func (r *Repo) IgnoredBy(file, name string, isDir bool) bool {
	var patterns []gitignore.Pattern
	parts := strings.Split(path.Clean(name), "/")
	for i := range parts {
		place := r.abs(path.Join(path.Join(parts[:i]...), file))
		if info, err := os.Stat(place); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(place)
			text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data))
			for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
				if line[0] != '#' {
					patterns = append(patterns, gitignore.ParsePattern(line, parts[:i]))
				}
			}
		}
		if gitignore.NewMatcher(patterns).Match(parts[:i+1], isDir || i < len(parts)-1) {
			return true
		}
	}
	return false
}
