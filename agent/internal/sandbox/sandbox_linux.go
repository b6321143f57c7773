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
