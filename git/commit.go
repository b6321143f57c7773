package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Commit commits the named files as they are on disk, new and deleted ones too, passing over those that are ignored
// or unchanged. Hooks and signing run. Other staged work stays staged, and a failure leaves the index as it was.
func (r *Repo) Commit(ctx context.Context, paths []string, message string) (output string, err error) {
	now, err := r.status(ctx)
	base, baseErr := r.treeID(ctx, "HEAD")
	if err := cmp.Or(err, baseErr); err != nil {
		return "", err
	}
	var present, gone []string
	for _, name := range paths {
		name, err := local(name)
		switch {
		case err != nil:
			return "", err
		case now[name].code == "":
		case r.stamps([]string{name})[0].Mode == 0:
			gone = append(gone, name)
		default:
			present = append(present, name)
		}
	}
	if present == nil && gone == nil {
		return "", errors.New("nothing to commit: those files match HEAD or are ignored")
	} else if r.Incoming() != "" {
		return "", errors.New(
			"a merge, rebase or cherry-pick is under way, and must be committed whole; finish it with git")
	}
	// The commit is made from an index of its own, since `git commit --only` reads a removed file through a link.
	index := r.own("agent-index-" + rand.Text())
	defer os.Remove(index)
	for _, step := range []struct {
		index       string
		paths, args []string
	}{
		{"", nil, []string{"read-tree", "--reset", "--index-output=" + index, base}},
		{index, gone, []string{"update-index", "--force-remove", "-z", "--stdin"}},
		{index, present, []string{"update-index", "--add", "--replace", "-z", "--stdin"}},
		{index, nil, []string{"commit", "--cleanup=whitespace", "--message=" + message}},
	} {
		output, err = r.write(ctx, step.index, step.paths, step.args...)
		if err != nil {
			return output, fmt.Errorf("git did not commit (%w); its output says why", err)
		}
	}
	reset := []string{"--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"}
	out, err := r.write(context.WithoutCancel(ctx), "", slices.Concat(gone, present), reset...)
	if err != nil {
		return output + out, fmt.Errorf("the commit was made, but the index is behind it (%w); run `git reset`", err)
	}
	return output, nil
}

// write runs a command with the paths as its input, on another index if one is named.
func (r *Repo) write(ctx context.Context, index string, paths []string, args ...string) (string, error) {
	cmd := r.plain(ctx, args...)
	if index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+index)
	}
	cmd.Stdin = strings.NewReader(strings.Join(paths, "\x00"))
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that git removes its locks
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		err = nil // even if a hook left a child that holds the pipe
	}
	return string(out), err
}

const hookMark = " # added by agent"

// InstallHook makes the named hook run a one-line shell command first and fail if that fails, and returns the hook's
// path. Installing again replaces the command. An existing shell script gains one line, since hook managers depend
// on their script's name; any other hook moves to NAME.local and is run from the new one.
func (r *Repo) InstallHook(name, command string) (path string, err error) {
	if name != filepath.Base(name) || strings.ContainsAny(command, "\r\n") {
		return "", fmt.Errorf("cannot install hook %q: give a plain name and a command of one line", name)
	}
	path, err = r.git(context.Background(), "rev-parse", "--git-path", "hooks/"+name)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = r.abs(path)
	}
	script, isForeign := []byte("#!/bin/sh\n"), false
	if info, err := os.Lstat(path); err == nil {
		old := []byte(readText(path))
		isShell := regexp.MustCompile(`^#!.*[/ ](ba|da|k|z)?sh( .*)?\n`).Match(old)
		if bytes.Contains(old, []byte(hookMark+"\n")) || isShell && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			script = regexp.MustCompile(`(?m)^.*`+hookMark+`\n`).ReplaceAll(old, nil)
			path, _ = filepath.EvalSymlinks(path) // it has just been read
		} else if _, err := os.Lstat(path + ".local"); err == nil {
			return "", fmt.Errorf("cannot keep the existing hook: %s.local is in the way; move it and try again", path)
		} else {
			script, isForeign = append(script, "if [ -x \"$0.local\" ]; then exec \"$0.local\" \"$@\"; fi\n"...), true
		}
	}
	shebang, rest, _ := bytes.Cut(script, []byte("\n"))
	script = fmt.Appendf(nil, "%s\n( %s ) </dev/null || exit $?%s\n%s", shebang, command, hookMark, rest)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", fmt.Errorf("make the hooks folder; check core.hooksPath: %w", err)
	}
	temp := path + ".agent-" + rand.Text()
	defer os.Remove(temp)
	if err := os.WriteFile(temp, script, 0o755); err != nil {
		return "", fmt.Errorf("the hook was left as it was, since the new one cannot be written: %w", err)
	}
	if isForeign {
		if err := os.Rename(path, path+".local"); err != nil {
			return "", err
		}
	}
	return path, os.Rename(temp, path)
}
