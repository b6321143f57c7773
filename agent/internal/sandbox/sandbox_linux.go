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

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"ruleagent/git"
)

// Probe returns why the file or network limits do not hold here, or nil. The first call builds a real sandbox.
func Probe() error { return probe() }

var probe = sync.OnceValue(func() error {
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
	return errors.New(cmp.Or(reason, "this system does not allow user namespaces: "+err.Error()))
})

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
	policy, _ := json.Marshal(p) // strings cannot fail
	cmd.Args = append([]string{helperName, string(policy), cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
	attr := cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	attr.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS
	attr.UidMappings, attr.GidMappings = sameIDs("uid_map", os.Geteuid()), sameIDs("gid_map", os.Getegid())
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP} // until confine is done
	cmd.SysProcAttr = attr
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

const helperName = "agent-sandbox"

// init takes over a process that enter started, so no main function or test has to remember to. It also runs locked
// to one thread, which matters because capabilities belong to a thread.
func init() {
	if len(os.Args) < 4 || os.Args[0] != helperName {
		return
	}
	var p Policy
	err := json.Unmarshal([]byte(os.Args[1]), &p)
	if err == nil {
		err = confine(p)
	}
	if err == nil {
		err = unix.Exec(os.Args[2], os.Args[3:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, "sandbox:", err)
	os.Exit(126)
}

func confine(p Policy) error {
	// Before version 3, Landlock lets any file be truncated.
	if abi, _ := kernel.LandlockGetABIVersion(); abi < 3 {
		return errors.New("this kernel lacks Landlock 3, which needs Linux 6.2 with the landlock module enabled")
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("this system restricts user namespaces, so the network cannot be set up: %w", err)
	}
	if err := guard(p); err != nil {
		return err
	}
	// No rule grants connecting to a Unix socket, so where the kernel can tell, only the command's own are reachable.
	rules := []landlock.Rule{
		landlock.RODirs("/"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/tty").WithIoctlDev().IgnoreIfMissing(),
	}
	// A fresh set of ptys serves tests that need one, and keeps the user's terminals out of reach.
	if unix.Mount("devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666") == nil {
		rules = append(rules, landlock.RWFiles("/dev/ptmx", "/dev/pts").WithIoctlDev().IgnoreIfMissing())
	}
	for _, path := range p.Writable {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RWDirs(path).WithRefer())
		} else if err == nil {
			rules = append(rules, landlock.RWFiles(path))
		}
	}
	// Files and scopes go in one ruleset, since a second one would forbid moving files between folders.
	best := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}.BestEffort()
	if err := cmp.Or(dropCapabilities(), best.Restrict(rules...)); err != nil {
		return err
	}
	// Best effort may do nothing and still succeed, so try a harmless write that only Landlock would refuse.
	if _, err := os.OpenFile("/proc/self/comm", os.O_WRONLY, 0); err == nil && !slices.Contains(p.Writable, "/") {
		return errors.New("the kernel accepted the Landlock rules but does not enforce them")
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, _ := unix.NewIfreq("lo") // fails only for a long name
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// guard uses mounts for what Landlock cannot say: an exception inside a writable folder.
func guard(p Policy) error {
	writable := func(path string) bool {
		return slices.ContainsFunc(p.Writable, func(dir string) bool { return within(path, resolve(dir)) })
	}
	bind := func(path string) error { return unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, "") }
	dir, err := unix.Getwd()
	err = cmp.Or(err, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	if err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	pinned := map[string]bool{}
	for i, path := range slices.Concat(p.ReadOnly, p.Hidden) {
		path = resolve(path)
		if writable(path) {
			_ = os.MkdirAll(path, 0o700) // or the command could create it and fill it
		}
		if _, statErr := os.Stat(path); statErr != nil {
			continue
		}
		// A mount point cannot be renamed, so this stops a folder above from being swapped for another.
		for up := filepath.Dir(path); up != "/" && !pinned[up] && writable(filepath.Dir(up)); up = filepath.Dir(up) {
			err, pinned[up] = cmp.Or(err, bind(up)), true
		}
		if i < len(p.ReadOnly) {
			err = cmp.Or(err, bind(path),
				unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		} else {
			err = cmp.Or(err, unix.Mount("tmpfs", path, "tmpfs", unix.MS_RDONLY, ""))
		}
		if err != nil {
			return fmt.Errorf("protect %s: %w", path, err)
		}
	}
	return os.Chdir(dir) // the old working folder lies beneath the new mounts
}

// resolve follows symlinks in as much of the path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return cmp.Or(resolved, path)
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// dropCapabilities leaves the command no power over mounts or the network. Root keeps its power over file ownership.
func dropCapabilities() error {
	for c := range uintptr(64) {
		if c == unix.CAP_CHOWN || c == unix.CAP_DAC_OVERRIDE || c == unix.CAP_FOWNER {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) { // no such one
			return err
		}
	}
	// Emptying the inheritable set empties the ambient one with it.
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	return unix.Capset(&header, &sets[0])
}
