package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// workspace is a temporary folder that holds a repo, a home, and the agent's settings and state.
type workspace string

func inWorkspace(use func(workspace) error) error {
	settings := []byte("temperature = 0\n")
	var err error
	if *config != "" {
		settings, err = os.ReadFile(*config)
	}
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "work") // the model sees this name
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := (files{"ruleagent/config.toml": string(settings)}).write(dir); err != nil {
		return err
	}
	return use(workspace(dir))
}

func (w workspace) repo() string { return filepath.Join(string(w), "repo") }

func (w workspace) copyDemo() error {
	said, err := exec.Command("testdata/scripts/copy-demo.sh", string(w)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("copy the demo: %w: %srun this from the repository's root, with git on PATH", err, said)
	}
	return nil
}

// commit makes the repo, with these files as its only commit. The file "start" beside it names that commit.
func (w workspace) commit(project files) error {
	if err := project.write(w.repo()); err != nil {
		return err
	}
	return w.sh(`mkdir ../home
		git init -q -b main
		git config user.name Dev
		git config user.email dev@example.com
		git add .
		git commit -qm 'Import the project'
		git rev-parse HEAD >../start`)
}

func (w workspace) command(program string, args ...string) *exec.Cmd {
	cache, _ := os.UserCacheDir() // an empty one would have each case compile the standard library
	dir := string(w)
	cmd := exec.Command(program, args...)
	cmd.Dir = w.repo()
	cmd.Env = append(os.Environ(), "HOME="+dir+"/home", "XDG_CONFIG_HOME="+dir, "XDG_STATE_HOME="+dir+"/state",
		"GIT_CONFIG_NOSYSTEM=1", "GOCACHE="+filepath.Join(cache, "go-build"), "PYTHONDONTWRITEBYTECODE=1")
	return cmd
}

func (w workspace) sh(script string) error {
	said, err := w.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		return fmt.Errorf("sh: %w: %s", err, said)
	}
	return nil
}

var modelGaveUp = regexp.MustCompile(`turn was stopped|router failed: it|not the JSON|reply (was empty|reached)`)

// agent fills in r. A fault of the set-up or the server is an error, so that it is never scored as the model's.
func (w workspace) agent(r *result, args ...string) error {
	program, _ := filepath.Abs(*binary) // a wrong path fails below
	var stderr strings.Builder
	cmd := w.command(program, append(args, "--json")...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	r.Output, r.Status = string(output), cmd.ProcessState.ExitCode()
	said := r.Output + stderr.String()
	if strings.Contains(said, "router failed: it timed out") {
		return errors.New("the router timed out; for a slow server, set context_window in the file of -config")
	}
	if r.Status == 0 || r.Status == 1 || r.Status == 3 && modelGaveUp.MatchString(said) {
		return nil
	}
	return fmt.Errorf("%s: %w: %s", *binary, err, said[max(0, len(said)-600):])
}
