package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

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
