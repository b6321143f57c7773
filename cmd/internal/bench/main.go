// Command bench times the built agent beside Codex and pi, against one scripted server. Run it from the repository's
// root, as make bench does. docs/measurements.md gives the method.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"time"
)

var (
	binary = flag.String("agent", "bin/agent", "the program to measure")
	runs   = flag.Uint("runs", 15, "how often to run each program, after one run to warm up")
	ratios = flag.Bool("ratios", true, "also run the Go tests that measure a command, a syntax check, a hook and the cache")
	dir    = os.Getenv("BENCH_DIR") // see testdata/scripts/with-peers.sh
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	run := bench
	if dir == "" {
		run = prepareAndBench
	}
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

// prepareAndBench runs this program again under the script that prepares its repositories and peers. The Go tests stay
// outside that, where modules can be downloaded, and their rows end the same table.
func prepareAndBench() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var targets []target
	if *ratios {
		targets = goTestTargets()
	}
	cmd := exec.Command("testdata/scripts/with-peers.sh", append([]string{self}, os.Args[1:]...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	printTargets(targets)
	return nil
}

func bench() error {
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("BENCH_ADDRESS"), "127.0.0.1:0"))
	if err != nil {
		return err
	}
	s, f := &server{}, figures{}
	go http.Serve(listener, s)        //nolint:errcheck // it serves until the program ends
	agent, _ := filepath.Abs(*binary) // a wrong path fails when it is run
	url := fmt.Sprintf("http://%s/v1", listener.Addr())
	programs := [][]string{
		{ours, agent, "run", "--model=mock-1", "--max-steps=300", "--base-url=" + url},
		{empty, dir + "/empty"},
		{oneRequest, dir + "/one-request", url},
	}
	if peers := os.Getenv("BENCH_PEERS"); peers != "" {
		programs = append(programs, []string{codex, peers + "/codex", "exec"},
			[]string{pi, peers + "/pi", "--provider", "mock", "--model", "mock-1", "-p"})
	}
	for round := range max(*runs, 1) + 1 { // the programs take turns, so that a change of load falls on them all
		log.Printf("Round %d of %d", round, max(*runs, 1))
		for _, p := range programs {
			// The first run is not counted: what ran before it has left the processor's caches cold.
			for i, repo := range []string{"small", "small", "large"} {
				start, peak, err := execute(p[1:], repo)
				if err != nil {
					return err
				}
				requests := s.reset(0)
				if round > 0 && i > 0 {
					f.addStart(p[0], repo, start, peak, requests)
				}
			}
		}
	}
	for range max(*runs, 1) { // last, since these requests swell this process: see execute
		s.reset(205)
		_, _, err := execute(programs[0][1:], "large")
		if err := cmp.Or(err, f.addSteps(s.reset(0))); err != nil {
			return err
		}
	}
	f.print()
	return nil
}

// execute runs a program with nothing of the user's, and returns the peak memory of its largest process in MiB.
// Linux counts this process's size as the child's too, so a smaller peak cannot be seen.
func execute(command []string, repo string) (start time.Time, peak float64, err error) {
	cmd := exec.Command(command[0], append(command[1:], "add endpoint")...)
	cmd.Dir, cmd.Env = filepath.Join(dir, repo, "repo"), []string{"HOME=" + filepath.Join(dir, repo, "home"),
		"PATH=" + os.Getenv("PATH"), "PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1"}
	start = time.Now()
	if said, err := cmd.CombinedOutput(); err != nil {
		return start, 0, fmt.Errorf("%s: %w\n%s", command[0], err, said)
	}
	// The field exists on Unix only, and macOS counts in bytes.
	peak = float64(reflect.ValueOf(cmd.ProcessState.SysUsage()).Elem().FieldByName("Maxrss").Int())
	return start, peak / cmp.Or(map[string]float64{"darwin": 1 << 20}[runtime.GOOS], 1<<10), nil
}
