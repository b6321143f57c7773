package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// demo is a temporary folder that holds the demo's repo and home.
type demo string

type rule struct {
	Name, Path, Trigger, Description, Status string
	Chars                                    int
}

func withDemo(use func(demo) error) error {
	dir, err := os.MkdirTemp("", "agent-eval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const setUp = `testdata/scripts/copy-demo.sh "$0" && cd "$0" && mkdir ruleagent && echo temperature=0 >ruleagent/config.toml`
	if said, err := exec.Command("sh", "-c", setUp, dir).CombinedOutput(); err != nil {
		return fmt.Errorf("copy the demo: %w: %srun this from the repository's root, with git on PATH", err, said)
	}
	return use(demo(dir))
}

func (d demo) command(program string, args ...string) *exec.Cmd {
	cmd, dir := exec.Command(program, args...), string(d)
	cache, _ := os.UserCacheDir() // an empty one would have each case compile the standard library
	cmd.Dir, cmd.Env = dir+"/repo", append(os.Environ(), "HOME="+dir+"/home", "XDG_CONFIG_HOME="+dir,
		"XDG_STATE_HOME="+dir+"/state", "GOCACHE="+filepath.Join(cache, "go-build"))
	return cmd
}

func (d demo) sh(script string) bool { return d.command("sh", "-c", script).Run() == nil }

// agent fills in r. A fault of the set-up or the server is an error, so that it is never scored as the model's.
func (d demo) agent(r *result, args ...string) error {
	program, _ := filepath.Abs(*binary) // a wrong path fails below
	cmd, stderr := d.command(program, append(args, "--json")...), &strings.Builder{}
	cmd.Stderr = stderr
	output, err := cmd.Output()
	r.Output, r.Status = string(output), cmd.ProcessState.ExitCode()
	said := r.Output + stderr.String()
	gaveUp := regexp.MustCompile(`turn was stopped|router failed: it|not the JSON|reply (was empty|reached)`).MatchString(said)
	if r.Status == 0 || r.Status == 1 || r.Status == 3 && gaveUp {
		return nil
	}
	return fmt.Errorf("%s: %w: %s", *binary, err, said[max(0, len(said)-600):])
}

func demoRules() ([]rule, error) {
	r, list := result{}, event{}
	err := cmp.Or(withDemo(func(d demo) error { return d.agent(&r, "rules") }), json.Unmarshal([]byte(r.Output), &list))
	return list.Rules, err
}
