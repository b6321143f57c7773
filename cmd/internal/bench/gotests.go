package main

import (
	"log"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// goTestTargets takes the ratios that the packages' own benchmarks and tests measure.
func goTestTargets() []target {
	command := goTest("./agent/internal/ledger", "-run=^$", "-bench=^BenchmarkWatch$/(git|Watch|first)", "-benchtime=20x")
	syntax := goTest("./agent/internal/astgrep", "-run=^$", "-bench=^BenchmarkCheckOfTenFiles$", "-benchtime=15x")
	hook := goTest("./cmd/internal/e2e", "-run=^$", "-bench=^BenchmarkHookBeforeAWrite$", "-benchtime=300x")
	const control = "-skip=/anthropic/compatible" // it is meant to have no cache
	cache := goTest("./cmd/internal/e2e", "-run=^TestALongTaskIsMostlyServedFromTheCache$", control)
	nanoseconds := func(name string) float64 { return least(command, `/`+name+`\S*\s+\d+\s+(\d+) ns/op`) }
	status := nanoseconds("git_status")
	return []target{
		{"tracking a command among 50,000 files, times `git status`", 3, nanoseconds("Watch_and_Done") / status},
		{"the same for a process's first command", 3, nanoseconds("the_first") / status},
		{"what syntax checks add on ten files, times ast-grep's own time", 2, least(syntax, `([\d.]+) added/own`)},
		{"a hook before a write among 50,000 files, times `agent --version`", 2, least(hook, `([\d.]+) x-version\s`)},
		{"input that no cache would serve, on the worst preset, %", 10, 100 - least(cache, `([\d.]+)% of the input`)},
	}
}

// goTest returns the output even of a test that fails, since one fails when its target is missed.
func goTest(args ...string) string {
	log.Print("Running go test ", args)
	output, err := exec.Command("go", append([]string{"test", "-count=1", "-v"}, args...)...).CombinedOutput()
	said := string(output)
	if err != nil || strings.Contains(said, "--- SKIP") {
		log.Print(said)
	}
	return said
}

// least returns the smallest number that a pattern captures, or NaN if there is none.
func least(output, pattern string) float64 {
	var numbers []float64
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
		if number, err := strconv.ParseFloat(match[1], 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	if len(numbers) == 0 {
		return math.NaN()
	}
	return slices.Min(numbers)
}
