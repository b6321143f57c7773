package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ruleagent/git"
)

// Probe returns why the file or network limits do not hold here, or nil. The first call builds a real sandbox.
var Probe = sync.OnceValue(probe)

func probe() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	cmd.Dir = "/"
	enter(cmd, Policy{ReadOnly: []string{"/dev"}, Hidden: []string{"/tmp"}}) // every kind of mount gets tried
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	reason := strings.TrimSpace(strings.TrimPrefix(string(out), "sandbox: "))
	reason = cmp.Or(reason, "this system does not allow user namespaces: "+err.Error())
	if restricted, _ := os.ReadFile(appArmorSwitch); string(restricted) == "1\n" {
		reason += "; AppArmor restricts them, as on Ubuntu 24.04: install the .deb, or copy packaging/apparmor/ruleagent " +
			"to /etc/apparmor.d with this program's path in it, and run `sudo apparmor_parser -r /etc/apparmor.d/ruleagent`"
	}
	return errors.New(reason)
}

var appArmorSwitch = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// Wrap makes cmd start inside the sandbox. Set its Env first, which locates the caches. If the sandbox cannot be
// built, the command does not run, and exits 126 with the reason.
func Wrap(cmd *exec.Cmd, p Policy) error {
	if err := cmp.Or(cmd.Err, Probe()); err != nil {
		return err
	}
	repo, err := git.Open(p.Root)
	if err != nil {
		return err
	}
	p.Writable = slices.Concat(p.Writable, []string{p.Root}, scratch(cmd.Environ()))
	own, common := repo.Dirs()
	// A repository's .git file may point anywhere, so believe it only if it leads to an object store.
	if _, err := os.Stat(filepath.Join(common, "objects")); err == nil && own != "" && within(own, common) {
		p.Writable = append(p.Writable, common)
		p.ReadOnly = append(slices.Clone(p.ReadOnly), common+"/hooks")
		for _, file := range []string{common + "/config", own + "/config.worktree", own + "/commondir", repo.Root + "/.git"} {
			if info, err := os.Stat(file); err == nil && !info.IsDir() {
				p.ReadOnly = append(p.ReadOnly, file)
			}
		}
	}
	if p.Join != 0 {
		return join(cmd, p)
	}
	enter(cmd, p)
	return nil
}

// scratch lists the temporary folders and the build caches.
func scratch(environ []string) []string {
	env := map[string]string{}
	for _, v := range environ {
		name, value, _ := strings.Cut(v, "=")
		env[name] = value
	}
	home := cmp.Or(env["HOME"], "/nonexistent")
	cache := cmp.Or(env["XDG_CACHE_HOME"], home+"/.cache") // Go, pip, uv, Yarn, ccache and most linters
	_ = os.Mkdir(cache, 0o700)                             // a command could not create it
	gopath, _, _ := strings.Cut(cmp.Or(env["GOPATH"], home+"/go"), ":")
	cargo := cmp.Or(env["CARGO_HOME"], home+"/.cargo")
	dirs := []string{
		"/tmp", "/var/tmp", "/dev/shm", cache, gopath + "/pkg", home + "/.npm", home + "/.m2/repository",
		home + "/.gradle/caches", cargo + "/registry", cargo + "/git", cargo + "/.package-cache",
		cargo + "/.package-cache-mutate", cargo + "/.global-cache",
	}
	for name := range strings.FieldsSeq(`TMPDIR GOTMPDIR GOCACHE GOMODCACHE npm_config_cache NPM_CONFIG_CACHE
		PIP_CACHE_DIR UV_CACHE_DIR CARGO_TARGET_DIR CCACHE_DIR`) {
		dirs = append(dirs, env[name])
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// enter starts our own binary in new namespaces in place of cmd, since Go can run no code between fork and exec.
func enter(cmd *exec.Cmd, p Policy) {
	cmd.Args = append([]string{"agent"}, helperArgs(cmd, p)...)
	cmd.Path = "/proc/self/exe"
	attr := cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	attr.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if !p.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings, attr.GidMappings = sameIDs("uid_map", os.Geteuid()), sameIDs("gid_map", os.Getegid())
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP} // until confine is done
	cmd.SysProcAttr = attr
}

// join starts our own binary in another command's namespaces, from where it enters a sandbox that keeps their network.
// That takes nsenter, since the kernel lets no process with threads, as every Go program is, join a user namespace.
func join(cmd *exec.Cmd, p Policy) error {
	self, selfErr := os.Executable()
	nsenter, err := exec.LookPath("nsenter")
	args := []string{nsenter, "--target", fmt.Sprint(p.Join), "--user", "--net", "--preserve-credentials", self}
	cmd.Path, cmd.Args = nsenter, append(args, helperArgs(cmd, p)...)
	if err != nil {
		return fmt.Errorf("%w; install util-linux, or stop the background jobs", err)
	}
	return selfErr
}

const helperFlag = "--agent-sandbox"

func helperArgs(cmd *exec.Cmd, p Policy) []string {
	policy, _ := json.Marshal(p) // strings cannot fail
	return append([]string{helperFlag, string(policy), cmd.Path}, cmd.Args...)
}

// sameIDs maps the user to itself. Root maps every id, or it could not work in a checkout that another user owns.
func sameIDs(file string, id int) (ids []syscall.SysProcIDMap) {
	if os.Geteuid() != 0 {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	ranges, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(ranges)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
