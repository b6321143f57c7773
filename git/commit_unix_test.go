//go:build unix

package git

import (
	"strings"
	"syscall"
	"testing"
)

func TestAFullDiskLeavesTheHookAsItWas(t *testing.T) {
	for _, first := range []string{"#!/bin/sh", "#!/usr/bin/perl"} {
		r := open(t, seed+"cd .git/hooks; (echo '"+first+"'; seq 99) >pre-commit; chmod +x pre-commit")
		const state = "cksum .git/hooks/*"
		before := sh(t, r.Root, state)
		var limit syscall.Rlimit
		must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: limit.Max})) // the test log must fit
		_, err := r.InstallHook("pre-commit", strings.Repeat("true;", 1<<20))
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		fails(t, err, "left as it was")
		equal(t, sh(t, r.Root, state), before)
	}
}
