package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// PairRenames joins each deletion with the new file that git takes for its rename. A file that is absent in a Known
// version was deleted by someone else, so it stays a deletion, and its content is Known to the new file.
func PairRenames(ctx context.Context, changes []Change) ([]Change, error) {
	sides := map[string][]int{}
	for i, c := range changes {
		if c.Old == nil && !c.Omitted {
			sides["new"] = append(sides["new"], i)
		} else if c.New == nil && !c.Omitted {
			sides["old"] = append(sides["old"], i)
		}
	}
	if _, err := exec.LookPath("git"); err != nil || len(sides) < 2 {
		return changes, nil //nolint:nilerr // without git, a rename is its two halves
	}
	pairs, err := findRenames(ctx, changes, sides)
	if err != nil {
		return changes, fmt.Errorf("look for renames: %w", err)
	}
	changes = slices.Clone(changes)
	absent := func(version []byte) bool { return version == nil }
	moved := map[string]bool{}
	for to, from := range pairs {
		was, c := changes[from], &changes[to]
		c.Known = slices.DeleteFunc(slices.Clone(c.Known), absent)
		if slices.ContainsFunc(was.Known, absent) {
			c.Known = append(c.Known, was.Old)
			continue
		}
		c.From, c.Old, c.OldMode, c.Known = was.Path, was.Old, was.OldMode, slices.Concat(c.Known, was.Known)
		moved[was.Path] = true
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return moved[c.Path] && c.New == nil }), nil
}

// findRenames shows git the two sides in a scratch folder, as SIDE/INDEX/NAME. It maps new indexes to old ones.
func findRenames(ctx context.Context, changes []Change, sides map[string][]int) (map[int]int, error) {
	dir, err := os.MkdirTemp("", "agent-renames-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for side, indexes := range sides {
		for _, i := range indexes {
			c := changes[i]
			file := filepath.Join(dir, side, strconv.Itoa(i), path.Base(c.Path))
			data := slices.Concat(c.Old, c.New) // one of them is absent
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)); err != nil {
				return nil, err
			}
		}
	}
	cmd := exec.CommandContext(ctx, "git",
		"diff", "--no-index", "--name-status", "-z", "-M", "--diff-filter=R", "old", "new")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_DIR="+filepath.Join(dir, "none"), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.Output()
	if err != nil && !foundNothing(err) {
		return nil, err
	}
	pairs := map[int]int{}
	for f := fields(string(out)); len(f) >= 3; f = f[3:] {
		from, _ := strconv.Atoi(strings.Split(f[1], "/")[1])
		to, _ := strconv.Atoi(strings.Split(f[2], "/")[1])
		pairs[to] = from
	}
	return pairs, nil
}
