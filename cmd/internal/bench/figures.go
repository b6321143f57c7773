package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// The programs. The last is the empty one with a single request added, and so the least that any Go client can take.
const ours, codex, pi, empty, oneRequest = "agent", "Codex", "pi", "empty program", "one request"

// The measures.
const (
	first, firstLarge = "start to first request, ms", "the same with 50,000 files, ms"
	toMain, memory    = "start to main request, ms", "peak memory, MiB"
	firstSize, size   = "first request, kB", "main request, kB"
	overhead, appends = "main request less the rules' text, kB", "requests that only append, %"
	early, earlySize  = "own time at step 20, ms", "request at step 20, kB"
	late, lateSize    = "own time at step 200, ms", "request at step 200, kB"
)

// figures holds every sample, by program and measure.
type figures map[[2]string][]float64

func (f figures) add(program, measure string, sample float64) {
	f[[2]string{program, measure}] = append(f[[2]string{program, measure}], sample)
}

// quartile returns NaN for what was not measured. The second quartile is the median.
func (f figures) quartile(n int, program, measure string) float64 {
	if v := slices.Sorted(slices.Values(f[[2]string{program, measure}])); len(v) > 0 {
		return v[len(v)*n/4]
	}
	return math.NaN()
}

func ms(from, to time.Time) float64 { return to.Sub(from).Seconds() * 1000 }
func kB(body []byte) float64        { return float64(len(body)) / 1000 }

func (f figures) addStart(program, repo string, start time.Time, peak float64, requests []request) {
	end := time.Now() // the empty program makes no request, and is timed to its exit
	if len(requests) > 0 {
		end = requests[0].arrived
	}
	f.add(program, map[string]string{"small": first, "large": firstLarge}[repo], ms(start, end))
	if repo == "small" && len(requests) > 0 && program != oneRequest {
		main := requests[len(requests)-1]
		f.add(program, toMain, ms(start, main.arrived))
		f.add(program, memory, peak)
		f.add(program, firstSize, kB(requests[0].body))
		f.add(program, size, kB(main.body))
		rules, _ := os.ReadFile(dir + "/rules.txt") // without it, all counts as overhead
		for line := range bytes.SplitSeq(rules, []byte("\n")) {
			main.body = bytes.Replace(main.body, line, nil, 1)
		}
		f.add(program, overhead, kB(main.body))
	}
}

// addSteps takes one long turn. Request 0 is the router's, and the tool of step n runs between n and n+1.
func (f figures) addSteps(r []request) error {
	if len(r) < 207 || !bytes.Contains(r[201].body, []byte("a file in folder 6.")) {
		return fmt.Errorf("the long turn made %d requests, and did not read the files asked for", len(r))
	}
	for d := -4; d <= 5; d++ {
		f.add(ours, early, ms(r[20+d].answered, r[21+d].arrived))
		f.add(ours, late, ms(r[200+d].answered, r[201+d].arrived))
	}
	f.add(ours, earlySize, kB(r[21].body))
	f.add(ours, lateSize, kB(r[201].body))
	sent, appended := make([]struct{ Messages, Tools json.RawMessage }, len(r)), 0.0
	for i := range r {
		if json.Unmarshal(r[i].body, &sent[i]) == nil && i > 1 && bytes.Equal(sent[i].Tools, sent[i-1].Tools) &&
			bytes.HasPrefix(sent[i].Messages, bytes.TrimSuffix(sent[i-1].Messages, []byte("]"))) {
			appended++
		}
	}
	f.add(ours, appends, 100*appended/float64(len(r)-2))
	return nil
}

func (f figures) print() {
	programs := []string{ours, codex, pi, empty, oneRequest}
	fmt.Printf("| median (quartiles) | %s |\n|---|---|---|---|---|---|", strings.Join(programs, " | "))
	for _, measure := range []string{first, firstLarge, toMain, memory, firstSize, size, overhead,
		early, late, earlySize, lateSize, appends} {
		fmt.Printf("\n| %s |", measure)
		for _, program := range programs {
			if median := f.quartile(2, program, measure); !math.IsNaN(median) {
				fmt.Printf(" %.1f (%.1f–%.1f)", median, f.quartile(1, program, measure), f.quartile(3, program, measure))
			}
			fmt.Print(" |")
		}
	}
	fmt.Print("\n\n| target | at most | measured | |\n|---|---|---|---|\n")
	printTargets(f.targets())
}
