package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"ruleagent/agent/internal/text"
)

// TestMain doubles as a client inside the sandbox: it dials the address given, after listening there if told to.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "dial" && os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	var err error
	if os.Args[1] == "serve" {
		_, err = net.Listen(os.Args[2], os.Args[3])
	}
	if err == nil {
		_, err = net.Dial(os.Args[2], os.Args[3])
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// project makes a home under the temporary folder, with a repository and a worktree in it.
func project(t *testing.T) (home string, run func(root, script string) (string, error)) {
	if err := Probe(); err != nil {
		t.Skip(err)
	}
	home = t.TempDir()
	self, _ := os.Executable()
	command := func(dir, script string) *exec.Cmd {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SELF=" + self, "LC_ALL=C"}
		return cmd
	}
	if out, err := command(home, `git config --global user.name T; git config --global user.email t@example.com
		mkdir -p .config/a .local/state; echo key >.config/a/key; git init -q r; cd r
		git commit -q --allow-empty -m x; git worktree add -q ../w`).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return home, func(root, script string) (string, error) {
		cmd := command(home+"/"+root, script)
		policy := Policy{Root: cmd.Dir, Hidden: []string{home + "/.config/a"}, ReadOnly: []string{home + "/.local/state/a"}}
		if err := Wrap(cmd, policy); err != nil {
			t.Fatal(err)
		}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
}

func TestOrdinaryWorkPasses(t *testing.T) {
	_, run := project(t)
	for _, root := range []string{"r", "w"} {
		for _, script := range []string{
			"mkdir d; echo 1 >d/a; ln d/a b; git add .; git commit -qm x; git switch -qc new-" + root,
			`rm "$(mktemp)"; echo >/dev/null; echo >/dev/stderr; touch ~/.cache/x; : <>/dev/ptmx`,
			fmt.Sprintf(`test "$(id -u):$(id -g)" = %d:%d`, os.Geteuid(), os.Getegid()),
			`"$SELF" serve tcp 127.0.0.1:8080; "$SELF" serve unix own.sock; rm own.sock`,
			`sleep 300 & kill $!`, `test -z "$(ls ~/.config/a)"`,
		} {
			if out, err := run(root, script); err != nil {
				t.Errorf("in %s, %s: %v\n%s", root, script, err, out)
			}
		}
	}
}

func TestGuardsHold(t *testing.T) {
	home, run := project(t)
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return fmt.Sprintf(`"$SELF" dial %s %s`, network, listener.Addr())
	}
	for _, c := range []struct {
		name, root, script string
		abi                int
	}{
		{"hooks", "r", "touch .git/hooks/pre-commit", 0},
		{"git's config", "r", "git config core.pager x", 0},
		{"moving .git", "r", "mv .git old", 0},
		{"a worktree's hooks", "w", "touch ../r/.git/hooks/pre-commit", 0},
		{"a worktree's link", "w", "echo >.git", 0},
		{"a read-only folder that did not exist", "r", "mkdir -p ~/.local/state/a; touch ~/.local/state/a/trust", 0},
		{"moving the folder above it", "r", "mv ~/.local ~/old", 0},
		{"writing in a hidden folder", "r", "echo >~/.config/a/key", 0},
		{"our environment", "r", "cat /proc/$PPID/environ >/dev/null", 0},
		{"our listener", "r", listen("tcp", "127.0.0.1:0"), 0},
		{"our abstract socket", "r", listen("unix", "@"+home), 0},
		{"signalling us", "r", "kill -0 $PPID", 6},
		{"our named socket", "r", listen("unix", home+"/s"), 9},
	} {
		t.Run(c.name, func(t *testing.T) {
			if abi, _ := kernel.LandlockGetABIVersion(); abi < c.abi {
				t.Skipf("needs Landlock %d, and this kernel has %d", c.abi, abi)
			}
			out, err := run(c.root, c.script)
			if files, network := Blocked(out); err == nil || !files && !network {
				t.Errorf("%s: %v\n%s", c.script, err, out)
			}
		})
	}
	if out, _ := run("r", "grep CapEff /proc/self/status"); !strings.HasSuffix(out, "000000000000000b\n") &&
		!strings.HasSuffix(out, "0000000000000000\n") {
		t.Errorf("the command holds more than root's powers over files: %s", out)
	}
}

// Wrap would allow the temporary folder that a test lives in, so this gives the list of writable places itself.
func TestWritesStayInside(t *testing.T) {
	home, _ := project(t)
	for _, script := range []string{"touch ../new", "echo >../.gitconfig", "rm ../.gitconfig", "mv ../w .", "ln -s .. l; : >l/x"} {
		cmd := exec.Command("sh", "-c", "touch inside && echo wrote; "+script)
		cmd.Dir, cmd.Env = home+"/r", append(os.Environ(), "LC_ALL=C")
		enter(cmd, Policy{Writable: []string{cmd.Dir}})
		out, err := cmd.CombinedOutput()
		if files, _ := Blocked(string(out)); err == nil || !strings.HasPrefix(string(out), "wrote") || !files {
			t.Errorf("%s: %v\n%s", script, err, out)
		}
	}
}

func TestScratchFoldersFollowTheEnvironment(t *testing.T) {
	home := t.TempDir() + "/a b"
	got := text.Folders(scratchFolders, []string{"HOME=" + home, "GOPATH=/one:/two", "CARGO_HOME=/c", "TMPDIR=relative"})
	for _, want := range []string{home + "/.cache", "/tmp", "/one/pkg", "/c/registry", "/c/git", home + "/.npm"} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is missing from %q", want, got)
		}
	}
	if slices.Contains(got, "relative") || slices.Contains(got, "/pkg") || slices.Contains(got, home+"/.cargo/git") {
		t.Errorf("got %q", got)
	}
}

func TestARestrictionByAppArmorComesWithItsRemedy(t *testing.T) {
	for setting, remedy := range map[string]bool{"0\n": false, "1\n": true} {
		if got := unavailable("denied", []byte(setting)).Error(); strings.Contains(got, "apparmor_parser") != remedy {
			t.Errorf("with %q: %s", setting, got)
		}
	}
}
