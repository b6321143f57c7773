package ledger

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	maxSaved    = 256 << 20 // bytes that are saved before one command
	maxExamined = 10_000    // files below the folders that a command removes
)

// AtRisk says why a command that overwrites and removes these paths needs approval, or returns "". The files that
// it overwrites must be in its watch's Scope, which saves them even if git ignores them.
func (l *Ledger) AtRisk(ctx context.Context, written, removed []string) string {
	var files []string
	var total int64
	for i, path := range slices.Concat(written, removed) {
		n, removes := name(path), i >= len(written)
		verb := "it overwrites "
		if removes {
			verb = "it removes "
		}
		info, err := os.Lstat(l.abs(n))
		if err != nil || n.inHome() {
			continue
		}
		var lost []name
		if removes || !info.IsDir() || l.nested(n) != "" {
			lost = l.below(n)
		} else { // only git overwrites a folder, and then only the files that it tracks
			modified, err := l.repo.Modified(ctx, n.rel())
			if err != nil {
				return "git cannot say whether undo covers what it overwrites (" + err.Error() + ")"
			}
			for _, file := range modified {
				lost = append(lost, inRepo(file))
			}
		}
		for _, file := range lost {
			if dir := l.nested(file); dir != "" && (removes || info.IsDir()) {
				return "it may discard work in " + string(dir) + ", a repository of its own that undo does not cover"
			}
			info, err := os.Lstat(l.abs(file))
			if err != nil || info.IsDir() {
				continue
			}
			total += info.Size()
			if info.Size() > maxFile {
				return verb + string(file) + ", which is too large for undo to bring back"
			} else if total > maxSaved {
				return verb + path + ", and with it more than undo can bring back"
			} else if removes {
				files = append(files, file.rel())
			}
		}
	}
	ignored, err := l.repo.Excluded(ctx, files)
	if err != nil {
		return "git cannot say whether undo covers what it removes (" + err.Error() + ")"
	} else if len(ignored) > 0 {
		return "it removes " + ignored[0] + ", which git ignores and undo cannot bring back"
	}
	return ""
}

// below returns a path and, if it is a folder, what is in it.
func (l *Ledger) below(n name) (names []name) {
	_ = filepath.WalkDir(l.abs(n), func(abs string, d fs.DirEntry, _ error) error {
		rel, _ := filepath.Rel(l.repo.Root, abs)
		if rel == ".git" && d.IsDir() {
			return fs.SkipDir
		} else if len(names) > maxExamined {
			return fs.SkipAll
		}
		names = append(names, inRepo(filepath.ToSlash(rel)))
		return nil
	})
	return names
}

// nested returns the submodule or nested repository that a path is, or is in, or "".
func (l *Ledger) nested(n name) name {
	for _, dir := range append(n.parents(), n) {
		if _, err := os.Lstat(filepath.Join(l.abs(dir), ".git")); err == nil && l.abs(dir) != l.repo.Root {
			return dir
		}
	}
	return ""
}
