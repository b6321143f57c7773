package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Commit commits the named files as they are on disk, new and deleted ones too, passing over those that are ignored
// or unchanged. Hooks and signing run. Other staged work stays staged, and a failure leaves the index as it was.
func (r *Repo) Commit(ctx context.Context, paths []string, message string) (output string, err error) {
	now, err := r.status(ctx)
	if err != nil {
		return "", err
	}
	var changed, untracked []string
	for _, name := range paths {
		if name, err = local(name); err != nil {
			return "", err
		}
		if now.codes[name] != "" {
			changed = append(changed, name)
		}
		if now.codes[name] == "??" {
			untracked = append(untracked, name)
		}
	}
	if len(changed) == 0 {
		return "", errors.New("nothing to commit: those files match HEAD or are ignored")
	}
	if output, err = r.write(ctx, untracked, "add", "--intent-to-add"); err == nil {
		output, err = r.write(ctx, changed, "commit", "--only", "--cleanup=whitespace", "--message="+message)
	}
	if err != nil {
		_, undoErr := r.write(context.WithoutCancel(ctx), untracked, "rm", "--cached", "--force", "--ignore-unmatch")
		return output, errors.Join(fmt.Errorf("git did not commit (%w); its output says why", err), undoErr)
	}
	return output, nil
}

// write runs a command on the paths, if there are any. Each is marked literal by itself, because hooks would inherit
// the global option and their own patterns would stop matching.
func (r *Repo) write(ctx context.Context, paths []string, args ...string) (string, error) {
	if len(paths) == 0 {
		return "", nil
	}
	cmd := r.plain(ctx, append(args, "--pathspec-from-file=-", "--pathspec-file-nul")...)
	cmd.Stdin = strings.NewReader(":(literal)" + strings.Join(paths, "\x00:(literal)"))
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
	if path, err = r.git(context.Background(), "rev-parse", "--git-path", "hooks/"+name); err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = r.abs(path)
	}
	script := []byte("#!/bin/sh\n")
	if info, err := os.Lstat(path); err == nil {
		old := []byte(readText(path))
		isShell := regexp.MustCompile(`^#!.*[/ ](ba|da|k|z)?sh( .*)?\n`).Match(old)
		if bytes.Contains(old, []byte(hookMark+"\n")) || isShell && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			script = regexp.MustCompile(`(?m)^.*`+hookMark+`\n`).ReplaceAll(old, nil)
		} else if _, err := os.Lstat(path + ".local"); err == nil {
			return "", fmt.Errorf("cannot keep the existing hook: %s.local is in the way; move it and try again", path)
		} else if err := os.Rename(path, path+".local"); err != nil {
			return "", err
		} else {
			script = append(script, "if [ -x \"$0.local\" ]; then exec \"$0.local\" \"$@\"; fi\n"...)
		}
	}
	shebang, rest, _ := bytes.Cut(script, []byte("\n"))
	script = fmt.Appendf(nil, "%s\n( %s ) </dev/null || exit $?%s\n%s", shebang, command, hookMark, rest)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", fmt.Errorf("make the hooks folder; check core.hooksPath: %w", err)
	}
	return path, os.WriteFile(path, script, 0o755)
}
