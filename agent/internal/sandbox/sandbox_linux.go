package sandbox

import (
	"cmp"
	_ "embed"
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

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"ruleagent/agent/internal/text"
	"ruleagent/git"
)

// Probe returns why the file or network limits do not hold here, or nil. The first call builds a real sandbox.
var Probe = sync.OnceValue(func() error {
	cmd := exec.Command("/bin/sh", "-c", ":")
	cmd.Dir = "/"
	enter(cmd, Policy{ReadOnly: []string{"/dev"}, Hidden: []string{"/tmp"}}) // every kind of mount gets tried
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	reason := strings.TrimSpace(strings.TrimPrefix(string(out), "sandbox: "))
	appArmor, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	return unavailable(cmp.Or(reason, "this system does not allow user namespaces: "+err.Error()), appArmor)
})

func unavailable(reason string, appArmorSwitch []byte) error {
	if string(appArmorSwitch) == "1\n" {
		reason += "; AppArmor restricts them, as on Ubuntu 24.04: install the .deb, or copy " +
			"packaging/apparmor/ruleagent to /etc/apparmor.d with this program's path in it, " +
			"and run `sudo apparmor_parser -r /etc/apparmor.d/ruleagent`"
	}
	return errors.New(reason)
}

//go:embed scratch.txt
var scratchFolders string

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
	scratch := text.Folders(scratchFolders, cmd.Environ())
	_ = os.Mkdir(scratch[0], 0o700) // the cache folder, which a command could not create
	p.Writable = slices.Concat(p.Writable, []string{p.Root}, scratch)
	own, common := repo.Dirs()
	// A repository's .git file may point anywhere, so believe it only if it leads to an object store.
	if _, err := os.Stat(filepath.Join(common, "objects")); err == nil && own != "" && within(own, common) {
		p.Writable = append(p.Writable, common)
		p.ReadOnly = append(slices.Clone(p.ReadOnly), common+"/hooks")
		settings := []string{common + "/config", own + "/config.worktree", own + "/commondir", repo.Root + "/.git"}
		for _, file := range settings {
			if info, err := os.Stat(file); err == nil && !info.IsDir() {
				p.ReadOnly = append(p.ReadOnly, file)
			}
		}
	}
	enter(cmd, p)
	return cmd.Err
}

const helperFlag = "--agent-sandbox"

// enter starts our own binary in place of cmd, since Go can run no code between fork and exec: in new namespaces, or
// first in those that p joins. That takes nsenter: a process with threads, as in Go, cannot join a user namespace.
func enter(cmd *exec.Cmd, p Policy) {
	policy, _ := json.Marshal(p) // strings cannot fail
	args := append([]string{helperFlag, string(policy), cmd.Path}, cmd.Args...)
	if p.Join != 0 {
		self, _ := os.Executable() // Probe has needed the same link
		join := exec.Command("nsenter", "-t", fmt.Sprint(p.Join), "--user", "--net", "--preserve-credentials", self)
		cmd.Path, cmd.Args = join.Path, append(join.Args, args...)
		if join.Err != nil {
			cmd.Err = fmt.Errorf("%w; install util-linux, or stop the background jobs", join.Err)
		}
		return
	}
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{"agent"}, args...)
	attr := cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	attr.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if !p.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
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

// init takes over a process that enter started, so no main function or test has to remember to. It also runs locked
// to one thread, which matters because capabilities belong to a thread.
func init() {
	var p Policy
	if len(os.Args) < 5 || os.Args[1] != helperFlag || json.Unmarshal([]byte(os.Args[2]), &p) != nil {
		return
	}
	cmd := &exec.Cmd{Path: os.Args[3], Args: os.Args[4:], Stdout: os.Stdout, Stderr: os.Stderr}
	err := become(cmd, p)
	if cmd.ProcessState != nil {
		os.Exit(ExitStatus(cmd.ProcessState))
	}
	fmt.Fprintln(os.Stderr, "sandbox:", err)
	os.Exit(126)
}

func become(cmd *exec.Cmd, p Policy) error {
	if p.Join != 0 { // the sandbox within the joined namespaces keeps their network
		p.Join, p.Network = 0, true
		enter(cmd, p)
		return cmd.Run()
	}
	if err := confine(p); err != nil {
		return err
	}
	return unix.Exec(cmd.Path, cmd.Args, os.Environ())
}

func confine(p Policy) error {
	// Before version 3, Landlock lets any file be truncated.
	if abi, _ := kernel.LandlockGetABIVersion(); abi < 3 {
		return errors.New("this kernel lacks Landlock 3, which needs Linux 6.2 with the landlock module enabled")
	}
	if !p.Network {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("this system restricts user namespaces, so the network cannot be set up: %w", err)
		}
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
			readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
			err = cmp.Or(err, bind(path), unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, readOnly))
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
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return err // EINVAL only says that there is no such one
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
